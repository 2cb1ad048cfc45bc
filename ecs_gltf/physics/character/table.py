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
from ecs_gltf.physics.simulation import LONGEST_FRAME, Simulation
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in

_MAX_FALL_SPEED = 55.0  # m/s
_MIN_CLIMB_SPEED = 0.02  # m/s
_MIN_SPEED_LOSS = 1e-3  # m/s
_EDGE_MASS = 0.25  # of a plank's mass: what a push at its end has to move
_NO_SHIFT = np.zeros(3)


class ControllerTable(Store):
    """The store of `CharacterController` components."""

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
        for entity in keys_in(self._controllers, entities):
            del self._controllers[entity]
            self._shapes.pop(entity, None)

    @property
    def entities(self) -> list[int]:
        return list(self._controllers)

    def is_airborne(self, entities: Sequence[int]) -> bool:
        """Return whether the first of `entities` that has a controller stands on nothing."""
        found = next(filter(None, map(self._controllers.get, entities)), None)
        return found is not None and found.ground is None

    def advance(self, dt: float, shifts: Mapping[int, Floats]) -> None:
        """Move every controller for a frame. `shifts` has world-space root motion in metres, by entity."""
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
                frame = min(dt, LONGEST_FRAME)
                shift = shifts.get(entity)
                self._move(body, controller, _NO_SHIFT if shift is None else shift.astype(np.float64), frame)

    def _accelerate(self, controller: CharacterController, dt: float) -> Doubles:
        """Accelerate a controller towards its `walk`, and return its mean velocity over the frame."""
        momentum = controller._momentum
        goal = self._horizontal(np.array(controller.walk))
        before = momentum.walk_velocity
        momentum.walk_velocity = goal
        if controller.acceleration is None or not (gap := math.dist(before, goal)):
            return goal
        seconds = min(gap / controller.acceleration, dt)  # of the frame, spent in changing
        momentum.walk_velocity = before + (goal - before) * (controller.acceleration * seconds / gap)
        return momentum.walk_velocity + (before - momentum.walk_velocity) * (seconds / (2 * dt))

    def _horizontal(self, vector: Doubles) -> Doubles:
        return vector - self._world.up * float(vector @ self._world.up)

    def _move(self, body: Body, controller: CharacterController, shift: Doubles, dt: float) -> None:
        """Walk, drop and place one controller. `shift` is its root motion for the frame."""
        transforms = self._storage.transforms
        momentum = controller._momentum
        up = self._world.up
        matrix = transforms.world_of(body.node).astype(np.float64)
        old_position = matrix[:3, 3].tolist()
        turned = self._ride_platform(momentum, matrix)
        start = matrix[:3, 3].copy()
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        mover = MoveAndSlide(self._queries, controller, start, scale, up)
        gravity = math.hypot(*self._world.gravity)
        platform_velocity = _NO_SHIFT if momentum.ground else momentum.platform_velocity
        climb = float(shift @ up)
        walk_velocity = self._accelerate(controller, dt)
        wanted = walk_velocity + self._horizontal(shift / dt + platform_velocity)
        rise = (momentum.vertical_speed - gravity * dt / 2) * dt  # exact for any length of frame
        # Root motion that lifts it off the ground overrides gravity until it is back at that height.
        if momentum.ground:
            momentum.root_motion_height = 0
        is_lifted = momentum.root_motion_height > 0 or (momentum.ground and climb > 0)
        if abs(climb) > _MIN_CLIMB_SPEED * dt and is_lifted:
            rise = climb
            momentum.vertical_speed = min(climb / dt, 0)
            momentum.ground = None
            momentum.root_motion_height += climb
        slack = mover.step + abs(rise)  # above and below
        reach = 2 * mover.radius + math.hypot(*wanted) * dt
        length = mover.height + 2 * slack
        query_filter = Filter(body.mask, INTANGIBLE)
        near = self._queries.along(start - up * slack, up, length, reach, query_filter)
        mover.obstacles = [other for other in near if self._blocks(other, body)]
        mover.walk(wanted * dt)
        if not momentum.ground:
            momentum.vertical_speed = max(momentum.vertical_speed - gravity * dt, -_MAX_FALL_SPEED)
            mover.fall(rise)
        for prop, gap in mover.pushed.items():
            self._push(prop, np.array(gap.point), -np.array(gap.normal), wanted, controller.push_force * dt)

        momentum.velocity = (mover.feet - start) / dt
        matrix[:3, 3] = mover.feet
        horizontal_velocity = self._horizontal(momentum.velocity)
        momentum.speed = math.dist(horizontal_velocity, self._horizontal(platform_velocity))
        lost = wanted - horizontal_velocity
        leaning = mover.pushed and lost @ controller.walk > 0  # on what may yet give way
        if controller.acceleration is not None and not leaning:
            momentum.walk_velocity = _clip_to_obstacle(momentum.walk_velocity, walk_velocity, lost)
        if turned:
            transforms.place(body.node, matrix)
        elif math.dist(mover.feet, old_position) > 1e-6 * (1 + math.hypot(*old_position)):
            point = [*mover.feet, 1]
            parented = transforms.parent_of(body.node) is not None
            local = np.linalg.solve(transforms.world_above(body.node), point) if parented else point
            transforms.local[body.node, POSITION, :3] = local[:3]
            transforms.touch(body.node)
        if transforms.nodes.dirty[body.node]:
            self._queries.shift(body, mover.feet - old_position)
        floor = self._world.table.by_entity[momentum.ground.entity] if momentum.ground else None
        momentum.ground_pose = self._pose_of(floor) if floor else None
        momentum.last_feet = mover.feet
        self._weigh_on(floor, controller, dt)

    def _weigh_on(self, floor: Body | None, controller: CharacterController, dt: float) -> None:
        """Press on jointed ground with a controller's weight.

        A bare force would fling a light plank. So the weight falls, and meets the ground in an inelastic
        collision in each frame, which lets the force build up no faster than the ground can bear it.
        """
        world = self._world
        momentum = controller._momentum
        tree = floor and floor.articulation
        if not (
            floor
            and tree
            and momentum.ground
            and (len(tree.constraints) or floor.carrier in world.connections)
        ):
            momentum.sinking = 0
            return
        point = momentum.ground.point
        momentum.sinking += math.hypot(*world.gravity) * dt
        closing = max(momentum.sinking + float(velocity_at(world, floor, point) @ world.up), 0)
        yielding = _EDGE_MASS * world.table.pool.data["mass"].item(floor.carrier.row)
        loss = closing * yielding / (yielding + controller.mass)
        momentum.sinking -= loss
        self._simulation.forces.append(
            PendingImpulse([floor], -world.up * loss * controller.mass / dt, point)
        )

    def _pose_of(self, body: Body) -> list[float]:
        pose: list[float] = self._world.table.read(rows_of([body]), SEEN)[0].tolist()
        return pose

    def _ride_platform(self, momentum: Momentum, matrix: Doubles) -> bool:
        """Move a controller's world `matrix` with its ground, and return whether that changed its yaw."""
        if not momentum.ground:
            return False
        floor = self._world.table.by_entity.get(momentum.ground.entity)
        before = momentum.ground_pose
        momentum.platform_velocity = np.zeros(3)
        momentum.platform_lift = 0
        if floor is None or not floor.present or before is None or momentum.last_feet is None:
            momentum.ground = None
            return False
        now = self._pose_of(floor)
        moved = matrix[:3, 3] - momentum.last_feet
        shift = np.zeros(3)
        angle = 0.0
        if now != before:
            turn = quat.multiply(now[3:], quat.inverse(before[3:]))
            carried = quat.rotate(turn, momentum.last_feet - before[:3]) + now[:3] - momentum.last_feet
            if math.dist(moved, carried) >= math.hypot(*moved):  # If not, a parent has carried it already.
                shift = carried
                angle = 2 * math.atan2(turn[:3] @ self._world.up, turn[3])
            # Its tracked velocity, which leaves out teleports.
            momentum.platform_velocity = velocity_at(self._world, floor, momentum.last_feet + carried)
            momentum.platform_lift = max(float(momentum.platform_velocity @ self._world.up), 0)
        if shift.any() or moved.any():
            momentum.ground = replace(momentum.ground, point=momentum.ground.point + moved + shift)
        matrix[:3, 3] += shift
        if angle:
            matrix[:3, :3] = quat.to_matrix(quat.from_axis_angle(self._world.up, angle)) @ matrix[:3, :3]
        return bool(angle)

    def _blocks(self, other: Body, own: Body) -> bool:
        """Return whether `other` is an obstacle to the controller's body, `own`.

        Limp bones are not, and another controller blocks with its capsule and not with its bones.
        """
        if (
            other.entity == own.entity
            or other.ragdoll is not None
            or other.layer == FALLEN
            or not own.groups & other.mask
        ):
            return False
        above = self._storage.transforms.entities_above(other.node)
        return (
            own.entity in above and other.dynamic and not other.tie
        ) or self._controllers.keys().isdisjoint(above)

    def _push(self, prop: Body, point: Doubles, direction: Doubles, wanted: Doubles, limit: float) -> None:
        """Queue a level impulse along `direction`, of at most `limit` N·s, to bring a prop up to `wanted`."""
        direction = self._horizontal(direction)
        table = self._world.table
        up = self._world.up
        if prop.articulation and wanted @ direction > 0:
            centre = table.columns.marks[prop.row, CENTRE, :3]
            point -= up * ((point - centre) @ up)  # At its centre's height, so that it slides.
            lag = (wanted - velocity_at(self._world, prop, point)) @ direction
            mass = table.pool.data["mass"][prop.articulation.rows].sum()
            impulse = direction * min(max(lag, 0) * mass / 2, limit)
            self._simulation.impulses.append(PendingImpulse([prop], impulse, point))


def _clip_to_obstacle(walk_velocity: Doubles, mean: Doubles, lost: Doubles) -> Doubles:
    """Return a walk velocity without the part that an obstacle took (`lost`) from the frame's `mean`."""
    if (loss := math.hypot(*lost)) < _MIN_SPEED_LOSS:
        return walk_velocity
    into = lost / loss
    return walk_velocity - into * max(float(walk_velocity @ into) - max(float(mean @ into) - loss, 0), 0)
