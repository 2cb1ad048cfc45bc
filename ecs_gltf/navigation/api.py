"""`world.navigation`: baking, and questions about the mesh."""

import math
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.navigation.funnel import find_path
from ecs_gltf.kernels.navigation.mesh import BOARDING, drop_onto
from ecs_gltf.kernels.navigation.search import list_reachable
from ecs_gltf.kernels.navigation.surface import walk_straight
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.navigation.assembly import NavMesh
from ecs_gltf.navigation.level import Level, Recipe
from ecs_gltf.navigation.markers import Markers
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.checked_fields import not_negative, positive
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_rows, as_vector

NOT_BAKED = "there is no navigation mesh yet: call world.navigation.bake() once the level is spawned"
_STEEPEST = math.radians(85)
_FINEST = 32  # cells in a radius
_QUIET = 1.0  # seconds of a bake between reports
_TRIES = 16


class Navigation:
    """The navigation mesh. Once baked, it follows the scenery by itself. Up is +Y."""

    def __init__(
        self, storage: Storage, simulation: Simulation, markers: Markers, agents: AgentTable
    ) -> None:
        self._storage = storage
        self._simulation = simulation
        self._markers = markers
        self._agents = agents
        self._level: Level | None = None
        self._random = np.random.default_rng(0)

    def bake(
        self,
        *,
        radius: float = 0.3,
        height: float = 1.8,
        step_height: float = 0.3,
        max_slope: float = math.radians(46),
        cell_size: float | None = None,
        bounds: ArrayLike | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> None:
        """Make the mesh from the colliders that stand still. If that fails, the old mesh is kept.

        `cell_size` is the detail in metres, by default a third of `radius`. With `bounds`, two corners, only
        the tiles that reach that box are baked. `on_progress` is called with the share that is done. Without
        it, a bake that takes more than a second reports on stderr.
        """
        if on_progress is not None and not callable(on_progress):
            raise TypeError(f"on_progress must be a function, not {on_progress!r}")
        recipe = recipe_of(radius, height, step_height, max_slope, cell_size, bounds)
        self._storage.enter()
        level = self._baked(recipe, on_progress)
        if not len(level.mesh.tables.polygons):
            raise ValueError(
                "nothing can be walked on: spawn the level first, with colliders, which "
                "`prefab.with_colliders()` adds. Its floors need room for that radius and height"
                + ("." if bounds is None else ", and must be within the bounds.")
            )
        self._level = level

    def _baked(self, recipe: Recipe, on_progress: Callable[[float], None] | None) -> Level:
        level = Level(self._storage, self._simulation.world.table, self._markers, recipe)
        self._notice(level, 0.0)
        level.bake_all(on_progress or _Reporter())
        return level

    def _notice(self, level: Level, dt: float) -> None:
        self._simulation.prepare()
        self._storage.transforms.propagate()
        level.notice(dt, self._agents.nodes, self._agents.version)

    def _current(self) -> NavMesh:
        """Return the mesh, with all changes to the scenery baked."""
        self._storage.enter()
        if self._level is None:
            raise RuntimeError(NOT_BAKED)
        self._notice(self._level, 0.0)
        self._level.bake_all()
        return self._level.mesh

    def path(self, start: ArrayLike, goal: ArrayLike) -> Doubles | None:
        """Return the `(N, 3)` corners of the cheapest way between two points, or None if there is none.

        A point that is beside a wall or a little above the floor stands for the nearest on the mesh.
        """
        ends = np.array([as_vector(start, 3, "start"), as_vector(goal, 3, "goal")])
        mesh = self._current()
        room = len(mesh.tables.portals) + 1
        corners = np.empty((2 * room + 1, 3))
        count = find_path(mesh.tables, mesh.work, ends, np.empty(room, np.int32), corners)
        return None if not count else corners[[0, 0]] if count == 1 else corners[:count].copy()

    def nearest(self, point: ArrayLike, within: float = math.inf) -> Doubles | None:
        """Return the mesh's nearest point to one, or None if that is not `within` so many metres."""
        start = np.array(as_vector(point, 3, "point"))
        limit = within if within == math.inf else positive(within, "within")
        mesh = self._current()
        reach = mesh.tables.tile_size / 4
        while len(mesh.tables.polygons):
            (polygon,), (place,) = mesh.locate(start, reach)
            if polygon != NONE and math.dist(start, place) <= reach:
                return place if math.dist(start, place) <= limit else None
            if reach >= limit:
                break
            reach *= 4
        return None

    def _footing(self, point: Doubles) -> Doubles:
        """Return where an agent that is put at a point would step onto the mesh, or else that point."""
        if self._level is None:
            return point
        (polygon,), (place,) = self._level.mesh.locate(point, BOARDING)
        return point if polygon == NONE else place

    def is_clear(self, start: ArrayLike, goal: ArrayLike) -> bool:
        """Return whether an agent can walk straight between two points, which count as for `path`."""
        ends = np.array([as_vector(start, 3, "start"), as_vector(goal, 3, "goal")])
        mesh = self._current()
        polygons, places = mesh.locate(ends)
        if NONE in polygons:
            return False
        polygons[0], short_by = walk_straight(mesh.tables, int(polygons[0]), *places[:, ::2].ravel().tolist())
        places[0] = places[1]
        drop_onto(mesh.tables, polygons, places)
        return bool(short_by < 1e-4 and abs(places[0, 1] - places[1, 1]) <= mesh.tables.step)

    def random_point(
        self, start: ArrayLike, within: float = math.inf, *, random: np.random.Generator | None = None
    ) -> Doubles | None:
        """Return a point that can be reached from `start`, and is `within` so many metres of it on the map.

        All such floor is equally likely. Return None if `start` is not on the mesh. Unless `random` is given,
        each world has the same sequence.
        """
        origin = np.array(as_vector(start, 3, "start"))
        limit = within if within == math.inf else positive(within, "within")
        mesh = self._current()
        (polygon,), (place,) = mesh.locate(origin)
        if polygon == NONE:
            return None
        reachable = mesh.work.queue[: list_reachable(mesh.tables, mesh.work, int(polygon))]
        found = _sample(mesh, reachable, place, limit, random or self._random)
        return place if found is None else found


def recipe_of(
    radius: float,
    height: float,
    step_height: float,
    max_slope: float,
    cell_size: float | None,
    bounds: ArrayLike | None,
) -> Recipe:
    """Check the arguments of `Navigation.bake`."""
    radius = positive(radius, "radius")
    if bounds is not None and np.shape(bounds) != (2, 3):
        raise ValueError(f"bounds must have shape (2, 3), for two corners, not {np.shape(bounds)}")
    cell = radius / 3 if cell_size is None else positive(cell_size, "cell_size")
    if cell < radius / _FINEST:
        raise ValueError(
            f"cell_size must be at least {radius / _FINEST:.3g} for that radius, not {cell_size!r}"
        )
    if not_negative(max_slope, "max_slope") > _STEEPEST:
        raise ValueError(
            f"max_slope must be at most {_STEEPEST:.2f} radians, not {max_slope!r}: see math.radians"
        )
    area = None if bounds is None else np.sort(as_rows(bounds, 2, 3, "bounds"), axis=0)[:, ::2]
    return Recipe(
        radius,
        positive(height, "height"),
        not_negative(step_height, "step_height"),
        float(max_slope),
        cell,
        area,
    )


def _sample(
    mesh: NavMesh, polygons: np.ndarray, centre: Doubles, limit: float, random: np.random.Generator
) -> Doubles | None:
    """Draw points from the boxes around some polygons until one is in its polygon, and near enough."""
    some = mesh.tables.polygons.take(polygons)
    least = np.column_stack([np.minimum(some["south_west"], some["north_west"]), some["south"]]).clip(
        centre[::2] - limit
    )
    most = np.column_stack([np.maximum(some["south_east"], some["north_east"]), some["north"]]).clip(
        None, centre[::2] + limit
    )
    areas = (most - least).clip(0).prod(axis=1).cumsum()
    for _ in range(_TRIES * 4):
        at = min(areas.searchsorted(random.random() * areas[-1], "right"), len(areas) - 1)
        x, z = least[at] + (most[at] - least[at]) * random.random(2)
        polygon = some[at]
        share = (z - polygon["south"]) / (polygon["north"] - polygon["south"])
        west, east = (
            polygon[f"south_{side}"] * (1 - share) + polygon[f"north_{side}"] * share
            for side in ("west", "east")
        )
        if west <= x <= east and math.dist((x, z), centre[::2]) <= limit:
            point = np.array([[x, 0, z]])
            drop_onto(mesh.tables, polygons[at : at + 1], point)
            return point.reshape(3)
    return None


class _Reporter:
    """Prints how far a bake has got, if it is slow enough to be wondered about."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, share: float) -> None:
        if time.monotonic() - self._last > _QUIET and sys.stderr:
            self._last = time.monotonic()
            print(f"ecs_gltf is baking the navigation mesh: {share:.0%}", file=sys.stderr, flush=True)
