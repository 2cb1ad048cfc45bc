"""Moves the entities that have a `CharacterController`."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.physics.bodies import CENTRE, FALLEN, INTANGIBLE, SEEN
from ecs_gltf.kernels.scene.hierarchy import POSITION
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.character.controller import CharacterController, Momentum
from ecs_gltf.physics.character.move_and_slide import MoveAndSlide
from ecs_gltf.physics.collision.queries import Filter, Queries
from ecs_gltf.physics.impulses import PendingImpulse, velocity_at
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, among

_LONGEST_FRAME = 0.125  # seconds, as the simulation's
# m/s
_FASTEST_FALL = 55.0
_LEAST_CLIMB = 0.02
_LEAST_LOSS = 1e-3
_NO_SHIFT = np.zeros(3)


class ControllerTable(Store):
    kinds = (CharacterController,)

    def __init__(self, storage: Storage, simulation: Simulation) -> None:
        self._storage = storage
        self._simulation = simulation
        self._world = simulation.world
        self._queries = Queries(simulation.world.table, storage.transforms)
        self._controllers: dict[int, CharacterController] = {}
        self._shapes: dict[int, object] = {}  # what each one's body was made from

    def update(self, entity: int, components: Components) -> None:
        controller = components.get(CharacterController)
        if controller is self._controllers.get(entity):
            return
        self.retire([entity])
        if controller and any(other is controller for other in self._controllers.values()):
            controller = substitute(components, copy(controller))  # Each entity gets its own.
            controller._momentum = Momentum()
        if controller:
            self._controllers[entity] = controller

    def retire(self, entities: Sequence[int]) -> None:
        for entity in among(self._controllers, entities):
            del self._controllers[entity]
            self._shapes.pop(entity, None)

    @property
    def entities(self) -> list[int]:
        return list(self._controllers)

    def is_airborne(self, entities: Sequence[int]) -> bool:
        """Whether the first of `entities` that has a controller stands on nothing."""
        found = next(filter(None, map(self._controllers.get, entities)), None)
        return found is not None and found.ground is None

    def advance(self, dt: float, shifts: Mapping[int, Floats]) -> None:
        """`shifts` is how far root motion takes some of them, besides their `walk`."""
        if not self._controllers:
            return
        table = self._world.table
        for entity, controller in self._controllers.items():
            shape = controller.radius, controller.height, controller.groups, controller.mask
            if self._shapes.get(entity) != shape:
                self._shapes[entity] = shape
                table.update(entity, self._storage.journal.entities[entity])
        self._simulation.prepare()
        for entity, controller in self._controllers.items():
            body = table.by_entity.get(entity)
            if body is None or not body.present:  # Its ragdoll has taken over, or it is scaled to nothing.
                controller._momentum = Momentum()
            elif dt:
                frame = min(dt, _LONGEST_FRAME)
                shift = shifts.get(entity)
                self._move(body, controller, _NO_SHIFT if shift is None else shift.astype(np.float64), frame)

    def _ease(self, controller: CharacterController, dt: float) -> Doubles:
        """Takes its pace towards `walk`, and returns the mean over the frame."""
        momentum = controller._momentum
        goal = self._level(np.array(controller.walk))
        before = momentum.pace
        momentum.pace = goal
        if controller.acceleration is None or not (gap := math.dist(before, goal)):
            return goal
        seconds = min(gap / controller.acceleration, dt)  # of the frame, spent in changing
        momentum.pace = before + (goal - before) * (controller.acceleration * seconds / gap)
        return momentum.pace + (before - momentum.pace) * (seconds / (2 * dt))

    def _level(self, vector: Doubles) -> Doubles:
        return vector - self._world.up * float(vector @ self._world.up)

    def _move(self, body: Body, controller: CharacterController, shift: Doubles, dt: float) -> None:
        transforms = self._storage.transforms
        momentum = controller._momentum
        up = self._world.up
        matrix = transforms.world_of(body.node).astype(np.float64)
        was = matrix[:3, 3].tolist()
        turned = self._ride(momentum, matrix)
        start = matrix[:3, 3].copy()
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        mover = MoveAndSlide(self._queries, controller, start, scale, up)
        gravity = math.hypot(*self._world.gravity)
        drift = _NO_SHIFT if momentum.ground else momentum.drift
        climb = float(shift @ up)
        pace = self._ease(controller, dt)
        wanted = pace + self._level(shift / dt + drift)
        rise = (momentum.rising - gravity * dt / 2) * dt  # exact for any length of frame
        # A clip that lifts it off the ground has its way, and not gravity, until it is back at that height.
        momentum.hoisted *= not momentum.ground
        if abs(climb) > _LEAST_CLIMB * dt and (momentum.hoisted > 0 or (momentum.ground and climb > 0)):
            rise = climb
            momentum.rising = min(climb / dt, 0)
            momentum.ground = None
            momentum.hoisted += climb
        slack = mover.step + abs(rise)  # above and below
        reach = 2 * mover.radius + math.hypot(*wanted) * dt
        length = mover.height + 2 * slack
        seen = Filter(body.mask, INTANGIBLE)
        near = self._queries.along(start - up * slack, up, length, reach, seen)
        mover.obstacles = [other for other in near if self._blocks(other, body)]
        mover.walk(wanted * dt)
        if not momentum.ground:
            momentum.rising = max(momentum.rising - gravity * dt, -_FASTEST_FALL)
            mover.fall(rise)
        for prop, gap in mover.pushed.items():
            self._push(prop, np.array(gap.point), -np.array(gap.normal), wanted, controller.push_force * dt)

        momentum.velocity = (mover.feet - start) / dt
        matrix[:3, 3] = mover.feet
        gone = self._level(momentum.velocity)
        momentum.speed = math.dist(gone, self._level(drift))
        leaning = mover.pushed and (wanted - gone) @ controller.walk > 0  # on what may yet give way
        if controller.acceleration is not None and not leaning:
            momentum.pace = _held_up(momentum.pace, pace, wanted - gone)
        if turned:
            transforms.place(body.node, matrix)
        elif math.dist(mover.feet, was) > 1e-6 * (1 + math.hypot(*was)):
            point = [*mover.feet, 1]
            parented = transforms.parent_of(body.node) is not None
            local = np.linalg.solve(transforms.world_above(body.node), point) if parented else point
            transforms.local[body.node, POSITION, :3] = local[:3]
            transforms.touch(body.node)
        if transforms.nodes.dirty[body.node]:
            self._queries.shift(body, mover.feet - was)
        floor = momentum.ground and self._world.table.by_entity[momentum.ground.entity]
        momentum.ground_pose = self._pose_of(floor) if floor else None
        momentum.left_at = mover.feet

    def _pose_of(self, body: Body) -> list[float]:
        pose: list[float] = self._world.table.read(rows_of([body]), SEEN)[0].tolist()
        return pose

    def _ride(self, momentum: Momentum, matrix: Doubles) -> bool:
        """Takes `matrix` along with what it stands on. Returns whether that turned it, about the vertical."""
        if not momentum.ground:
            return False
        floor = self._world.table.by_entity.get(momentum.ground.entity)
        before = momentum.ground_pose
        momentum.drift = np.zeros(3)
        momentum.lift = 0
        if floor is None or not floor.present or before is None or momentum.left_at is None:
            momentum.ground = None
            return False
        now = self._pose_of(floor)
        moved = matrix[:3, 3] - momentum.left_at
        shift = np.zeros(3)
        angle = 0.0
        if now != before:
            turn = quat.multiply(now[3:], quat.inverse(before[3:]))
            carried = quat.rotate(turn, momentum.left_at - before[:3]) + now[:3] - momentum.left_at
            if math.dist(moved, carried) >= math.hypot(*moved):  # If not, a parent has carried it already.
                shift = carried
                angle = 2 * math.atan2(turn[:3] @ self._world.up, turn[3])
            # Its tracked velocity, which leaves out teleports.
            momentum.drift = velocity_at(self._world, floor, momentum.left_at + carried)
            momentum.lift = max(float(momentum.drift @ self._world.up), 0)
        if shift.any() or moved.any():
            momentum.ground = replace(momentum.ground, point=momentum.ground.point + moved + shift)
        matrix[:3, 3] += shift
        if angle:
            matrix[:3, :3] = quat.to_matrix(quat.from_axis_angle(self._world.up, angle)) @ matrix[:3, :3]
        return bool(angle)

    def _blocks(self, other: Body, own: Body) -> bool:
        """It wades through the fallen, and meets another controller's capsule and not its bones."""
        if other is own or other.ragdoll is not None or other.layer == FALLEN or not own.groups & other.mask:
            return False
        above = self._storage.transforms.entities_above(other.node)
        return (
            own.entity in above and other.dynamic and not other.tie
        ) or self._controllers.keys().isdisjoint(above)

    def _push(self, prop: Body, point: Doubles, direction: Doubles, wanted: Doubles, most: float) -> None:
        """Up to its own pace, and no harder than it is strong."""
        direction = self._level(direction)
        table = self._world.table
        up = self._world.up
        if prop.articulation and wanted @ direction > 0:
            centre = table.columns.marks[prop.row, CENTRE, :3]
            point -= up * ((point - centre) @ up)  # At its centre's height, so that it slides.
            lag = (wanted - velocity_at(self._world, prop, point)) @ direction
            mass = table.pool.data["mass"][prop.articulation.rows].sum()
            impulse = direction * min(max(lag, 0) * mass / 2, most)
            self._simulation.impulses.append(PendingImpulse([prop], impulse, point))


def _held_up(pace: Doubles, mean: Doubles, lost: Doubles) -> Doubles:
    """A pace without what an obstacle has taken from the frame's `mean`, which it must gain again."""
    if (loss := math.hypot(*lost)) < _LEAST_LOSS:
        return pace
    into = lost / loss
    return pace - into * max(float(pace @ into) - max(float(mean @ into) - loss, 0), 0)
