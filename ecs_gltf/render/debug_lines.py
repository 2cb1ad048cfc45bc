"""The line geometry of the `world.debug` views."""

from collections.abc import Iterator
from functools import lru_cache

import esper
import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics.components import Collider, JointLimit
from ecs_gltf.asset.physics.parts import surface_of
from ecs_gltf.kernels.physics.bodies import ASLEEP, CENTRE, TRIGGER
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE
from ecs_gltf.physics.collision.scaling import make_solid
from ecs_gltf.physics.constraints.frames import settings_of, world_frame
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.physics.poses import frames_of
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.render.navigation_lines import navigation_lines
from ecs_gltf.render.outlines import (
    CUBE,
    axis_limit_outline,
    limit_outline,
    needle_of,
    shape_outline,
    triangle_outline,
)
from ecs_gltf.scene.prefab.labels import Joint
from ecs_gltf.view.debug import colored
from ecs_gltf.world import World

STATE_COLORS = {
    "static": (0.8, 0.8, 0.8, 1),
    "kinematic": (0.0, 0.45, 1.0, 1),
    "dynamic": (0.05, 1.0, 0.05, 1),
    "ragdoll": (1.0, 0.2, 0.0, 1),
    "asleep": (0.3, 0.1, 0.6, 1),
    "trigger": (1.0, 0.9, 0.0, 1),
}
BONE = (0.0, 1.0, 1.0, 1)
LIMIT = (1.0, 0.0, 1.0, 1)
NEEDLE = (1.0, 1.0, 1.0, 1)
CONSTRAINT = (1.0, 0.55, 0.0, 1)
BOUNDS = (1.0, 0.6, 0.6, 1)
_GIZMO = 0.3  # of the smaller body's reach: the size of a constraint's marks
_BONE_WIDTH = 0.08  # as a fraction of the bone's length
_NO_LINES = np.zeros((0, 10), np.float32)
# A bone is an octahedron between its head (0), a ring (1 to 4) and its tail (5).
_BONE_EDGES = [edge for at in range(1, 5) for edge in ((0, at), (at, at % 4 + 1), (at, 5))]


def debug_lines(world: World) -> Floats:
    """Return this frame's debug lines as `(N, 10)` rows of world-space start, end and RGBA colour."""
    debug = world.debug
    lines = list(debug._lines_to_draw())
    if debug.colliders or debug.limits or debug.constraints:
        world._registry[Simulation].prepare()
    for wanted, make in (
        (debug.bounds, _bounds),
        (debug.colliders, _colliders),
        (debug.limits, _limits),
        (debug.constraints, _constraints),
        (debug.navigation, navigation_lines),
        (debug.skeletons, _skeletons),
    ):
        if wanted:
            lines += make(world)
    return np.concatenate(lines) if lines else _NO_LINES


def _bounds(world: World) -> Iterator[Floats]:
    records, bounds = world._storage.meshes.records.columns
    boxes = bounds[records["visible"] & (bounds[:, 0, 0] <= bounds[:, 1, 0])][:, :, None, None, :3]
    yield colored(np.where(CUBE > 0, boxes[:, 1], boxes[:, 0]), BOUNDS)


def _skeletons(world: World) -> Iterator[Floats]:
    table = world._storage.transforms
    skins = set(world._storage.meshes.skins.values())
    joints = {entity for entity, _ in esper.get_component(Joint)}.union(*(skin.joints for skin in skins))
    rows = np.array(
        [table.rows[e] for e in sorted(joints) if e in table.rows and e not in table.despawned], int
    )
    parents = table.links[rows, PARENT]
    has_parent_joint = np.isin(parents, rows) & (parents != NONE)
    heads, tails = table.nodes.world[[parents[has_parent_joint], rows[has_parent_joint]], 3, :3].astype(
        np.float64
    )
    along = tails - heads
    heads, tails, along = (part[along.any(axis=1)] for part in (heads, tails, along))
    side = np.cross(along, np.eye(3)[abs(along).argmin(axis=1)])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    normal = np.cross(along, side)
    side = side * np.linalg.norm(along, axis=1, keepdims=True)
    ring = [heads + 0.15 * along + _BONE_WIDTH * out for out in (side, normal, -side, -normal)]
    yield colored(np.stack([heads, *ring, tails], axis=1)[:, _BONE_EDGES], BONE)


def _colliders(world: World) -> Iterator[Floats]:
    storage = world._storage
    found = list[tuple[int, Collider, str, bool]]()
    for body in world._registry[PhysicsWorld].table.by_row.values():
        if body.present and body.collider:
            state = ("static", "kinematic", "dynamic")[body.motion] if body.ragdoll is None else "ragdoll"
            state = "asleep" if world._registry[PhysicsWorld].state_of(body.carrier) == ASLEEP else state
            found.append(
                (
                    body.node,
                    body.collider,
                    "trigger" if body.layer == TRIGGER else state,
                    not (body.dynamic or body.is_trigger),
                )
            )
    frames = frames_of(storage.transforms.nodes.world[[node for node, *_ in found]])
    rotations = quat.to_matrix(frames[:, ROTATION])
    for (_, collider, state, concave), frame, rotation in zip(found, frames, rotations, strict=True):
        if (scale := frame[SCALE, :3]).all() and np.isfinite(frame).all():
            outline = _collider_outline(collider, tuple(float(f"{factor:.4g}") for factor in scale), concave)
            yield colored(outline @ rotation.T + frame[POSITION, :3], STATE_COLORS[state])


@lru_cache(maxsize=512)
def _collider_outline(collider: Collider, scale: tuple[float, ...], concave: bool) -> Doubles:
    """Return the `(N, 2, 3)` outline of the shape that the physics engine gets for a collider.

    The outline is in the node's frame with `scale` already applied.
    """
    if collider.parts:
        return np.concatenate([_collider_outline(part, scale, concave) for part in collider.parts])
    # A hull is shown as its mesh, since a hull of many points is slow to find.
    if (concave or collider.shape != "concave") and (surface := surface_of(collider)):
        placed = quat.rotate(quat.between((0, 1, 0), collider.axis), surface[0]) + (collider.center or 0)
        return triangle_outline((placed * scale)[surface[1]])
    solid = make_solid(collider, scale, concave=concave)
    parts = [quat.rotate(pose[3:], shape_outline(geometry)) + pose[:3] for geometry, pose in solid.parts]
    outline: Doubles = np.concatenate(parts) + solid.center
    return outline


def _constraints(world: World) -> Iterator[Floats]:
    """Yield the frames of each constraint that holds, with its limits and lines to its bodies' centres."""
    table = world._storage.transforms
    bodies = world._registry[PhysicsWorld].table
    for connection in world._registry[Simulation].constraints.by_entity.values():
        if not (moving := [body for body in connection.bodies if body.dynamic and body.solid]):
            continue
        first, second = (world_frame(table, end) for end in (connection.first, connection.second))
        size = _GIZMO * min(body.solid.reach for body in moving if body.solid)
        centres = bodies.columns.marks[[body.row for body in moving], CENTRE, :3]
        ends = [
            (first if connection.first.entity and body is connection.bodies[0] else second)[:3]
            for body in moving
        ]
        yield colored([(first[:3], second[:3]), *zip(ends, centres, strict=True)], CONSTRAINT)
        for limit in settings_of(connection).limits:
            if not limit._is_lock:
                yield colored(quat.rotate(first[3:], axis_limit_outline(limit, size)) + first[:3], LIMIT)
        yield colored(quat.rotate(second[3:], np.eye(3)[:, None] * [[0], [size]]) + second[:3], NEEDLE)


def _limits(world: World) -> Iterator[Floats]:
    table = world._storage.transforms
    for body in world._registry[PhysicsWorld].table.by_entity.values():
        if body.limit and body.collider and body.present:
            needle, outline = _limit_lines(body.collider, body.limit)
            position, _, scale = table.local[body.node, :, :3]
            rest_to_world = table.world_above(body.node) @ affine.compose(position, body.rest_rotation, scale)
            yield colored(affine.map_points(rest_to_world, outline), LIMIT)
            yield colored(affine.map_points(table.world_of(body.node), needle), NEEDLE)


@lru_cache(maxsize=512)
def _limit_lines(collider: Collider, limit: JointLimit) -> tuple[Doubles, Doubles]:
    """Return a joint limit's needle and outline in node space, sized to suit the node's collider."""
    solid = make_solid(collider, (1, 1, 1), concave=False)
    needle = needle_of(limit, solid.center)
    radius = 0.7 * solid.reach
    return np.array([0 * needle, 1.3 * radius * needle]), limit_outline(limit, needle) * radius
