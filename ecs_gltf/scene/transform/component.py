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
    """A one-row stand-in for `TransformTable`, behind a `Transform` that is in no World."""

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
    """Validate a local transform, and pack it as a `(3, 4)` row: position, rotation and scale."""
    row = _IDENTITY.copy()
    row[POSITION, :3] = as_vector(position, 3, "position")
    if not isinstance(rotation, tuple) or rotation != (0, 0, 0, 1):
        row[ROTATION] = as_rotation(rotation)
    if type(scale) is not int or scale != 1:
        row[SCALE, :3] = as_scale(scale)
    return row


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
        return snapshot(self._table.local[self._row, POSITION, :3])

    @position.setter
    def position(self, value: ArrayLike) -> None:
        self._table.local[self._row, POSITION, :3] = as_vector(value, 3, "position")
        self._table.touch(self._row)

    @property
    def rotation(self) -> Floats:
        """The rotation in the parent's space: a quaternion `(x, y, z, w)`, normalized when it is set.

        `ecs_gltf.quat` makes quaternions.
        """
        return snapshot(self._table.local[self._row, ROTATION], RotationSnapshot)

    @rotation.setter
    def rotation(self, value: ArrayLike) -> None:
        self._table.local[self._row, ROTATION] = as_rotation(value)
        self._table.touch(self._row)

    @property
    def scale(self) -> Floats:
        """The scale factor along each local axis. One number sets all three."""
        return snapshot(self._table.local[self._row, SCALE, :3])

    @scale.setter
    def scale(self, value: ArrayLike) -> None:
        self._table.local[self._row, SCALE, :3] = as_scale(value)
        self._table.touch(self._row)

    @property
    def world_matrix(self) -> Floats:
        """The `(4, 4)` matrix from local space to world space. It is always current."""
        sync_current()
        return snapshot(self._table.world_of(self._row))

    @property
    def world_position(self) -> Floats:
        """The entity's origin in world space. It is always current, and can be set."""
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
        """The world-space unit vector of local +Z. Models face this way; cameras look the opposite way."""
        axis = self.world_matrix[:3, 2].astype(np.float64)
        return snapshot((axis / (math.hypot(*axis) or 1)).astype(np.float32))

    def look_at(self, point: ArrayLike, up: ArrayLike = (0, 1, 0)) -> None:
        """Turn the entity's -Z, along which cameras and lights point, to a point in world space."""
        target = as_vector(point, 3, "point")
        upwards = as_vector(up, 3, "up")
        back = self.world_position.astype(np.float64) - target
        if back.any():
            to_parent = np.linalg.pinv(self._table.world_above(self._row)[:3, :3].astype(np.float64))
            self.rotation = affine.look_rotation(to_parent @ back, to_parent @ upwards)

    def face(self, direction: ArrayLike, max_turn: float | None = None) -> None:
        """Turn the entity's `front` to a world-space direction, by at most `max_turn` radians.

        The turn is only about the vertical, so a direction with no horizontal part changes nothing.
        """
        x, _, z = as_vector(direction, 3, "direction")
        limit = math.pi if max_turn is None else as_number(max_turn, "max_turn", 0)
        front = self.front.tolist()
        turn = math.remainder(math.atan2(x, z) - math.atan2(front[0], front[2]), math.tau)
        if (x or z) and turn:
            parent_to_world = self._table.world_above(self._row)[:3, :3].astype(np.float64)
            if determinant := np.linalg.det(parent_to_world):
                up = np.linalg.solve(
                    parent_to_world, (0, np.sign(determinant), 0)
                )  # A mirror reverses a turn.
                self.rotation = quat.multiply(
                    quat.from_axis_angle(up, min(max(turn, -limit), limit)), self.rotation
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
        # A copy is a new, detached transform with the same values, never a second handle on one row.
        return Transform, (self.position.tolist(), self.rotation.tolist(), self.scale.tolist())

    def __repr__(self) -> str:
        if self._table is GONE:
            return "<Transform of a despawned entity>"
        parts = (", ".join(f"{x:g}" for x in part) for part in (self.position, self.rotation, self.scale))
        return "Transform(position=({}), rotation=({}), scale=({}))".format(*parts)
