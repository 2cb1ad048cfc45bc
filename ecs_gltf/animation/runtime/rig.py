"""`Rig`: a model's clips, and the layout of the pose that they animate."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ecs_gltf.arrays import FLOAT32_MAX, Array, Floats
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, ClipKey, find_clip, label_of
from ecs_gltf.asset.animation.properties import property_of, read_property
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.humanoid.mirroring import MAX_NODES, Mirror
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, roots_of, walk
from ecs_gltf.asset.validation.targets import owner_of
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.kernels.animation.sample import MORPH, PROPERTY, SLOT, WORD
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.marks import shared

_FIELDS = {"rotation": ROTATION, "position": POSITION, "scale": SCALE}
_MAX_TRIGGERS = 63
# The index of a node or a material, the channel's target, and the morph target's index or 0.
SlotKey: TypeAlias = tuple[int, str, int]


class Mask(NamedTuple):
    """A layer's bone mask, by pose slot."""

    weights: Floats  # (slots,) from 0 to 1
    bitset: Array  # the slots whose weight is above 0


@shared
class Rig:
    """The part of a player that all instances of a prefab share.

    A pose is an array of four-float slots: rotations, positions, scales, morph weights, then properties. Only
    nodes and properties that some clip animates have slots.
    """

    def __init__(self, asset: ModelAsset, *, by_hand: bool = False) -> None:
        self.asset = asset
        self.clips = asset.clips
        self.by_hand = by_hand
        self.machines = {machine.name: machine for machine in asset.state_machines}
        animated = {(c.node, c.target) for clip in asset.clips for c in clip.channels}
        self.properties = sorted(pair for pair in animated if property_of(pair[1]))
        keyed = {node for node, target in animated if target in TRANSFORM_WIDTHS}
        moved = sorted(keyed | self._twins_of(keyed))
        others = {node for node, target in animated if not target.startswith("material.")}.difference(moved)
        self.nodes = [*moved, *sorted(others)]
        self.node_indices = {node: index for index, node in enumerate(self.nodes)}

        rows: dict[SlotKey, tuple[int, int, tuple[float, ...]]] = {}
        for target, field in _FIELDS.items():
            for node in moved:
                rows[node, target, 0] = self.node_indices[node], field, getattr(asset.nodes[node], target)
        for node in sorted(node for node, target in animated if target == "weights"):
            weights = asset.nodes[node].weights or asset.meshes[asset.nodes[node].mesh or 0].weights
            for morph, weight in enumerate(weights):
                rows[node, "weights", morph] = self.node_indices[node], MORPH + morph, (weight,)
        for index, (owner, target) in enumerate(self.properties):
            rows[owner, target, 0] = (
                index,
                PROPERTY,
                read_property(owner_of(asset, owner, target), target) or (),
            )
        self.slot_of = {key: slot for slot, key in enumerate(rows)}
        self.slots = np.array([row[:2] for row in rows.values()], SLOT)
        rest = np.reshape([(*row[2], 0, 0, 0)[:4] for row in rows.values()], (-1, 4))
        self.rest: Floats = rest.clip(-FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)
        self.rotation_count = len(moved)
        self.word_count = -(-len(rows) // WORD)

        # A name keeps its index in every graph, so that the layers of a player can share it.
        self.parameters: dict[str, int] = {}
        self._triggers: dict[str, int] = {}
        self._masks: dict[Hashable, Mask] = {}

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self.asset)

    def _twins_of(self, keyed: set[int]) -> set[int]:
        """Return the nodes that mirrored clips would move. Most rigs key every bone, and need no search."""
        if (
            keyed >= (self.asset._joints or set(range(len(self.asset.nodes))))
            or len(self.asset.nodes) > MAX_NODES
        ):
            return set()
        return {self.mirror.twins[node] for node in keyed if node in self.mirror.twins} if keyed else set()

    def index_of(self, clip: ClipKey) -> int:
        return find_clip(self.clips, clip, self.asset.source)

    def label_of(self, index: int) -> str | int:
        """Return a clip's name, or its index if the name does not single it out."""
        return label_of(self.clips, index)

    def machine_named(self, name: str) -> StateMachine | None:
        """Return the state machine of this name; None if a clip has the name, or there are no machines.

        Raise `NotFoundError` if there are machines, but neither they nor the clips have the name.
        """
        if not self.machines or any(clip.name == name for clip in self.clips):
            return None
        if name not in self.machines:
            hint = suggest(name, [*self.machines, *(clip.name for clip in self.clips)])
            raise NotFoundError(f"{self.asset.source} has no clip or state machine {name!r}. {hint}")
        return self.machines[name]

    def parameter(self, name: str) -> int:
        """Return a parameter's index, giving a new name the next free index."""
        return self.parameters.setdefault(name, len(self.parameters))

    def trigger(self, name: str) -> int:
        """Return a trigger's bit mask, giving a new name the next free bit."""
        if name not in self._triggers and len(self._triggers) == _MAX_TRIGGERS:
            raise ValueError(f"the state machines of one prefab can have {_MAX_TRIGGERS} triggers in all")
        return 1 << self._triggers.setdefault(name, len(self._triggers))

    def lanes(self, channel: Channel) -> Iterator[tuple[int, Floats]]:
        """Yield each slot that a channel animates, with that slot's `(rows, width)` keys."""
        if channel.target != "weights":
            yield self.slot_of[channel.node, channel.target, 0], channel.values
            return
        for morph, values in enumerate(channel.values.T, channel.morph or 0):
            yield self.slot_of[channel.node, "weights", morph], values[:, None]

    def bitset_of(self, slots: Array) -> Array:
        """Pack a bool for each slot into a bitset of `word_count` words."""
        bits = np.pad(slots, (0, self.word_count * WORD - len(slots))).reshape(-1, WORD)
        words: Array = bits.astype(np.int64) @ (1 << np.arange(WORD, dtype=np.int64))
        return words

    def mask(self, weights: Mapping[str, float]) -> Mask:
        """Return the mask for weights by node name. An unlisted node takes its parent's, or 0 at a root."""
        key = tuple(weights.items())
        if key not in self._masks:
            nodes = self.asset.nodes
            parents = parents_of(self.asset.nodes)
            names = [node.name for node in nodes]
            for name in weights.keys() - set(names):
                raise NotFoundError(f"{self.asset.source} has no node {name!r}. {suggest(name, names)}")
            by_node: dict[int | None, float] = {None: 0}
            for node in walk(nodes, roots_of(nodes)):
                by_node[node] = weights.get(names[node], by_node[parents.get(node)])
            owners = [None if target.startswith("material.") else node for node, target, _ in self.slot_of]
            slot_weights = np.array([by_node[owner] for owner in owners], np.float32)
            self._masks[key] = Mask(slot_weights, self.bitset_of(slot_weights > 0))
        return self._masks[key]
