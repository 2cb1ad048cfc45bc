"""Tangents as MikkTSpace makes them, which glTF asks for where a normal map has none.

It follows Mikkelsen, "Simulation of Wrinkled Surfaces Revisited", 2008. The triangles around a vertex share
a tangent if edges join them and their UVs wind the same way. It is their mean, weighted by angle.
"""

from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.model.mesh import Primitive


def with_tangents(primitive: Primitive, uv_set: int) -> Primitive:
    """Return a primitive with TANGENT. A vertex that needs several has its copies added after all others."""
    corners = primitive.triangles.reshape(-1).astype(np.int64)
    count = len(primitive.positions)
    tangents, groups = corner_tangents(primitive, uv_set)
    _, firsts, kinds = np.unique(corners * len(corners) + groups, return_index=True, return_inverse=True)
    vertices = corners[firsts]
    is_copy = np.diff(vertices, prepend=-1) == 0
    places = np.where(is_copy, count + is_copy.cumsum() - 1, vertices)
    sources = np.concatenate([np.arange(count), vertices[is_copy]])
    values = np.tile(np.array([1, 0, 0, 1], np.float32), (len(sources), 1))
    values[places] = tangents[firsts]
    return replace(
        primitive,
        attributes={name: given[sources] for name, given in primitive.attributes.items()}
        | {"TANGENT": values},
        targets=[{name: given[sources] for name, given in target.items()} for target in primitive.targets],
        indices=places[kinds],
        mode="triangles",
    )


def corner_tangents(primitive: Primitive, uv_set: int) -> tuple[Floats, Array]:
    """Return the `(3 * T, 4)` tangent of each triangle's corners, and a number that those alike share."""
    columns = np.hstack([primitive.attributes[name] for name in ("POSITION", "NORMAL", f"TEXCOORD_{uv_set}")])
    columns = np.ascontiguousarray(columns + np.float32(0))  # -0 is 0
    welded = np.unique(columns.view("V32").reshape(-1), return_inverse=True)[1][primitive.triangles]
    points, normals, uvs = np.split(columns[primitive.triangles].astype(float), [3, 6], axis=2)
    sides = points[:, 1:] - points[:, :1]
    (du1, dv1), (du2, dv2) = (uvs[:, 1:] - uvs[:, :1]).transpose(1, 2, 0)
    windings = np.sign(du1 * dv2 - dv1 * du2) * (points != np.roll(points, 1, axis=1)).any(axis=2).all(axis=1)
    along_u = (dv2[:, None] * sides[:, 0] - dv1[:, None] * sides[:, 1]) * windings[:, None]

    def flattened(vectors: Doubles) -> Doubles:
        return _unit(vectors - normals * (normals * vectors).sum(axis=2, keepdims=True))

    ahead, behind = (flattened(np.roll(points, turn, axis=1) - points) for turn in (-1, 1))
    angles = np.arccos(np.clip((ahead * behind).sum(axis=2, keepdims=True), -1, 1))
    groups = _fans(welded, windings)
    shares = (flattened(along_u[:, None]) * angles).reshape(-1, 3)
    sums = _unit(np.column_stack([np.bincount(groups, share, len(groups)) for share in shares.T]))
    # glTF's v runs down the image, which turns the bitangent over.
    signs = np.where(windings.repeat(3)[groups] > 0, -1, 1)
    return np.column_stack([sums[groups], signs]).astype(np.float32), groups


def _fans(welded: Array, windings: Array) -> Array:
    """Return for each corner the first corner of its fan. One with no area joins any fan at its vertex."""
    starts = welded.reshape(-1)
    sound = np.flatnonzero(windings.repeat(3))
    following = np.arange(welded.size).reshape(-1, 3)[:, [1, 2, 0]].reshape(-1)
    groups = np.arange(welded.size)
    if not len(sound):
        return groups
    size = starts.max() + 1
    is_positive = windings.repeat(3)[sound] > 0
    edges = (starts[sound] * size + starts[following[sound]]) * 2 + is_positive
    reverses = (starts[following[sound]] * size + starts[sound]) * 2 + is_positive
    order = edges.argsort(kind="stable")
    found = order[np.minimum(np.searchsorted(edges[order], reverses), len(order) - 1)]
    is_shared = edges[found] == reverses
    # An edge's start is the same vertex as the end of its neighbour's.
    first, second = sound[is_shared], following[sound[found[is_shared]]]
    while (groups[first] != groups[second]).any():
        lowest = np.minimum(groups[first], groups[second])
        for ends in (groups[first], groups[second]):
            np.minimum.at(groups, ends, lowest)
        while (groups[groups] != groups).any():
            groups = groups[groups]
    at_vertex = np.full(size, -1)
    at_vertex[starts[sound][::-1]] = groups[sound][::-1]
    return np.where((windings.repeat(3) == 0) & (at_vertex[starts] >= 0), at_vertex[starts], groups)


def _unit(vectors: Doubles) -> Doubles:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    units: Doubles = vectors / np.where(lengths > 0, lengths, 1)
    return units
