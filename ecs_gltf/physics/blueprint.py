"""Describes a group of bodies, as their nodes stand now, in an engine's terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics import JointLimit
from ecs_gltf.kernels.bodies import split
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.physics.backend import Constraint, Link
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.solids import NO_TURN, Solid, make_solid
from ecs_gltf.scene.transform_table import TransformTable

_DENSITY = 1000.0  # kg/m³: water, and near enough flesh
# No jointed link has less inertia than this times the assembly's mass and its length squared.
# Solvers do not converge when a wrist is thousands of times easier to turn than the trunk.
_INERTIA_FLOOR = 1e-4
# Joint friction, as a share of the torque of the link's weight at the assembly's length.
_BONE_FRICTION, _PROP_FRICTION = 0.018, 0.002
_MANY_RESCALES, _RUNG = 10, 1.01
_FREE = JointLimit("ball_socket")  # An untagged joint must still keep a body in one piece.
_ORIGIN = np.array([0.0, 0.0, 0.0, *NO_TURN])


class Blueprint(NamedTuple):
    """The first three have one item per link, and the others one per body."""

    bodies: list[Body | None]
    links: list[Link]
    poses: Doubles
    offsets: Doubles  # each body's frame in its node's unscaled frame
    scales: Doubles
    reaches: Doubles


def frames_of(matrices: Array) -> Doubles:
    """`(N, 3, 4)` positions, rotations and scales of column-major matrices."""
    parts = np.empty((len(matrices), 3, 4), np.float32)
    split(np.ascontiguousarray(matrices, np.float32), parts)
    return parts.astype(np.float64)


def draw_up(bodies: Sequence[Body], table: TransformTable, gravity: float) -> Blueprint:
    """`bodies` are parents first, and `table` is propagated."""
    frames = frames_of(table.nodes.world[[body.node for body in bodies]])
    scales = frames[:, SCALE, :3]
    limits = [_limit_of(body) for body in bodies]
    solids = [
        _solid_of(body, limit, scale) for body, limit, scale in zip(bodies, limits, scales, strict=True)
    ]
    offsets = np.array([[*solid.center, *solid.rotation] for solid in solids])
    poses = _body_poses(frames, offsets)
    masses = [_mass_of(body, solid) for body, solid in zip(bodies, solids, strict=True)]
    reaches = np.array([solid.reach for solid in solids])
    distances = np.linalg.norm(poses[:, None, :3] - poses[:, :3], axis=2) + reaches[:, None] + reaches
    moving = np.array([body.simulated for body in bodies])
    length = float(distances[moving][:, moving].max(initial=0))
    floor = _INERTIA_FLOOR * sum(masses) * length**2 if any(limits) else 0

    # A first body that has a limit hangs from the world: an empty, static link at the origin.
    anchored = int(limits[0] is not None)
    links = [Link("static")] * anchored
    for index, (body, solid, limit, mass) in enumerate(zip(bodies, solids, limits, masses, strict=True)):
        constraint = None
        if body.tie or limit:
            parent = bodies.index(body.tie) if body.tie else -1
            rest = _rest_pose(body, table, offsets[index]) if limit else poses[index]
            friction = (_BONE_FRICTION if body.is_bone else _PROP_FRICTION) * mass * gravity * length
            rest = _relative(poses[parent] if body.tie else _ORIGIN, rest)
            constraint = _constraint(limit, parent + anchored, rest, solid, scales[index], friction)
        inertia = tuple(np.maximum(mass * solid.inertia, floor if mass else 0).tolist())
        collider = body.collider
        links.append(
            Link(
                body.motion,
                solid.shape,
                constraint,
                mass,
                inertia,
                collider.friction,
                collider.restitution,
                not body.riding,
            )
        )
    if anchored:
        return Blueprint([None, *bodies], links, np.vstack([_ORIGIN, poses]), offsets, scales, reaches)
    return Blueprint(list(bodies), links, poses, offsets, scales, reaches)


def shape_scale(body: Body, scale: Doubles) -> Doubles:
    """A body that keeps changing size goes by a ladder of sizes, since engines may never free a shape."""
    if body.rescales < _MANY_RESCALES:
        return scale
    rung: Doubles = np.copysign(_RUNG ** np.round(np.log(abs(scale)) / np.log(_RUNG)), scale)
    return rung


def lone_link(body: Body, solid: Solid) -> Link:
    """The link of a kinematic body that nothing hangs from."""
    friction, restitution = body.collider.friction, body.collider.restitution
    return Link("kinematic", solid.shape, friction=friction, restitution=restitution, solid=not body.riding)


def _limit_of(body: Body) -> JointLimit | None:
    if not body.simulated or body.welded:
        return None
    if body.is_bone:  # The top bone falls freely, whatever it is tagged with.
        return (body.limit or _FREE) if body.tie else None
    return body.limit


def _solid_of(body: Body, limit: JointLimit | None, scale: Doubles) -> Solid:
    solid = make_solid(body.collider, shape_scale(body, scale), concave=not body.simulated)
    return solid.along(_axis_node(limit, scale)) if limit and limit.type == "ball_socket" else solid


def _mass_of(body: Body, solid: Solid) -> float:
    if not body.simulated:
        return 0
    # A welded collider that is no body in its own right only adds shape.
    weightless = body.welded and body.rigid.motion != "dynamic"
    return body.rigid.mass or (0 if weightless else _DENSITY * float(solid.volume))


def _axis_node(limit: JointLimit, scale: Doubles) -> Doubles:
    """A limit's axis in the node's unscaled frame. In a mirror, turns go the other way round."""
    axis: Doubles = np.multiply(limit.axis or 0, scale) * np.sign(scale.prod())
    return axis / float(np.linalg.norm(axis))


def _body_poses(frames: Doubles, offsets: Doubles) -> Doubles:
    rotations = frames[:, ROTATION]
    positions = frames[:, POSITION, :3] + quat.rotate(rotations, offsets[:, :3])
    return np.hstack([positions, quat.multiply(rotations, offsets[:, 3:])])


def _rest_pose(body: Body, table: TransformTable, offset: Doubles) -> Doubles:
    """Where the body would be at its rest rotation, with every node above it as it is now."""
    position, _, scale = table.local[body.node, :, :3]
    node_to_world = table.world_above(body.node) @ affine.compose(position, body.rest_rotation, scale)
    pose: Doubles = _body_poses(frames_of(node_to_world.T[None]), offset[None])[0]
    return pose


def _relative(parent: Doubles, pose: Doubles) -> Doubles:
    back = quat.inverse(parent[3:])
    return np.concatenate([quat.rotate(back, pose[:3] - parent[:3]), quat.multiply(back, pose[3:])])


def _constraint(
    limit: JointLimit | None, parent: int, rest: Doubles, solid: Solid, scale: Doubles, friction: float
) -> Constraint:
    if limit is None:
        return Constraint("fixed", parent, rest, np.zeros(3), np.zeros(3))
    pivot, axis = quat.rotate(quat.inverse(solid.rotation), [-solid.center, _axis_node(limit, scale)])
    return Constraint(
        limit.type, parent, rest, pivot, axis, limit.min, limit.max, limit.swing, limit.twist, friction
    )
