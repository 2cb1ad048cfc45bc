"""Culling, sorting and batching of meshes into instanced draws, with no Python work per instance."""

import operator
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.kernels.render import draws as kernels
from ecs_gltf.kernels.render.draws import COUNT, ITEM_MESH, Palette
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.visible import VisibleMeshes
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.view.viewpoint import Viewpoint, frustum_planes

_GRID = 64  # cells along each side of the screen, for telling which transparent meshes overlap


class DrawList(NamedTuple):
    """A frame's draws and the data they read. The arrays are valid until the collector is next used."""

    draws: Ints  # (N, 6): view, part, material, flags, first instance, count; transparent ones in order
    instances: Floats  # (N, 2, 4): the `eg_instances` of varyings.glsl
    matrices: Floats  # (N, 3, 4) row-major matrix palette
    binds: Ints  # (N,) the inverse bind matrix that each matrix is still to be multiplied by, or NONE
    weights: Floats  # morph weights


class DrawCollector:
    """The builder of draw lists, which reuses its buffers from frame to frame.

    With `on_gpu`, the palette holds joints' world matrices, for a compute shader to multiply by the
    inverse bind matrices.
    """

    def __init__(self, storage: Storage, *, on_gpu: bool) -> None:
        self._storage = storage
        self._on_gpu = on_gpu
        self.visible_meshes = VisibleMeshes(storage)
        self._grid = np.zeros((_GRID, _GRID, 2), np.int64)
        self._allocate(0, 0, 0)

    def collect(self, viewpoint: Viewpoint, to_clip: Doubles, heat_map_row: int = NONE) -> DrawList:
        """Return the draws for `(views, 4, 4)` world-to-clip matrices: the camera's, then the cascades'.

        Call `visible_meshes.take()` first. `heat_map_row` is the transform row of the joint whose skin
        weights are shown.
        """
        records = self._storage.meshes.records
        bounds = records.columns[1]
        kernels.cull(
            bounds, records.end, frustum_planes(to_clip).astype(np.float32), self.visible_meshes.visibility
        )
        count, matrix_count = self._list_items(len(to_clip), viewpoint, heat_map_row)
        order = np.sort(self._ranks[:count]) & 0xFFFFFFFF
        keys = self._ranks[:count]
        columns = np.ascontiguousarray(to_clip[0].T, np.float32)
        kernels.make_keys(self._items, order, bounds, columns, self._grid, keys)
        return self._make_draws(order[keys.argsort(kind="stable")], matrix_count)

    def collect_one(self, row: int, primitive: int, viewpoint: Viewpoint) -> DrawList:
        """Return the draw for one primitive of the mesh in mesh-table row `row`, visible or not.

        This overwrites the culling results in `visible_meshes`.
        """
        self.visible_meshes.visibility.views[:] = 0
        self.visible_meshes.visibility.views[row] = 1
        _, matrix_count = self._list_items(1, viewpoint, NONE)
        return self._make_draws(np.array([primitive], np.int64), matrix_count)

    def _list_items(self, views: int, viewpoint: Viewpoint, heat_map_row: int) -> tuple[int, int]:
        """Fill the matrix palette and the item list, and return the counts of items and matrices."""
        storage = self._storage
        table = self._storage.meshes
        visibility = self.visible_meshes.visibility
        meshes = table.columns
        skins = table.skin_table.columns
        nodes = storage.transforms.nodes
        records = meshes.meshes[: table.records.end]
        needed = views * table.parts.instance_count, len(records) + len(skins.joint_rows), len(skins.skins)
        if any(map(operator.gt, needed, self._capacity)):
            self._allocate(
                *(max(2 * need, capacity) for need, capacity in zip(needed, self._capacity, strict=True))
            )
        matrix_count = kernels.fill_palette(
            records, skins, nodes.world, self._on_gpu, heat_map_row, visibility, self._palette
        )

        back = viewpoint.axes[:, 2]
        depth_plane = np.array([*(-back).tolist(), viewpoint.position @ back], np.float32)
        geometry = records, meshes.bounds, meshes.box_joints, skins, nodes.world, nodes.links
        materials = table.parts.columns, storage.appearances.columns
        count = kernels.list_items(*geometry, *materials, visibility, depth_plane, self._items, self._ranks)
        return count, matrix_count

    def _make_draws(self, order: Array, matrix_count: int) -> DrawList:
        """Merge the items, taken in `order`, into instanced draws."""
        count = kernels.make_draws(
            self._items, order, self.visible_meshes.visibility, self._instances, self._draws
        )
        weights = self._storage.meshes.weights
        palette = self._palette
        return DrawList(
            self._draws[:count],
            self._instances[: len(order)],
            palette.matrices[:matrix_count],
            palette.binds[:matrix_count],
            weights.data[: weights.end].reshape(-1),
        )

    def _allocate(self, items: int, matrices: int, skins: int) -> None:
        self._capacity = items, matrices, skins
        self._items = np.zeros((items, ITEM_MESH + 1), np.int32)
        self._draws = np.zeros((items, COUNT + 1), np.int32)
        self._ranks = np.zeros(items, np.int64)
        self._instances = np.zeros((items, 2, 4), np.float32)
        binds = np.zeros(matrices, np.int32)
        slots = np.zeros(skins, np.int32)
        self._palette = Palette(np.zeros((matrices, 3, 4), np.float32), binds, slots)
