"""The animation players' tables.

A player has layers, lowest first, and a layer has tracks, oldest first. A track is one clip at one time.
The tracks of one *state* are adjacent and fade together, and each has a `blend_weight` within the
state. So a crossfade is several states, and a lone clip is a state with one track.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.animation.sample import SLOT
from ecs_gltf.kernels.array_types import Doubles1, Floats1, Floats2, Ints1, Ints2, Longs1
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.scene.hierarchy import NONE

ARCS = 8
MEMORY_VECTORS = 4  # for each slot
PLAYER = np.dtype(
    [
        ("entity", "i8"),
        ("triggers", "i8"),  # a bit for each that is set
        ("row", "i4"),  # of its own transform
        ("layers", "i4"),  # where its rows begin in each table of `Players`
        ("targets", "i4"),
        ("slots", "i4"),
        ("parameters", "i4"),
        ("properties", "i4"),
        ("layer_count", "i4"),  # 0 for a free row
        ("slot_count", "i4"),
        ("words", "i4"),  # the length of a bit set of its slots
        ("rotation_count", "i4"),  # Its first slots are that many rotations, positions and scales.
        ("paused", "?"),
        ("skipped", "?"),  # its time goes on in this step, but its nodes are not posed
        ("memory", "i4"),  # where its rows begin in `memory`, or NONE
        ("remembered", "i4"),  # how many slots that holds
        ("inertia", "f4"),  # the seconds of its inertial transition, or 0 if it is in none
        ("elapsed", "f4"),  # of those
        ("was_still", "?"),  # it was paused until this step
    ],
    align=True,
)
LAYER = np.dtype(
    [
        ("weight", "f8"),  # how much it covers the layers below, 0 to 1
        ("goal", "f8"),  # the weight that it is fading to
        ("fade", "f8"),  # seconds until it gets there
        ("speed", "f8"),  # for the states that it starts
        ("tracks", "i4"),
        ("track_count", "i4"),
        ("room", "i4"),  # how many tracks its block holds
        ("state", "i4"),  # the one last started, or NONE
        ("mask", "i4"),  # where its factor on the weight of each slot begins, or NONE
        ("mask_set", "i4"),  # and the set of those that are above 0
        ("additive", "?"),
        ("closing", "?"),  # a transition waits only for its state's end, so a loop stops there
        ("awaited", "i8"),  # the triggers that are kept until then
        ("spare", "f8"),  # seconds of the last step that were left when its state ended
        ("owed", "f8"),  # seconds of that spare time that the next state has yet to play
        ("inertial", "?"),  # its newest crossfade is to become an inertial transition
        ("arcs", "u2", ARCS),  # for its own fade: see `arcs.py`
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("time", "f8"),  # seconds on the clip's own axis
        ("speed", "f8"),
        ("weight", "f8"),  # of its state; what a layer's states leave of 1 shows the pose below
        ("goal", "f8"),
        ("fade", "f8"),
        ("blend_weight", "f8"),  # its blend weight within its state
        ("clip", "i4"),
        ("state", "i4"),
        ("loop", "?"),
        ("started", "?"),  # it has been through a step, so nodes may hold its values
        ("fresh", "?"),  # an event at exactly `time` has yet to fire
        ("ended", "?"),  # its last step ended it, or took it round its loop
        ("finish_reported", "?"),  # "finished" has fired for that end
        ("arcs", "u2", ARCS),  # see `arcs.py`
    ],
    align=True,
)
STATE = np.dtype(
    [
        ("speed", "f8"),
        ("awaited", "i8"),  # the triggers that are kept until its end
        ("members", "i4"),
        ("member_count", "i4"),
        ("cells", "i4"),  # of a blend space: triangles, and then edges
        ("cell_count", "i4"),
        ("transitions", "i4"),
        ("transition_count", "i4"),
        ("x", "i4"),  # parameters, or NONE: the axes of a blend space
        ("y", "i4"),
        ("rate", "i4"),  # and a factor on `speed`
        ("sync", "?"),
        ("may_close", "?"),  # some transition waits for its end
    ],
    align=True,
)
MEMBER = np.dtype(
    [
        ("x", "f8"),  # its point in a blend space, or else its weight
        ("y", "f8"),
        ("offset", "f8"),  # how far through it is when its state's phase is 0
        ("clip", "i4"),
        ("parameter", "i4"),  # the parameter that is its weight in place of `x`, or NONE
        ("loop", "?"),
    ],
    align=True,
)
TRANSITION = np.dtype(
    [
        ("fade", "f8"),
        ("triggers", "i8"),
        ("target", "i4"),
        ("comparisons", "i4"),
        ("comparison_count", "i4"),
        ("at_end", "?"),
        ("sync", "?"),
        ("inertial", "?"),
    ],
    align=True,
)
# `outcomes` has a bit for each of below, equal and above that it accepts.
COMPARISON = np.dtype([("value", "f8"), ("parameter", "i4"), ("outcomes", "i4")])
BELOW = 1
EQUAL = 2
ABOVE = 4
# The events that a track passed in one step: `count` of them from `first`, wrapping around.
CROSSING = np.dtype(
    [
        ("entity", "i8"),
        ("first", "i8"),
        ("count", "i8"),  # negative in reverse
        ("weight", "f8"),
        ("layer", "i4"),
        ("clip", "i4"),
        ("finished", "?"),
    ],
    align=True,
)
# The entries of `counts`. POSED is roughly how many nodes were posed; the rest count rows of `Outcome`.
POSED, CROSSED, MOVED, PROPERTIES_CHANGED = range(4)


class Graphs(NamedTuple):
    """The states, blend spaces and transitions, which the players of a prefab share."""

    states: Annotated[Array, STATE]
    members: Annotated[Array, MEMBER]
    cells: Ints2  # (N, 3) members, counted within their state; an edge's third is NONE
    transitions: Annotated[Array, TRANSITION]
    comparisons: Annotated[Array, COMPARISON]


class Players(NamedTuple):
    """The columns of the player table, and of the tables in which each player has a block of rows."""

    players: Annotated[Array, PLAYER]
    layers: Annotated[Array, LAYER]
    tracks: Annotated[Array, TRACK]
    parameters: Doubles1
    targets: Ints1  # per player and node: the transform row, or NONE
    properties: Floats2  # (N, 4) as last written
    slots: Annotated[Array, SLOT]  # shared by the players of a prefab
    rest: Floats2  # (N, 4) per slot
    masks: Floats1
    mask_sets: Longs1
    memory: Floats2  # (N, 4) of inertial transitions


class Outcome(NamedTuple):
    """The events, root motion and property changes that a step leaves for Python or for a later kernel."""

    counts: Longs1
    crossings: Annotated[Array, CROSSING]
    movers: Ints1  # transform rows
    motions: Floats2  # (N, 4) for each of them: x, y, z and yaw, in its own space
    properties_changed: Longs1  # the entities whose properties have changed


@inline
def speed_of(track: Any, state: Any, parameters: Doubles) -> float:
    """Return a track's playback speed, including its state's speed and rate parameter."""
    rate = 1.0 if state["rate"] == NONE else parameters[state["rate"]]
    return float(track["speed"] * state["speed"] * rate)


@inline
def leader_of(tracks: Array, first: int, count: int) -> int:
    """Return the index of the track with the greatest blend weight among `count` tracks from `first`."""
    leader = first
    for index in range(first + 1, first + count):
        if tracks[index]["blend_weight"] > tracks[leader]["blend_weight"]:
            leader = index
    return leader
