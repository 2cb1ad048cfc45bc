"""Samples a model's surface, and finds the joint that moves each sample."""

from collections.abc import Collection, Iterator

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import morphed
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, walk

_SAMPLES = 20_000
_WORN = 1.4  # A rigid mesh up to this many times the size of its joint's skin is worn, like a helmet.


def sample_bone_vertices(asset: ModelAsset, world: Doubles, joints: Collection[int]) -> dict[int, Doubles]:
    """Return, by joint, `(N, 3)` model-space points spread evenly over the surface that it moves.

    `world` has each node's rest matrix. A rigid mesh goes with the nearest of `joints` at or above it.
    """
    skinned = list(_skinned_triangles(asset, world))
    rigid = list(_rigid_triangles(asset, world, joints))
    vertices = _sample_surfaces(skinned)
    parents = parents_of(asset.nodes)
    for corners, owners in rigid:
        joint = int(owners[0, 0])
        points = corners.reshape(-1, 3)
        if joint in vertices:
            grown = np.ptp(np.vstack([points, vertices[joint]]), axis=0) / (
                np.ptp(vertices[joint], axis=0) + 1e-30
            )
            keep = grown.max() < _WORN
        else:  # It is the limb itself, unless it sits in a slot at the end of a skinned one, like a sword.
            keep = parents.get(joint) not in vertices or any(
                child in vertices for child in walk(asset.nodes, [joint])
            )
        if keep:
            skinned.append((corners, owners))
    return _sample_surfaces(skinned)


def _visible_mesh_nodes(asset: ModelAsset) -> list[int]:
    shown = walk(asset.nodes, asset.scenes[asset.default_scene].nodes if asset.scenes else ())
    return [
        index
        for index in shown
        if asset.nodes[index].mesh is not None and not asset.nodes[index].collision_only
    ]


def _skinned_triangles(asset: ModelAsset, world: Doubles) -> Iterator[tuple[Doubles, Array]]:
    """Yield each visible skinned primitive's `(T, 3, 3)` corners, and their `(T, 3)` heaviest joints."""
    for node in map(asset.nodes.__getitem__, _visible_mesh_nodes(asset)):
        if node.mesh is not None and node.skin is not None:
            mesh = asset.meshes[node.mesh]
            skin = asset.skins[node.skin]
            palette = world[list(skin.joints)] @ skin.inverse_binds
            for primitive in mesh.primitives:
                if primitive.influences:
                    joints, weights = primitive.influences
                    matrices = np.einsum("vk,vkij->vij", weights, palette[joints])
                    points = affine.map_points(
                        matrices, morphed(primitive, "POSITION", node.weights or mesh.weights)
                    )
                    owners = np.array(skin.joints)[joints[np.arange(len(joints)), weights.argmax(axis=1)]]
                    yield points[primitive.triangles], owners[primitive.triangles]


def _rigid_triangles(
    asset: ModelAsset, world: Doubles, joints: Collection[int]
) -> Iterator[tuple[Doubles, Array]]:
    """Yield the `(T, 3, 3)` corners of each unskinned mesh at or below a joint, and that joint for each."""
    parents = parents_of(asset.nodes)
    for index in _visible_mesh_nodes(asset):
        node = asset.nodes[index]
        joint = index
        while joint not in joints and joint in parents:
            joint = parents[joint]
        if node.mesh is not None and node.skin is None and joint in joints:
            parts = [part.positions[part.triangles] for part in asset.meshes[node.mesh].primitives]
            if len(corners := np.concatenate([np.zeros((0, 3, 3)), *parts])):
                yield affine.map_points(world[index], corners), np.full((len(corners), 3), joint)


def _sample_surfaces(surfaces: list[tuple[Doubles, Array]]) -> dict[int, Doubles]:
    """Return points spread evenly over triangles, by the joint of the nearest corner."""
    corners = np.concatenate([np.zeros((0, 3, 3)), *(surface[0] for surface in surfaces)])
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    if not 0 < areas.sum() < np.inf:
        return {}
    chosen = np.searchsorted(areas.cumsum(), (np.arange(_SAMPLES) + 0.5) / _SAMPLES * areas.sum())
    # A sequence that covers a square evenly, folded into a triangle. It needs no random numbers.
    u, v = np.outer((0.7548776662, 0.5698402910), np.arange(_SAMPLES)) % 1
    u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v])
    barycentric = np.column_stack([1 - u - v, u, v])
    points = np.einsum("sc,sci->si", barycentric, corners[chosen])
    owners = np.concatenate([surface[1] for surface in surfaces])[chosen, barycentric.argmax(axis=1)]
    return {joint: points[owners == joint] for joint in np.unique(owners).tolist()}
