"""The `Transform` component."""

import math
from struct import Struct
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.scene import facing
from ecs_gltf.kernels.scene.hierarchy import (
    NONE,
    POSITION,
    ROTATION,
    SCALE,
    Hierarchy,
    in_parent_space,
    read_world,
    world_column,
)
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import GONE, Handle, not_in_world
from ecs_gltf.scene.values import (
    RotationSnapshot,
    Snapshot,
    as_number,
    as_rotation,
    as_rows,
    as_scale,
    as_vector,
    snapshot,
)

_IDENTITY = np.array([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 0]], np.float32)
_UP = (0, 1, 0)
# One value goes through bytes, since indexing an array costs several times as much.
_FLOAT32 = np.dtype(np.float32)
_ROW_BYTES = _IDENTITY.nbytes
_ROTATION_AT = ROTATION * _IDENTITY[0].nbytes
_SCALE_AT = SCALE * _IDENTITY[0].nbytes
_THREE = Struct("3f")
_pack_three = _THREE.pack_into
_pack_four = Struct("4f").pack_into


class DetachedTransform:
    """A one-row stand-in for `TransformTable`, behind a `Transform` that is in no World."""

    def __init__(self, local: Floats, parent: int | None) -> None:
        self.local = local[None].copy()
        self.local_bytes = self.local.data.cast("B")
        self.parent = parent

    @property
    def hierarchy(self) -> Hierarchy:
        if self.parent is not None:
            raise not_in_world(Transform)
        return Hierarchy(
            self.local, np.empty((1, 4, 4), np.float32), np.full((1, 4), NONE, np.int32), np.ones(1, bool)
        )

    def touch(self, row: int) -> None:
        pass

    def parent_of(self, row: int) -> int | None:
        return self.parent

    def children_of(self, row: int) -> tuple[int, ...]:
        return ()


def local_row(position: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> Floats:
    """Validate a local transform, and pack it as a `(3, 4)` row: position, rotation and scale."""
    row = _IDENTITY.copy()
    row[POSITION, :3] = as_vector(position, 3, "position")
    if not isinstance(rotation, tuple) or rotation != (0, 0, 0, 1):
        row[ROTATION] = as_rotation(rotation)
    if type(scale) is not int or scale != 1:
        row[SCALE, :3] = as_scale(scale)
    return row


def local_rows(count: int, positions: ArrayLike, rotations: ArrayLike, scales: ArrayLike) -> Floats:
    """As `local_row`, for `count` at once. Any argument may be one value for all, and `scales` `(N, 1)`."""
    rows = np.zeros((count, 3, 4), np.float32)
    rows[:, POSITION, :3] = as_rows(positions, count, 3, "positions")
    turns = as_rows(rotations, count, 4, "rotations")
    if not (lengths := np.linalg.norm(turns, axis=-1, keepdims=True)).all():
        raise ValueError("a rotation cannot be all zeros: no rotation is (0, 0, 0, 1)")
    rows[:, ROTATION] = turns / lengths
    if np.shape(scales) == (count,) and count != 3:
        raise ValueError(f"scales must be 1 or 3 numbers, or for one number each, of shape ({count}, 1)")
    is_uniform = np.shape(scales) in ((), (count, 1))
    rows[:, SCALE, :3] = as_rows(np.multiply(scales, (1, 1, 1)) if is_uniform else scales, count, 3, "scales")
    return rows


class Transform(Handle):
    """An entity's position, rotation and scale, relative to its parent.

    Its properties return read-only snapshots: assign a whole value, or use `+=`, to move the entity.
    """

    __slots__ = ("_row", "_table")

    def __init__(
        self,
        position: ArrayLike = (0, 0, 0),
        rotation: ArrayLike = (0, 0, 0, 1),
        scale: ArrayLike = 1,
        *,
        parent: int | None = None,
    ) -> None:
        if parent is not None and not isinstance(parent, int | np.integer):
            raise TypeError(f"parent must be an entity id, not a {type(parent).__name__}")
        self._table: Any = DetachedTransform(local_row(position, rotation, scale), parent)
        self._row = 0

    @property
    def position(self) -> Floats:
        """The position `(x, y, z)` in the parent's space, in metres."""
        at = _ROW_BYTES * self._row
        return Snapshot(3, _FLOAT32, self._table.local_bytes[at : at + 12].tobytes())

    @position.setter
    def position(self, value: ArrayLike) -> None:
        _pack_three(self._table.local_bytes, _ROW_BYTES * self._row, *as_vector(value, 3, "position"))
        self._table.touch(self._row)

    @property
    def rotation(self) -> Floats:
        """The rotation in the parent's space: a quaternion `(x, y, z, w)`, normalized when it is set.

        `ecs_gltf.quat` makes quaternions.
        """
        at = _ROW_BYTES * self._row + _ROTATION_AT
        return RotationSnapshot(4, _FLOAT32, self._table.local_bytes[at : at + 16].tobytes())

    @rotation.setter
    def rotation(self, value: ArrayLike) -> None:
        _pack_four(self._table.local_bytes, _ROW_BYTES * self._row + _ROTATION_AT, *as_rotation(value))
        self._table.touch(self._row)

    @property
    def scale(self) -> Floats:
        """The scale factor along each local axis. One number sets all three."""
        at = _ROW_BYTES * self._row + _SCALE_AT
        return Snapshot(3, _FLOAT32, self._table.local_bytes[at : at + 12].tobytes())

    @scale.setter
    def scale(self, value: ArrayLike) -> None:
        _pack_three(self._table.local_bytes, _ROW_BYTES * self._row + _SCALE_AT, *as_scale(value))
        self._table.touch(self._row)

    @property
    def world_matrix(self) -> Floats:
        """The `(4, 4)` matrix from local space to world space. It is always current."""
        columns = np.empty((4, 4), np.float32)
        sync_current()
        read_world(self._table.hierarchy, self._row, columns)
        return snapshot(columns.T)

    @property
    def world_position(self) -> Floats:
        """The entity's origin in world space. It is always current, and can be set."""
        sync_current()
        return Snapshot(3, _FLOAT32, _THREE.pack(*world_column(self._table.hierarchy, self._row, 3)))

    @world_position.setter
    def world_position(self, value: ArrayLike) -> None:
        point = as_vector(value, 3, "world_position")
        sync_current()
        local = in_parent_space(self._table.hierarchy, self._row, *point)
        if not math.isfinite(sum(local)):
            raise ValueError("world_position cannot be set below a parent with a scale of 0")
        self.position = local

    @property
    def front(self) -> Floats:
        """The world-space unit vector of local +Z. Models face this way; cameras look the opposite way."""
        sync_current()
        x, y, z = world_column(self._table.hierarchy, self._row, 2)
        length = math.hypot(x, y, z) or 1
        return Snapshot(3, _FLOAT32, _THREE.pack(x / length, y / length, z / length))

    def look_at(self, point: ArrayLike, up: ArrayLike = _UP) -> None:
        """Turn the entity's -Z, along which cameras and lights point, to a point in world space."""
        target = as_vector(point, 3, "point")
        upwards = _UP if up is _UP else as_vector(up, 3, "up")
        sync_current()
        facing.look_at(self._table.hierarchy, self._row, *target, *upwards)
        self._table.touch(self._row)

    def face(self, direction: ArrayLike, max_turn: float | None = None) -> None:
        """Turn the entity's `front` to a world-space direction, by at most `max_turn` radians.

        The turn is only about the vertical, so a direction with no horizontal part changes nothing.
        """
        x, _, z = as_vector(direction, 3, "direction")
        limit = math.pi if max_turn is None else as_number(max_turn, "max_turn", 0)
        sync_current()
        if facing.face(self._table.hierarchy, self._row, x, z, limit):
            self._table.touch(self._row)

    @property
    def parent(self) -> int | None:
        """The parent entity. `World.set_parent` changes it."""
        sync_current()
        parent: int | None = self._table.parent_of(self._row)
        return parent

    @parent.setter
    def parent(self, value: NoReturn) -> None:
        raise AttributeError("to change a parent, call world.set_parent(child, parent)")

    @property
    def children(self) -> tuple[int, ...]:
        """The child entities, in the order that they were attached."""
        sync_current()
        children: tuple[int, ...] = self._table.children_of(self._row)
        return children

    def _is_bound(self) -> bool:
        return not isinstance(self._table, DetachedTransform)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy is a new, detached transform with the same values, never a second handle on one row.
        return Transform, (self.position.tolist(), self.rotation.tolist(), self.scale.tolist())

    def __repr__(self) -> str:
        if self._table is GONE:
            return "<Transform of a despawned entity>"
        parts = (", ".join(f"{x:g}" for x in part) for part in (self.position, self.rotation, self.scale))
        return "Transform(position=({}), rotation=({}), scale=({}))".format(*parts)
