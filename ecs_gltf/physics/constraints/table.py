"""The constraint table, and the constraint that a `JointLimit` stands for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.constraint import AxisLimit, is_open
from ecs_gltf.asset.physics.swing_limits import stops_of
from ecs_gltf.kernels.physics.constraints import LIMITS, SECOND_FRAME, STOPS, VECTORS, Constraints
from ecs_gltf.physics.backend import ConstraintSettings, NewConstraint
from ecs_gltf.scene.storage.pool import Pool

_WIDEST_CONE = math.pi - 1e-6


class ConstraintTable:
    """The rows of all constraints, as kernels read them."""

    def __init__(self) -> None:
        self.pool = Pool(("i4", (3,)), ("f4", (VECTORS, 4)))

    @property
    def columns(self) -> Constraints:
        return Constraints(*self.pool.columns)

    def allocate(self, count: int) -> Ints:
        first = self.pool.allocate(count)
        return np.arange(first, first + count, dtype=np.int32)

    def free(self, rows: Ints) -> None:
        self.pool.free(rows.item(0) if len(rows) else 0, len(rows))

    def describe(self, rows: Ints, settings: Sequence[ConstraintSettings]) -> list[NewConstraint]:
        """Return assembled constraints as the records that an engine takes."""
        ends, values = self.pool.columns
        frames = values[rows, :4].reshape(-1, 2, 8)[:, :, (0, 1, 2, 4, 5, 6, 7)].swapaxes(0, 1).tolist()
        return [*map(NewConstraint, rows.tolist(), settings, *ends[rows, :2].T.tolist(), *frames)]


@dataclass(frozen=True, eq=False)
class Limit:
    """A `JointLimit` at a world scale."""

    values: Floats  # its row of the table, with the axis and the limits filled in


@lru_cache(maxsize=1024)
def limit_of(limit: JointLimit | None, scale: tuple[float, ...]) -> Limit:
    """Convert a `JointLimit` to a `Limit` at a world scale. None gives a free ball and socket."""
    limit = limit or JointLimit("ball_socket")  # An untagged joint must still keep a body in one piece.
    handedness = math.copysign(1, math.prod(scale))  # In a mirror, turns go the other way round.
    frame = quat.between((1, 0, 0), np.multiply(limit.axis or 0, scale) * handedness)
    values = np.zeros((VECTORS, 4), np.float32)
    values[SECOND_FRAME + 1] = frame
    values[LIMITS] = limit.min, limit.max, 0, 0
    if limit.type == "ball_socket":
        stops = stops_of(limit)
        stops[:, :3] = quat.rotate(quat.inverse(frame), stops[:, :3] * np.sign(scale) * handedness)
        values[LIMITS] = *limit.twist_range, limit.swing, len(stops)
        values[STOPS : STOPS + len(stops)] = stops
    return Limit(values)


@lru_cache(maxsize=1024)
def settings_of(limit: Limit, friction: float) -> ConstraintSettings:
    """Return the engine's settings for a limit, with `friction` in N·m for each m/s² of gravity."""
    least, most, cone, stops = limit.values[LIMITS].tolist()
    limits = (
        AxisLimit("xyz"),
        AxisLimit("rx", least, most),
        AxisLimit("ryz", 0, cone if cone < _WIDEST_CONE else math.inf),
    )
    planes = limit.values[STOPS : STOPS + int(stops)].tolist()
    return ConstraintSettings([one for one in limits if not is_open(one)], planes, friction)
