"""Turns live instances into prepared draws, with no Python work for each."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles, Floats, Ints
from ecs_gltf.kernels import draws as kernels
from ecs_gltf.kernels.draws import COUNT, ITEM_MESH, Palette
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.survey import Survey
from ecs_gltf.view.eye import Eye, planes_of

_GRID = 64  # cells along each side of the screen, for telling which transparent meshes overlap


class Prepared(NamedTuple):
    """Views of the collector's own arrays, good until it is next used."""

    draws: Ints  # (N, 6): view, part, material, flags, first instance, count; transparent ones in order
    instances: Floats  # (N, 2, 4)
    matrices: Floats  # (N, 3, 4)
    binds: Ints
    weights: Floats


class Collector:
    """`on_gpu` leaves joints' world matrices for a compute shader to multiply."""

    def __init__(self, storage: Storage, *, on_gpu: bool) -> None:
        self._storage, self._on_gpu, self.survey = storage, on_gpu, Survey(storage)
        self._grid = np.zeros((_GRID, _GRID, 2), np.int64)
        self._room = (-1, -1, -1)

    def collect(self, eye: Eye, to_clip: Doubles, marked: int = NONE) -> Prepared:
        """After `survey.take`. `to_clip` is `(views, 4, 4)`, and `marked` the node of the heat map's joint."""
        meshes = self._storage.meshes
        planes = np.array([planes_of(matrix) for matrix in to_clip], np.float32)
        kernels.cull(meshes.columns.bounds, meshes.records.end, planes, self.survey.sights)
        count, used = self._list(len(to_clip), eye, marked)
        # Far to near, which transparent meshes need; others go from near to far, to hide more.
        blended = self._items[:count, kernels.FLAGS] & kernels.BLENDED
        order = np.where(blended, -self._depths[:count], self._depths[:count]).argsort(kind="stable")
        keys, columns = np.empty(count, np.int64), np.ascontiguousarray(to_clip[0].T, np.float32)
        kernels.make_keys(self._items, order, meshes.columns.bounds, columns, self._grid, keys)
        return self._finish(order[keys.argsort(kind="stable")], used)

    def collect_one(self, row: int, primitive: int, eye: Eye) -> Prepared:
        """One primitive of the mesh in a row of the mesh table, whether or not it is shown."""
        self.survey.sights.views[:] = 0
        self.survey.sights.views[row] = 1
        _, used = self._list(1, eye, NONE)
        return self._finish(np.array([primitive], np.intp), used)

    def _list(self, views: int, eye: Eye, marked: int) -> tuple[int, int]:
        storage, table, sights = self._storage, self._storage.meshes, self.survey.sights
        meshes, skins, nodes = table.columns, table.skin_table.columns, storage.transforms.nodes
        records = meshes.meshes[: table.records.end]
        self._make_room(
            views * table.parts.instance_count, len(records) + len(skins.joint_rows), len(skins.skins)
        )
        used = kernels.fill_palette(records, skins, nodes.world, self._on_gpu, marked, sights, self._palette)
        ahead = np.array([*-eye.axes[:, 2], eye.position @ eye.axes[:, 2]], np.float32)
        looks, parts = storage.appearances.columns, table.parts.columns
        count = kernels.list_items(
            records,
            meshes.bounds,
            meshes.box_joints,
            skins,
            nodes,
            parts,
            looks,
            sights,
            ahead,
            self._items,
            self._depths,
        )
        return count, used

    def _finish(self, order: Ints, used: int) -> Prepared:
        count = kernels.make_draws(self._items, order, self.survey.sights, self._instances, self._draws)
        weights, palette = self._storage.meshes.weights, self._palette
        return Prepared(
            self._draws[:count],
            self._instances[: len(order)],
            palette.matrices[:used],
            palette.binds[:used],
            weights.data[: weights.end].reshape(-1),
        )

    def _make_room(self, *needed: int) -> None:
        if any(need > room for need, room in zip(needed, self._room, strict=True)):
            items, matrices, skins = self._room = tuple(
                max(2 * need, room) for need, room in zip(needed, self._room, strict=True)
            )
            self._items, self._depths = (
                np.zeros((items, ITEM_MESH + 1), np.int32),
                np.zeros(items, np.float32),
            )
            self._instances, self._draws = (
                np.zeros((items, 2, 4), np.float32),
                np.zeros((items, COUNT + 1), np.int32),
            )
            self._palette = Palette(
                np.zeros((matrices, 3, 4), np.float32),
                np.zeros(matrices, np.int32),
                np.zeros(skins, np.int32),
            )
