"""The queries of `world.physics`: rays, casts and overlaps."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.physics.collision.queries import Filter
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial import rays as columns
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.hit import Hit, Hits
from ecs_gltf.physics.collision.queries import SOLIDS, Ray, form_of
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.checked_fields import not_negative, positive
from ecs_gltf.scene.storage.row_cache import RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_number, as_rotation, as_rows, as_vector

_FURTHEST = 1e5  # metres: bounds in float32 lose precision on longer rays
_WIDEST = 1e15  # metres: a radius that holds any level, and whose square fits a float32
_NO_TURN = (0, 0, 0, 1)
_Entities: TypeAlias = int | Iterable[int] | None
_Groups: TypeAlias = str | Iterable[str] | None


class PhysicsQueries:
    """The queries among the methods of `Physics`."""

    __slots__ = ("_casters", "_queries", "_simulation", "_storage", "_world")

    def __init__(self, storage: Storage, simulation: Simulation) -> None:
        self._storage = storage
        self._simulation = simulation
        self._world = simulation.world
        self._queries = simulation.queries
        self._casters = RowCache(storage)

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        *,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """Return the first hit along a ray, or None. A solid shape that the ray starts in is not hit.

        `direction` may have any length but 0.
        """
        ray, seen = self._aimed(_path(origin, direction, max_distance), ignore, mask)
        return self._queries.cast(ray, seen)

    def raycast_many(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: ArrayLike,
        *,
        ignore: _Entities = None,
        casters: Sequence[int] | Array | None = None,
        mask: _Groups = None,
    ) -> Hits:
        """Cast `(N, 3)` rays as `raycast` does. Any of the first three arguments may be one value for all.

        `casters` has an entity for each ray, which that ray alone passes through.
        """
        count = _ray_count(origins, directions, max_distance, casters)
        rays = np.empty((count, columns.RAY_COLUMNS))
        rays[:, columns.ORIGIN : columns.ORIGIN + 3] = as_rows(origins, count, 3, "origins")
        rays[:, columns.DIRECTION : columns.DIRECTION + 3] = headings = as_rows(
            directions, count, 3, "directions"
        )
        if count and not (squares := np.einsum("...i,...i", headings, headings)).all():
            raise ValueError(f"a ray's direction cannot be (0, 0, 0), as number {squares.argmin()} is")
        with suppress(TypeError, ValueError):  # `as_rows` says what is wrong.
            max_distance = np.minimum(max_distance, _FURTHEST)
        reaches = as_rows(max_distance, count, None, "max_distance", least=0)
        rays[:, columns.REACH] = reaches
        (bits, top), seen = self._aimed((), ignore, mask)
        rays[:, columns.MASK] = bits
        rays[:, columns.IGNORED] = top
        if casters is not None:
            if len(rows := self._casters.rows_of(casters)) != count:
                raise ValueError(f"there are {count} rays, but {len(rows)} casters")
            rays[:, columns.IGNORED] = rows
            seen = seen if top == NONE else seen._replace(ignored=np.array([top], np.int32))
        return Hits(self._queries.cast_many(rays, seen), self._world.table.by_row)

    def spherecast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        radius: float,
        *,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """Return the first hit of a moving sphere, or None. `distance` is how far its centre has gone."""
        form = form_of(radius=positive(radius, "radius"))
        return self._queries.cast(*self._aimed(_path(origin, direction, max_distance), ignore, mask), form)

    def boxcast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        size: ArrayLike,
        *,
        rotation: ArrayLike = _NO_TURN,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """As `spherecast`, for a box with the full extents `size`."""
        form = _box(size, rotation)
        return self._queries.cast(*self._aimed(_path(origin, direction, max_distance), ignore, mask), form)

    def capsulecast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        radius: float,
        height: float,
        *,
        rotation: ArrayLike = _NO_TURN,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """As `spherecast`, for a capsule along Y. `height` is between the centres of its caps."""
        form = _capsule(radius, height, rotation)
        return self._queries.cast(*self._aimed(_path(origin, direction, max_distance), ignore, mask), form)

    def overlap(
        self, center: ArrayLike, radius: float, *, ignore: _Entities = None, mask: _Groups = None
    ) -> list[Hit]:
        """Return the nearest point of each collider within `radius` of `center`, nearest first."""
        form = form_of(radius=min(positive(radius, "radius"), _WIDEST))
        return self._overlap(center, form, ignore, mask)

    def overlap_box(
        self,
        center: ArrayLike,
        size: ArrayLike,
        *,
        rotation: ArrayLike = _NO_TURN,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> list[Hit]:
        """As `overlap`, for the colliders that touch a box with the full extents `size`."""
        return self._overlap(center, _box(size, rotation), ignore, mask)

    def overlap_capsule(
        self,
        center: ArrayLike,
        radius: float,
        height: float,
        *,
        rotation: ArrayLike = _NO_TURN,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> list[Hit]:
        """As `overlap`, for the colliders that touch a capsule along Y, as in `capsulecast`."""
        return self._overlap(center, _capsule(radius, height, rotation), ignore, mask)

    def _overlap(self, center: ArrayLike, form: Doubles, ignore: _Entities, mask: _Groups) -> list[Hit]:
        path = (*as_vector(center, 3, "center"), 0, 0, 0, 0)
        return self._queries.overlap(*self._aimed(path, ignore, mask), form)

    def _aimed(self, path: Sequence[float], ignore: _Entities, mask: _Groups) -> tuple[Ray, Filter]:
        """Return a path as a ray, and what it is to see, with the bodies brought up to date for it."""
        storage = self._storage
        storage.enter()
        top = NONE
        seen = SOLIDS
        if ignore is not None and hasattr(ignore, "__iter__"):
            tops = [storage.row_of(entity, despawned=True) for entity in ignore]
            seen = Filter(seen.layers, seen.skipped, np.array(tops, np.int32))
        elif ignore is not None:
            top = storage.row_of(ignore, despawned=True)
        self._simulation.prepare()
        return (*path, ALL if mask is None else self._world.table.groups.mask(mask), top), seen


def _ray_count(origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike, casters: Any) -> int:
    """Return the length of the first argument that has a row for each ray, or 1 if none has."""
    for value, dimensions in ((origins, 2), (directions, 2), (max_distance, 1), (casters, 1)):
        with suppress(ValueError):  # It is ragged, which is reported with its name later.
            if len(shape := np.shape(value)) == dimensions or shape == (0,):
                return int(shape[0])
    return 1


def _path(origin: ArrayLike, direction: ArrayLike, max_distance: float) -> tuple[float, ...]:
    """Check a cast's arguments, and return its start, its unit direction and its length in a row."""
    from_x, from_y, from_z = as_vector(origin, 3, "origin")
    x, y, z = as_vector(direction, 3, "direction")
    if not (length := math.hypot(x, y, z)):
        raise ValueError("a ray's direction cannot be (0, 0, 0)")
    try:
        reach = as_number(_FURTHEST if max_distance > _FURTHEST else max_distance, "max_distance", 0)
    except TypeError:
        raise ValueError(f"max_distance must be a number, not {max_distance!r}") from None
    return (from_x, from_y, from_z, x / length, y / length, z / length, reach)


def _box(size: ArrayLike, rotation: ArrayLike) -> Doubles:
    sides = as_vector([size] * 3 if np.ndim(size) == 0 else size, 3, "size")
    return form_of([not_negative(side, "size") / 2 for side in sides], 0, as_rotation(rotation))


def _capsule(radius: float, height: float, rotation: ArrayLike) -> Doubles:
    half = 0, not_negative(height, "height") / 2, 0
    return form_of(half, positive(radius, "radius"), as_rotation(rotation))
