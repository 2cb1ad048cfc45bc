"""Fills in what a `Collider` leaves out, from the geometry that it stands for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.physics.components import Collider

# The share of a bone's vertices inside its fitted radius: a stray few must not inflate a limb.
_BONE_COVERAGE = 0.9
_SIZES: dict[str, tuple[str, ...]] = {"sphere": ("radius",), "box": ("size",)}
_SIZES |= dict.fromkeys(("capsule", "cylinder", "cone"), ("radius", "height"))
_SIZES |= dict.fromkeys(("plane", "heightfield", "compound"), ())


def joint_geometry(skinned: Iterable[tuple[MeshData, int, Array]]) -> MeshData:
    """Return the vertices that a joint moves more than any other joint does, in the joint's space.

    `skinned` gives each mesh that the joint moves, with its index and inverse bind in that mesh's skin.
    """
    primitives = []
    for mesh, joint, inverse_bind in skinned:
        for primitive in mesh.primitives:
            if primitive.influences:
                touched = primitive._vertices_of_joint(joint)
                joints, weights = (table[touched] for table in primitive.influences)
                moved = (weights * (joints == joint)).sum(axis=1) >= weights.max(axis=1)
                points = affine.map_points(inverse_bind, primitive.positions[touched[moved]])
                primitives.append(Primitive({"POSITION": points}, mode="points"))
    return MeshData(primitives)


class NodeGeometry:
    """Finds what a node's collider is fitted to: its mesh, its bone's vertices or its children's meshes."""

    def __init__(self, asset: ModelAsset) -> None:
        self._asset = asset
        self._meshes = defaultdict[int, dict[int, None]](dict)  # by skin
        for node in asset.nodes:
            if node.mesh is not None and node.skin is not None:
                self._meshes[node.skin][node.mesh] = None
        self._joint_numbers = defaultdict[int, dict[int, int]](dict)  # by node, then by skin
        for skin in self._meshes:
            for joint, index in enumerate(asset.skins[skin].joints):
                self._joint_numbers[index].setdefault(skin, joint)

    def of(self, index: int) -> MeshData:
        """Return the geometry of the node at `index`, in that node's space."""
        asset = self._asset
        if (own_mesh := asset.nodes[index].mesh) is not None:
            return asset.meshes[own_mesh]
        if index not in self._joint_numbers:
            return MeshData(
                [primitive for child in mesh_holders(asset.nodes, index) for primitive in self._placed(child)]
            )
        return joint_geometry(
            (asset.meshes[mesh], joint, asset.skins[skin].inverse_binds[joint])
            for skin, joint in self._joint_numbers[index].items()
            for mesh in self._meshes[skin]
        )

    def _placed(self, node: Node) -> Iterator[Primitive]:
        matrix = affine.compose(node.position, node.rotation, node.scale)
        for primitive in self._asset.meshes[node.mesh or 0].primitives:
            with np.errstate(over="ignore"):
                points = affine.map_points(matrix, primitive.positions).astype(np.float32)
            if np.isfinite(points).all():
                yield Primitive({"POSITION": points}, primitive.indices, mode=primitive.mode)


def mesh_holders(nodes: Sequence[Node], index: int) -> list[Node]:
    """Return `[node]` if it has a mesh, or else its children that have a mesh and no collider.

    gltfpack moves a node's mesh to such children.
    """
    if nodes[index].mesh is not None:
        return [nodes[index]]
    children = (nodes[child] for child in nodes[index].children if 0 <= child < len(nodes))
    return [child for child in children if child.mesh is not None and not child.collider]


def with_meshes(collider: Collider, check: Callable[[MeshData], MeshData]) -> Collider:
    """Return a collider whose mesh, and whose parts' meshes, have been passed through `check`."""
    if collider.parts:
        return replace(collider, parts=[with_meshes(part, check) for part in collider.parts])
    mesh = collider.mesh and check(collider.mesh)
    return collider if mesh is collider.mesh else replace(collider, mesh=mesh)


def is_fitted(collider: Collider) -> bool:
    """Return whether a collider and its parts have their centre and their sizes or a usable mesh."""
    return (
        collider.center is not None
        and not _missing(collider)
        and (not collider.mesh or _has_extent(collider.mesh))
        and all(map(is_fitted, collider.parts or ()))
    )


def needs_geometry(collider: Collider) -> bool:
    """Return whether a collider leaves out a size or a mesh, which has to be fitted."""
    return bool(_missing(collider)) or any(map(needs_geometry, collider.parts or ()))


def _missing(collider: Collider) -> list[str]:
    return [name for name in _SIZES.get(collider.shape, ("mesh",)) if getattr(collider, name) is None]


def _has_extent(mesh: MeshData) -> bool:
    return mesh.bounds is not None and bool((mesh.bounds.max > mesh.bounds.min).any())


def fit_collider(
    collider: Collider,
    geometry: Callable[[], MeshData | None],
    child_joints: Sequence[Sequence[float]] | None,
) -> Collider:
    """Return a collider with its sizes and centre filled in. Raise `ValueError` if nothing gives them.

    `child_joints` holds the local positions of a joint's child joints, and is None for any other node.
    """
    if collider.mesh is not None and not _has_extent(collider.mesh):
        raise ValueError(f"the mesh of the {collider.shape} has no size")
    if collider.parts:
        parts = [fit_collider(part, geometry, child_joints) for part in collider.parts]
        return replace(collider, parts=parts, center=(0, 0, 0))
    on_joint = child_joints is not None
    upright = collider.axis == (0, 1, 0)  # Most are, and `between` would take longer than all the rest.
    shape_to_node = np.array([0.0, 0, 0, 1]) if upright else quat.between((0, 1, 0), collider.axis)
    if collider.shape == "capsule" and collider.height is None and child_joints:
        reach = float(quat.rotate(quat.inverse(shape_to_node), child_joints)[:, 1].max())
        collider = replace(collider, height=reach) if reach > 0 else collider

    if missing := _missing(collider):
        mesh = geometry()
        if mesh is None or not _has_extent(mesh):
            raise ValueError(f"the {collider.shape} has no {' or '.join(missing)}, and no vertices to fit to")
        if missing == ["mesh"]:
            collider = replace(collider, mesh=mesh)
        else:
            points = np.concatenate([primitive.positions for primitive in mesh.primitives])
            collider = _fit_sizes(collider, points, shape_to_node, on_joint)

    if collider.center is not None:
        return collider
    along = (collider.height or 0) / 2 if on_joint else 0
    return replace(collider, center=tuple(quat.rotate(shape_to_node, (0, along, 0))))


def _fit_sizes(collider: Collider, points_node: Array, shape_to_node: Doubles, on_joint: bool) -> Collider:
    node_to_shape = quat.inverse(shape_to_node)
    points = quat.rotate(node_to_shape, points_node)
    if collider.shape == "capsule" and on_joint and collider.center is None:
        radius = collider.radius or float(np.quantile(np.hypot(points[:, 0], points[:, 2]), _BONE_COVERAGE))
        height = max(points[:, 1].max() - radius, 0) if collider.height is None else collider.height
        return replace(collider, radius=radius, height=height)

    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    center = middle if collider.center is None else quat.rotate(node_to_shape, collider.center)
    offsets = abs(points - center)
    collider = replace(collider, center=tuple(quat.rotate(shape_to_node, center)))
    if collider.shape == "box":
        return replace(collider, size=tuple(2 * offsets.max(axis=0)))
    if collider.shape == "sphere":
        return replace(collider, radius=np.linalg.norm(offsets, axis=1).max())
    radius = collider.radius or float(np.hypot(offsets[:, 0], offsets[:, 2]).max())
    caps = radius if collider.shape == "capsule" else 0
    height = 2 * max(offsets[:, 1].max() - caps, 0) if collider.height is None else collider.height
    return replace(collider, radius=radius, height=height)
