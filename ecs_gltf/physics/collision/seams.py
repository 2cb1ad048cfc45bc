"""Finds the faces that flush pieces of scenery hide from each other, so that no body trips on their edges.

Each piece stays a body of its own, so contacts, materials and despawning go by the piece. Work is done only
for the pieces that an engine needs, and once for each arrangement of neighbours.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics.polyhedra import CUBE_CORNERS, hull_faces, planes_of, signed_volumes
from ecs_gltf.kernels.physics.bodies import SEEN, VELOCITY
from ecs_gltf.kernels.physics.collision.clipping import CORNERS, POLYGONS, cut_hidden
from ecs_gltf.kernels.physics.proximity import find_scenery
from ecs_gltf.physics.backend import ORIGIN, Geometry
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import BodyTable, rows_of
from ecs_gltf.physics.poses import composed, relative

_FLUSH = 1e-3  # metres between faces that count as level
_TOGETHER = 0.02  # m/s between pieces that count as moving together
_ROOM = 2.05  # metres: a mesh that is larger every way may be a room, and so is not taken for a solid
_MAX_CORNERS = 64
_MAX_FACES = 2000
_CACHE_SIZE = 256
_CUBE = hull_faces(CUBE_CORNERS, 8)


class Trimmed(NamedTuple):
    """What an engine is given in place of a part that is flush with others."""

    geometry: Geometry  # as it was, or the box that it fills
    exposed: Geometry


class _Faces:
    """The flat faces of a geometry, and what has been worked out about them."""

    def __init__(self, geometry: Geometry) -> None:
        corners = None
        if geometry.type == "box" and _CUBE is not None:
            corners = _CUBE * geometry.sizes
        elif geometry.points is not None:
            convex = geometry.triangles is None
            corners = (
                hull_faces(geometry.points, _MAX_CORNERS) if convex else geometry.points[geometry.triangles]
            )
        self.corners: Doubles = np.zeros((0, 3, 3)) if corners is None else corners
        self.convex = geometry.triangles is None
        self.half = abs(self.corners).max(axis=(0, 1), initial=0)
        filled = signed_volumes(self.corners).sum() / (8 * self.half.prod() or np.inf)
        self.is_solid = filled > 0.1 and (self.convex or geometry.thickness <= _ROOM)
        self.box = Geometry("box", tuple(self.half.tolist())) if self.is_solid and filled > 0.999 else None
        self.volumes: dict[object, list[Doubles]] = {}  # by neighbour: the planes of what that hides
        self.exposed: dict[object, Geometry | None] = {}  # by all its flush neighbours


_faces = WeakKeyDictionary[Geometry, _Faces]()


def _faces_of(geometry: Geometry) -> _Faces:
    return _faces.get(geometry) or _faces.setdefault(geometry, _Faces(geometry))


class Seams:
    """Which pieces of scenery are flush with each other, and the faces that each has left exposed."""

    def __init__(self, table: BodyTable) -> None:
        self._table = table
        self._trimmed: dict[Body, list[Trimmed | None]] = {}  # by part, for each piece in the engine
        self._flush: dict[Body, dict[Body, None]] = {}  # both ways

    def flush_with(self, piece: Body) -> Collection[Body]:
        return self._flush.get(piece, ())

    def trimmed(self, piece: Body) -> Sequence[Trimmed | None]:
        return self._trimmed.get(piece, ())

    def forget(self, pieces: Iterable[Body]) -> list[Body]:
        """Forget pieces that are about to change, and return the pieces that they were flush with."""
        others = []
        for piece in pieces:
            self._trimmed.pop(piece, None)
            for other in self._flush.pop(piece, ()):
                del self._flush[other][piece]
                others.append(other)
        return others

    def update(self, pieces: list[Body]) -> list[Body]:
        """Trim pieces and their old and new neighbours. Return those trimmed before whose faces changed."""
        before = {piece: self._trimmed.get(piece) for piece in pieces}
        # A neighbour that knew of a piece which is only now put into the engine has no need to look again.
        knew = {piece: set(self.flush_with(piece)) for piece in pieces if before[piece] is None}
        others = self.forget(piece for piece in pieces if piece not in knew)
        self._trim(pieces)
        others += (
            other for piece in pieces for other in self.flush_with(piece) if other not in knew.get(piece, ())
        )
        more = {
            other: self._trimmed[other] for other in others if other in self._trimmed and other not in before
        }
        self._trim(list(more))
        return [piece for piece, old in (before | more).items() if old not in (None, self._trimmed[piece])]

    def _trim(self, pieces: list[Body]) -> None:
        if not pieces:
            return
        table = self._table
        pairs = table.listed(find_scenery, table.pool.end, *table.tree_over(rows_of(pieces), 0))
        rows = np.concatenate([rows_of(pieces).repeat(2), pairs.ravel()])  # A compound is its own neighbour.
        poses = table.read(rows, SEEN).reshape(-1, 2, 7)
        own, other = table.read(rows, VELOCITY).reshape(-1, 2, 6).swapaxes(0, 1)
        other[:, :3] += np.cross(other[:, 3:], poses[:, 0, :3] - poses[:, 1, :3])
        together = abs(own - other).max(axis=1) < _TOGETHER
        places = relative(poses[together, 0], poses[together, 1])
        neighbours: dict[Body, list[tuple[Body, Doubles]]] = {piece: [] for piece in pieces}
        for (row, other_row), place in zip(rows.reshape(-1, 2)[together].tolist(), places, strict=True):
            piece = table.by_row[row]
            neighbour = table.by_row[other_row]
            if (piece.groups, piece.mask) == (neighbour.groups, neighbour.mask):
                neighbours[piece].append((neighbour, place))
        for piece, around in neighbours.items():
            parts = piece.solid.parts if piece.solid else ()
            self._trimmed[piece] = [self._trim_part(piece, index, around) for index in range(len(parts))]

    def _trim_part(self, piece: Body, index: int, around: list[tuple[Body, Doubles]]) -> Trimmed | None:
        assert piece.solid is not None
        part = piece.solid.parts[index]
        faces = _faces_of(part.geometry)
        if max(len(faces.volumes), len(faces.exposed)) > _CACHE_SIZE:
            faces.volumes.clear()
            faces.exposed.clear()
        hiding: dict[object, list[Doubles]] = {}
        for neighbour, place in around:
            for other in neighbour.solid.parts if neighbour.solid else ():
                if neighbour is piece and other is part:
                    continue
                pose = (
                    place
                    if part.pose is other.pose is ORIGIN
                    else relative(np.array(part.pose), composed(place, np.array(other.pose)))
                )
                key = ref(other.geometry), (pose.round(4) + 0.0).tobytes()
                if key not in faces.volumes:
                    faces.volumes[key] = _hiding_volumes(faces, _faces_of(other.geometry), pose)
                if faces.volumes[key]:
                    hiding[key] = faces.volumes[key]
                    if neighbour is not piece:
                        self._flush.setdefault(piece, {})[neighbour] = None
                        self._flush.setdefault(neighbour, {})[piece] = None
        if (arrangement := frozenset(hiding)) not in faces.exposed:
            faces.exposed[arrangement] = _exposed(
                faces.corners, [volume for volumes in hiding.values() for volume in volumes]
            )
        exposed = faces.exposed[arrangement]
        return Trimmed(faces.box or part.geometry, exposed) if exposed else None


def _hiding_volumes(faces: _Faces, other: _Faces, pose: Doubles) -> list[Doubles]:
    """Return the planes of the convex volumes in which a neighbour hides faces, if the two are flush."""
    if not other.is_solid or not len(faces.corners):
        return []
    corners = other.corners @ quat.to_matrix(pose[3:]).T + pose[:3]
    own = faces.corners[_near(faces.corners, corners)]
    near = corners[_near(corners, own)]
    if max(len(own), len(near)) > _MAX_FACES:
        return []
    planes = planes_of(near)
    heights = abs(own.mean(axis=1) @ planes[:, :3].T - planes[:, 3])
    if not ((planes_of(own)[:, :3] @ planes[:, :3].T > 0.9999) & (heights < _FLUSH)).any():
        return []
    if other.convex or other.box:
        return [np.unique(planes_of(corners).round(6), axis=0)]
    # A mesh hides what faces one of its triangles: a thin prism, whose first plane is that one.
    ends = np.roll(near, -1, axis=1)
    sides = planes_of(np.stack([near, ends, ends + planes[:, None, :3]], axis=2).reshape(-1, 3, 3))
    prisms = np.hstack([planes[:, None], (0, 0, 0, 3 * _FLUSH) - planes[:, None], sides.reshape(-1, 3, 4)])
    return list(prisms[planes[:, :3].any(axis=1)])


def _near(corners: Doubles, others: Doubles) -> Array:
    """Return a `(T,)` mask of the triangles that touch the bounding box of the `others`."""
    low = others.min(axis=(0, 1), initial=np.inf) - 3 * _FLUSH
    high = others.max(axis=(0, 1), initial=-np.inf) + 3 * _FLUSH
    touching: Array = ((corners.max(axis=1) >= low) & (corners.min(axis=1) <= high)).all(axis=1)
    return touching


def _exposed(corners: Doubles, volumes: list[Doubles]) -> Geometry | None:
    """Return a mesh of what the volumes leave of some triangles, or None if that is all or nothing."""
    if not volumes:
        return None
    ends = np.cumsum([len(planes) for planes in volumes])
    starts = ends - [len(planes) for planes in volumes]
    one_sided = [planes[0, :3] @ planes[1, :3] < -0.999 and len(planes) == 5 for planes in volumes]
    spans = np.column_stack([starts, ends, np.array(one_sided)])
    given = corners.reshape(-1, 3), np.concatenate(volumes), spans, _FLUSH
    room = np.empty(((POLYGONS + 2) * CORNERS, 3)), np.empty((POLYGONS, 2), np.int64)
    cuts = np.zeros(1, np.int64)
    out = np.empty((6 * len(corners), 3))
    while (count := cut_hidden(*given, *room, out, cuts)) > len(out):
        out = np.empty((count, 3))
    if not count or not cuts[0]:
        return None
    points, joined = np.unique(out[:count].round(6), axis=0, return_inverse=True)
    return Geometry("mesh", (), points, joined.reshape(-1, 3))
