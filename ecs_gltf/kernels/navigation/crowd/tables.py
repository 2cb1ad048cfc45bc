"""The agent table. Vectors are in world space, and a `Level` one has only X and Z."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Doubles2, Doubles3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.physics.collision.points import Point, load_point, store_point

Level: TypeAlias = complex  # X + Z * 1j, which gives sums, lengths and quarter turns for nothing

AGENT = np.dtype(
    [
        # Its settings, as in `NavAgent`.
        ("speed", "f8"),
        ("radius", "f8"),  # 0 for the default
        ("acceleration", "f8"),
        ("turn_speed", "f8"),
        ("stop_distance", "f8"),
        ("has_goal", "?"),
        ("target", "i4"),  # the entity that it chases, or NONE
        # Rows of other tables, or NONE.
        ("node", "i4"),
        ("target_node", "i4"),
        ("controller", "i4"),
        ("parameter", "i4"),
        # What it reports.
        ("arrived", "?"),
        ("unreachable", "?"),
        ("link", "i4"),  # the entity of the link that it is on, or NONE
        # Its route.
        ("polygon", "i4"),  # that it stands in, or NONE
        ("aim_polygon", "i4"),  # of AIM, or NONE
        ("length", "i4"),  # of its corridor
        ("is_located", "?"),  # `polygon` has been looked for on this mesh
        ("is_aimed", "?"),  # and so has `aim_polygon`
        ("is_waiting", "?"),  # for a search
        ("is_stale", "?"),  # Its corridor does not end at AIM.
        ("next_waiting", "i4"),  # an agent that waits with the same `aim_polygon`
        # How it is getting on.
        ("is_resting", "?"),  # Its ragdoll has it.
        ("is_driving", "?"),  # It has set its controller's `walk`.
        ("is_settled", "?"),  # It is as near to its goal as it can get.
        ("is_queued", "?"),  # behind others that have settled there
        ("room", "f8"),  # the radius that it goes by
        ("is_in_throng", "?"),  # It is where those would reach, if they stood close.
        ("clip_speed", "f8"),  # m/s of its root motion in this frame; below 0 for none
        ("stalled_for", "f8"),  # seconds
        ("free_for", "f8"),
        ("blocked_for", "f8"),  # by an obstacle
        ("troubled_at", "f8"),  # the time when it was first held up
        ("mark", "c16"),  # a place that it has not left since `marked_at`
        ("marked_at", "f8"),
        ("rank", "f8"),  # Of two that meet, the higher has right of way.
        ("hops", "i4"),  # through how many agents it has borrowed that rank
    ],
    align=True,
)

# The columns of `vectors`, three to each.
GOAL = 0
VELOCITY = 3
PLACE = 6  # on the mesh
SHOWN = 9  # where its node was left, to tell when something else has moved it
AIMED_AT = 12  # the goal as it was when AIM was found
AIM = 15  # the point of the mesh that stands for the goal
END = 18  # of its corridor
CORNER = 21  # that it heads for, or the far end of its link
PRESS = 24  # the unit direction in which it wants others to make room
VECTOR_COLUMNS = 27

CORRIDOR = 128  # polygons: a longer route is searched for again on the way

OBSTACLE_SLOTS = 2  # The nearest count.
# The columns of an obstacle, as one agent sees it.
GAP = 0  # metres, or infinite for none
TOWARDS = 1  # a unit X and Z
CENTRE = 3  # an X and Z, from the agent
RETREAT = 5  # its m/s along TOWARDS, and at most 0
YIELDS = 6  # whether it can be pushed
IS_TARGET = 7
OBSTACLE_COLUMNS = 8

# What an agent sees of another. It is a copy, so that agents can move in any order.
PEER = np.dtype(
    [
        ("place", "c16"),
        ("velocity", "c16"),
        ("press", "c16"),
        ("end", "c16"),
        ("height", "f8"),
        ("radius", "f8"),
        ("rank", "f8"),
        ("hops", "i4"),
        ("node", "i4"),
        ("agent", "i4"),
        ("is_settled", "?"),
        ("is_in_throng", "?"),
    ],
    align=True,
)


class Agents(NamedTuple):
    """The columns of the agent table, as far as it has been used."""

    rows: Annotated[Array, AGENT]
    vectors: Doubles2
    corridors: Ints2
    obstacles: Doubles3


class Grid(NamedTuple):
    """The agents on the mesh, sorted into square cells. It wraps around, so it serves a level of any size."""

    peers: Annotated[Array, PEER]
    starts: Ints1  # by cell, and two more
    settled: Ints1  # by cell: how many have settled at goals in it
    width: int  # a power of two
    size: float  # metres: as far as any agent looks


@inline
def level_of(point: Point) -> Level:
    return complex(point[0], point[2])


@inline
def dot2(a: Level, b: Level) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def length2(a: Level) -> float:
    """Return a vector's length. It is several times quicker than `abs`, which guards against overflow."""
    length: float = np.sqrt(dot2(a, a))
    return length


@inline
def unit2(a: Level) -> Level:
    """Return a vector at unit length, or zero if it has next to none."""
    return a * (1 / (length2(a) + 1e-12))


@inline
def limited(a: Level, length: float) -> Level:
    """Return a vector, shortened to a length if it is longer."""
    return a * (length / length2(a)) if dot2(a, a) > length * length else a


@inline
def get(agents: Agents, index: int, column: int) -> Point:
    return load_point(agents.vectors, index, column)


@inline
def put(agents: Agents, index: int, column: int, point: Point) -> None:
    store_point(agents.vectors, index, point, column)
