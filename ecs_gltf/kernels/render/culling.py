"""Finds which meshes are in which views.

View 0 is the camera, the next are the sun's cascades, and then each lamp with shadows has six. A lamp's view
has two *targets*, for what keeps still and for what moves, so that each is drawn again only when it changes.
"""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.array_types import Floats1, Floats2, Floats3, Ints1, Ints2, Longs1, Longs2
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, vec
from ecs_gltf.kernels.math.vector import absolute, dot, length, splat
from ecs_gltf.kernels.render.visibility import (
    BILLBOARD,
    CASTS,
    RESTLESS,
    MeshVisibility,
    Parts,
    resolve_material,
)
from ecs_gltf.kernels.scene.appearance import Appearances
from ecs_gltf.kernels.scene.bounds import Meshes
from ecs_gltf.kernels.scene.hierarchy import NONE

FIRST_LAMP_VIEW = 4
FACE_SPREAD = 1.02  # the tangent of half a cube face's view, which leaves a border for filtering
_MIN_SHADOW_ALPHA = 0.5  # A tint's alpha below this casts no shadow.
_CALM = 90  # frames for which a mesh must not have changed, to count as still
_FIXTURE_WIDTH = 0.75  # metres
_STATE, _CHANGED_AT = range(2)


class Views(NamedTuple):
    """A frame's views."""

    planes: Floats3  # (N, 6, 4) facing inwards, for the camera and each cascade
    lamps: Floats2  # (N, 4) the position and the reach of each lamp with shadows
    faces: Ints1  # for each of those, a bit for each of +X, -X, +Y, -Y, +Z and -Z that it lights
    eye: Floats1  # (4,) the camera's position, and 1 if it has perspective or else 0
    screen_area: float  # in square metres; at a depth of 1, if it has perspective
    frame: int


class Culled(NamedTuple):
    """What `cull` finds."""

    pairs: Ints2  # (N, 2) a mesh, and a target that it is in
    coverage: Floats1  # by mesh: the share of the screen that its sphere covers
    history: Longs2  # (N, 2) by mesh: a hash of its state, and the frame in which that changed
    signatures: Longs1  # by target: a hash of all that is in it


@inline
def _mix(state: int, value: int) -> int:
    state = (state ^ value) * 0x2545F4914F6CDD1D
    return state ^ state >> 29


@inline
def _bits(value: float) -> int:
    return int(np.float32(value).view(np.int32))


@inline
def _shadow_state(
    tables: Meshes,
    index: int,
    parts: Parts,
    appearances: Appearances,
    links: Array,
    node: int,
    coverage: float,
) -> int:
    """Return a hash of all that a mesh's shadow depends on."""
    mesh = tables.meshes[index]
    state = _mix(index + 1, mesh["stamp"])
    for axis in range(3):
        state = _mix(state, _bits(tables.bounds[index, 0, axis]) << 32 ^ _bits(tables.bounds[index, 1, axis]))
    for weight in range(mesh["weight_count"]):
        state = _mix(state, _bits(tables.weights[mesh["weights"] + weight // 4, weight % 4]))
    for row in range(mesh["parts"], mesh["parts"] + mesh["part_count"]):
        if parts.parts[row]["least"] <= coverage < parts.parts[row]["most"]:
            material = resolve_material(parts, appearances, links, row, node)[0]
            state = _mix(_mix(state, parts.parts[row]["serial"]), parts.materials[material]["serial"])
    return state


@inline
def _is_inside(planes: Floats, view: int, centre: Vec4, half: Vec4) -> bool:
    inside = True
    for at in range(6 * view, 6 * view + 6):
        plane = load(planes, at)
        inside = inside and dot(plane, centre) + dot(absolute(plane), half) >= 0
    return inside


@inline
def _is_fixture(lamp: Vec4, low: Vec4, high: Vec4) -> bool:
    """Return whether a box is a lamp's bulb or bracket, or the torch or candle below its flame."""
    size = high - low
    width = max(size[0], size[2])
    outside = maximum(low - lamp, lamp - high)
    headroom = width if size[1] > 1.1 * width and lamp[1] > high[1] else 0
    holds = max(outside[0], outside[1] - headroom, outside[2]) < 0
    return bool(holds and width < min(_FIXTURE_WIDTH, lamp[3] / 4))


@inline
def _faces_touched(lamp: Vec4, low: Vec4, high: Vec4) -> int:
    """Return a bit for each face of a lamp's cube in which a box casts a shadow."""
    near = maximum(maximum(low - lamp, lamp - high), splat(0)) * vec(1, 1, 1, 0)
    if length(near) > lamp[3] or _is_fixture(lamp, low, high):
        return 0
    faces = 0
    up = (high - lamp) * FACE_SPREAD
    down = (lamp - low) * FACE_SPREAD
    for axis, (ahead, behind, aside) in enumerate(
        (
            (up[0], down[0], max(near[1], near[2])),
            (up[1], down[1], max(near[0], near[2])),
            (up[2], down[2], max(near[0], near[1])),
        )
    ):
        faces |= (int(ahead >= aside) | int(behind >= aside) << 1) << 2 * axis
    return faces


@inline
def _note(pairs: Array, count: int, mesh: int, target: int) -> int:
    if count < len(pairs):
        pairs[count, 0] = mesh
        pairs[count, 1] = target
    return count + 1


@kernel
def cull(
    tables: Meshes,
    mesh_count: int,
    world: Floats3,
    links: Ints2,
    parts: Parts,
    appearances: Appearances,
    visibility: MeshVisibility,
    views: Views,
    out: Culled,
) -> tuple[int, int]:
    """Fill `out`, and return the number of pairs, which may be more than fit, and of the parts in them."""
    count = 0
    part_count = 0
    out.signatures[:] = 0
    for index in range(mesh_count):
        if not visibility.shown[index]:
            out.history[index, _STATE] = 0
            continue
        mesh = tables.meshes[index]
        traits = visibility.traits[index]
        before = count
        low = load(tables.bounds, 2 * index)
        high = load(tables.bounds, 2 * index + 1)
        centre = (low + high) * 0.5
        half = (high - low) * 0.5
        if traits & BILLBOARD:  # It may turn any way about its origin.
            origin = load(world, 4 * mesh["row"] + 3)
            half = vec(1, 1, 1, 0) * length(absolute(centre - origin) + half)
            centre = origin
        away = (centre - load(views.eye, 0)) * vec(1, 1, 1, 0)
        squared = max(dot(away, away), 1e-30) if views.eye[3] else 1.0
        out.coverage[index] = min(np.pi * dot(half, half) / squared / views.screen_area, 1e30)
        casts = traits & CASTS and visibility.tints[index, 3] >= _MIN_SHADOW_ALPHA
        for view in range(len(views.planes) if casts else 1):
            if _is_inside(views.planes, view, centre, half):
                count = _note(out.pairs, count, index, 2 * view)
        if casts and len(views.lamps):
            node = visibility.override_nodes[index]
            state = _shadow_state(tables, index, parts, appearances, links, node, out.coverage[index])
            state = _mix(state, views.frame) if traits & RESTLESS else state
            if state != out.history[index, _STATE]:
                is_new = out.history[index, _STATE] == 0 and mesh["skin"] == NONE
                out.history[index, _CHANGED_AT] = views.frame - _CALM * is_new
                out.history[index, _STATE] = state
            moves = views.frame - out.history[index, _CHANGED_AT] < _CALM
            for lamp in range(len(views.lamps)):
                faces = views.faces[lamp] and views.faces[lamp] & _faces_touched(
                    load(views.lamps, lamp), low, high
                )
                for face in range(6 if faces else 0):
                    if faces >> face & 1:
                        target = 2 * (FIRST_LAMP_VIEW + 6 * lamp + face) + moves
                        out.signatures[target] += state
                        count = _note(out.pairs, count, index, target)
        part_count += (count - before) * mesh["part_count"]
    return count, part_count
