"""The line geometry of `world.debug.navigation`."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.navigation.mesh import LINK, Mesh, drop_onto
from ecs_gltf.navigation.assembly import NavMesh
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.view.debug import colored
from ecs_gltf.world import World

BORDER = (0.0, 0.8, 1.0, 1)
INNER = (0.0, 0.12, 0.3, 1)
COSTLY = (1.0, 0.35, 0.0, 1)
LINKS = (1.0, 0.0, 1.0, 1)
PATH = (1.0, 0.9, 0.0, 1)
UNREACHABLE = (1.0, 0.0, 0.0, 1)
_LIFT = (0, 0.04, 0)  # metres, clear of the floor
_PIECES = 12  # of an edge that is not level

_outlines = WeakKeyDictionary[NavMesh, Floats]()


def navigation_lines(world: World) -> Iterator[Floats]:
    if not (level := world.navigation._level):
        return
    if level.mesh not in _outlines:
        _outlines[level.mesh] = np.concatenate([*_mesh_lines(level.mesh.tables)])
    yield _outlines[level.mesh]
    for agent in world._registry[AgentTable].agents.values():
        if not agent.arrived and (path := agent.path) is not None:
            yield colored(
                np.stack([path[:-1], path[1:]], axis=1) + _LIFT, UNREACHABLE if agent.unreachable else PATH
            )


def _mesh_lines(mesh: Mesh) -> Iterator[Floats]:
    """Yield every edge as a border, and then the portals over those."""
    polygons = mesh.polygons
    names = ("south_west", "south"), ("south_east", "south"), ("north_east", "north"), ("north_west", "north")
    corners = np.stack([np.column_stack([polygons[x], polygons[z]]) for x, z in names], axis=1)
    edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2, 2)
    yield colored(_draped(mesh, np.arange(len(polygons)).repeat(4), edges), BORDER)
    portals = mesh.portals
    ends = np.column_stack([portals[name] for name in ("left_x", "left_z", "right_x", "right_z")]).reshape(
        -1, 2, 2
    )
    is_link = portals["way"] == LINK
    is_costly = np.maximum(polygons["cost"][portals["source"]], polygons["cost"][portals["target"]]) > 1
    for chosen, color in ((~is_link & ~is_costly, INNER), (~is_link & is_costly, COSTLY)):
        yield colored(_draped(mesh, portals["source"][chosen], ends[chosen]), color)
    feet = _dropped(mesh, portals["source"], ends[:, 0])
    yield colored(np.stack([feet[is_link], feet[portals["twin"][is_link]]], axis=1), LINKS)


def _draped(mesh: Mesh, polygons: Array, edges: Doubles) -> Doubles:
    """Return `(N, 2, 3)` lines that follow the floor, for `(N, 2, 2)` edges as seen from above."""
    counts = np.where(mesh.polygons["patch"][polygons] < 0, 1, _PIECES)
    edge = np.arange(len(edges)).repeat(counts)
    steps = np.arange(len(edge)) - (counts.cumsum() - counts)[edge]
    shares = (steps[:, None] + (0, 1)) / counts[edge, None]
    points = edges[edge, :1] + (edges[edge, 1:] - edges[edge, :1]) * shares[:, :, None]
    return _dropped(mesh, polygons[edge].repeat(2), points.reshape(-1, 2)).reshape(-1, 2, 3)


def _dropped(mesh: Mesh, polygons: Array, places: Doubles) -> Doubles:
    points = np.insert(places, 1, 0, axis=1).copy(order="C")
    drop_onto(mesh, polygons.astype(np.int32), points)
    return points + _LIFT
