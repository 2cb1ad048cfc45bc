"""Splits a compound collider by the properties of its parts, and moves colliders between spaces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.physics.components import Collider, Default, ShapeType
from ecs_gltf.asset.physics.polyhedra import CUBE_CORNERS, CUBE_TRIANGLES

# The fields of a `Collider` that say how it behaves, rather than what shape it has.
_MATERIAL = ("friction", "restitution", "friction_combine", "restitution_combine", "surface")
PROPERTIES = (*_MATERIAL, "trigger", "groups", "mask", "exclude")
_DIGITS = 12  # Rounding to these gives back the numbers of a collider that was only moved and moved back.
_AS_MESH: dict[ShapeType, ShapeType] = {"box": "convex", "heightfield": "mesh"}


def properties_of(part: Collider, whole: Collider) -> dict[str, Any]:
    """Return the properties that a part has: its own where it gives them, and else those of the whole."""
    return {name: getattr(part if _gives(part, name) else whole, name) for name in PROPERTIES}


def _gives(part: Collider, name: str) -> bool:
    value = getattr(part, name)
    if name in ("trigger", "groups", "exclude"):
        return bool(value)
    return value is not None and not isinstance(value, Default)


def split_by_properties(collider: Collider) -> list[Collider]:
    """Return a collider as several if its parts differ, each of one material, filter and trigger flag."""
    if not any(_gives(part, name) for part in collider.parts or () for name in PROPERTIES):
        return [collider]
    alike: dict[tuple[Any, ...], list[Collider]] = {}
    for part in collider.parts or ():
        alike.setdefault(tuple(properties_of(part, collider).values()), []).append(part)
    return [
        collider._with(parts=tuple(parts), **dict(zip(PROPERTIES, values, strict=True)))
        for values, parts in alike.items()
    ]


def joined(colliders: Sequence[Collider]) -> Collider:
    """Return colliders that are in one space as one, in which each keeps its properties."""
    if len(colliders) == 1:
        return colliders[0]
    parts = [
        replace(part, **properties_of(part, collider))
        for collider in colliders
        for part in collider.parts or [collider]
    ]
    shared = {name: getattr(parts[0], name) for name in PROPERTIES}
    shared = {name: one for name, one in shared.items() if all(getattr(part, name) == one for part in parts)}
    return Collider("compound", parts=parts, center=(0, 0, 0), **shared)


def surface_of(collider: Collider) -> tuple[Doubles, Array] | None:
    """Return the `(N, 3)` points and `(T, 3)` triangles of a mesh or a height field, in its own frame."""
    if collider.heights is not None:
        return collider.heights.points * collider.size, collider.heights.triangles
    if collider.mesh is None:
        return None
    primitives = collider.mesh.primitives
    starts = np.cumsum([0, *(len(primitive.positions) for primitive in primitives)])
    points = np.concatenate([primitive.positions for primitive in primitives]).astype(np.float64)
    return points, np.concatenate([p.triangles + start for p, start in zip(primitives, starts, strict=False)])


def placed_mesh(points: Array, triangles: Array, matrix: Doubles) -> Primitive:
    """Return a primitive of points under a `(4, 4)` matrix, whose triangles keep their fronts."""
    attributes = {"POSITION": affine.map_points(matrix, points)}
    if not len(triangles):
        return Primitive(attributes, mode="points")
    return Primitive(attributes, triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1].ravel())


def placed(collider: Collider, matrix: Doubles) -> Collider:
    """Return a sized collider in the space that a `(4, 4)` matrix maps its own to."""
    if collider.parts:
        return replace(collider, parts=[placed(part, matrix) for part in collider.parts])
    frame = matrix @ affine.compose(
        collider.center or (0, 0, 0), quat.between((0, 1, 0), collider.axis), (1, 1, 1)
    )
    stretch = np.linalg.norm(frame[:3, :3], axis=0).round(_DIGITS)
    axis = frame[:3, 1] / (stretch[1] or 1)
    moved = replace(
        collider, center=tuple(frame[:3, 3].round(_DIGITS)), axis=tuple(axis.round(_DIGITS) + 0.0)
    )
    surface = surface_of(collider)
    if collider.shape == "box":
        # A box has no roll of its own, so it stays one only if its edges are along the axes that it gets.
        edges = abs(quat.to_matrix(quat.between((0, 1, 0), axis)).T @ frame[:3, :3])
        if np.allclose(edges.max(axis=0), edges.sum(axis=0), rtol=1e-5):
            return replace(moved, size=tuple(edges.round(_DIGITS) @ np.array(collider.size)))
        surface = CUBE_CORNERS * np.array(collider.size) / 2, CUBE_TRIANGLES
    if surface:
        shape = _AS_MESH.get(collider.shape, collider.shape)
        mesh = MeshData([placed_mesh(*surface, frame)])
        return Collider(shape, mesh=mesh, center=(0, 0, 0), **properties_of(collider, collider))
    across = stretch.max() if collider.shape == "sphere" else stretch[::2].max()
    return replace(
        moved,
        radius=collider.radius and collider.radius * across,
        top_radius=collider.top_radius and collider.top_radius * across,
        height=collider.height and collider.height * stretch[1],
    )
