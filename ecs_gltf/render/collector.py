"""Turns live instances into prepared draws, with no Python work for each."""

import operator
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.kernels.render import draws as kernels
from ecs_gltf.kernels.render.draws import COUNT, ITEM_MESH, Palette
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.visible import VisibleMeshes
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.view.viewpoint import Viewpoint, planes_of

_GRID = 64  # cells along each side of the screen, for telling which transparent meshes overlap


class DrawList(NamedTuple):
    """Views of the collector's own arrays, good until it is next used."""

    draws: Ints  # (N, 6): view, part, material, flags, first instance, count; transparent ones in order
    instances: Floats  # (N, 2, 4)
    matrices: Floats  # (N, 3, 4)
    binds: Ints
    weights: Floats


class DrawCollector:
    """`on_gpu` leaves joints' world matrices for a compute shader to multiply."""

    def __init__(self, storage: Storage, *, on_gpu: bool) -> None:
        self._storage = storage
        self._on_gpu = on_gpu
        self.survey = VisibleMeshes(storage)
        self._grid = np.zeros((_GRID, _GRID, 2), np.int64)
        self._allocate(0, 0, 0)

    def collect(self, eye: Viewpoint, to_clip: Doubles, marked: int = NONE) -> DrawList:
        """After `survey.take`. `to_clip` is `(views, 4, 4)`, and `marked` the heat map's node."""
        records = self._storage.meshes.records
        bounds = records.columns[1]
        kernels.cull(bounds, records.end, planes_of(to_clip).astype(np.float32), self.survey.sights)
        count, used = self._list(len(to_clip), eye, marked)
        order = np.sort(self._ranks[:count]) & 0xFFFFFFFF
        keys = self._ranks[:count]
        columns = np.ascontiguousarray(to_clip[0].T, np.float32)
        kernels.make_keys(self._items, order, bounds, columns, self._grid, keys)
        return self._finish(order[keys.argsort(kind="stable")], used)

    def collect_one(self, row: int, primitive: int, eye: Viewpoint) -> DrawList:
        """One primitive of the mesh in a row of the mesh table, whether or not it is shown."""
        self.survey.sights.views[:] = 0
        self.survey.sights.views[row] = 1
        _, used = self._list(1, eye, NONE)
        return self._finish(np.array([primitive], np.int64), used)

    def _list(self, views: int, eye: Viewpoint, marked: int) -> tuple[int, int]:
        storage = self._storage
        table = self._storage.meshes
        sights = self.survey.sights
        meshes = table.columns
        skins = table.skin_table.columns
        nodes = storage.transforms.nodes
        records = meshes.meshes[: table.records.end]
        needed = views * table.parts.instance_count, len(records) + len(skins.joint_rows), len(skins.skins)
        if any(map(operator.gt, needed, self._room)):
            self._allocate(*(max(2 * need, room) for need, room in zip(needed, self._room, strict=True)))
        used = kernels.fill_palette(records, skins, nodes.world, self._on_gpu, marked, sights, self._palette)

        back = eye.axes[:, 2]
        depth_plane = np.array([*(-back).tolist(), eye.position @ back], np.float32)
        geometry = records, meshes.bounds, meshes.box_joints, skins, nodes.world, nodes.links
        dress = table.parts.columns, storage.appearances.columns
        return kernels.list_items(*geometry, *dress, sights, depth_plane, self._items, self._ranks), used

    def _finish(self, order: Array, used: int) -> DrawList:
        count = kernels.make_draws(self._items, order, self.survey.sights, self._instances, self._draws)
        weights = self._storage.meshes.weights
        palette = self._palette
        return DrawList(
            self._draws[:count],
            self._instances[: len(order)],
            palette.matrices[:used],
            palette.binds[:used],
            weights.data[: weights.end].reshape(-1),
        )

    def _allocate(self, items: int, matrices: int, skins: int) -> None:
        self._room = items, matrices, skins
        self._items, self._draws = (np.zeros((items, last + 1), np.int32) for last in (ITEM_MESH, COUNT))
        self._ranks, self._instances = np.zeros(items, np.int64), np.zeros((items, 2, 4), np.float32)
        binds = np.zeros(matrices, np.int32)
        slots = np.zeros(skins, np.int32)
        self._palette = Palette(np.zeros((matrices, 3, 4), np.float32), binds, slots)
