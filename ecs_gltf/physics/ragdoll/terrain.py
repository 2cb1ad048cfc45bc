"""Finds the way out of stairs, ramps and ledges for a ragdoll that is getting up."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.kernels.spatial.rays import DISTANCE
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.queries import WALLS, Queries

UP = np.array([0.0, 1.0, 0.0])

# These are in lengths of a leg.
_STEP = 0.35  # A surface that is further than this above where a bone lay is a roof,
_HIGHEST = 1.25  # and so is one that is further than this above the root.
_LEVEL = 0.02  # Ground that differs by less has no downhill.
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_PROBES = np.column_stack([np.cos(_ANGLES), 0 * _ANGLES, np.sin(_ANGLES)]) * np.tile([[0.5], [1]], (8, 1))


class Terrain(NamedTuple):
    """The scenery around a ragdoll. All points and lengths are in the space of its root."""

    queries: Queries
    root: int  # a row
    to_world: Doubles  # the root's `(4, 4)` matrix
    leg_length: float

    def shift_to_free(self, places: Doubles, lay_at: Doubles) -> Doubles:
        """Return a shift that takes bones at `(N, 3)` places out of the ground. They lay at some heights."""
        tops = np.minimum(lay_at.clip(0) + _STEP * self.leg_length, _HIGHEST * self.leg_length)
        spans = (tops - places[:, 1]).clip(0)
        depths = self._depths(places, spans, UP)
        is_buried = depths > 0
        if not is_buried.any():
            return np.zeros(3)
        # Straight up, a bone that has just entered a step's face would have to climb the whole step at once.
        aslant = UP + self._downhill(tops.max())
        shift: Doubles = aslant * self._depths(places, spans, aslant)[is_buried].max()
        rise = UP * shift[1]
        meets_wall = (self._cast(places + rise, shift - rise)[~is_buried] < 1).any()
        return UP * depths.max() if meets_wall or not shift.any() else shift

    def _depths(self, places: Doubles, spans: Doubles, way: Doubles) -> Doubles:
        """Return how many times `way` each place is behind a surface, of at most its span."""
        moves = np.outer(spans, way)
        shares = self._cast(places + moves, -moves)
        return spans * np.where(shares > 0, 1 - shares.clip(None, 1), 0)  # A wall has no top to get out by.

    def _downhill(self, top: float) -> Doubles:
        """Return the level unit vector along which the ground below `top` falls, or zero if it does not."""
        span = top + self.leg_length
        shares = self._cast(_PROBES * self.leg_length + top * UP, -span * UP)
        heights = np.where(shares > 0, top - span * shares.clip(None, 1), 0)
        downhill: Doubles = -heights @ _PROBES
        return downhill / max(float(np.linalg.norm(downhill)), _LEVEL * self.leg_length)

    def _cast(self, starts: Doubles, moves: Doubles) -> Doubles:
        """Return the share of each move before it hits: 0 from inside something, and infinity for a miss."""
        origins = affine.map_points(self.to_world, starts)
        ways = np.broadcast_to(moves @ self.to_world[:3, :3].T, origins.shape)
        lengths: Doubles = np.linalg.norm(ways, axis=1).clip(1e-9)
        seen = np.tile([ALL, self.root], (len(starts), 1))
        hits = self.queries.cast_many(np.column_stack([origins, ways, lengths, seen]), WALLS)
        return hits[:, DISTANCE] / lengths
