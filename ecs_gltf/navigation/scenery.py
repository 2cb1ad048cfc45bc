"""Tells which bodies stand still enough to be baked, and which are obstacles to steer around."""

from collections.abc import Iterable

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.physics import bodies as kinds
from ecs_gltf.kernels.physics.bodies import ABSENT, BONE, CONTROLLER, DYNAMIC, INTANGIBLE, SEEN, STATIC
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT
from ecs_gltf.physics.body_table import BodyTable, rows_of
from ecs_gltf.physics.collision.groups import usual_groups
from ecs_gltf.scene.transform.table import TransformTable

_SETTLE = 0.25  # seconds for which a body that has kept moving must stand still
_JUMPS = 3  # A body that moves in more frames than this, with no rest, keeps moving.
_SWAY = 0.05  # metres by which a door may rattle, or a bridge bob, and still count as where it was baked
_CHARACTERS = usual_groups(character=True, dynamic=False)
_TRACKED = np.dtype(
    [
        ("pose", "f8", 10),  # and what tells its shapes from others: its entity, first shape and reach
        ("still_for", "f8"),
        ("moves", "i4"),  # frames in which it has moved since it last settled
        ("is_baked", "?"),
    ]
)


def nearest_marked(transforms: TransformTable, nodes: Ints, marks: Array) -> Ints:
    """Return the nearest transform row at or above each of some whose mark is true, or NONE."""
    found = nodes.copy()
    climbing = np.flatnonzero(~marks[found])
    while len(climbing):
        found[climbing] = above = transforms.links[found[climbing], PARENT]
        climbing = climbing[(above != NONE) & ~marks[above]]
    return found


class Scenery:
    """Watches the bodies. One that jumps is baked where it lands, and one that keeps moving is not."""

    def __init__(self, bodies: BodyTable, transforms: TransformTable) -> None:
        self._bodies = bodies
        self._transforms = transforms
        self._tracked = np.zeros(0, _TRACKED)  # by body
        self._stamp: object = None
        self._at_rest: object = None  # the stamps of the movable bodies, if all have settled
        self._movable = self._others = self.obstacles = np.zeros(0, np.int32)

    def forget(self, entities: Iterable[int]) -> None:
        """Have the bodies of some entities baked again."""
        rows = rows_of(self._bodies.bodies_of([*entities]))
        self._tracked["pose"][rows[rows < len(self._tracked)]] = np.nan
        self._stamp = None

    def changes(self, dt: float, agents: Ints, agents_version: int) -> tuple[Ints, Ints]:
        """Return the rows of the bodies to take out of the mesh, and of those to bake as they now stand.

        `agents` are transform rows, at and below which nothing counts.
        """
        rows = self._movable
        gone = rows[:0]
        stamp = self._bodies.broad_phase.revision, agents_version, *self._bodies.fastened.values()
        if is_new := self._stamp != stamp:
            self._stamp = stamp
            rows = self._sort(agents)
            baked = self._tracked["is_baked"]
            gone = np.setdiff1d(np.flatnonzero(baked), rows, assume_unique=True).astype(np.int32)
            baked[gone] = False
        seen = len(self._movable) and self._bodies.data["stamp"][self._movable].tobytes()
        if not is_new and (not seen or seen == self._at_rest):
            return gone, gone
        left, ready = self._compare(rows, dt)
        self._at_rest = seen if (self._tracked["still_for"][self._movable] >= _SETTLE).all() else None
        if is_new or len(left) or len(ready):
            moving = self._movable[~self._tracked["is_baked"][self._movable]]
            solid = moving[self._bodies.data["layer"][moving] != kinds.TRIGGER]
            self.obstacles = np.concatenate([self._others, solid])
        return np.concatenate([gone, left]), ready

    def _compare(self, rows: Ints, dt: float) -> tuple[Ints, Ints]:
        """Note where some bodies are. Return those that have begun to keep moving, and those to be baked."""
        tracked = self._tracked.take(rows)
        pose = self._poses(rows)
        is_static = self._bodies.data["motion"][rows] == STATIC
        change = abs(pose - tracked["pose"])
        travel = change[:, :3].max(axis=1) + 2 * change[:, 3:7].max(axis=1) * pose[:, 9]
        has_moved = ~(travel <= np.where(is_static, 0, _SWAY)) | change[:, 7:].any(axis=1)
        still_for = tracked["still_for"] + dt
        moves = np.where(still_for < _SETTLE, tracked["moves"], 0) + (has_moved & (still_for > 0))
        moves[is_static] = 0
        is_baked = moves <= _JUMPS
        self._tracked["pose"][rows[has_moved]] = pose[has_moved]
        self._tracked["still_for"][rows] = np.where(has_moved, 0, still_for)
        self._tracked["moves"][rows] = np.minimum(moves, _JUMPS + 1)
        self._tracked["is_baked"][rows] = is_baked
        return rows[tracked["is_baked"] & ~is_baked], rows[is_baked & (has_moved | ~tracked["is_baked"])]

    def _poses(self, rows: Ints) -> Doubles:
        data = self._bodies.data
        shapes = (data[name][rows] for name in ("entity", "first_shape", "reach"))
        return np.column_stack([self._bodies.read(rows, SEEN), *shapes])

    def _sort(self, agents: Ints) -> Ints:
        """Sort the bodies that are solid to characters, and return those that could be baked."""
        data = self._bodies.data
        if len(self._tracked) < len(data):
            more = np.zeros(len(data), _TRACKED)
            more["pose"] = np.nan
            self._tracked = np.concatenate([self._tracked, more])
        marks = np.zeros(self._transforms.end + 1, bool)
        marks[agents] = True
        marks[NONE] = False
        rows = np.flatnonzero(~marks[data["owner_node"]]).astype(np.int32)
        some = data.take(rows)
        is_solid = (some["state"] > ABSENT) & (some["shape_count"] > 0) & (some["traits"] & INTANGIBLE == 0)
        is_solid &= (some["mask"] & _CHARACTERS != 0) | (some["layer"] == kinds.TRIGGER)
        is_solid &= nearest_marked(self._transforms, some["node"], marks) == NONE
        rows, some = rows[is_solid], some[is_solid]

        # A character is in the way as its capsule, or else as its top bone. What it holds is neither.
        is_capsule = some["traits"] & CONTROLLER != 0
        is_bone = some["traits"] & BONE != 0
        bones = np.flatnonzero(is_bone & ~np.isin(some["owner"], some["entity"][is_capsule]))
        bones = bones[some["depth"][bones].argsort(kind="stable")]
        tops = bones[np.unique(some["owner"][bones], return_index=True)[1]]
        marks[some["owner_node"][is_capsule | is_bone]] = True
        is_free = nearest_marked(self._transforms, some["node"], marks) == NONE
        is_fastened = np.isin(rows, [*self._bodies.fastened.values()])
        is_loose = is_free & (some["motion"] == DYNAMIC) & ~is_fastened
        self._others = np.concatenate([rows[is_capsule | is_loose], rows[tops]])
        is_scenery = is_free & (is_fastened | np.isin(some["layer"], (kinds.SCENERY, kinds.TRIGGER)))
        self._movable = rows[is_scenery & (some["motion"] != STATIC)]
        scenery: Ints = rows[is_scenery]
        return scenery
