"""Gazes and expressions, as VRMC_vrm defines them."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Floats2, Floats3, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.matrix import inverse_transform_direction, load_matrix, transform_point
from ecs_gltf.kernels.math.simd import Vec4, load, vec
from ecs_gltf.kernels.math.vector import compose, dot, from_axis_angle, splat
from ecs_gltf.kernels.scene.bounds import MESH
from ecs_gltf.kernels.scene.hierarchy import NONE, ROTATION, Nodes
from ecs_gltf.kernels.scene.pose import Pose, edit_rotation

INNER, OUTER, DOWN, UP = range(4)
FACE = np.dtype(
    [
        ("expressions", "i4"),
        ("expression_count", "i4"),
        ("binds", "i4"),
        ("bind_count", "i4"),
        ("head", "i4"),  # transform rows, or NONE
        ("eyes", "i4", 2),  # left and right; NONE too if the gaze goes by expressions
        ("target", "i4"),  # NONE for its POINT
        ("yaw", "f4"),
        ("pitch", "f4"),
        ("ranges", "f4", (4, 2)),  # for INNER to UP: the widest angle, and what that gives
        ("has_target", "?"),
        ("looks_by_expressions", "?"),
        ("recoloured", "?"),  # an expression with materials has changed
    ],
    align=True,
)
# A face's vectors. Each AXES is the model's left, up and front at rest: for the head, and each eye's parent.
POINT, OFFSET, HEAD_AXES, EYE_AXES = 0, 1, 2, 5
FACE_VECTORS = 11
IGNORE, BLOCK, BLEND = range(3)
EXPRESSION = np.dtype(
    [
        ("weight", "f4"),
        ("output", "f4"),  # after overrides
        ("group", "i1"),  # that may be overridden: blink, look, mouth or NONE
        ("overrides", "i1", 3),
        ("look", "i1"),  # left, right, down, up or NONE
        ("binary", "?"),
        ("has_materials", "?"),
        ("active", "?"),  # it shows, or did in the last frame
    ],
    align=True,
)
BIND = np.dtype(
    [
        ("expression", "i4"),
        ("row", "i4"),
        ("morph", "i4"),
        ("weight", "f4"),
        ("given", "f4"),  # the morph weight that clips or the game gave
        ("written", "f4"),  # what took its place, or NaN
    ]
)
# Several binds may share a morph target, so each of these is done for all of them before the next.
_GIVE_BACK, _TAKE, _CLEAR, _ADD, _NOTE = range(5)


class Faces(NamedTuple):
    """The columns of the face tables."""

    faces: Annotated[Array, FACE]
    vectors: Floats3  # (N, FACE_VECTORS, 4)
    expressions: Annotated[Array, EXPRESSION]
    binds: Annotated[Array, BIND]


@inline
def _angles(tables: Faces, nodes: Nodes, index: int) -> tuple[float, float]:
    """Return the radians to the left and up by which a face looks away from its front."""
    face = tables.faces[index]
    if not face["has_target"] or face["head"] == NONE:
        return face["yaw"], face["pitch"]
    at = FACE_VECTORS * index
    head = load_matrix(nodes.world, face["head"])
    target = (
        load(tables.vectors, at + POINT)
        if face["target"] == NONE
        else load(nodes.world, 4 * face["target"] + 3)
    )
    towards = inverse_transform_direction(
        head, target - transform_point(head, load(tables.vectors, at + OFFSET))
    )
    if not dot(towards, towards) < math.inf:
        return face["yaw"], face["pitch"]
    left = dot(towards, load(tables.vectors, at + HEAD_AXES))
    up = dot(towards, load(tables.vectors, at + HEAD_AXES + 1))
    front = dot(towards, load(tables.vectors, at + HEAD_AXES + 2))
    return math.atan2(left, front), math.atan2(up, math.hypot(left, front))


@inline
def _mapped(face: Any, which: int, angle: float) -> float:
    """Return the output of one of a face's ranges, which is 0 for a negative angle."""
    if angle <= 0:
        return 0.0
    output: float = face["ranges"][which, 1] * min(angle / face["ranges"][which, 0], 1.0)
    return output


@inline
def _look(tables: Faces, pose: Pose, nodes: Nodes, index: int) -> Vec4:
    """Turn a face's eyes, or else return its weights for looking left, right, down and up."""
    face = tables.faces[index]
    yaw, pitch = _angles(tables, nodes, index)
    down = _mapped(face, DOWN, -pitch)
    up = _mapped(face, UP, pitch)
    if face["looks_by_expressions"]:
        return vec(_mapped(face, OUTER, yaw), _mapped(face, OUTER, -yaw), down, up)
    for side in range(2):
        row = face["eyes"][side]
        if row != NONE and not nodes.simulated[row] and (yaw != 0 or pitch != 0):
            at = FACE_VECTORS * index + EYE_AXES + 3 * side
            left = _mapped(face, INNER if side else OUTER, yaw) - _mapped(
                face, OUTER if side else INNER, -yaw
            )
            turn = compose(
                from_axis_angle(load(tables.vectors, at + 1), left),
                from_axis_angle(load(tables.vectors, at), down - up),
            )
            edit_rotation(pose, nodes, row, compose(turn, load(nodes.local, 3 * row + ROTATION)))
    return splat(0)


@inline
def _shown(expression: Any, looks: Vec4) -> float:
    """Return an expression's weight before overrides."""
    weight: float = expression["weight"]
    if expression["look"] != NONE:
        weight = max(weight, min(looks[expression["look"]], 1.0))
    return (1.0 if weight > 0.5 else 0.0) if expression["binary"] else weight


@inline
def _override(kind: int, weight: float) -> float:
    return weight if kind == BLEND else (1.0 if kind == BLOCK and weight > 0 else 0.0)


@inline
def _resolve(tables: Faces, face: Any, looks: Vec4) -> bool:
    """Work out the outputs of a face's expressions, and return whether any is active."""
    expressions = tables.expressions[face["expressions"] : face["expressions"] + face["expression_count"]]
    left = splat(1)
    for expression in expressions:
        weight = _shown(expression, looks)
        if weight > 0:
            kinds = expression["overrides"]
            left = left - vec(
                _override(kinds[0], weight), _override(kinds[1], weight), _override(kinds[2], weight), 0
            )
    is_active = False
    for expression in expressions:
        output = _shown(expression, looks) * (
            1.0 if expression["group"] == NONE else max(left[expression["group"]], 0.0)
        )
        output = 0.0 if expression["binary"] and output < 1 else output
        before = expression["output"]
        expression["output"] = output
        expression["active"] = output > 0 or before > 0
        face["recoloured"] |= expression["has_materials"] and expression["output"] != before
        is_active |= expression["active"]
    return is_active


@inline
def _bind(bind: Any, step: int, output: float, weight: float) -> float:
    """Return a morph weight after one of the passes."""
    if step == _GIVE_BACK:
        weight = bind["given"] if weight == bind["written"] else weight
        bind["written"] = math.nan
    elif output > 0 and step == _TAKE:
        bind["given"] = weight
    elif output > 0 and step == _NOTE:
        bind["written"] = weight
    elif output > 0:
        weight = weight + bind["weight"] * output if step == _ADD else 0.0
    return weight


@table_kernel
def pose_faces(
    tables: Faces, order: Ints1, pose: Pose, nodes: Nodes, meshes: Annotated[Array, MESH], weights: Floats2
) -> int:
    """Pose the faces in `order`, and return how many are `recoloured`. World matrices must be current.

    Only the morph weights of active expressions are written, so clips and the game keep the others.
    """
    recoloured = 0
    for index in order:
        face = tables.faces[index]
        is_active = _resolve(tables, face, _look(tables, pose, nodes, index))
        recoloured += face["recoloured"]
        for step in range((_NOTE + 1) * is_active):
            for bind in tables.binds[face["binds"] : face["binds"] + face["bind_count"]]:
                expression = tables.expressions[bind["expression"]]
                row = nodes.mesh[bind["row"]]
                if expression["active"] and row != NONE and bind["morph"] < meshes[row]["weight_count"]:
                    at = meshes[row]["weights"] + bind["morph"] // 4, bind["morph"] % 4
                    weights[at] = _bind(bind, step, expression["output"], weights[at])
                    meshes[row]["stale"] = True
    return recoloured
