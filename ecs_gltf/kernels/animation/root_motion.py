"""Root motion. A *motion* is x, y, z and then a turn about +Y (radians), in the space that it starts from."""

import math
from typing import Any

from ecs_gltf.arrays import Ints
from ecs_gltf.kernels.animation.sample import Clips, find_key
from ecs_gltf.kernels.array_types import Floats2, Ints1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import transform_direction
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec, widen
from ecs_gltf.kernels.math.vector import compose, from_axis_angle, lerp, normalize_or, rotate
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes, current_world


@inline
def _turned(motion: Vec4, yaw: float) -> Vec4:
    """Return a motion whose translation is rotated about +Y by `yaw` radians."""
    if yaw == 0:
        return motion
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return vec(cos * motion[0] + sin * motion[2], motion[1], cos * motion[2] - sin * motion[0], motion[3])


@inline
def _concatenate(first: Vec4, second: Vec4) -> Vec4:
    """Return the motion `first` followed by the motion `second`."""
    return first + _turned(second, first[3])


@inline
def _sample_path(library: Clips, clip: Any, time: float) -> Vec4:
    """Return the position and yaw of a clip's root path at `time` seconds."""
    key, t, _ = find_key(library.times, clip["times"] + clip["path_times"], clip["path_keys"], time)
    at = clip["values"] + clip["path_values"] + key
    return lerp(load(library.values, at), load(library.values, at + 1), t) if t else load(library.values, at)


@inline
def _between(library: Clips, clip: Any, start: float, end: float) -> Vec4:
    """Return a clip's root motion between two times, without looping."""
    origin = _sample_path(library, clip, start)
    return _turned(_sample_path(library, clip, end) - origin, -origin[3])


@inline
def root_motion_between(library: Clips, clip: Any, before: float, after: float, laps: int) -> Vec4:
    """Return a clip's root motion from one time to another, looping `laps` times: negative in reverse."""
    if laps == 0:
        return _between(library, clip, before, after)
    entry = clip["start"] if laps > 0 else clip["end"]
    leaving = clip["end"] if laps > 0 else clip["start"]
    motion = _between(library, clip, before, leaving)
    lap = _between(library, clip, entry, leaving)
    whole = abs(laps) - 1
    while whole:
        motion = _concatenate(motion, lap) if whole & 1 else motion
        lap = _concatenate(lap, lap)
        whole = whole >> 1
    return _concatenate(motion, _between(library, clip, entry, after))


@inline
def _nearest_with(links: Ints, row: int, marks: Ints) -> int:
    """Return `row` or its nearest ancestor whose mark is not NONE, or NONE."""
    while row != NONE and marks[row] == NONE:
        row = links[row, PARENT]
    return row


@kernel
def move_roots(
    nodes: Nodes, movers: Ints1, motions: Floats2, walkers: Ints1, fallen: Ints1, shifts: Floats2
) -> None:
    """Apply each of `motions` to its row in `movers`, unless it is simulated, or at or below a fallen row.

    `walkers` and `fallen` have NONE for each row that is neither. A row at or below a walker turns that
    instead, and adds its world-space translation to the row of `shifts` that `walkers` names.
    """
    for index in range(len(movers)):
        row = widen(movers[index])
        motion = load(motions, index)
        if nodes.simulated[row] or _nearest_with(nodes.links, row, fallen) != NONE:
            continue
        step = motion * vec(1, 1, 1, 0)
        scale = load(nodes.local, 3 * row + SCALE)
        walker = _nearest_with(nodes.links, row, walkers)
        if walker != NONE:
            shift = transform_direction(current_world(nodes, row), step)
            store(shifts, walkers[walker], load(shifts, walkers[walker]) + shift)
            row = walker
        else:
            moved = rotate(load(nodes.local, 3 * row + ROTATION), step * scale)
            store(nodes.local, 3 * row + POSITION, load(nodes.local, 3 * row + POSITION) + moved)
            nodes.dirty[row] = True
        if motion[3]:
            turn = from_axis_angle(vec(0, 1, 0, 0), -motion[3] if scale[0] * scale[2] < 0 else motion[3])
            turned = compose(load(nodes.local, 3 * row + ROTATION), turn)
            store(nodes.local, 3 * row + ROTATION, normalize_or(turned, turn))
            nodes.dirty[row] = True
