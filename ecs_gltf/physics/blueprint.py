"""Describes a group of bodies, as their nodes stand now, in an engine's terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics import DENSITY, JointLimit
from ecs_gltf.asset.swing import stops_of
from ecs_gltf.kernels.bodies import split
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.physics.backend import Constraint, Link
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.joints import composed
from ecs_gltf.physics.solids import NO_TURN, Solid, make_solid
from ecs_gltf.scene.transform_table import TransformTable

# No jointed link has less inertia than this times the assembly's mass and its length squared.
# Solvers do not converge when a wrist is thousands of times easier to turn than the trunk.
_INERTIA_FLOOR = 1e-4
# Joint friction, as a share of the torque of the link's weight at the assembly's length.
_BONE_FRICTION, _PROP_FRICTION = 0.018, 0.002
_MANY_RESCALES, _RUNG = 10, 1.01
_FREE = JointLimit("ball_socket")  # An untagged joint must still keep a body in one piece.
_ORIGIN = np.array([0.0, 0.0, 0.0, *NO_TURN])


class Blueprint(NamedTuple):
    """The first three have one item per link, and the next two one per body."""

    bodies: list[Body | None]
    links: list[Link]
    poses: Doubles
    offsets: Doubles  # each body's frame in its node's unscaled frame
    scales: Doubles
    length: float  # of the moving parts, end to end, with every joint at rest


def frames_of(matrices: Array) -> Doubles:
    """`(N, 3, 4)` positions, rotations and scales of column-major matrices."""
    parts = np.empty((len(matrices), 3, 4), np.float32)
    split(np.ascontiguousarray(matrices, np.float32), parts)
    return parts.astype(np.float64)


def draw_up(bodies: Sequence[Body], table: TransformTable, gravity: float) -> Blueprint:
    """Gives each body its `solid`. `bodies` are parents first, and `table` is propagated."""
    frames = frames_of(table.nodes.world[[body.node for body in bodies]])
    scales = frames[:, SCALE, :3]
    limits = [limit_of(body) for body in bodies]
    solids = [
        _solid_of(body, limit, scale) for body, limit, scale in zip(bodies, limits, scales, strict=True)
    ]
    offsets = np.array([[*solid.center, *solid.rotation] for solid in solids])
    poses = _body_poses(frames, offsets)
    masses = [_mass_of(body, solid) for body, solid in zip(bodies, solids, strict=True)]

    # A first body that has a limit hangs from the world: an empty, static link at the origin.
    anchored, at_rest = int(limits[0] is not None), poses.copy()
    joints: list[Constraint | None] = [None] * len(bodies)
    for index, (body, solid, limit) in enumerate(zip(bodies, solids, limits, strict=True)):
        body.solid = solid
        if body.tie or limit:
            parent = bodies.index(body.tie) if body.tie else -1
            rest = _rest_pose(body, table, offsets[index]) if limit else poses[index]
            rest = _relative(poses[parent] if body.tie else _ORIGIN, rest)
            joints[index] = _constraint(limit, parent + anchored, rest, solid, scales[index])
            at_rest[index] = composed(at_rest[parent] if body.tie else _ORIGIN, rest)

    moving = [index for index, body in enumerate(bodies) if body.simulated]
    places, reaches = at_rest[moving, :3], np.array([solids[index].reach for index in moving])
    length = float(
        (np.linalg.norm(places[:, None] - places, axis=2) + reaches[:, None] + reaches).max(initial=0)
    )
    floor = _INERTIA_FLOOR * sum(masses) * length**2 if any(limits) else 0
    links = [Link("static")] * anchored
    for body, solid, mass, joint in zip(bodies, solids, masses, joints, strict=True):
        friction = (_BONE_FRICTION if body.is_bone else _PROP_FRICTION) * mass * gravity * length
        inertia = tuple(np.maximum(mass * solid.inertia, floor if mass else 0).tolist())
        joint = joint and replace(joint, friction=friction)
        links.append(
            replace(lone_link(body), motion=body.motion, constraint=joint, mass=mass, inertia=inertia)
        )
    if anchored:
        return Blueprint([None, *bodies], links, np.vstack([_ORIGIN, poses]), offsets, scales, length)
    return Blueprint(list(bodies), links, poses, offsets, scales, length)


def shape_scale(body: Body, scale: Doubles) -> Doubles:
    """A body that keeps changing size goes by a ladder of sizes, since engines may never free a shape."""
    if body.rescales < _MANY_RESCALES:
        return scale
    rung: Doubles = np.copysign(_RUNG ** np.round(np.log(abs(scale)) / np.log(_RUNG)), scale)
    return rung


def lone_link(body: Body) -> Link:
    """The link of a body that is moved from outside, and that nothing hangs from."""
    assert body.solid is not None
    return Link(
        "kinematic",
        body.solid.shapes,
        friction=body.collider.friction,
        restitution=body.collider.restitution,
        solid=not body.riding,
        soft=(body.is_bone or body.walks) and not body.simulated,
        groups=body.groups,
        mask=body.mask,
    )


def limit_of(body: Body) -> JointLimit | None:
    if not body.simulated or body.welded:
        return None
    if body.is_bone:  # The top bone falls freely, whatever it is tagged with.
        return (body.limit or _FREE) if body.tie else None
    return body.limit


def _solid_of(body: Body, limit: JointLimit | None, scale: Doubles) -> Solid:
    z_axis = _axis_node(limit, scale) if limit and limit.type == "ball_socket" else None
    return make_solid(body.collider, shape_scale(body, scale), concave=not body.simulated, z_axis=z_axis)


def _mass_of(body: Body, solid: Solid) -> float:
    if not body.simulated:
        return 0
    # A welded collider that is no body in its own right only adds shape.
    weightless = body.welded and body.rigid.motion != "dynamic"
    return body.rigid.mass or (0 if weightless else DENSITY * float(solid.volume))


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
    if body.tie and body.apart is not None:
        node_to_world[:3, :3] = (table.world_of(body.tie.node) @ body.apart)[:3, :3]
    pose: Doubles = _body_poses(frames_of(node_to_world.T[None]), offset[None])[0]
    return pose


def _relative(parent: Doubles, pose: Doubles) -> Doubles:
    back = quat.inverse(parent[3:])
    return np.concatenate([quat.rotate(back, pose[:3] - parent[:3]), quat.multiply(back, pose[3:])])


def _constraint(
    limit: JointLimit | None, parent: int, rest: Doubles, solid: Solid, scale: Doubles
) -> Constraint:
    if limit is None:
        return Constraint("fixed", parent, rest, np.zeros(3), np.zeros(3))
    to_link = quat.inverse(solid.rotation)
    pivot, axis = quat.rotate(to_link, [-solid.center, _axis_node(limit, scale)])
    (least, most), stops = limit.twist_range, []
    # Engines twist equally either way, so their rest is in the middle of the range.
    middle = twist_middle(limit)
    if least != -most:
        rest = composed(rest, np.array([*(pivot - quat.rotate(middle, pivot)), *middle]))
    if limit.swing_x or limit.swing_z:
        planes = stops_of(limit)
        normals = quat.rotate(quat.multiply(quat.inverse(middle), to_link), planes[:, :3] * mirroring(scale))
        stops = np.column_stack([normals, planes[:, 3]]).tolist()
    return Constraint(
        limit.type, parent, rest, pivot, axis, limit.min, limit.max, limit.swing, (most - least) / 2, stops
    )


def twist_middle(limit: JointLimit) -> Doubles:
    """The turn, in the link's frame, from a node's rest to its constraint's."""
    return quat.from_axis_angle((0, 0, 1), sum(limit.twist_range) / 2)


def mirroring(scale: Doubles) -> Doubles:
    """Takes an axis of rotation from a node's frame to its unscaled frame. It works on rows of scales."""
    signs: Doubles = np.sign(scale) * np.sign(scale.prod(axis=-1, keepdims=True))
    return signs
