"""Hands skeletons, or limbs of them, to physics and back."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.physics.bodies import CONTROLLER, State
from ecs_gltf.physics.body import Articulation
from ecs_gltf.physics.classification import Limp
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.queries import GROUND, WALLS
from ecs_gltf.physics.impulses import PendingImpulse
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.physics.ragdoll.getting_up import Recoveries, facing_of, move_under_body
from ecs_gltf.physics.ragdoll.muscles import Muscle, drive
from ecs_gltf.physics.ragdoll.pins import Pin
from ecs_gltf.physics.ragdoll.skeleton import Skeleton
from ecs_gltf.physics.simulation import LONGEST_FRAME, Simulation
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.handle import GONE, already_used
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting

_FLINCH_STRENGTH = 0.05  # what a struck limb starts with
_COLLAPSE = 0.3  # seconds in which a ragdoll that has lost its balance goes limp
_FLINCH_FADE = 0.15  # seconds of blending back


@dataclass(slots=True)
class _SimulatedPart:
    """The part of one skeleton that physics has: the whole body, or some limbs."""

    muscles: dict[int, Muscle] = field(default_factory=dict)  # of the bones that physics has
    whole: bool = False
    nodes: set[int] = field(default_factory=set)  # all that were taken from animation
    hulls: list[int] = field(default_factory=list)  # invisible colliders above the bones
    pin: Pin | None = None  # holds all the bones up, while the character is still the game's to move

    @property
    def is_powered(self) -> bool:
        return self.pin is not None or any(
            muscle.strength or muscle.goal or muscle.left < math.inf for muscle in self.muscles.values()
        )


class RagdollTable(Store):
    """The store of `Ragdoll` components, which implements their methods by entity."""

    kinds = (Ragdoll,)

    def __init__(
        self, storage: Storage, instances: Instances, simulation: Simulation, recoveries: Recoveries
    ) -> None:
        self._storage = storage
        self._transforms = storage.transforms
        self._instances = instances
        self._simulation = simulation
        self._world = simulation.world
        self._bodies = simulation.world.table.by_entity
        self._handles: dict[int, Ragdoll] = {}  # by the ragdoll's entity, as are those below
        self.parts: dict[int, _SimulatedPart] = {}
        self._powered: dict[int, _SimulatedPart] = {}  # those with a muscle at work
        self.stances: dict[int, tuple[Floats, Floats]] = {}  # root matrix, top bone's position upright
        self._recoveries = recoveries
        self.agents: Container[int] = ()  # entities that walk on scenery alone, unless they have a controller
        self.agent_footing: Callable[[Doubles], Doubles] | None = None  # where one at a point must stand

    def update(self, entity: int, components: Components) -> None:
        ragdoll = components.get(Ragdoll)
        if ragdoll is self._handles.get(entity):
            return
        self._remove(entity, None)
        self._world.table.stale[entity] = None  # Its bones have another owner.
        if ragdoll is not None:
            with rejecting(entity, Ragdoll):
                if ragdoll._table is not None:
                    raise already_used(Ragdoll, entity)
            ragdoll._table = self
            ragdoll._entity = entity
            self._handles[entity] = ragdoll

    def release(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._handles, entities):
            self._remove(entity, GONE)
        self._recoveries.cancel(entities)

    def _remove(self, entity: int, table: object) -> None:
        if ragdoll := self._handles.pop(entity, None):
            ragdoll._table = table
            self.stances.pop(entity, None)
            if entity in self.parts:
                self._hand_over(entity, None, {})

    def _skeleton(self, entity: int) -> Skeleton:
        def separate(node: int) -> bool:
            return node in self._handles or self._instances.is_root(node)

        return Skeleton(entity, self._storage, self._bodies, separate)

    def _with_bones(self, entity: int, *wanted: int) -> Skeleton:
        """Return a ragdoll's skeleton, or raise if it has no bones or lacks one of `wanted`."""
        skeleton = self._skeleton(entity)
        describe = self._storage.describe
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
        return [entity for entity, part in self.parts.items() if part.whole]

    def is_active(self, entity: int) -> bool:
        return entity in self.parts and self.parts[entity].whole

    def _articulations(self, part: _SimulatedPart) -> list[Articulation]:
        bodies = map(self._bodies.get, part.muscles)
        return list(dict.fromkeys(body.articulation for body in bodies if body and body.articulation))

    def is_asleep(self, entity: int, *, still: bool) -> bool:
        """Return whether a fallen ragdoll sleeps. With `still`, being stopped by the budget is not enough."""
        trees = self._articulations(self.parts[entity]) if self.is_active(entity) else []
        asleep = all(self._world.state_of(tree.bodies[0]) == State.ASLEEP for tree in trees)
        return bool(trees) and asleep and not (still and any(tree.stopped for tree in trees))

    def strength_of(self, entity: int) -> float:
        muscles = self.parts.get(entity, _SimulatedPart()).muscles
        return max((muscle.strength for muscle in muscles.values()), default=0)

    def bones_of(self, entity: int) -> list[int]:
        return self._skeleton(entity).bones

    def position_of(self, entity: int) -> Floats:
        top = next(iter(self.bones_of(entity)), entity)
        return self._transforms.world_of(self._transforms.rows[top])[:3, 3]

    def is_face_up(self, entity: int) -> bool:
        top = self._with_bones(entity).bones[0]
        front, _ = facing_of(
            self._transforms, self._transforms.rows[top], self._instances.rest_matrix(top, entity)
        )
        return bool(front @ self._world.up > 0)

    def _can_change(self, entity: int) -> bool:
        self._storage.check_open()
        return entity not in self._transforms.despawned

    def activate(self, entity: int, strength: float) -> None:
        if self._can_change(entity) and not self.is_active(entity):
            skeleton = self._with_bones(entity)
            self._hand_over(
                entity, skeleton, {bone: Muscle(strength, strength) for bone in skeleton.bones}, whole=True
            )

    def pin(self, entity: int, strength: float, break_impulse: float | None) -> None:
        if not self._can_change(entity):
            return
        skeleton = self._with_bones(entity)
        if self.is_active(entity):
            raise RuntimeError(f"{self._storage.describe(entity)} has fallen: call deactivate() before pin()")
        pin = self.parts.get(entity, _SimulatedPart()).pin or Pin(
            self._transforms.rows[entity], break_impulse
        )
        pin.break_impulse = break_impulse
        self._hand_over(
            entity, skeleton, {bone: Muscle(strength, strength) for bone in skeleton.bones}, pin=pin
        )

    def resume(self, entity: int, muscles: dict[int, Muscle], *, whole: bool, pin: Pin | None) -> None:
        """Give physics the bones that it had in a saved game, and if that was all, any new ones too."""
        skeleton = self._skeleton(entity)
        bones = skeleton.bones if whole or pin else filter(muscles.__contains__, skeleton.bones)
        self._hand_over(
            entity, skeleton, {bone: muscles.get(bone, Muscle()) for bone in bones}, whole=whole, pin=pin
        )

    def is_pinned(self, entity: int) -> bool:
        return entity in self.parts and self.parts[entity].pin is not None

    def loosen(self, entity: int, bone: int, strength: float) -> None:
        if self._can_change(entity):
            skeleton = self._with_bones(entity, bone)
            part = self.parts.get(entity, _SimulatedPart())
            muscles = part.muscles | {other: Muscle(strength, strength) for other in skeleton.limb(bone)}
            whole = part.whole or bone == skeleton.bones[0]
            self._hand_over(entity, skeleton, muscles, whole=whole, pin=None if whole else part.pin)

    def flinch(self, entity: int, bone: int, impulse: Doubles, point: Doubles | None, recover: float) -> None:
        if not self._can_change(entity):
            return
        skeleton = self._with_bones(entity, bone)
        part = self.parts.get(entity, _SimulatedPart())
        chain = skeleton.chain(bone)
        # The top bone must hold the rest up. Any other gives way together with the one above it.
        limbs = [other for other in skeleton.bones if skeleton.parents[other] == bone]
        top: int | None
        if len(chain) > 1:
            top = chain[1] if len(chain) > 2 else bone
        else:
            top = max(limbs, key=lambda limb: len(skeleton.limb(limb)), default=None)
        if top is not None and not part.whole and not part.pin:
            muscles = dict(part.muscles)
            for other in skeleton.limb(top):
                if other not in muscles or muscles[other].left < math.inf:
                    muscles[other] = Muscle(_FLINCH_STRENGTH, left=recover)
                    muscles[other].aim(1, recover)
            self._hand_over(entity, skeleton, muscles)
            bone = bone if bone in muscles else top
        self._simulation.impulses.append(PendingImpulse([self._bodies[bone]], impulse, point))

    def power(self, entity: int, strength: float, fade: float) -> None:
        if self._can_change(entity) and (part := self.parts.get(entity)):
            for muscle in part.muscles.values():
                muscle.aim(strength, fade)
            if strength:
                self._world.wake(tree.bodies[0] for tree in self._articulations(part) if not tree.stopped)
            self._powered[entity] = part

    def deactivate(self, entity: int, fade: float) -> None:
        if not self._can_change(entity) or entity not in self.parts:
            return
        self._simulation.prepare()
        self._simulation.repose()
        table = self._transforms
        bones = self.bones_of(entity)
        if self.parts[entity].whole and bones and bones[0] != entity:
            rest = self._instances.rest_matrix(bones[0], entity)
            matrix, place = self.stances.get(entity, (np.eye(4), rest[:, 3]))
            stance = np.linalg.pinv(matrix.astype(np.float64))[:3] @ place
            rows = [table.rows[bone] for bone in bones]
            ground = partial(self._ground_within, entity)
            footing = self.agent_footing if self._is_held_to_mesh(entity) else None
            move_under_body(table, table.rows[entity], rows, rest, stance, self._world.up, ground, footing)
            self._recoveries.keep_above_ground(entity, bones)
        self._recoveries.start(self._hand_over(entity, None, {}), fade)

    def _is_held_to_mesh(self, entity: int) -> bool:
        has_controller = entity in self._bodies and self._bodies[entity].traits & CONTROLLER
        return entity in self.agents and not has_controller

    def _ground_within(self, entity: int, reach: float) -> float:
        """Return the distance in metres from a ragdoll's top bone down to the ground, at most `reach`."""
        ray = (*self.position_of(entity), *-self._world.up, reach, ALL, self._transforms.rows[entity])
        queries = self._simulation.queries
        # An agent walks through loose things, so it stands on one only where no scenery is under it.
        if self._is_held_to_mesh(entity):
            distance = queries.distance_along(ray, WALLS)
            if distance < reach:
                return distance
        return min(queries.distance_along(ray, GROUND), reach)

    def advance(self, dt: float) -> None:
        """Change strengths, end flinches and set the drives, before a frame's physics."""
        for entity, part in list(self._powered.items()):
            for muscle in part.muscles.values():
                muscle.advance(dt)
            kept = {bone: muscle for bone, muscle in part.muscles.items() if muscle.left > 0}
            if len(kept) < len(part.muscles) and entity not in self._transforms.despawned:
                self._recoveries.start(self._hand_over(entity, self._skeleton(entity), kept), _FLINCH_FADE)
        if not self._powered:
            return
        self._simulation.prepare()
        for entity, part in list(self._powered.items()) if dt else ():
            if part.pin and entity not in self._transforms.despawned:
                self._hold_up(entity, part, part.pin, min(dt, LONGEST_FRAME))
        driven = [
            (tree, part.muscles) for part in self._powered.values() for tree in self._articulations(part)
        ]
        drive(self._world, driven, self._transforms.nodes, dt)
        self._powered = {entity: part for entity, part in self._powered.items() if part.is_powered}

    def _hold_up(self, entity: int, part: _SimulatedPart, pin: Pin, dt: float) -> None:
        """Pull a pinned ragdoll towards its animation, or let it fall if it has lost its balance."""
        tree = next(iter(self._articulations(part)), None)
        if tree is None:
            return
        tree.pinned = True
        self._world.wake([tree.bodies[0]] * (self._world.state_of(tree.bodies[0]) == State.ASLEEP))
        if not pin.advance(self._simulation, self._transforms, tree, dt):
            self._simulation.thrusts.pop(tree)
            self._hand_over(entity, self._skeleton(entity), part.muscles, whole=True)
            self.power(entity, 0, _COLLAPSE)
            self._simulation.prepare()

    def _hand_over(
        self,
        entity: int,
        skeleton: Skeleton | None,
        muscles: dict[int, Muscle],
        *,
        whole: bool = False,
        pin: Pin | None = None,
    ) -> list[int]:
        """Give physics exactly the bones in `muscles`, and return the nodes that go back to animation."""
        table = self._transforms
        overrides = self._simulation.builder.overrides
        old = self.parts.pop(entity, _SimulatedPart())
        was_powered = self._powered.pop(entity, None)
        overrides.followers.pop(entity, None)
        for node in (*old.muscles, *old.hulls):
            overrides.limp.pop(node, None)
            overrides.hulls.pop(node, None)
        new = self.parts[entity] = _SimulatedPart(muscles, whole, pin=pin)
        if skeleton and skeleton.bones and muscles:
            self._take_over(skeleton, new, old)
            if was_powered or new.is_powered:
                self._powered[entity] = new
        else:
            del self.parts[entity]

        if old.muscles.keys() != muscles.keys() or old.whole != whole:
            changed = [entity] if whole or old.whole else [*old.muscles, *muscles, *old.hulls, *new.hulls]
            self._world.table.stale.update(dict.fromkeys([*changed, *old.muscles]))
            self._world.withdraw([self._bodies[bone] for bone in old.muscles if bone in self._bodies])
        freed = sorted(node for node in old.nodes - new.nodes if node in table.rows)
        table.nodes.simulated[[table.rows[node] for node in freed]] = False
        table.nodes.simulated[[table.rows[node] for node in new.nodes]] = True
        return freed

    def _holds_fixed_end(self, skeleton: Skeleton) -> bool:
        """Return whether a constraint from the skeleton's own file ends at a node that no bone moves."""
        at_ends = self._simulation.constraints.at_ends
        nodes = keys_in(at_ends, skeleton.lineages)
        ends = (node for node in nodes if any(one.instance == skeleton.root for one in at_ends[node]))
        return any(skeleton.parents.keys().isdisjoint(skeleton.lineages[node]) for node in ends)

    def _take_over(self, skeleton: Skeleton, part: _SimulatedPart, old: _SimulatedPart) -> None:
        """Take the simulated nodes from animation, and set the overrides that their bodies are built by."""
        table = self._transforms
        overrides = self._simulation.builder.overrides
        root = skeleton.root
        top = skeleton.bones[0]
        part.nodes = skeleton.nodes_for(part.muscles)
        recovering = self._recoveries.cancel(part.nodes)
        posed = [table.rows[node] for node in part.nodes - old.nodes]
        table.nodes.animated[posed] = table.local[posed]
        if part.whole and not old.whole and top not in recovering:
            self.stances[root] = table.world_of(table.rows[root]), table.world_of(table.rows[top])[:, 3]

        rest = self._instances.rest_matrix
        for bone in part.muscles:
            parent = skeleton.parents.get(bone)
            is_apart = parent is not None and bone in skeleton.apart
            apart = np.linalg.pinv(rest(parent or root, root)) @ rest(bone, root) if is_apart else None
            overrides.limp[bone] = Limp(root, parent, apart)
        others = [node for node in skeleton.lineages if node in self._bodies and node not in skeleton.parents]
        shown = self._storage.meshes.meshes
        # Invisible colliders around the character, such as its hit capsule, would hurl a bone out.
        part.hulls = [node for node in others if node not in shown and node in skeleton.above_bones()]
        overrides.hulls.update(dict.fromkeys(part.hulls, part.whole))
        # The root of a level that has a character in it must stay where it is.
        scenery = (node for node in others if node in shown and node not in self._world.table.carried)
        is_level = any(set(skeleton.joints).isdisjoint(skeleton.lineages[node]) for node in scenery)
        is_level = is_level or self._holds_fixed_end(skeleton)
        if part.whole and top != root and not is_level:
            overrides.followers[root] = top
