"""Prefabs of one node with a mesh and a collider to match.

The node is named after its function, and is what moves. With a `mass` (kg) it is dynamic, and
without one static; with `solid=False` it has no collider. The material is a matt grey by default.
"""

import math
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.physics.components import Collider, RigidBody
from ecs_gltf.asset.physics.polyhedra import area_vectors
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.values import as_number, as_vector

__all__ = ["box", "capsule", "card", "cylinder", "plane", "sphere"]

_MATT = Material(base_color=(0.5, 0.5, 0.5), metallic=0, roughness=0.7)
_cache = WeakValueDictionary[object, Prefab]()  # Equal shapes are one prefab, and so one draw.
_SEGMENTS = 32  # around a round shape
_PLANE_DEPTH = 0.05  # of its width: thick, so that nothing falls through
# For each face of a cube: its normal, and the direction that is to the right as seen from outside.
_FACES = np.array(
    [
        [(0, 1, 0), (1, 0, 0)],
        [(0, -1, 0), (1, 0, 0)],
        [(1, 0, 0), (0, 0, -1)],
        [(-1, 0, 0), (0, 0, 1)],
        [(0, 0, 1), (1, 0, 0)],
        [(0, 0, -1), (-1, 0, 0)],
    ]
)


class _Geometry(NamedTuple):
    """The vertex attributes and triangle indices of a shape."""

    positions: Array
    normals: Array
    uvs: Array
    triangles: Array


def box(
    size: ArrayLike = 1, *, material: Material | None = None, mass: float | None = None, solid: bool = True
) -> Prefab:
    """Return a box centred on its origin. `size` is its full extents in metres, or one number for a cube."""
    x, y, z = _lengths(size, 3)
    cube = _cube_geometry(_FACES)
    mesh = _primitive(cube._replace(positions=cube.positions * (x, y, z)), material=material)
    return _prefab("box", mesh, Collider("box", size=(x, y, z)), mass, solid)


def sphere(
    radius: float = 0.5, *, material: Material | None = None, mass: float | None = None, solid: bool = True
) -> Prefab:
    """Return a sphere of `radius` metres, centred on its origin."""
    collider = Collider("sphere", radius=as_number(radius, "radius"))
    return _prefab(
        "sphere", _primitive(_capsule_geometry(radius, 0), material=material), collider, mass, solid
    )


def capsule(
    radius: float = 0.25,
    height: float = 1,
    *,
    material: Material | None = None,
    mass: float | None = None,
    solid: bool = True,
) -> Prefab:
    """Return a capsule along Y, centred on its origin. `height` is the metres between its caps' centres."""
    collider = Collider("capsule", radius=as_number(radius, "radius"), height=as_number(height, "height"))
    return _prefab(
        "capsule", _primitive(_capsule_geometry(radius, height), material=material), collider, mass, solid
    )


def cylinder(
    radius: float = 0.5,
    height: float = 1,
    *,
    material: Material | None = None,
    mass: float | None = None,
    solid: bool = True,
) -> Prefab:
    """Return a cylinder along Y, centred on its origin."""
    collider = Collider("cylinder", radius=as_number(radius, "radius"), height=as_number(height, "height"))
    return _prefab(
        "cylinder", _primitive(_cylinder_geometry(radius, height), material=material), collider, mass, solid
    )


def plane(size: ArrayLike = 100, *, material: Material | None = None, solid: bool = True) -> Prefab:
    """Return a ground plane at y = 0, `size` metres along X and Z.

    Its textures repeat every metre, and it casts no shadow.
    """
    x, z = _lengths(size, 2)
    top = _cube_geometry(_FACES[:1])
    geometry = top._replace(positions=top.positions * (x, 0, z), uvs=top.uvs * (x, z))
    mesh = _primitive(geometry, material=material, casts_shadow=False)
    depth = _PLANE_DEPTH * max(x, z)
    return _prefab("plane", mesh, Collider("box", size=(x, depth, z), center=(0, -depth / 2, 0)), None, solid)


def _lengths(size: ArrayLike, count: int) -> list[float]:
    lengths = as_vector([size] * count if np.ndim(size) == 0 else size, count, "size")
    if min(lengths) <= 0:
        raise ValueError(f"size must be above 0, not {size!r}")
    return lengths


def _cube_geometry(faces: Array) -> _Geometry:
    """Return the geometry of the given faces of a unit cube. `faces` holds rows of `_FACES`."""
    uvs = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    out = faces[:, None, 0]
    right = faces[:, None, 1]
    positions = out / 2 + right * (uvs[:, :1] - 0.5) + np.cross(out, right) * (0.5 - uvs[:, 1:])
    triangles = np.add.outer(4 * np.arange(len(faces)), [0, 1, 2, 0, 2, 3])
    normals = faces[:, 0].repeat(4, axis=0)
    return _Geometry(positions.reshape(-1, 3), normals, np.tile(uvs, (len(faces), 1)), triangles)


def _capsule_geometry(radius: float, height: float) -> _Geometry:
    """Return the geometry of two hemispheres `height` apart."""
    quarter = np.linspace(0, math.pi / 2, _SEGMENTS // 4 + 1)
    polar_angle = np.concatenate([quarter, (quarter if height else quarter[1:]) + math.pi / 2])
    lift = np.where(np.arange(len(polar_angle)) < len(quarter), height / 2, -height / 2)
    v = (polar_angle * radius + height / 2 - lift) / (math.pi * radius + height)
    normals = np.column_stack([np.sin(polar_angle), np.cos(polar_angle)])
    return _revolved(normals * radius + lift[:, None] * (0, 1), normals, v)


def _cylinder_geometry(radius: float, height: float) -> _Geometry:
    # Each rim comes twice, with the normal of either side.
    outline = np.array([(0, 1), (1, 1), (1, 1), (1, -1), (1, -1), (0, -1)]) * (radius, height / 2)
    normals = np.array([(0, 1), (0, 1), (1, 0), (1, 0), (0, -1), (0, -1)])
    lengths = np.cumsum([0, radius, 0, height, 0, radius])
    geometry = _revolved(outline, normals, lengths / lengths[-1])
    has_area = area_vectors(geometry.positions[geometry.triangles]).any(axis=1)
    return geometry._replace(triangles=geometry.triangles[has_area])


def card(size: ArrayLike = 1, *, material: Material | None = None) -> Prefab:
    """Return a rectangle that faces +Z and has no collider: for flames, signs and health bars."""
    width, height = as_vector(np.broadcast_to(size, 2) if np.ndim(size) == 0 else size, 2, "size")
    uvs = np.array([(0, 0), (0, 1), (1, 1), (1, 0)], float)
    corners = np.column_stack([(uvs - 0.5) * (width, -height), np.zeros(4)])
    geometry = _Geometry(corners, np.tile((0, 0, 1.0), (4, 1)), uvs, np.array([(0, 1, 2), (0, 2, 3)]))
    return _prefab(
        "card", _primitive(geometry, material=material), Collider("box", size=(width, height, 1)), None, False
    )


def _revolved(outline: Array, outline_normals: Array, along: Array) -> _Geometry:
    """Return an outline of `(radius, y)` from the top pole down, turned about Y. `along` is each one's V."""
    u = np.linspace(0, 1, _SEGMENTS + 1)
    v = along[:, None]
    ring = -np.column_stack([np.sin(math.tau * u), np.zeros_like(u), np.cos(math.tau * u)])
    positions, normals = (
        pairs[:, None, :1] * ring + pairs[:, None, 1:] * (0, 1, 0) for pairs in (outline, outline_normals)
    )
    indices = np.arange(v.size * u.size).reshape(v.size, u.size)
    a = indices[:-1, :-1]
    b = indices[1:, :-1]
    c = indices[1:, 1:]
    d = indices[:-1, 1:]
    # Each quad at a pole is a single triangle.
    triangles = np.concatenate([np.dstack([a, b, c])[:-1], np.dstack([a, c, d])[1:]]).reshape(-1, 3)
    uvs = np.dstack(np.broadcast_arrays(u, v))
    return _Geometry(positions.reshape(-1, 3), normals.reshape(-1, 3), uvs.reshape(-1, 2), triangles)


def _primitive(
    geometry: _Geometry, *, material: Material | None, casts_shadow: bool | None = None
) -> Primitive:
    attributes = {"POSITION": geometry.positions, "NORMAL": geometry.normals, "TEXCOORD_0": geometry.uvs}
    return Primitive(attributes, geometry.triangles, material=material or _MATT, casts_shadow=casts_shadow)


def _prefab(name: str, surface: Primitive, collider: Collider, mass: float | None, solid: bool) -> Prefab:
    """Return the cached one-node prefab for a shape, making it on first use."""
    if mass is not None and not solid:
        raise ValueError(f"a {name} with a mass must be solid")
    body = None if mass is None else RigidBody(mass=mass)
    node = Node(name, mesh=0, collider=collider if solid else None, rigid_body=body)
    key = name, collider, surface.material, mass, solid
    if known := _cache.get(key):
        return known
    meshes = [MeshData([surface], name=name)]
    materials = [surface.material or _MATT]
    asset = ModelAsset(nodes=[node], meshes=meshes, materials=materials, source=f"<{name}>")
    return _cache.setdefault(key, Prefab(asset, strict=True))
