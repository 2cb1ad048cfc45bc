"""Adds voices into a stereo buffer, and keeps the sum from clipping."""

from ecs_gltf.kernels.array_types import Floats2, Given, Shorts2
from ecs_gltf.kernels.jit import urgent_kernel

RATE = 48_000  # frames a second, of clips and of the output
RAMP = 256  # frames over which a gain changes, since a step would click
_RELEASE = 1 - 1 / (0.2 * RATE)


@urgent_kernel
def add_voice(
    samples: Given[Shorts2],
    cursor: float,
    pitch: float,
    loops: bool,
    as_mono: bool,
    gains: Floats2,
    out: Floats2,
) -> float:
    """Add a clip to `out` from frame `cursor` on, and return where that has got to.

    `gains` has the left and right gains now, which are updated, and those that they move towards.
    """
    count = len(samples)
    last_channel = samples.shape[1] - 1
    left_step = (gains[1, 0] - gains[0, 0]) / RAMP
    right_step = (gains[1, 1] - gains[0, 1]) / RAMP
    for frame in range(len(out)):
        if cursor >= count:
            if not loops:
                break
            cursor %= count
        first = int(cursor)
        second = first + 1 if first + 1 < count else 0 if loops else first
        share = cursor - first
        left = samples[first, 0] * (1 - share) + samples[second, 0] * share
        right = samples[first, last_channel] * (1 - share) + samples[second, last_channel] * share
        if as_mono:
            left = right = (left + right) / 2
        out[frame, 0] += left / 32768 * (gains[0, 0] + left_step * min(frame, RAMP))
        out[frame, 1] += right / 32768 * (gains[0, 1] + right_step * min(frame, RAMP))
        cursor += pitch
    for side in range(2):
        way = gains[1, side] - gains[0, side]
        gains[0, side] = gains[1, side] if len(out) >= RAMP else gains[0, side] + way * len(out) / RAMP
    return cursor


@urgent_kernel
def limit(out: Floats2, level: float) -> float:
    """Turn a buffer down wherever it would pass 1. `level` is the recent peak; return the new one."""
    for frame in range(len(out)):
        level = max(abs(out[frame, 0]), abs(out[frame, 1]), level * _RELEASE, 1.0)
        out[frame, 0] /= level
        out[frame, 1] /= level
    return level
