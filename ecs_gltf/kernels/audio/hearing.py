"""Keeps sounds' places and clocks, and finds how loud each is in each ear."""

import math
from typing import Annotated

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Doubles1, Doubles2, Floats3, Ints1
from ecs_gltf.kernels.jit import table_kernel

SOUND = np.dtype(
    [
        *((name, "f8") for name in ("time", "duration", "volume", "pitch", "near", "far")),
        ("position", "f4", 3),
        ("node", "i4"),  # the transform row that it follows, or less than 0
        ("group", "i4"),
        *((name, "?") for name in ("loop", "spatial", "playing", "is_one_shot")),
    ],
    align=True,
)
POSITION, RIGHT = range(2)  # the rows of `ears`
_FADE = 0.25  # the part of a sound's range over which it fades out
_SILENT = 1e-4


@table_kernel
def list_audible(
    sounds: Annotated[Array, SOUND],
    world: Floats3,
    volumes: Doubles1,
    ears: Doubles2,
    is_paused: bool,
    rows: Ints1,
    gains: Doubles2,
) -> int:
    """Move sounds to their nodes, list those that can be heard, and return their count.

    `volumes` is by group. `gains` gets the left and the right, whose power is the same in every direction,
    and then the loudness.
    """
    count = 0
    for row in range(len(sounds)):
        sound = sounds[row]
        squared = rightwards = 0.0
        for axis in range(3):
            if sound["node"] >= 0:
                sound["position"][axis] = world[sound["node"], 3, axis]
            offset = sound["position"][axis] - ears[POSITION, axis]
            squared += offset * offset
            rightwards += offset * ears[RIGHT, axis]
        if not sound["playing"] or (sound["spatial"] and is_paused):
            continue
        loudness = left = right = sound["volume"] * volumes[sound["group"]]
        if sound["spatial"]:
            distance = math.sqrt(squared)
            fade = min(max((1 - distance / sound["far"]) / _FADE, 0.0), 1.0)
            loudness *= sound["near"] / max(distance, sound["near"]) * fade
            # One that passes through the listener's head must not jump from ear to ear.
            angle = (rightwards / max(distance, sound["near"] / 3) + 1) * math.pi / 4
            left = loudness * math.cos(angle)
            right = loudness * math.sin(angle)
        if loudness > _SILENT:
            rows[count] = row
            gains[count, 0] = left
            gains[count, 1] = right
            gains[count, 2] = loudness
            count += 1
    return count


@table_kernel
def advance_sounds(sounds: Annotated[Array, SOUND], dt: float, real_dt: float, stopped: Ints1) -> int:
    """Move every sound's clock on, list the one-shots that have stopped, and return their count."""
    count = 0
    for row in range(len(sounds)):
        sound = sounds[row]
        if sound["playing"]:
            sound["time"] += (dt if sound["spatial"] else real_dt) * sound["pitch"]
            if sound["time"] >= sound["duration"]:
                sound["playing"] = sound["loop"]
                sound["time"] = sound["time"] % sound["duration"] if sound["loop"] else sound["duration"]
        if sound["is_one_shot"] and not sound["playing"]:
            stopped[count] = row
            count += 1
    return count
