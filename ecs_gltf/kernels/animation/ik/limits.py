"""Clamping of a bone's rotation to its `JointLimit`."""

from ecs_gltf.kernels.animation.ik.bones import (
    AXIS,
    BALL,
    FREE,
    REST,
    Solvers,
    get_vector,
    rotation_between,
)
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.joint_limits import SwingLimit, clamp_swing, twist_angle
from ecs_gltf.kernels.math.simd import Vec4, load, store
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    compose,
    conjugate,
    from_axis_angle,
    rotate,
)
from ecs_gltf.kernels.scene.hierarchy import ROTATION, Nodes

_SWING_TOLERANCE = 1e-7


@inline
def _from_rest(tables: Solvers, nodes: Nodes, index: int) -> Vec4:
    """Return a bone's local rotation relative to its REST rotation."""
    return compose(
        conjugate(get_vector(tables, index, REST)),
        load(nodes.local, 3 * tables.bones[index]["row"] + ROTATION),
    )


@routine
def twist_of(tables: Solvers, nodes: Nodes, index: int) -> float:
    """Return a bone's angle about its axis in radians, in the revolution nearest its range."""
    bone = tables.bones[index]
    return twist_angle(
        _from_rest(tables, nodes, index), get_vector(tables, index, AXIS), bone["least"], bone["most"]
    )


@routine
def clamp_to_limit(tables: Solvers, nodes: Nodes, index: int) -> None:
    """Clamp a bone's local rotation to its hinge or ball limit, if it has one."""
    bone = tables.bones[index]
    axis = get_vector(tables, index, AXIS)
    if bone["limit"] == FREE:
        return
    allowed = from_axis_angle(axis, min(max(twist_of(tables, nodes, index), bone["least"]), bone["most"]))
    if bone["limit"] == BALL:
        limit = SwingLimit(axis, bone["swing"], tables.stops, bone["stops"], bone["stop_count"])
        direction = clamp_swing(rotate(_from_rest(tables, nodes, index), axis), limit, _SWING_TOLERANCE)
        allowed = compose(rotation_between(axis, direction, any_perpendicular(axis)), allowed)
    store(nodes.local, 3 * bone["row"] + ROTATION, compose(get_vector(tables, index, REST), allowed))
    nodes.dirty[bone["row"]] = True
