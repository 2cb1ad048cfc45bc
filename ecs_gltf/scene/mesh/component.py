"""The `Mesh` component."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import AssetError, IssueLog
from ecs_gltf.asset.validation.meshes import check_mesh
from ecs_gltf.asset.validation.skins import limit_joints
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import Handle, not_in_world
from ecs_gltf.scene.values import as_number, as_vector, snapshot

# Each mesh that has been validated, and its repaired copy; None if it is such a copy itself.
_validated = WeakKeyDictionary[MeshData, MeshData | None]()
_origins = WeakKeyDictionary[MeshData, ref[ModelAsset]]()


def mark_validated(data: MeshData, origin: ModelAsset | None = None) -> None:
    """Record that `data` is already validated, and optionally which asset it belongs to."""
    _validated[data] = None
    if origin:
        _origins[data] = ref(origin)


def origin_of(data: MeshData) -> ModelAsset | None:
    """Return the asset that a mesh belongs to, or None if that is unknown or has been garbage-collected."""
    return _origins[data]() if data in _origins else None


def validated(data: MeshData) -> MeshData:
    """Return the validated form of a mesh.

    A mesh that came through no `Prefab` has no import report, so its faults raise `AssetError`.
    """
    if not isinstance(data, MeshData):
        raise TypeError(f"expected MeshData, such as MeshData([Primitive(...)]), not a {type(data).__name__}")
    if data not in _validated:
        log = IssueLog(f"mesh {data.name!r}")
        checked = limit_joints(check_mesh(data, "", log), 2**31 - 1, "", log)
        if faults := [issue for issue in log.issues if issue.code != "weights-not-normalized"]:
            raise AssetError(log.source, faults)
        mark_validated(checked)
        _validated[data] = checked
    return _validated[data] or data


class Mesh(Handle):
    """An entity's geometry: shared `data`, and its own morph `weights`."""

    __slots__ = ("_data", "_detached_weights", "_row", "_table")

    def __init__(self, data: MeshData, *, weights: ArrayLike | None = None) -> None:
        data = validated(data)
        self._set_up(data, data.weights)
        if weights is not None:
            self.weights = weights

    def _set_up(self, data: MeshData, weights: Sequence[float]) -> "Mesh":
        """Initialize the mesh without validation, and return it."""
        self._data = data
        self._detached_weights = weights
        self._table: Any = None
        self._row = 0
        return self

    @property
    def data(self) -> MeshData:
        """The geometry that all instances of this mesh share."""
        return self._data

    @property
    def primitives(self) -> Sequence[Primitive]:
        """The mesh's primitives, numbered as in the file."""
        return self._data.primitives

    @property
    def weights(self) -> Floats:
        """The weight of each morph target, as a read-only snapshot."""
        if self._table is None:
            return snapshot(np.array(self._detached_weights, np.float32))
        return snapshot(self._table.weights_of(self._row))

    @weights.setter
    def weights(self, value: ArrayLike) -> None:
        weights = as_vector(value, self._data.target_count, "weights")
        if self._table is None:
            self._detached_weights = weights
        else:
            self._table.set_weights(self._row, weights)

    def weight(self, target: str | int) -> float:
        """Return the weight of one morph target, by name or index."""
        return float(self.weights[self._data.target_index(target)])

    def set_weight(self, target: str | int, value: float) -> None:
        """Set the weight of one morph target, by name or index."""
        weights = self.weights.tolist()
        weights[self._data.target_index(target)] = as_number(value, "a weight")
        self.weights = weights

    @property
    def bounds(self) -> Bounds | None:
        """A world-space box that contains the mesh in its current pose, or None if it has no vertices."""
        sync_current()
        if self._table is None:
            raise not_in_world(Mesh)
        low, high = snapshot(self._table.bounds_of(self._row))
        return Bounds(low, high) if (low <= high).all() else None

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Mesh, weights=self.weights.tolist()), (self._data,)

    def __repr__(self) -> str:
        return f"<Mesh {self._data.name!r} of {len(self._data.primitives)} primitives>"
