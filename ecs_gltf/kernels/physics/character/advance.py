"""One frame of each character controller: its platform, its acceleration, its move, and its node."""

import math
from typing import Any, NamedTuple

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.array_types import Bools1, Doubles1, Floats3, Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    identity,
    inverse_transform_direction,
    load_matrix,
)
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, differs, load, maximum, minimum, store, vec, widen
from ecs_gltf.kernels.math.vector import (
    absolute,
    compose,
    conjugate,
    cross,
    dot,
    length,
    reject,
    rotate,
    splat,
)
from ecs_gltf.kernels.physics import bodies
from ecs_gltf.kernels.physics.bodies import ABSENT, CONTROLLER, DYNAMIC, SEEN, get_pair
from ecs_gltf.kernels.physics.character.crowding import MAX_FENCES, find_fences
from ecs_gltf.kernels.physics.character.move_and_slide import Stance, fall, recover, walk
from ecs_gltf.kernels.physics.character.sensing import BALL, Capsule, Contact, Walker, in_world
from ecs_gltf.kernels.physics.character.tables import (
    FEET,
    GROUND_NORMAL,
    GROUND_POINT,
    PLATFORM_VELOCITY,
    ROOT_MOTION,
    VELOCITY,
    WALK,
    WALK_VELOCITY,
    WANTED,
    Controllers,
)
from ecs_gltf.kernels.physics.collision.broad_phase import CollisionWorld, first_body_at
from ecs_gltf.kernels.physics.collision.points import (
    Point,
    add_scaled,
    load_point,
    point_of,
    store_point,
    subtract,
    vector_of,
)
from ecs_gltf.kernels.scene.facing import turn_in_world
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, Hierarchy
from ecs_gltf.kernels.spatial.rays import BODY

_MAX_FALL_SPEED = 55.0  # m/s
_MAX_WALK = 1e9  # m/s: squares of much more would overflow
_MIN_CLIMB_SPEED = 0.02  # m/s
_MIN_SPEED_LOSS = 1e-3  # m/s
_MAX_PLATFORM_ACCELERATION = 200.0  # m/s²: more is a teleport
_ROUNDING = 2.5e-7  # relative, of a position in float32


class Tick(NamedTuple):
    """What all controllers share in a frame."""

    dt: float
    gravity: float  # m/s²
    up: Doubles1
    sees_bones: bool  # whether any character has bones and no controller


@inline
def _get(vectors: Doubles, index: int, column: int) -> Vec4:
    return vector_of(load_point(vectors, index, column))


@inline
def _set(vectors: Doubles, index: int, column: int, value: Vec4) -> None:
    store_point(vectors, index, point_of(value), column)


@inline
def _stop(table: Controllers, index: int) -> None:
    row = table.rows[index]
    row["floor"] = NONE
    row["is_on_prop"] = False
    row["speed"] = row["vertical_speed"] = row["root_motion_height"] = 0
    table.vectors[index, FEET:] = 0


@inline
def _precise_feet(vectors: Doubles, index: int, shown: Vec4, parent: Vec4) -> Point:
    """Return a controller's position: its own if that rounds to its node's, or else its node's."""
    last = load_point(vectors, index, FEET)
    size = dot(absolute(shown) + absolute(parent), vec(1, 1, 1, 0))
    return last if length(vector_of(subtract(point_of(shown), last))) <= _ROUNDING * size else point_of(shown)


@routine
def _ride_platform(
    space: CollisionWorld, state: Floats, table: Controllers, index: int, moved: Vec4, up: Vec4, dt: float
) -> tuple[Vec4, float]:
    """Return the shift and the yaw by which a controller's ground has carried it, and note its velocity.

    Something else has `moved` it since the last frame.
    """
    row = table.rows[index]
    floor = row["floor"]
    body = space.bodies[floor]
    velocity = shift = splat(0)
    yaw = 0.0
    position, rotation = get_pair(state, floor, SEEN)
    before = load(table.floor_poses, 2 * index)
    rotation_before = load(table.floor_poses, 2 * index + 1)
    if body["entity"] != row["floor_entity"] or body["state"] <= ABSENT:
        row["floor"] = NONE
    elif differs(position, before) or differs(rotation, rotation_before):
        turn = compose(rotation, conjugate(rotation_before))
        arm = vector_of(subtract(load_point(table.vectors, index, FEET), point_of(before)))
        carried = rotate(turn, arm) - arm + (position - before)
        if length(moved - carried) >= length(moved):  # If not, a parent has carried it already.
            shift = carried
            yaw = 2 * math.atan2(dot(turn, up) * math.copysign(1, turn[3]), abs(turn[3]))
        if body["motion"] == DYNAMIC:
            known = _get(table.vectors, index, PLATFORM_VELOCITY)
            change = carried * (1 / dt) - known
            velocity = known + change * min(_MAX_PLATFORM_ACCELERATION * dt / max(length(change), 1e-30), 1.0)
        else:  # Its tracked velocity leaves out teleports.
            linear, angular = get_pair(state, floor, bodies.VELOCITY)
            velocity = linear + cross(angular, rotate(turn, arm))
    _set(table.vectors, index, PLATFORM_VELOCITY, velocity)
    row["platform_lift"] = max(dot(velocity, up), 0)
    return shift, yaw


@inline
def _accelerate(table: Controllers, index: int, up: Vec4, dt: float) -> Vec4:
    """Accelerate a controller towards its `walk`, and return its mean velocity over the frame."""
    goal = _get(table.vectors, index, WALK)
    goal = reject(minimum(maximum(goal, splat(-_MAX_WALK)), splat(_MAX_WALK)), up)
    before = _get(table.vectors, index, WALK_VELOCITY)
    needed = length(goal - before) / table.rows[index]["acceleration"]
    seconds = min(needed, dt)  # of the frame, spent in changing
    after = before + (goal - before) * (seconds / needed) if needed > dt else goal
    _set(table.vectors, index, WALK_VELOCITY, after)
    return after + (before - after) * (seconds / (2 * dt))


@inline
def _lose_to_obstacle(vectors: Doubles, index: int, mean: Vec4, lost: Vec4) -> None:
    """Take from a controller's walk velocity what an obstacle took (`lost`) from the frame's `mean`."""
    loss = length(lost)
    if loss >= _MIN_SPEED_LOSS:
        into = lost * (1 / loss)
        velocity = _get(vectors, index, WALK_VELOCITY)
        excess = max(dot(velocity, into) - max(dot(mean, into) - loss, 0), 0)
        _set(vectors, index, WALK_VELOCITY, velocity - into * excess)


@inline
def _rise(row: Any, climb: float, tick: Tick) -> float:
    """Return the metres that a controller goes up if it is in the air. `climb` is its root motion's."""
    dt = tick.dt
    # Root motion that lifts it off the ground overrides gravity until it is back at that height.
    if row["floor"] != NONE:
        row["root_motion_height"] = 0
    is_lifted = row["root_motion_height"] > 0 or (row["floor"] != NONE and climb > 0)
    if abs(climb) > _MIN_CLIMB_SPEED * dt and is_lifted:
        row["vertical_speed"] = min(climb / dt, 0)
        row["floor"] = NONE
        row["root_motion_height"] += climb
        return climb
    rise: float = (row["vertical_speed"] - tick.gravity * dt / 2) * dt  # exact for any length of frame
    return rise


@inline
def _measure(row: Any, node_to_world: Matrix) -> tuple[Capsule, float, float]:
    """Return a controller's capsule and step height at its node's scale, and its steepest slope's cosine."""
    tall = length(node_to_world[1])
    height = row["height"] * tall
    radius = min(row["radius"] * max(length(node_to_world[0]), length(node_to_world[2])), height / 2)
    step = min(row["step_height"] * tall, height - 2 * radius)
    min_upness = math.cos(min(row["max_slope"], math.pi / 2 - 0.01))
    # However low its steps, it floats high enough that the ball meets a slope first.
    bottom = max(step, min((1 - BALL) * radius * (1 / min_upness - 1) * 1.05, radius))
    return Capsule(radius, bottom, max(height, bottom + 2 * radius), True), step, min_upness


@inline
def _remember(
    space: CollisionWorld, state: Floats, table: Controllers, index: int, walker: Walker, stance: Stance
) -> None:
    row = table.rows[index]
    floor = stance.ground.body
    row["floor"] = floor
    row["vertical_speed"] = stance.vertical_speed
    row["is_on_prop"] = floor != NONE and space.bodies[floor]["motion"] == DYNAMIC
    row["sinking"] *= row["is_on_prop"]
    store_point(table.vectors, index, in_world(walker, stance.feet), FEET)
    for at in range(len(walker.pushes)):
        row["push_count"] += walker.pushes[at, BODY] != NONE
    if floor != NONE:
        row["floor_entity"] = space.bodies[floor]["entity"]
        store_point(table.vectors, index, in_world(walker, stance.ground.point), GROUND_POINT)
        _set(table.vectors, index, GROUND_NORMAL, stance.ground.normal)
        position, rotation = get_pair(state, floor, SEEN)
        store(table.floor_poses, 2 * index, position)
        store(table.floor_poses, 2 * index + 1, rotation)


@routine
def _move(
    space: CollisionWorld, state: Floats, table: Controllers, index: int, start: Point, tick: Tick
) -> None:
    """Walk and drop one controller from `start`, to which its platform has carried it."""
    row = table.rows[index]
    vectors = table.vectors
    dt = tick.dt
    own = widen(row["body"])
    up = vec(tick.up[0], tick.up[1], tick.up[2], 0)
    capsule, step, min_upness = _measure(row, load_matrix(space.world, space.bodies[own]["node"]))
    drift = reject(_get(vectors, index, PLATFORM_VELOCITY), up) if row["floor"] == NONE else splat(0)
    root_motion = _get(vectors, index, ROOT_MOTION)
    mean_walk = _accelerate(table, index, up, dt)
    wanted = mean_walk + reject(root_motion, up) * (1 / dt) + drift
    rise = _rise(row, dot(root_motion, up), tick)

    fences = scratch_vectors(MAX_FENCES)
    in_air = rise if row["floor"] == NONE else 0.0
    count, parting = find_fences(space, state, own, capsule, up, length(wanted) * dt, in_air, fences)
    walker = Walker(own, start, up, step, min_upness, tick.sees_bones, fences[:count], table.pushes[index])
    walker.pushes[:, BODY] = NONE
    stood_at = vector_of(subtract(load_point(vectors, index, GROUND_POINT), load_point(vectors, index, FEET)))
    ground = Contact(widen(row["floor"]), stood_at, _get(vectors, index, GROUND_NORMAL))
    stance, capsule = recover(space, walker, capsule, Stance(splat(0), ground, row["vertical_speed"]))
    stance = walk(space, walker, capsule, stance, wanted * dt + parting)
    if stance.ground.body == NONE:
        speed = max(stance.vertical_speed - tick.gravity * dt, -_MAX_FALL_SPEED)
        stance = fall(space, walker, capsule, Stance(stance.feet, stance.ground, speed), rise)
    _remember(space, state, table, index, walker, stance)

    velocity = stance.feet * (1 / dt)
    _set(vectors, index, VELOCITY, velocity)
    _set(vectors, index, WANTED, wanted)
    _set(vectors, index, ROOT_MOTION, splat(0))
    row["speed"] = length(reject(velocity, up) - drift)
    lost = wanted - reject(velocity, up)
    is_leaning = row["push_count"] and dot(lost, _get(vectors, index, WALK)) > 0  # on what may yet give way
    if row["acceleration"] < math.inf and not is_leaning:
        _lose_to_obstacle(vectors, index, mean_walk, lost)


@table_kernel
def move_controllers(
    space: CollisionWorld,
    state: Floats3,
    table: Controllers,
    tree: Hierarchy,
    tick: Tick,
    first: int,
    end: int,
) -> None:
    """Advance the controllers in rows `first:end`, and write their nodes. Transforms must be propagated.

    Each reads only the world matrices that the frame began with, so their order does not matter.
    """
    up = vec(tick.up[0], tick.up[1], tick.up[2], 0)
    for index in range(first, end):
        row = table.rows[index]
        row["push_count"] = 0
        if row["body"] == NONE:
            continue
        body = space.bodies[row["body"]]
        if body["state"] <= ABSENT:  # Its ragdoll has taken over, or it is scaled to nothing.
            _stop(table, index)
        if body["state"] <= ABSENT or not tick.dt:
            continue
        node = widen(body["node"])
        parent = tree.links[node, PARENT]
        parent_to_world = identity() if parent == NONE else load_matrix(tree.world, parent)
        shown = load_matrix(tree.world, node)[3]
        start = _precise_feet(table.vectors, index, shown, parent_to_world[3])
        if row["floor"] != NONE:
            moved = vector_of(subtract(start, load_point(table.vectors, index, FEET)))
            shift, yaw = _ride_platform(space, state, table, index, moved, up, tick.dt)
            start = add_scaled(start, point_of(shift), 1.0)
            if yaw:
                turn_in_world(tree.local, node, parent_to_world, up, yaw)
                tree.dirty[node] = True
        _move(space, state, table, index, start, tick)
        body["grounded"] = row["floor"] != NONE
        feet = load_point(table.vectors, index, FEET)
        if length(vector_of(subtract(feet, point_of(shown)))) > _ROUNDING / 2 and determinant(
            parent_to_world
        ):
            offset = vector_of(subtract(feet, point_of(parent_to_world[3])))
            position = inverse_transform_direction(parent_to_world, offset)
            tree.dirty[node] |= differs(position, load(tree.local, 3 * node + POSITION))
            store(tree.local, 3 * node + POSITION, position)


@table_kernel
def find_airborne(space: CollisionWorld, nodes: Ints1, airborne: Bools1) -> None:
    """Write whether the nearest controller at or above each of some transform rows stands on nothing."""
    for at in range(len(nodes)):
        airborne[at] = False
        node = nodes[at]
        while node != NONE:
            index = first_body_at(space, node)
            if index != NONE and space.bodies[index]["traits"] & CONTROLLER:
                airborne[at] = not space.bodies[index]["grounded"]
                break
            node = space.links[node, PARENT]
