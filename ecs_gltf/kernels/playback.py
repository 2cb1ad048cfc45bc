"""The players' tables, and the passing of time in them.

A player has layers, lowest first, and tracks in the order of their layers. A track is one clip at
one time and weight: a crossfade is several tracks whose weights are on their way to 0 and 1.
"""

from typing import Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.jit import inline

PLAYER = np.dtype(
    [
        ("tracks", "i4"),  # where its rows begin in each table of `Players`
        ("layers", "i4"),
        ("targets", "i4"),
        ("rest", "i4"),
        ("track_count", "i4"),  # 0 when silent, and for a free row
        ("paused", "?"),
    ],
    align=True,
)
LAYER = np.dtype(
    [
        ("weight", "f4"),  # how much it covers the layers below, 0 to 1
        ("mask", "i4"),  # where its per-node factors on that weight begin, or NONE
    ]
)
TRACK = np.dtype(
    [
        ("time", "f8"),  # seconds on the clip's own axis
        ("speed", "f8"),
        ("weight", "f8"),  # within its layer; what the tracks leave of 1 shows the pose below
        ("goal", "f8"),  # the weight that it is fading to
        ("fade", "f8"),  # seconds until it gets there
        ("clip", "i4"),
        ("layer", "i4"),  # counted from the player's first
        ("loop", "?"),
        ("started", "?"),  # it has been through a step, so nodes may hold its values
    ],
    align=True,
)

# Summed frame times fall a hair short: sixty steps of 1/60 must still complete one second.
_HAIR = 1e-9
_KEY_ROUNDING = 2e-7


class Players(NamedTuple):
    players: Array  # PLAYER
    layers: Array  # LAYER
    tracks: Array  # TRACK
    targets: Ints  # per player and node: the transform row, or NONE
    rest: Floats  # (N, 4) rest poses, shared by the players of a prefab
    masks: Floats


@inline
def advance(track: Any, clip: Any, dt: float) -> None:
    """Moves a track's time and weight on by `dt` seconds."""
    track["started"] = True
    if track["fade"] > dt + _HAIR:
        track["weight"] += (track["goal"] - track["weight"]) * dt / track["fade"]
        track["fade"] -= dt
    else:
        track["weight"], track["fade"] = track["goal"], 0.0

    start, end = clip["start"], clip["end"]
    time = track["time"] + track["speed"] * dt
    if not track["loop"] and dt > 0:
        # A one-shot ends on its last key in the frame that is due, though keys are float32.
        slack = _KEY_ROUNDING * max(abs(start), abs(end))
        if track["speed"] > 0 and time >= end - slack:
            time = end
        elif track["speed"] < 0 and time <= start + slack:
            time = start
    elif track["loop"] and end > start and not start <= time <= end:
        time = start + (time - start) % (end - start)
    track["time"] = min(end, time) if time > start else start


@inline
def drop_faded(player: Any, tracks: Array) -> None:
    """Removes the tracks that have faded out, keeping the order of the others."""
    kept = first = player["tracks"]
    for index in range(first, first + player["track_count"]):
        if tracks[index]["goal"] > 0 or tracks[index]["weight"] > 0:
            tracks[kept] = tracks[index]
            kept += 1
    player["track_count"] = kept - first
