"""Tells what enters and leaves trigger volumes. They are never in the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import esper
import numpy as np

from ecs_gltf.asset.physics import Collider
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.blueprint import frames_of
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.fitting import fitted
from ecs_gltf.physics.geometry import Placed, placed
from ecs_gltf.physics.joints import composed
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.physics.solids import make_solid
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, among, rejecting


@dataclass(frozen=True)
class TriggerEvent:
    """`entity` has `entered` a trigger, or else left it. A character is one entity: that of its `Ragdoll`."""

    trigger: int
    entity: int
    entered: bool


class Volume(NamedTuple):
    given: Collider
    collider: Collider  # fitted
    reach: float  # from its node's origin, before scale
    groups: int
    mask: int


class TriggerTable(Store):
    kinds = (Collider,)

    def __init__(self, storage: Storage, assemblies: Assemblies) -> None:
        self._storage, self._assemblies = storage, assemblies
        self.volumes: dict[int, Volume] = {}
        self.listening = False
        self.events: list[TriggerEvent] = []
        self._inside: set[tuple[int, int]] = set()

    def update(self, entity: int, components: Components) -> None:
        given = components.get(Collider)
        if given is None or not given.trigger:
            self.volumes.pop(entity, None)
        elif entity not in self.volumes or self.volumes[entity].given != given:
            with rejecting(entity, Collider):
                collider = fitted(self._storage, entity, given)
                bits = self._assemblies.table.groups.of(collider, False, False)
            solid = make_solid(collider, np.ones(3), concave=False)
            self.volumes[entity] = Volume(
                given, collider, solid.reach + float(np.linalg.norm(solid.center)), *bits
            )

    def retire(self, entities: Sequence[int]) -> None:
        for entity in among(self.volumes, entities):
            del self.volumes[entity]

    def watch(self) -> None:
        """At the end of a frame's physics, with the transforms propagated."""
        if self.listening:
            before, self._inside = self._inside, self._overlaps() if self.volumes else set()
            changes = [(before - self._inside, False), (self._inside - before, True)]
            self.events = [
                TriggerEvent(*pair, entered) for pairs, entered in changes for pair in sorted(pairs)
            ]

    def _overlaps(self) -> set[tuple[int, int]]:
        transforms = self._storage.transforms
        table = self._assemblies.table
        geometry = self._assemblies.geometry
        entities, volumes = list(self.volumes), list(self.volumes.values())
        frames = frames_of(transforms.nodes.world[[transforms.rows[entity] for entity in entities]])
        sizes = abs(frames[:, SCALE, :3])
        spheres = np.column_stack([frames[:, POSITION, :3], sizes.max(axis=1) * [v.reach for v in volumes]])
        data, inside, shapes = table.pool.data, set[tuple[int, int]](), dict[int, Placed]()
        for row, at in table.near(
            (data["kinematic"] | data["dynamic"]) & (data["reach"] > 0), spheres
        ).tolist():
            body, volume = table.by_row[row], volumes[at]
            pair = entities[at], self._owner(body)
            if (
                pair in inside
                or not (volume.groups & body.mask and body.groups & volume.mask)
                or not sizes[at].all()
            ):
                continue
            # What carries a trigger does not set it off.
            if pair[1] in (entities[at], *transforms.entities_above(transforms.rows[entities[at]])):
                continue
            if at not in shapes:
                solid = make_solid(volume.collider, frames[at, SCALE, :3], concave=False)
                node = np.concatenate([frames[at, POSITION, :3], frames[at, ROTATION]])
                shapes[at] = placed(solid, composed(node, np.concatenate([solid.center, solid.rotation])))
            if any(
                gap.distance <= 0 for gap in geometry.between(shapes[at], geometry.obstacle(body).shapes, 0)
            ):
                inside.add(pair)
        return inside

    def _owner(self, body: Body) -> int:
        above = self._storage.transforms.entities_above(body.node) if body.is_bone else ()
        return next((entity for entity in above if esper.try_component(entity, Ragdoll)), body.entity)
