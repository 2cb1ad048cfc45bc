"""Hands skeletons, or limbs of them, to physics and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.errors import NotFoundError
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.getting_up import Recoveries, facing_of, move_under_body
from ecs_gltf.physics.impulses import Blow
from ecs_gltf.physics.muscles import Muscle, drive
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.physics.skeleton import Skeleton
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.handle import GONE, already_used
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, among, rejecting

_FLINCH_STRENGTH, _FLINCH_FADE = 0.05, 0.15  # what a struck limb starts with; seconds of blending back


@dataclass(slots=True)
class _Fall:
    muscles: dict[int, Muscle] = field(default_factory=dict)  # of the bones that physics has
    whole: bool = False
    nodes: list[int] = field(default_factory=list)  # all that were taken from animation
    hulls: list[int] = field(default_factory=list)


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
        self._assemblies, self._simulation, self._bodies = assemblies, simulation, assemblies.table.by_entity
        self._up = -gravity / np.linalg.norm(gravity) if gravity.any() else np.zeros(3)
        self._handles: dict[int, Ragdoll] = {}  # each by the ragdoll's entity
        self._falls: dict[int, _Fall] = {}
        self._tense: dict[int, _Fall] = {}  # those of them with a muscle at work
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
        for entity in among(self._handles, entities):
            self._remove(entity, GONE)

    def _remove(self, entity: int, table: object) -> None:
        if ragdoll := self._handles.pop(entity, None):
            ragdoll._table = table
            self._stances.pop(entity, None)
            if entity in self._falls:
                self._hand_over(entity, None, {})

    def _skeleton(self, entity: int) -> Skeleton:
        def separate(node: int) -> bool:
            return node in self._handles or self._instances.is_root(node)

        return Skeleton(entity, self._transforms, self._bodies, separate)

    def _with_bones(self, entity: int, *wanted: int) -> Skeleton:
        skeleton, describe = self._skeleton(entity), self._storage.describe
        if not skeleton.bones:
            raise RuntimeError(
                f"the Ragdoll of {describe(entity)} has no bones: tag its joints, or use auto_ragdoll()"
            )
        for bone in wanted:
            if bone not in skeleton.parents:
                bones = ", ".join(map(describe, skeleton.bones))
                raise NotFoundError(f"{bone!r} is not one of this Ragdoll's bones, which are {bones}")
        return skeleton

    @property
    def fallen(self) -> list[int]:
        """The entities whose whole body physics has."""
        return [entity for entity, fall in self._falls.items() if fall.whole]

    def is_active(self, entity: int) -> bool:
        return entity in self._falls and self._falls[entity].whole

    def is_asleep(self, entity: int, *, still: bool) -> bool:
        bodies = map(self._bodies.get, self._falls[entity].muscles if self.is_active(entity) else ())
        sleepers = [body.sleeper for body in bodies if body and body.present and not body.riding]
        return bool(sleepers) and all(one and not (still and one.velocities is not None) for one in sleepers)

    def strength_of(self, entity: int) -> float:
        return max(
            (muscle.strength for muscle in self._falls.get(entity, _Fall()).muscles.values()), default=0
        )

    def bones_of(self, entity: int) -> list[int]:
        return self._skeleton(entity).bones

    def position_of(self, entity: int) -> Floats:
        return self._transforms.world_of(self._transforms.rows[[*self.bones_of(entity), entity][0]])[:3, 3]

    def is_face_up(self, entity: int) -> bool:
        top = self._with_bones(entity).bones[0]
        front, _ = facing_of(
            self._transforms, self._transforms.rows[top], self._instances.rest_matrix(top, entity)
        )
        return bool(front @ (self._up if self._up.any() else (0, 1, 0)) > 0)

    def _can_change(self, entity: int) -> bool:
        self._storage.check_open()
        return entity not in self._transforms.despawned

    def activate(self, entity: int, strength: float) -> None:
        if self._can_change(entity) and not self.is_active(entity):
            skeleton = self._with_bones(entity)
            self._hand_over(
                entity, skeleton, {bone: Muscle(strength, strength) for bone in skeleton.bones}, whole=True
            )

    def loosen(self, entity: int, bone: int, strength: float) -> None:
        if self._can_change(entity):
            skeleton, fall = self._with_bones(entity, bone), self._falls.get(entity, _Fall())
            muscles = fall.muscles | {other: Muscle(strength, strength) for other in skeleton.limb(bone)}
            self._hand_over(entity, skeleton, muscles, whole=fall.whole or bone == skeleton.bones[0])

    def flinch(self, entity: int, bone: int, impulse: Doubles, point: Doubles | None, recover: float) -> None:
        if not self._can_change(entity):
            return
        skeleton, fall = self._with_bones(entity, bone), self._falls.get(entity, _Fall())
        chain = skeleton.chain(bone)
        # The top bone must hold the rest up. Any other gives way together with the one above it.
        limbs = [other for other in skeleton.bones if skeleton.parents[other] == bone]
        top = (
            chain[len(chain) > 2]
            if len(chain) > 1
            else max(limbs, key=lambda b: len(skeleton.limb(b)), default=None)
        )
        if top is not None and not fall.whole:
            muscles = dict(fall.muscles)
            for other in skeleton.limb(top):
                if other not in muscles or muscles[other].left < math.inf:
                    muscles[other] = Muscle(_FLINCH_STRENGTH, left=recover)
                    muscles[other].aim(1, recover)
            self._hand_over(entity, skeleton, muscles)
            bone = bone if bone in muscles else top
        self._simulation.blows.append(Blow([self._bodies[bone]], impulse, point))

    def power(self, entity: int, strength: float, fade: float) -> None:
        if self._can_change(entity) and (fall := self._falls.get(entity)):
            for bone, muscle in fall.muscles.items():
                muscle.aim(strength, fade)
                if strength and bone in self._bodies and (sleeper := self._bodies[bone].sleeper):
                    self._assemblies.wake(sleeper)
            self._tense[entity] = fall

    def deactivate(self, entity: int, fade: float) -> None:
        if not self._can_change(entity) or entity not in self._falls:
            return
        self._simulation.prepare_queries()
        self._simulation.repose()
        table, fallen, bones = self._transforms, self._falls[entity].whole, self.bones_of(entity)
        # Its own bodies leave the engine here, so the ray for the ground cannot hit them.
        freed = self._hand_over(entity, None, {})
        if fallen and bones and bones[0] != entity:
            rows, rest = [table.rows[bone] for bone in bones], self._instances.rest_matrix(bones[0], entity)
            stance = self._stances.get(entity, rest[:3, 3])
            move_under_body(table, table.rows[entity], rows, rest, stance, self._up, self._assemblies.backend)
        self.recoveries.start(freed, fade)

    def advance(self, dt: float) -> None:
        """Before a frame's physics: changes strengths, ends flinches, and sets the motors."""
        if not (self._tense or self._simulation.sleep.powered):
            return
        for entity, fall in list(self._tense.items()):
            for muscle in fall.muscles.values():
                muscle.advance(dt)
            kept = {bone: muscle for bone, muscle in fall.muscles.items() if muscle.left > 0}
            if len(kept) < len(fall.muscles) and entity not in self._transforms.despawned:
                self.recoveries.start(self._hand_over(entity, self._skeleton(entity), kept), _FLINCH_FADE)
        if self._tense:
            self._simulation.prepare()
        for entity, fall in list(self._tense.items()):
            bodies = (self._bodies.get(bone) for bone in fall.muscles)
            for assembly in dict.fromkeys(body.assembly for body in bodies if body and not body.sleeper):
                if assembly:
                    drive(self._assemblies, assembly, fall.muscles, self._transforms.nodes, dt)
            if not any(
                muscle.strength or muscle.goal or muscle.left < math.inf for muscle in fall.muscles.values()
            ):
                del self._tense[entity]
        self._simulation.sleep.powered = set(self._tense)

    def _hand_over(
        self, entity: int, skeleton: Skeleton | None, muscles: dict[int, Muscle], *, whole: bool = False
    ) -> list[int]:
        """Gives physics exactly the bones in `muscles`. Returns the nodes that go back to animation."""
        table, orders, old = self._transforms, self._assemblies.orders, self._falls.pop(entity, _Fall())
        self._tense.pop(entity, None)
        for node in (*old.muscles, *old.hulls):
            for order in orders:
                order.pop(node, None)
        new = _Fall(muscles, whole)
        if skeleton and muscles:
            new.nodes, new.hulls = skeleton.nodes_for(muscles), self._hulls_of(skeleton)
            self._falls[entity] = self._tense[entity] = new
            self._give_orders(skeleton, new)
            rising = self.recoveries.cancel(new.nodes)
            posed = [table.rows[node] for node in new.nodes if node not in rising and node not in old.nodes]
            table.nodes.animated[posed] = table.local[posed]
            if whole and not old.whole and skeleton.bones[0] not in rising:
                world_to_root = np.linalg.pinv(table.world_of(table.rows[entity]).astype(np.float64))
                self._stances[entity] = (world_to_root @ table.world_of(table.rows[skeleton.bones[0]]))[:3, 3]

        freed = [node for node in old.nodes if node not in new.nodes and node in table.rows]
        if old.muscles.keys() != muscles.keys() or old.whole != whole:
            for node in dict.fromkeys([*old.muscles, *muscles, *old.hulls, *new.hulls]):
                if body := self._bodies.get(node):
                    self._assemblies.take_apart(body)
                    self._assemblies.mark_stale([node])
        # Last, because taking a sleeper apart wakes it, which claims its bones.
        table.nodes.simulated[[table.rows[node] for node in freed]] = False
        table.nodes.simulated[[table.rows[node] for node in new.nodes]] = True
        return freed

    def _hulls_of(self, skeleton: Skeleton) -> list[int]:
        """Invisible colliders around the character, such as its hit capsule, which would hurl a bone out."""
        around = dict.fromkeys(node for bone in skeleton.bones for node in skeleton.lineage(bone))
        meshes, bodies = self._storage.meshes.meshes, self._bodies
        return [node for node in around if node in bodies and not bodies[node].is_bone and node not in meshes]

    def _give_orders(self, skeleton: Skeleton, fall: _Fall) -> None:
        orders, rest = self._assemblies.orders, self._instances.rest_matrix
        orders.limp.update(dict.fromkeys(fall.muscles, skeleton.root))
        orders.hulls.update(dict.fromkeys(fall.hulls, fall.whole))
        for bone in fall.muscles:
            if (parent := skeleton.parents.get(bone)) is None:
                continue
            if bone in skeleton.apart:
                orders.ties[bone] = (
                    parent,
                    np.linalg.pinv(rest(parent, skeleton.root)) @ rest(bone, skeleton.root),
                )
            elif parent not in fall.muscles:
                orders.ties[bone] = parent, None
