"""`PoseBuffer`: the one way in which modifiers change a pose for a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.scene.hierarchy import SCALE
from ecs_gltf.kernels.scene.pose import Pose, restore
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.store import Store
from ecs_gltf.scene.transform.table import TransformTable

_PLACEMENT = np.dtype((np.float32, (2, 4)))


class PoseBuffer(Store, InstanceHooks):
    """The nodes that modifiers have edited, and the pose that each had. It is empty until one does."""

    def __init__(self, transforms: TransformTable) -> None:
        self._transforms = transforms
        self._pool = Pool(_PLACEMENT, _PLACEMENT, "?")
        self._columns = Pose(*self._pool.columns)
        self._has_edits = False

    def for_editing(self) -> Pose:
        """Return the columns for a modifier's kernel, which is about to run."""
        if self._transforms.end > self._pool.end:
            self._pool.allocate(self._transforms.end - self._pool.end)
            self._columns = Pose(*self._pool.columns)
        self._has_edits = self._transforms.pending = True
        return self._columns

    def restore(self) -> None:
        """Put back the pose that clips and the game gave."""
        if self._has_edits and restore(self._columns, self._transforms.nodes, self._pool.end):
            self._transforms.pending = True
        self._has_edits = False

    def edits(self) -> dict[int, tuple[Any, Any]]:
        """Return each edited row's position and rotation, as lists: as given, and as they were left."""
        given, written, edited = self._columns
        return {row: (given[row].tolist(), written[row].tolist()) for row in np.flatnonzero(edited).tolist()}

    def edit_of(self, row: int) -> tuple[Array, Array]:
        """Count a row as edited, and return views of those two poses."""
        given, written, edited = self.for_editing()
        given[row] = written[row] = self._transforms.local[row, :SCALE]
        edited[row] = True
        return given[row], written[row]

    def take_from_physics(self, rows: Array) -> None:
        """Count the fallen pose of nodes as an edit of their animated one, for `restore` to bring back."""
        pose = self.for_editing()
        nodes = self._transforms.nodes
        animated = nodes.animated[rows, :SCALE]
        is_output = pose.edited[rows, None] & (animated == pose.written[rows]).all(axis=2)
        pose.given[rows] = np.where(is_output[..., None], pose.given[rows], animated)
        pose.written[rows] = nodes.local[rows, :SCALE]
        pose.edited[rows] = True
        nodes.local[rows, SCALE] = nodes.animated[rows, SCALE]
        self._transforms.touch_many(rows)

    def release(self, entities: Sequence[int]) -> None:
        if self._has_edits:  # A row may have another owner before `restore`.
            self.for_editing().edited[[*map(self._transforms.rows.__getitem__, entities)]] = False
