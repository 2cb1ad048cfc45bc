"""Prefabs of one node with a mesh and a collider to match.

The node is named after its function, and is what moves. With a `mass` (kg) it is dynamic, and
without one static; with `solid=False` it has no collider. The material is a matt grey by default.
"""

import math
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.physics.components import Collider, RigidBody
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.values import as_number, as_vector

__all__ = ["box", "capsule", "plane", "sphere"]

_MATT = Material(base_color=(0.5, 0.5, 0.5), metallic=0, roughness=0.7)
_made = WeakValueDictionary[object, Prefab]()  # Equal shapes are one prefab, and so one draw.
_SEGMENTS = 32  # around a round shape
_PLANE_DEPTH = 0.05  # of its width: thick, so that nothing falls through
# Outwards, and to the right as seen from there.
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


def box(
    size: ArrayLike = 1, *, material: Material | None = None, mass: float | None = None, solid: bool = True
) -> Prefab:
    """Centred on its origin. `size` is its full extents, or one number for a cube."""
    x, y, z = _lengths(size, 3)
    positions, *rest = _faces(_FACES)
    mesh = _mesh(positions * (x, y, z), *rest, material=material)
    return _prefab("box", mesh, Collider("box", size=(x, y, z)), mass, solid)


def sphere(
    radius: float = 0.5, *, material: Material | None = None, mass: float | None = None, solid: bool = True
) -> Prefab:
    """Centred on its origin."""
    collider = Collider("sphere", radius=as_number(radius, "radius"))
    return _prefab("sphere", _mesh(*_round(radius, 0), material=material), collider, mass, solid)


def capsule(
    radius: float = 0.25,
    height: float = 1,
    *,
    material: Material | None = None,
    mass: float | None = None,
    solid: bool = True,
) -> Prefab:
    """Centred on its origin, along Y. `height` is between the centres of its caps."""
    collider = Collider("capsule", radius=as_number(radius, "radius"), height=as_number(height, "height"))
    return _prefab("capsule", _mesh(*_round(radius, height), material=material), collider, mass, solid)


def plane(size: ArrayLike = 100, *, material: Material | None = None, solid: bool = True) -> Prefab:
    """Ground at y = 0, `size` along X and Z. Its textures repeat every metre, and it casts no shadow."""
    x, z = _lengths(size, 2)
    positions, normals, uvs, triangles = _faces(_FACES[:1])
    mesh = _mesh(
        positions * (x, 0, z), normals, uvs * (x, z), triangles, material=material, casts_shadow=False
    )
    depth = _PLANE_DEPTH * max(x, z)
    return _prefab("plane", mesh, Collider("box", size=(x, depth, z), center=(0, -depth / 2, 0)), None, solid)


def _lengths(size: ArrayLike, count: int) -> list[float]:
    lengths = as_vector([size] * count if np.ndim(size) == 0 else size, count, "size")
    if min(lengths) <= 0:
        raise ValueError(f"size must be above 0, not {size!r}")
    return lengths


def _faces(faces: Array) -> tuple[Array, Array, Array, Array]:
    """Positions, normals, UVs and triangles of faces of a unit cube."""
    uvs = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    out = faces[:, None, 0]
    right = faces[:, None, 1]
    positions = out / 2 + right * (uvs[:, :1] - 0.5) + np.cross(out, right) * (0.5 - uvs[:, 1:])
    triangles = np.add.outer(4 * np.arange(len(faces)), [0, 1, 2, 0, 2, 3])
    return positions.reshape(-1, 3), faces[:, 0].repeat(4, axis=0), np.tile(uvs, (len(faces), 1)), triangles


def _round(radius: float, height: float) -> tuple[Array, Array, Array, Array]:
    """Two hemispheres, `height` apart, in rings from the top down."""
    quarter = np.linspace(0, math.pi / 2, _SEGMENTS // 4 + 1)
    down = np.concatenate([quarter, (quarter if height else quarter[1:]) + math.pi / 2])[:, None]
    lift = np.where(np.arange(len(down)) < len(quarter), height / 2, -height / 2)[:, None]
    u = np.linspace(0, 1, _SEGMENTS + 1)
    v = (down * radius + height / 2 - lift) / (math.pi * radius + height)
    ring = -np.sin(down)
    normals = np.dstack(
        np.broadcast_arrays(ring * np.sin(math.tau * u), np.cos(down), ring * np.cos(math.tau * u))
    )
    positions = normals * radius + lift[..., None] * (0, 1, 0)
    at = np.arange(v.size * u.size).reshape(v.size, u.size)
    a = at[:-1, :-1]
    b = at[1:, :-1]
    c = at[1:, 1:]
    d = at[:-1, 1:]
    # Each quad at a pole is a single triangle.
    triangles = np.concatenate([np.dstack([a, b, c])[:-1], np.dstack([a, c, d])[1:]])
    uvs = np.dstack(np.broadcast_arrays(u, v))
    return positions.reshape(-1, 3), normals.reshape(-1, 3), uvs.reshape(-1, 2), triangles


def _mesh(*arrays: Array, material: Material | None, casts_shadow: bool | None = None) -> Primitive:
    *columns, triangles = arrays
    attributes = dict(zip(("POSITION", "NORMAL", "TEXCOORD_0"), columns, strict=True))
    return Primitive(attributes, triangles, material=material or _MATT, casts_shadow=casts_shadow)


def _prefab(name: str, surface: Primitive, collider: Collider, mass: float | None, solid: bool) -> Prefab:
    if mass is not None and not solid:
        raise ValueError(f"a {name} with a mass must be solid")
    body = None if mass is None else RigidBody(mass=mass)
    node = Node(name, mesh=0, collider=collider if solid else None, rigid_body=body)
    key = name, collider, surface.material, mass, solid
    if known := _made.get(key):
        return known
    meshes = [MeshData([surface], name=name)]
    materials = [surface.material or _MATT]
    asset = ModelAsset(nodes=[node], meshes=meshes, materials=materials, source=f"<{name}>")
    return _made.setdefault(key, Prefab(asset, strict=True))
