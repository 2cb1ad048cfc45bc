"""The shapes of KHR_implicit_shapes and OMI_physics_shape, as colliders with no material or filter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.physics.components import Collider, ShapeType
from ecs_gltf.formats.extensions.physics.items import at_least_zero
from ecs_gltf.formats.gltf.handler import Element

_CENTRED: dict[str, Any] = {"center": (0, 0, 0)}
_ENDLESS = 2000.0  # metres: the side of a sheet that is to have no end
_QUAD = np.array([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)]) / 2


def read_implicit_shape(shape: Element) -> Collider:
    """Read a shape of KHR_implicit_shapes."""
    kind, sizes = _kind_of(shape, ("sphere", "box", "capsule", "cylinder", "plane"))
    if kind == "plane":
        return _plane(sizes)
    return _primitive(kind, sizes, radius=0.25, height=0.5)


def read_omi_shape(shape: Element, meshes: Sequence[MeshData]) -> Collider:
    """Read a shape of OMI_physics_shape."""
    kind, sizes = _kind_of(shape, ("sphere", "box", "capsule", "cylinder", "convex", "trimesh"))
    if kind in ("convex", "trimesh"):
        return mesh_shape(sizes.lookup("mesh", meshes, "mesh"), is_convex=kind == "convex")
    # Godot writes the earlier form: one radius, and a height from end to end.
    if kind in ("capsule", "cylinder") and "radius" in sizes:
        radius = at_least_zero(sizes, "radius", 0.5, above=True)
        height = at_least_zero(sizes, "height", 2.0, above=True) - 2 * radius * (kind == "capsule")
        return Collider(kind, radius=radius, height=max(height, 0), **_CENTRED)
    return _primitive(kind, sizes, radius=0.5, height=1 if kind == "capsule" else 2)


def mesh_shape(mesh: MeshData, *, is_convex: bool) -> Collider:
    return Collider("convex" if is_convex else "mesh", mesh=mesh, **_CENTRED)


def _kind_of(shape: Element, kinds: Sequence[str]) -> tuple[Any, Element]:
    """Return a shape's type, and the object that has its sizes."""
    kind = shape.choice("type", {name: name for name in kinds})
    if kind not in shape and (others := [other for other in kinds if other in shape]):
        shape.log.reject("bad-physics", shape.at(others[0]), f"its type is {kind}, not {others[0]}")
    return kind, shape.child(kind)


def _primitive(kind: ShapeType, sizes: Element, *, radius: float, height: float) -> Collider:
    """Read a sphere, a box, a capsule or a cylinder. The last two default to `radius` and `height`."""
    if kind == "sphere":
        return Collider(kind, radius=at_least_zero(sizes, "radius", 0.5, above=True), **_CENTRED)
    if kind == "box":
        if min(size := sizes.numbers("size", (1, 1, 1))) <= 0:
            sizes.log.reject("bad-physics", sizes.at("size"), f"each of {list(size)} must be above 0")
        return Collider(kind, size=size, **_CENTRED)
    height = at_least_zero(sizes, "height", height, above=kind == "cylinder")
    bottom = at_least_zero(sizes, "radiusBottom", radius)
    top = at_least_zero(sizes, "radiusTop", radius, above=not bottom)
    placed = _CENTRED
    if not bottom:
        bottom, top = top, bottom
        placed = placed | {"axis": (0, -1, 0)}
    if kind == "cylinder" and not top:
        return Collider("cone", radius=bottom, height=height, **placed)
    return Collider(kind, radius=bottom, top_radius=None if top == bottom else top, height=height, **placed)


def _plane(sizes: Element) -> Collider:
    """Read a plane. Only one with no end and one side has an inside, and any other is a sheet."""
    x, z = (at_least_zero(sizes, key, None, above=True) for key in ("sizeX", "sizeZ"))
    if x is None and z is None and not sizes.flag("doubleSided"):
        return Collider("plane", **_CENTRED)
    corners = _QUAD * (x or _ENDLESS, 0, z or _ENDLESS)
    return mesh_shape(MeshData([Primitive({"POSITION": corners}, [0, 1, 2, 0, 2, 3])]), is_convex=False)
