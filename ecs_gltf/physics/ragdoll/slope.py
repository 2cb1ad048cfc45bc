"""Keeps a ragdoll that is getting up out of stairs, ramps and ledges. All is in its root's space."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.spatial.rays import DISTANCE
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.queries import WALLS, Queries

UP = np.array([0.0, 1.0, 0.0])
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RADII = np.tile([[0.5], [1.0]], (8, 1))
_AROUND = _RADII * np.column_stack([np.cos(_ANGLES), 0 * _ANGLES, np.sin(_ANGLES)])
# These are shares of a body's reach, which is about a leg's length.
_STEP = 0.35  # how far above where a bone lay the ground may be, and not be a roof
_FLAT = 0.02


class Scenery(NamedTuple):
    """The colliders that stand still, as seen from a root with a row and a `(4, 4)` world matrix."""

    queries: Queries
    root: int
    to_world: Doubles

    def shares_below_ground(self, ends: Doubles, backs: Doubles, walled: float = 0) -> Doubles:
        """Return the share of each line from `ends + backs` to `ends` that comes after a surface.

        A wall is not ground, so a line that starts inside something has the share `walled`.
        """
        axes = self.to_world[:3, :3].T
        starts = (ends + backs) @ axes + self.to_world[:3, 3]
        ways = -backs @ axes
        lengths = np.linalg.norm(ways, axis=1).clip(1e-9)
        seen = np.tile([ALL, self.root], (len(ends), 1))
        rays = np.column_stack([starts, ways, lengths, seen])
        distances = self.queries.cast_many(rays, WALLS)[:, DISTANCE]
        return np.where(distances > 0, 1 - distances / lengths, walled).clip(0)


class Slope(NamedTuple):
    """The lie of the ground around a body."""

    way_out: Doubles  # as far downhill as up, since either alone would jump when a bone passes an edge
    ceilings: Doubles  # for each bone, the height of the highest ground that may bury it
    is_flat: bool

    @classmethod
    def around(cls, scenery: Scenery, reach: float, lay_at: Doubles) -> "Slope":
        """Probe the ground within a body's reach. `lay_at` has the heights at which its bones lay."""
        ceilings = lay_at.clip(0) + _STEP * reach
        span = ceilings.max() + reach
        backs = np.tile(span * UP, (len(_AROUND), 1))
        heights = span * scenery.shares_below_ground((_AROUND - UP) * reach, backs, reach / span)
        if np.ptp(heights) <= _FLAT * reach:
            return cls(UP, ceilings, is_flat=True)
        downhill = -heights @ _AROUND
        return cls(UP + downhill / max(np.linalg.norm(downhill), _FLAT * reach), ceilings, is_flat=False)

    def shift_to_free(self, scenery: Scenery, places: Doubles) -> Doubles:
        """Return the least shift along `way_out` that leaves none of the bones at `(N, 3)` places buried."""
        depths = (self.ceilings - places[:, 1]).clip(0)
        is_buried = scenery.shares_below_ground(places, np.outer(depths, UP)) > 0
        if not is_buried.any():
            return np.zeros(3)
        needs = depths * scenery.shares_below_ground(places, np.outer(depths, self.way_out))
        return self.way_out * float(needs[is_buried].max())
