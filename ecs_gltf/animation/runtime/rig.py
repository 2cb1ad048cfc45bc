"""`Rig`: clips, and the pose that they share."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ecs_gltf.arrays import FLOAT32_MAX, Array, Floats
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, ClipKey, find_clip, label_of
from ecs_gltf.asset.animation.properties import PROPERTIES, read_property
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, roots_of, walk
from ecs_gltf.asset.validation.targets import owner_of
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.kernels.animation.sample import MORPH, PROPERTY, SLOT, WORD
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE

_FIELDS = {"rotation": ROTATION, "position": POSITION, "scale": SCALE}
_MOST_TRIGGERS = 63
# A node or a material, a target, and which morph weight.
SlotKey: TypeAlias = tuple[int, str, int]


class Mask(NamedTuple):
    factors: Floats  # per slot
    words: Array  # the set of those above 0


class Rig:
    """The part of a player that all instances of a prefab share. Only what some clip animates has a slot."""

    def __init__(self, asset: ModelAsset, *, by_hand: bool = False) -> None:
        self.asset = asset
        self.clips = asset.clips
        self.by_hand = by_hand
        self.machines = {machine.name: machine for machine in asset.state_machines}
        animated = {(c.node, c.target) for clip in asset.clips for c in clip.channels}
        self.properties = sorted(pair for pair in animated if pair[1] in PROPERTIES)
        moved = sorted({node for node, target in animated if target in TRANSFORM_WIDTHS})
        others = {node for node, target in animated if not target.startswith("material.")}.difference(moved)
        self.nodes = [*moved, *sorted(others)]
        self.places = {node: place for place, node in enumerate(self.nodes)}

        rows: dict[SlotKey, tuple[int, int, tuple[float, ...]]] = {}
        for target, field in _FIELDS.items():
            for node in moved:
                rows[node, target, 0] = self.places[node], field, getattr(asset.nodes[node], target)
        for node in sorted(node for node, target in animated if target == "weights"):
            weights = asset.nodes[node].weights or asset.meshes[asset.nodes[node].mesh or 0].weights
            for morph, weight in enumerate(weights):
                rows[node, "weights", morph] = self.places[node], MORPH + morph, (weight,)
        for number, (owner, target) in enumerate(self.properties):
            rows[owner, target, 0] = (
                number,
                PROPERTY,
                read_property(owner_of(asset, owner, target), target) or (),
            )
        self.slot_of = {key: slot for slot, key in enumerate(rows)}
        self.slots = np.array([row[:2] for row in rows.values()], SLOT)
        rest = np.reshape([(*row[2], 0, 0, 0)[:4] for row in rows.values()], (-1, 4))
        self.rest: Floats = rest.clip(-FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)
        self.rotation_count = len(moved)
        self.words = -(-len(rows) // WORD)

        # A name keeps its number in every graph, so that the layers of a player can share it.
        self.parameters: dict[str, int] = {}
        self._triggers: dict[str, int] = {}
        self._masks: dict[Hashable, Mask] = {}

    def index_of(self, clip: ClipKey) -> int:
        return find_clip(self.clips, clip, self.asset.source)

    def label_of(self, index: int) -> str | int:
        return label_of(self.clips, index)

    def machine_named(self, name: str) -> StateMachine | None:
        """None if a clip has that name, or if there are no machines to suggest."""
        if not self.machines or any(clip.name == name for clip in self.clips):
            return None
        if name not in self.machines:
            hint = suggest(name, [*self.machines, *(clip.name for clip in self.clips)])
            raise NotFoundError(f"{self.asset.source} has no clip or state machine {name!r}. {hint}")
        return self.machines[name]

    def parameter(self, name: str) -> int:
        return self.parameters.setdefault(name, len(self.parameters))

    def trigger(self, name: str) -> int:
        """Its bit."""
        if name not in self._triggers and len(self._triggers) == _MOST_TRIGGERS:
            raise ValueError(f"the state machines of one prefab can have {_MOST_TRIGGERS} triggers in all")
        return 1 << self._triggers.setdefault(name, len(self._triggers))

    def lanes(self, channel: Channel) -> Iterator[tuple[int, Floats]]:
        """Each slot that a channel animates, and its keys."""
        if channel.target != "weights":
            yield self.slot_of[channel.node, channel.target, 0], channel.values
            return
        for morph, values in enumerate(channel.values.T, channel.morph or 0):
            yield self.slot_of[channel.node, "weights", morph], values[:, None]

    def set_of(self, slots: Array) -> Array:
        """Words, from a bool for each slot."""
        bits = np.pad(slots, (0, self.words * WORD - len(slots))).reshape(-1, WORD)
        words: Array = bits.astype(np.int64) @ (1 << np.arange(WORD, dtype=np.int64))
        return words

    def mask(self, weights: Mapping[str, float]) -> Mask:
        """Each weight holds for the nodes of that name and all below them, until another is given."""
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
            factors = np.array([by_node[owner] for owner in owners], np.float32)
            self._masks[key] = Mask(factors, self.set_of(factors > 0))
        return self._masks[key]
