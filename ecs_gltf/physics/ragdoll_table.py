"""Hands skeletons to physics and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import esper
import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.kernels.hierarchy import PARENT, POSITION, ROTATION
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.handle import GONE, already_used
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store


@dataclass(slots=True)
class _Fall:
    bones: list[int]
    # Every node taken from animation, and its local transform before: where no clip says
    # otherwise, that is what it goes back to.
    standing: dict[int, Floats]
    stance: Doubles  # where the top bone stood, in the ragdoll entity's space
    fallen: dict[int, Floats] | None = None  # set once it is getting up
    fade: float = 0
    elapsed: float = 0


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
        self.rising: dict[int, _Fall] = {}

    def update(self, entity: int, components: Components) -> None:
        ragdoll = components.get(Ragdoll)
        if ragdoll is self._handles.get(entity):
            return
        self._remove(entity, None)
        if ragdoll is not None:
            if ragdoll._table is not None:
                raise already_used(Ragdoll, entity)
            ragdoll._table, ragdoll._entity, self._handles[entity] = self, entity, ragdoll

    def release(self, entities: Sequence[int]) -> None:
        for entity in self._handles.keys() & entities:
            self._remove(entity, GONE)

    def _remove(self, entity: int, table: object) -> None:
        if ragdoll := self._handles.pop(entity, None):
            ragdoll._table = table
            self.rising.pop(entity, None)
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
        taken = dict.fromkeys(self._joints_of(entity))
        for bone in bones:
            node = bone
            while node != entity and (parent := table.parent_of(table.rows[node])) not in (entity, None):
                assert parent is not None
                node, taken[parent] = parent, None
        before = self.rising.pop(entity, None)
        standing = {node: table.local[table.rows[node]].copy() for node in taken} | (
            before.standing if before else {}
        )
        top = table.world_of(table.rows[bones[0]])[:, 3]
        stance = (
            before.stance
            if before
            else np.linalg.pinv(table.world_of(table.rows[entity]).astype(np.float64)) @ top
        )
        self._limp[entity] = _Fall(bones, standing, stance)
        table.nodes.simulated[[table.rows[node] for node in taken]] = True
        self._assemblies.limp.update(dict.fromkeys(bones, entity))
        self._assemblies.mark_stale(bones)

    def deactivate(self, entity: int, fade: float) -> None:
        table = self._transforms
        self._storage.check_open()
        if entity not in self._limp or entity in table.despawned:
            return
        self._simulation.prepare_queries()
        fall = self._hand_back(entity)
        bones = self.bones_of(entity)
        if bones and bones[0] != entity:
            self._move_to_body(entity, bones, fall.stance)
        fall.fallen = {
            node: table.local[table.rows[node]].copy() for node in fall.standing if node in table.rows
        }
        fall.fade, self.rising[entity] = fade, fall

    def _hand_back(self, entity: int) -> _Fall:
        table, assemblies, fall = self._transforms, self._assemblies, self._limp.pop(entity)
        table.nodes.simulated[[table.rows[node] for node in fall.standing if node in table.rows]] = False
        for bone in fall.bones:
            assemblies.limp.pop(bone, None)
            if body := assemblies.table.by_entity.get(bone):
                assemblies.take_apart(body)
                assemblies.mark_stale([bone])
        return fall

    def _move_to_body(self, entity: int, bones: list[int], stance: Doubles) -> None:
        """Slides the entity under the top bone and onto the ground there. No bone moves."""
        table, row, up = self._transforms, self._transforms.rows[entity], self._up
        tops = [
            table.rows[bone]
            for bone in bones
            if not any(table.entities[r] in bones for r in table.ancestors(table.rows[bone]))
        ]
        places = [table.world_of(top)[:3, 3].astype(np.float64) for top in tops]
        entity_to_world = table.world_of(row)
        offset = entity_to_world[:3, :3] @ stance[:3]
        # The bones are out of the engine now, so the ray cannot hit the body itself.
        drop = up * abs(offset @ up)
        hit = self._assemblies.backend.raycast(places[0], places[0] - drop) if drop.any() else None
        origin = places[0] - offset + (drop * (1 - hit.fraction) if hit else 0)
        for moved, position in zip([row, *tops], [origin, *places], strict=True):
            world_to_parent = np.linalg.pinv(
                table.world_of(table.links.item(moved, PARENT)).astype(np.float64)
            )
            table.local[moved, POSITION, :3] = affine.map_points(world_to_parent, position)
            table.touch(moved)

    def before_animation(self) -> None:
        """Takes last frame's blend off rising ragdolls, so that it never feeds on itself."""
        table = self._transforms
        for fall in self.rising.values():
            for node in fall.standing.keys() & table.rows.keys():
                table.local[table.rows[node], : ROTATION + 1] = fall.standing[node][: ROTATION + 1]
                table.touch(table.rows[node])

    def after_animation(self, dt: float) -> None:
        table = self._transforms
        for entity, fall in list(self.rising.items()):
            fall.elapsed += dt
            fallen = {
                table.rows[node]: local for node, local in (fall.fallen or {}).items() if node in table.rows
            }
            if fall.elapsed >= fall.fade or not fallen:
                del self.rising[entity]
                continue
            t = fall.elapsed / fall.fade
            t, rows, start = t * t * (3 - 2 * t), list(fallen), np.array(list(fallen.values()))
            table.local[rows, POSITION] = start[:, POSITION] * (1 - t) + table.local[rows, POSITION] * t
            table.local[rows, ROTATION] = quat.slerp(start[:, ROTATION], table.local[rows, ROTATION], t)
