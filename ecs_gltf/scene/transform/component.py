"""The `Transform` component."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Floats
from ecs_gltf.asset import affine
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import GONE, Handle, not_in_world
from ecs_gltf.scene.values import RotationSnapshot, as_number, as_rotation, as_scale, as_vector, snapshot

_IDENTITY = np.array([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 0]], np.float32)


class DetachedTransform:
    """A table of one row, for a `Transform` that no World holds."""

    def __init__(self, local: Floats, parent: int | None) -> None:
        self.local = local[None].copy()
        self.parent = parent

    def touch(self, row: int) -> None:
        pass

    def parent_of(self, row: int) -> int | None:
        return self.parent

    def children_of(self, row: int) -> tuple[int, ...]:
        return ()

    def world_above(self, row: int) -> Floats:
        if self.parent is not None:
            raise not_in_world(Transform)
        return np.eye(4, dtype=np.float32)

    def world_of(self, row: int) -> Floats:
        position, rotation, scale = self.local[0]
        return (self.world_above(row) @ affine.compose(position[:3], rotation, scale[:3])).astype(np.float32)


def local_row(position: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> Floats:
    """A checked row of the `local` column."""
    row = _IDENTITY.copy()
    row[POSITION, :3] = as_vector(position, 3, "position")
    if not isinstance(rotation, tuple) or rotation != (0, 0, 0, 1):
        row[ROTATION] = as_rotation(rotation)
    if type(scale) is not int or scale != 1:
        row[SCALE, :3] = as_scale(scale)
    return row


class Transform(Handle):
    """Where an entity is, relative to its parent.

    What it returns are read-only snapshots: assign a whole value, or use `+=`, to move the entity.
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
        """`(x, y, z)` in the parent's space."""
        return snapshot(self._table.local[self._row, POSITION, :3])

    @position.setter
    def position(self, value: ArrayLike) -> None:
        self._table.local[self._row, POSITION, :3] = as_vector(value, 3, "position")
        self._table.touch(self._row)

    @property
    def rotation(self) -> Floats:
        """A quaternion `(x, y, z, w)`, normalized when it is set. `ecs_gltf.quat` makes them."""
        return snapshot(self._table.local[self._row, ROTATION], RotationSnapshot)

    @rotation.setter
    def rotation(self, value: ArrayLike) -> None:
        self._table.local[self._row, ROTATION] = as_rotation(value)
        self._table.touch(self._row)

    @property
    def scale(self) -> Floats:
        """A factor along each of its own axes. One number sets all three."""
        return snapshot(self._table.local[self._row, SCALE, :3])

    @scale.setter
    def scale(self, value: ArrayLike) -> None:
        self._table.local[self._row, SCALE, :3] = as_scale(value)
        self._table.touch(self._row)

    @property
    def world_matrix(self) -> Floats:
        """`(4, 4)` from its own space to the world's. Always current."""
        sync_current()
        return snapshot(self._table.world_of(self._row))

    @property
    def world_position(self) -> Floats:
        """Its origin in world space. Always current, and it can be set."""
        sync_current()
        return snapshot(self._table.world_of(self._row)[:3, 3])

    @world_position.setter
    def world_position(self, value: ArrayLike) -> None:
        point = [*as_vector(value, 3, "world_position"), 1]
        sync_current()
        try:
            self.position = np.linalg.solve(self._table.world_above(self._row).astype(np.float64), point)[:3]
        except np.linalg.LinAlgError:
            raise ValueError("world_position cannot be set below a parent with a scale of 0") from None

    @property
    def front(self) -> Floats:
        """The unit direction in the world of its +Z, which a model faces along and a camera away from."""
        axis = self.world_matrix[:3, 2].astype(np.float64)
        return snapshot((axis / (math.hypot(*axis) or 1)).astype(np.float32))

    def look_at(self, point: ArrayLike, up: ArrayLike = (0, 1, 0)) -> None:
        """Turns its -Z, along which cameras and lights point, to a point in world space."""
        target = as_vector(point, 3, "point")
        upwards = as_vector(up, 3, "up")
        back = self.world_position.astype(np.float64) - target
        if back.any():
            to_parent = np.linalg.pinv(self._table.world_above(self._row)[:3, :3].astype(np.float64))
            self.rotation = affine.facing(to_parent @ back, to_parent @ upwards)

    def face(self, direction: ArrayLike, max_turn: float | None = None) -> None:
        """Turns its `front` to a direction in the world, by at most `max_turn` radians.

        It turns only about the vertical, so a direction with no level part changes nothing.
        """
        x, _, z = as_vector(direction, 3, "direction")
        most = math.pi if max_turn is None else as_number(max_turn, "max_turn", 0)
        front = self.front.tolist()
        if (x or z) and (turn := math.remainder(math.atan2(x, z) - math.atan2(front[0], front[2]), math.tau)):
            above = self._table.world_above(self._row)[:3, :3].astype(np.float64)
            if size := np.linalg.det(above):
                up = np.linalg.solve(above, (0, np.sign(size), 0))  # A mirror reverses a turn.
                self.rotation = quat.multiply(
                    quat.from_axis_angle(up, min(max(turn, -most), most)), self.rotation
                )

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

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy is a new, free transform with the same values, never a second handle on one row.
        return Transform, (self.position.tolist(), self.rotation.tolist(), self.scale.tolist())

    def __repr__(self) -> str:
        if self._table is GONE:
            return "<Transform of a despawned entity>"
        parts = (", ".join(f"{x:g}" for x in part) for part in (self.position, self.rotation, self.scale))
        return "Transform(position=({}), rotation=({}), scale=({}))".format(*parts)
