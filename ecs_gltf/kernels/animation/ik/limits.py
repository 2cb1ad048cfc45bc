"""Holds a bone's rotation to its `JointLimit`."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    AXIS,
    BALL,
    FREE,
    REST,
    Solvers,
    across,
    any_across,
    between,
    get,
)
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import about, compose, conjugate, dot, rotate, unit
from ecs_gltf.kernels.scene.hierarchy import ROTATION, Nodes

_MOST_SLIDES = 12


@inline
def _from_rest(tables: Solvers, nodes: Nodes, index: int) -> Vec4:
    return compose(
        conjugate(get(tables, index, REST)), load(nodes.local, 3 * tables.bones[index]["row"] + ROTATION)
    )


@routine
def twist_of(tables: Solvers, nodes: Nodes, index: int) -> float:
    """A bone's angle about its axis, counted in whichever revolution is nearest its range."""
    turned = _from_rest(tables, nodes, index)
    middle = (tables.bones[index]["least"] + tables.bones[index]["most"]) / 2
    angle = 2 * math.atan2(dot(turned, get(tables, index, AXIS)), turned[3])
    return float(middle + (angle - middle + math.pi) % (2 * math.pi) - math.pi)


@inline
def _inside(tables: Solvers, bone: Any, axis: Vec4, direction: Vec4) -> Vec4:
    """Slides a direction to the rim of the cone or stop that it is furthest past, until past none."""
    for _ in range(_MOST_SLIDES):
        normal = axis
        level = math.cos(min(bone["swing"], math.pi))
        for at in range(bone["stops"], bone["stops"] + bone["stop_count"]):
            stop = load(tables.stops, at)
            if dot(stop, direction) - stop[3] < dot(normal, direction) - level:
                normal = stop * vec(1, 1, 1, 0)
                level = stop[3]
        if dot(normal, direction) - level > -1e-7:
            break
        direction = normal * level + unit(across(direction, normal), any_across(normal)) * math.sqrt(
            1 - level**2
        )
    return direction


@routine
def clamp_to_limit(tables: Solvers, nodes: Nodes, index: int) -> None:
    bone = tables.bones[index]
    axis = get(tables, index, AXIS)
    if bone["limit"] == FREE:
        return
    allowed = about(axis, min(max(twist_of(tables, nodes, index), bone["least"]), bone["most"]))
    if bone["limit"] == BALL:
        direction = _inside(tables, bone, axis, rotate(_from_rest(tables, nodes, index), axis))
        allowed = compose(between(axis, direction, any_across(axis)), allowed)
    store(nodes.local, 3 * bone["row"] + ROTATION, compose(get(tables, index, REST), allowed))
    nodes.dirty[bone["row"]] = True
