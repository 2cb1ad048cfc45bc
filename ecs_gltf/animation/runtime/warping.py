"""Motion warping: corrects root motion, so that a clip ends on a given spot and heading."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.animation.sample import Clips

_UP = (0, 1, 0)
_STILL = 1e-3  # of a path's length: what its standing still counts for


class RootPath:
    """Where a clip takes its root, in the space that the clip starts in."""

    def __init__(self, library: Clips, row: int) -> None:
        clip = library.clips[row]
        keys = slice(0, clip["path_keys"])
        self._times = library.times[clip["times"] + clip["path_times"] :][keys].astype(float)
        values = library.values[clip["values"] + clip["path_values"] :][keys].astype(float)
        travelled = np.linalg.norm(np.diff(values[:, :3], axis=0, prepend=values[:1, :3]), axis=1).cumsum()
        progress = travelled + (self._times - self._times[0]) * (_STILL * travelled[-1] or 1)
        self._columns = [*values.T, progress]

    def at(self, time: float) -> Doubles:
        """Return x, y, z, the yaw, and how far along the path that is."""
        return np.array([np.interp(time, self._times, column) for column in self._columns])


@dataclass(eq=False)
class Warp:
    """One player's way to a goal in world space. Times are on the clip's timeline."""

    path: RootPath
    clip: int  # a CLIP row
    state: int
    time: float  # that the last step reached
    end: float
    position: Doubles
    facing: Doubles | None
    turned: float = 0  # radians that have been added so far

    def advance(self, track: Any, to_world: Floats) -> tuple[list[float], bool]:
        """Return the motion, in the entity's own space, for a step that has brought `track` to its time.

        Also return whether that is the last. What is still missing is shared out anew in each step, the
        shift by the distance that the clip travels, so that planted feet do not slide, and the turn by time.
        """
        before = self.time
        is_last = (
            not min(before, self.end) <= track["time"] <= max(before, self.end) or track["time"] == self.end
        )
        is_last = is_last or bool(track["ended"])
        self.time = self.end if is_last else float(track["time"])
        start, now, end = map(self.path.at, (before, self.time, self.end))
        to_own = np.linalg.pinv(to_world[:3, :3].astype(float))
        # The added turn must not swing the path that is left.
        unturn = quat.from_axis_angle(_UP, -start[3] - self.turned)
        step, rest = quat.rotate(unturn, [now[:3] - start[:3], end[:3] - start[:3]])
        missing = to_own @ (self.position - to_world[:3, 3]) - rest
        share = 1 if is_last else (now[4] - start[4]) / (end[4] - start[4] or math.inf)
        added = 0.0
        if self.facing is not None:
            x, _, z = to_own @ self.facing
            added = math.remainder(math.atan2(x, z) - (end[3] - start[3]), math.tau)
            added *= 1 if is_last else (self.time - before) / (self.end - before)
        self.turned += added
        return [*(step + missing * share), now[3] - start[3] + added], is_last
