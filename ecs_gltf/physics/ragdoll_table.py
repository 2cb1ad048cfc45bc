"""Hands skeletons to physics and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import esper
import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.getting_up import Recoveries, move_under_body
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.handle import GONE, already_used
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, rejecting


@dataclass(slots=True)
class _Fall:
    nodes: list[int]  # all that were taken from animation
    bodies: list[int]  # its bones, and the hulls that are switched off meanwhile


class RagdollTable(Store):
    kinds = (Ragdoll,)

    def __init__(
        self,
        storage: Storage,
        instances: Instances,
        assemblies: Assemblies,
        simulation: Simulation,
        gravity: Doubles,
    ) -> None:
        self._storage, self._transforms, self._instances = storage, storage.transforms, instances
        self._assemblies, self._simulation = assemblies, simulation
        self._up = -gravity / np.linalg.norm(gravity) if gravity.any() else np.zeros(3)
        self._handles: dict[int, Ragdoll] = {}  # each by the ragdoll's entity
        self._limp: dict[int, _Fall] = {}
        self._stances: dict[int, Doubles] = {}  # where its top bone last stood, in its own space
        self.recoveries = Recoveries(storage.transforms)

    def update(self, entity: int, components: Components) -> None:
        ragdoll = components.get(Ragdoll)
        if ragdoll is self._handles.get(entity):
            return
        self._remove(entity, None)
        if ragdoll is not None:
            with rejecting(entity, Ragdoll):
                if ragdoll._table is not None:
                    raise already_used(Ragdoll, entity)
            ragdoll._table, ragdoll._entity, self._handles[entity] = self, entity, ragdoll

    def release(self, entities: Sequence[int]) -> None:
        for entity in self._handles.keys() & entities:
            self._remove(entity, GONE)

    def _remove(self, entity: int, table: object) -> None:
        if ragdoll := self._handles.pop(entity, None):
            ragdoll._table = table
            self.recoveries.cancel(entity)
            self._stances.pop(entity, None)
            if entity in self._limp:
                self._hand_back(entity)

    def is_active(self, entity: int) -> bool:
        return entity in self._limp

    def bones_of(self, entity: int) -> list[int]:
        bodies = self._assemblies.table.by_entity
        return [joint for joint in self._joints_of(entity) if joint in bodies]

    def _joints_of(self, entity: int) -> list[int]:
        """Its skeleton, but not that of a rider or of anything else spawned onto it."""
        table, own = self._transforms, {entity: None}
        for other in table.subtree(table.rows[entity])[1:]:
            separate = other in self._handles or self._instances.is_root(other) or other in table.despawned
            if not separate and table.parent_of(table.rows[other]) in own:
                own[other] = None
        return [other for other in own if esper.try_component(other, Joint)]

    def activate(self, entity: int) -> None:
        table = self._transforms
        self._storage.check_open()
        if entity in self._limp or entity in table.despawned:
            return
        bones = self.bones_of(entity)
        if not bones:
            raise RuntimeError(
                f"the Ragdoll of {self._storage.describe(entity)} has no bones: give its joints Colliders"
            )
        nodes, bodies = dict.fromkeys(self._joints_of(entity)), self._assemblies.table.by_entity
        for bone in bones:
            lineage = [bone, *(table.entities[row] for row in table.ancestors(table.rows[bone]))]
            nodes.update(dict.fromkeys(lineage[: lineage.index(entity)]))
        # An invisible hull around the character, such as its hit capsule, would hurl the body out.
        hulls = [
            node
            for node in (entity, *nodes)
            if node in bodies and not bodies[node].is_bone and node not in self._storage.meshes.meshes
        ]
        rising = self.recoveries.cancel(entity)
        posed = [table.rows[node] for node in nodes if node not in rising]
        table.nodes.animated[posed] = table.local[posed]
        if not rising:
            world_to_root = np.linalg.pinv(table.world_of(table.rows[entity]).astype(np.float64))
            self._stances[entity] = (world_to_root @ table.world_of(table.rows[bones[0]]))[:3, 3]
        table.nodes.simulated[[table.rows[node] for node in nodes]] = True
        self._limp[entity] = _Fall(list(nodes), bones + hulls)
        self._assemblies.limp.update(dict.fromkeys(bones + hulls, entity))
        self._assemblies.mark_stale(bones + hulls)

    def deactivate(self, entity: int, fade: float) -> None:
        table = self._transforms
        self._storage.check_open()
        if entity not in self._limp or entity in table.despawned:
            return
        self._simulation.prepare_queries()
        self._simulation.repose()
        # Its own bodies leave the engine here, so the ray for the ground cannot hit them.
        fall, bones = self._hand_back(entity), self.bones_of(entity)
        if bones and bones[0] != entity:
            rows, ground = [table.rows[bone] for bone in bones], self._assemblies.backend
            move_under_body(table, table.rows[entity], rows, self._stances[entity], self._up, ground)
        self.recoveries.start(entity, fall.nodes, fade)

    def _hand_back(self, entity: int) -> _Fall:
        table, assemblies, fall = self._transforms, self._assemblies, self._limp.pop(entity)
        table.nodes.simulated[[table.rows[node] for node in fall.nodes if node in table.rows]] = False
        for node in fall.bodies:
            assemblies.limp.pop(node, None)
            if body := assemblies.table.by_entity.get(node):
                assemblies.take_apart(body)
                assemblies.mark_stale([node])
        return fall
