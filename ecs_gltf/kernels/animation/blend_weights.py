"""The blend weights of a state's clips, from a blend space or from parameters."""

import math
from typing import Any

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.scene.hierarchy import NONE


@inline
def _in_triangle(a: Any, b: Any, c: Any, x: float, y: float) -> tuple[float, float]:
    """Return the barycentric coordinates of the point `(x, y)` for a triangle's corners `b` and `c`."""
    bx = b["x"] - a["x"]
    by = b["y"] - a["y"]
    cx = c["x"] - a["x"]
    cy = c["y"] - a["y"]
    x = x - a["x"]
    y = y - a["y"]
    area = bx * cy - by * cx
    return (x * cy - y * cx) / area, (bx * y - by * x) / area


@inline
def _along_edge(a: Any, b: Any, x: float, y: float) -> tuple[float, float]:
    """Return how far along an edge, 0 to 1, its point nearest `(x, y)` is, and a rank by that distance."""
    dx = b["x"] - a["x"]
    dy = b["y"] - a["y"]
    along = min(max(((x - a["x"]) * dx + (y - a["y"]) * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    px = a["x"] + along * dx
    py = a["y"] + along * dy
    return along, px * (px - 2 * x) + py * (py - 2 * y)  # squared distance, less x² + y²


@inline
def _weigh_blend_space(tracks: Array, members: Array, cells: Ints, x: float, y: float) -> None:
    """Weight the tracks by the blend space's triangle that contains `(x, y)`, or else by its nearest edge."""
    for track in tracks:
        track["blend_weight"] = 0
    start = 0
    end = 0
    fraction = 0.0
    nearest = math.inf
    for index in range(len(cells)):
        a = int(cells[index, 0])
        b = int(cells[index, 1])
        c = int(cells[index, 2])
        if c != NONE:
            u, v = _in_triangle(members[a], members[b], members[c], x, y)
            if u >= 0 and v >= 0 and u + v <= 1:
                tracks[a]["blend_weight"] = max(1 - u - v, 0.0)
                tracks[b]["blend_weight"] = u
                tracks[c]["blend_weight"] = v
                return
        else:
            along, rank = _along_edge(members[a], members[b], x, y)
            if rank < nearest:
                start = a
                end = b
                fraction = along
                nearest = rank
    tracks[end]["blend_weight"] = fraction
    tracks[start]["blend_weight"] = 1 - fraction


@inline
def set_blend_weights(tracks: Array, state: Any, members: Array, cells: Ints, parameters: Doubles) -> None:
    """Set the blend weight of each of a state's `tracks`. `parameters` starts at the player's first."""
    state_members = members[state["members"] :]
    if state["x"] != NONE:
        y = 0.0 if state["y"] == NONE else parameters[state["y"]]
        state_cells = cells[state["cells"] : state["cells"] + state["cell_count"]]
        _weigh_blend_space(tracks, state_members, state_cells, parameters[state["x"]], y)
        return
    total = 0.0
    for index in range(len(tracks)):
        parameter = state_members[index]["parameter"]
        tracks[index]["blend_weight"] = (
            state_members[index]["x"] if parameter == NONE else max(parameters[parameter], 0.0)
        )
        total += tracks[index]["blend_weight"]
    if total > 1:
        for track in tracks:
            track["blend_weight"] /= total
