"""Makes the `Solid` of a collider at a world scale, once for all the instances that share it."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.asset.physics.parts import surface_of
from ecs_gltf.asset.physics.polyhedra import mass_properties
from ecs_gltf.physics.backend import ORIGIN, Geometry, Vector
from ecs_gltf.physics.collision.primitives import primitive_solid
from ecs_gltf.physics.collision.solid import Part, Solid, combine
from ecs_gltf.physics.engines import convex_pieces

_CACHE_SIZE = 64  # sizes of one collider
_TRIANGLE_SHAPES = ("mesh", "concave", "heightfield")
_made = WeakKeyDictionary[Collider, dict[object, Solid]]()
_pieces = WeakKeyDictionary[MeshData, list[tuple[Doubles, Array]]]()


def make_solid(collider: Collider, scale: tuple[float, ...], *, concave: bool) -> Solid:
    """Return a fitted collider's solid. Without `concave`, a mesh becomes a hull, or convex pieces."""
    made = _made.setdefault(collider, {})
    key = scale, concave and collider.shape in (*_TRIANGLE_SHAPES, "compound")
    if key not in made:
        if len(made) > _CACHE_SIZE:
            made.clear()
        if collider.parts:
            made[key] = _of_even_density(
                [make_solid(part, scale, concave=concave) for part in collider.parts]
            )
        else:
            made[key] = _simple(collider, scale, concave)
    return made[key]


def _of_even_density(solids: list[Solid]) -> Solid:
    return combine(solids, [ORIGIN] * len(solids), [solid.volume for solid in solids])


def _simple(collider: Collider, scale: Sequence[float], concave: bool) -> Solid:
    x, y, z = collider.center or (0, 0, 0)
    center = x * scale[0], y * scale[1], z * scale[2]
    surface = surface_of(collider)
    if surface is None and collider.axis == (0, 1, 0):  # It is the usual case, and needs no numpy.
        return primitive_solid(collider, [*map(abs, scale)], center)
    axes = quat.to_matrix(quat.between((0, 1, 0), collider.axis)) * np.array(scale)[:, None]
    if surface and collider.mesh and collider.shape == "concave" and not concave:
        pieces = _pieces.get(collider.mesh) or _pieces.setdefault(collider.mesh, convex_pieces(*surface))
        return _of_even_density([_polyhedron(*piece, axes, center, False) for piece in pieces])
    if surface:
        return _polyhedron(*surface, axes, center, concave and collider.shape in _TRIANGLE_SHAPES)
    stretch = np.linalg.norm(axes, axis=0)
    # These shapes are their own mirror images, so a mirrored frame can be turned back into a proper one.
    axes[:, 0] *= np.sign(np.prod(scale))
    up = np.cross(axes[:, 2], axes[:, 0]) if collider.shape == "plane" else axes[:, 1]
    turn = quat.from_matrix(axes / stretch) if collider.size else quat.between((0, 1, 0), up)
    return combine([primitive_solid(collider, stretch.tolist(), (0, 0, 0))], [(*center, *turn)], [1])


def _polyhedron(points: Doubles, triangles: Array, axes: Doubles, offset: Vector, concave: bool) -> Solid:
    points = points @ axes.T + offset
    if np.linalg.det(axes) < 0:  # As in glTF, a mirrored triangle keeps its front.
        triangles = triangles[:, ::-1]
    volume, center, inertia = mass_properties(points, triangles)
    # Exporters split vertices along creases; engines need them joined to see one surface.
    points, joined = np.unique(points - center, axis=0, return_inverse=True)
    geometry = Geometry("convex", points=points)
    if concave and len(triangles):
        geometry = Geometry("mesh", points=points, triangles=joined.reshape(-1)[triangles])
    half = abs(points).max(axis=0).tolist()
    reach = float(np.linalg.norm(points, axis=1).max())
    return Solid([Part(geometry, ORIGIN)], center.tolist(), half, reach, volume, inertia)
