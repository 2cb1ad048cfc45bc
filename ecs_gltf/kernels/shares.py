"""How a state's weight is shared among its clips."""

import math
from typing import Any

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.kernels.jit import inline


@inline
def _in_triangle(a: Any, b: Any, c: Any, x: float, y: float) -> tuple[float, float]:
    """The barycentric coordinates of `b` and `c`."""
    bx, by, cx, cy = b["x"] - a["x"], b["y"] - a["y"], c["x"] - a["x"], c["y"] - a["y"]
    x, y, area = x - a["x"], y - a["y"], bx * cy - by * cx
    return (x * cy - y * cx) / area, (bx * y - by * x) / area


@inline
def _along_edge(a: Any, b: Any, x: float, y: float) -> tuple[float, float]:
    """How far from `a` to `b` the nearest point is, and a number that ranks it by distance."""
    dx, dy = b["x"] - a["x"], b["y"] - a["y"]
    along = min(max(((x - a["x"]) * dx + (y - a["y"]) * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    px, py = a["x"] + along * dx, a["y"] + along * dy
    return along, px * (px - 2 * x) + py * (py - 2 * y)  # The square, less a part that all have.


@inline
def _share_space(tracks: Array, members: Array, cells: Ints, x: float, y: float) -> None:
    for track in tracks:
        track["share"] = 0
    start, end, fraction, nearest = 0, 0, 0.0, math.inf
    for index in range(len(cells)):
        a, b, c = int(cells[index, 0]), int(cells[index, 1]), int(cells[index, 2])
        if c != NONE:
            u, v = _in_triangle(members[a], members[b], members[c], x, y)
            if u >= 0 and v >= 0 and u + v <= 1:
                tracks[a]["share"], tracks[b]["share"], tracks[c]["share"] = max(1 - u - v, 0.0), u, v
                return
        else:
            along, rank = _along_edge(members[a], members[b], x, y)
            if rank < nearest:
                start, end, fraction, nearest = a, b, along, rank
    tracks[end]["share"] = fraction
    tracks[start]["share"] = 1 - fraction


@inline
def set_shares(tracks: Array, state: Any, members: Array, cells: Ints, parameters: Doubles) -> None:
    """`tracks` are the state's own, and `parameters` begin with the player's."""
    own = members[state["members"] :]
    if state["x"] != NONE:
        y = 0.0 if state["y"] == NONE else parameters[state["y"]]
        own_cells = cells[state["cells"] : state["cells"] + state["cell_count"]]
        _share_space(tracks, own, own_cells, parameters[state["x"]], y)
        return
    total = 0.0
    for index in range(len(tracks)):
        parameter = own[index]["parameter"]
        tracks[index]["share"] = own[index]["x"] if parameter == NONE else max(parameters[parameter], 0.0)
        total += tracks[index]["share"]
    if total > 1:
        for track in tracks:
            track["share"] /= total
