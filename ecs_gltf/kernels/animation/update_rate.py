"""Animation throttling: which players with an `UpdateRate` are posed in this step."""

import math
from typing import Annotated

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.animation.tables import PLAYER
from ecs_gltf.kernels.array_types import Floats2, Floats3
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, vec
from ecs_gltf.kernels.math.vector import dot, length, splat
from ecs_gltf.kernels.scene.hierarchy import NONE, Nodes, current_world, next_in_subtree

THROTTLE = np.dtype(
    [
        ("beyond", "f4"),  # as in `UpdateRate`
        ("far", "f4"),  # 0 if the player has no `UpdateRate`
        ("unseen", "f4"),
        ("phase", "f4"),  # from 0 at its last pose to 1 at its next
        ("reach", "f4"),  # metres: the bounding radius of its meshes, about its origin
        ("due", "?"),  # it has started a clip, which must show at once
    ],
    align=True,
)
_SLACK = 1.25  # a factor on the bounding radius, for movement before it is next measured


@inline
def _bounding_radius(nodes: Nodes, bounds: Floats, top: int) -> float:
    """Return the radius in metres, about the origin of `top`, that contains the bounds of its meshes."""
    origin = load(nodes.world, 4 * top + 3)
    furthest = splat(0)
    row = top
    while row != NONE:
        if nodes.mesh[row] != NONE:
            low = load(bounds, 2 * nodes.mesh[row])
            high = load(bounds, 2 * nodes.mesh[row] + 1)
            furthest = maximum(furthest, maximum(origin - low, high - origin))
        row = next_in_subtree(nodes.links, row, top)
    return length(vec(furthest[0], furthest[1], furthest[2], 0))


@inline
def _in_view(planes: Floats, point: Vec4, radius: float) -> bool:
    inside = True
    for index in range(len(planes)):
        inside = inside and dot(load(planes, index), point) >= -radius
    return inside


@kernel
def choose_updates(
    players: Annotated[Array, PLAYER],
    paces: Annotated[Array, THROTTLE],
    nodes: Nodes,
    bounds: Floats3,
    view: Floats2,
    dt: float,
) -> None:
    """Set `skipped` on each throttled player that is not to be posed in this step.

    `view` is `(N, 4)` in world space: the viewpoint, and then the frustum's unit planes, facing inwards. If
    it has no rows, every player is posed.
    """
    for index in range(len(players)):
        player = players[index]
        pace = paces[index]
        if player["layer_count"] == 0 or pace["far"] == 0:
            continue
        if not player["skipped"]:
            pace["reach"] = _bounding_radius(nodes, bounds, player["row"])
        player["skipped"] = False
        if len(view) and dt > 0 and not pace["due"]:
            origin = current_world(nodes, player["row"])[3]
            if not _in_view(view[1:], origin, _SLACK * pace["reach"]):
                rate = pace["unseen"]
            elif length(origin - load(view, 0)) > pace["beyond"]:
                rate = pace["far"]
            else:
                continue
            phase = pace["phase"] + rate * dt
            player["skipped"] = phase < 1
            pace["phase"] = phase - math.floor(phase)
        pace["due"] = False
