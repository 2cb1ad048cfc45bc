"""Root motion. A *motion* is x, y, z and then a turn about +Y, in the space that it starts from."""

import math
from typing import Any

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.kernels.animation.sample import Clips, find_key
from ecs_gltf.kernels.array_types import Floats2, Ints1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import map_direction
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import about, compose, lerp, rotate, unit
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes, current_world


@inline
def _turned(motion: Vec4, yaw: float) -> Vec4:
    if yaw == 0:
        return motion
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return vec(cos * motion[0] + sin * motion[2], motion[1], cos * motion[2] - sin * motion[0], motion[3])


@inline
def _then(first: Vec4, second: Vec4) -> Vec4:
    return first + _turned(second, first[3])


@inline
def _place(library: Clips, clip: Any, time: float) -> Vec4:
    key, t, _ = find_key(library.times, clip["times"] + clip["path_times"], clip["path_keys"], time)
    at = clip["values"] + clip["path_values"] + key
    return lerp(load(library.values, at), load(library.values, at + 1), t) if t else load(library.values, at)


@inline
def _between(library: Clips, clip: Any, start: float, end: float) -> Vec4:
    origin = _place(library, clip, start)
    return _turned(_place(library, clip, end) - origin, -origin[3])


@inline
def travel(library: Clips, clip: Any, before: float, after: float, laps: int) -> Vec4:
    """The motion from one time to another, over the seam `laps` times: negative in reverse."""
    if laps == 0:
        return _between(library, clip, before, after)
    entry, leaving = (clip["start"], clip["end"]) if laps > 0 else (clip["end"], clip["start"])
    motion = _between(library, clip, before, leaving)
    lap = _between(library, clip, entry, leaving)
    whole = abs(laps) - 1
    while whole:
        motion = _then(motion, lap) if whole & 1 else motion
        lap = _then(lap, lap)
        whole = whole >> 1
    return _then(motion, _between(library, clip, entry, after))


@inline
def _nearest_of(links: Ints, row: int, rows: Array) -> int:
    """The index in `rows` of the nearest that is at or above `row`, or NONE."""
    while row != NONE and len(rows):
        for index in range(len(rows)):
            if rows[index] == row:
                return index
        row = links[row, PARENT]
    return NONE


@kernel
def move_roots(
    nodes: Nodes, movers: Ints1, motions: Floats2, walkers: Ints1, fallen: Ints1, shifts: Floats2
) -> None:
    """Moves each row by its motion, unless physics has it or it is one of `fallen`.

    One at or below a row of `walkers` turns that row instead, and leaves a world-space move in `shifts`.
    """
    for index in range(len(movers)):
        row = movers[index]
        motion = load(motions, index)
        if nodes.simulated[row] or _nearest_of(nodes.links, row, fallen) != NONE:
            continue
        step = motion * vec(1, 1, 1, 0)
        scale = load(nodes.local, 3 * row + SCALE)
        walker = _nearest_of(nodes.links, row, walkers)
        if walker != NONE:
            store(shifts, walker, load(shifts, walker) + map_direction(current_world(nodes, row), step))
            row = walkers[walker]
        else:
            moved = rotate(load(nodes.local, 3 * row + ROTATION), step * scale)
            store(nodes.local, 3 * row + POSITION, load(nodes.local, 3 * row + POSITION) + moved)
            nodes.dirty[row] = True
        if motion[3]:
            turn = about(vec(0, 1, 0, 0), -motion[3] if scale[0] * scale[2] < 0 else motion[3])
            turned = compose(load(nodes.local, 3 * row + ROTATION), turn)
            store(nodes.local, 3 * row + ROTATION, unit(turned, turn))
            nodes.dirty[row] = True
