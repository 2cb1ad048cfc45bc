"""Shares the budget of shadows among the lamps, and knows which of their maps are out of date."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.kernels.render.culling import FACE_SPREAD, FIRST_LAMP_VIEW
from ecs_gltf.render.cascades import CASCADES, MAP_SIDE
from ecs_gltf.render.lighting import AIM, COLOR, FAR, PLACE, SHADOW, SLOT, STRENGTH, Lights

FACE_SIDE = 512
FACE_TEXEL = 2 * FACE_SPREAD / FACE_SIDE  # its size a metre from the lamp
TILES_ACROSS = MAP_SIDE // FACE_SIDE
NEAR_SHARE = 1 / 4000  # of the far plane
_FADE = 1 / 20  # a frame
_LOYALTY = 1.5  # how much more a lamp must matter to take another's place
_CUT = 0.25  # of the lamps' reach: a camera that moves so far in a frame has jumped
_FACE_BITS = 1 << np.arange(6)
_TILES = 12  # of a slot
_AXES = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)], float)
_CORNER_ANGLE = np.arccos(3**-0.5) + 0.03  # from a face's axis


def _face_matrices() -> Doubles:
    """Return the `(6, 4, 4)` clip matrices of a lamp at the origin whose far plane is at 1."""
    faces = np.zeros((6, 4, 4))
    for face, ahead in enumerate(_AXES):
        up = np.roll(abs(ahead), 1)
        faces[face, 0, :3] = np.cross(ahead, up) / FACE_SPREAD
        faces[face, 1, :3] = up / FACE_SPREAD
        faces[face, 2] = np.array([*ahead * (1 + NEAR_SHARE), -2 * NEAR_SHARE]) / (1 - NEAR_SHARE)
        faces[face, 3, :3] = ahead
    return faces


_FACES = _face_matrices()


class LampViews(NamedTuple):
    """The lamps that have shadows, by slot, as in `Views`. A free slot has no faces."""

    spheres: Floats
    faces: Ints

    @property
    def to_clip(self) -> Doubles:
        """The `(6 * N, 4, 4)` world-to-clip matrices."""
        moves = np.tile(np.eye(4), (len(self.spheres), 1, 1))
        moves[:, :3, 3] = -self.spheres[:, :3]
        moves[:, 3, 3] = self.spheres[:, 3]
        return (_FACES @ moves[:, None]).reshape(-1, 4, 4)


NO_LAMP_VIEWS = LampViews(np.zeros((0, 4), np.float32), np.zeros(0, np.int32))


@dataclass(slots=True)
class _Holder:
    slot: int
    strength: float


class LampShadows:
    """Gives each of the lamps that matter most a slot of twelve tiles: two for each face of a cube.

    A shadow fades out before its slot goes to another lamp, whose shadow fades in. After a camera cut they
    change at once.
    """

    def __init__(self) -> None:
        self.layers = CASCADES  # that the array of shadow maps needs; it never shrinks
        self._holders: dict[int, _Holder] = {}  # by entity
        self._eye = np.zeros(3)
        self._seen: set[int] = set()  # the lamps that reached the last frame's view
        self._lamps = np.zeros(0, int)  # where the holders are among this frame's lamps
        self._slots = np.zeros(0, int)
        self._drawn: dict[int, object] = {}  # by target: what its tile shows

    def choose(self, lights: Lights, eye: Doubles, budget: int) -> LampViews:
        """Move the shadows on by a frame, and return the views of the lamps that now have them."""
        if not (self._holders or (budget and lights.cast_shadows.any())):
            self._seen.clear()
            return NO_LAMP_VIEWS
        index_of = {
            entity: at for at, entity in enumerate(lights.entities.tolist()) if lights.cast_shadows[at]
        }
        if index_of and np.linalg.norm(eye - self._eye) > _CUT * lights.reach[lights.cast_shadows].mean():
            self._holders.clear()
            self._seen.clear()
        self._eye = eye
        self._assign(index_of, self._ranking(lights, eye)[:budget], budget)
        self._lamps = np.array([index_of[entity] for entity in self._holders], int)
        self._slots = slots = np.array([holder.slot for holder in self._holders.values()], int)
        count = slots.max(initial=-1) + 1
        views = LampViews(np.zeros((count, 4), np.float32), np.zeros(count, np.int32))
        lamps = lights.lamps[self._lamps]
        views.spheres[slots, :3] = lamps[:, PLACE, :3]
        # In steps, so that a lamp that flickers keeps its maps.
        views.spheres[slots, 3] = 2 ** (np.ceil(2 * np.log2(lights.reach[self._lamps])) / 2)
        edge = np.arccos(np.clip(-lamps[:, COLOR, 3] / np.maximum(lamps[:, AIM, 3], 1e-9), -1, 1))
        angles = np.arccos(np.clip(lamps[:, AIM, :3] @ _AXES.T, -1, 1))
        views.faces[slots] = (angles < edge[:, None] + _CORNER_ANGLE) @ _FACE_BITS
        if (layers := CASCADES + 3 * -(-count // 4)) > self.layers:
            self.layers = int(layers)
            self.forget()
        return views

    def _ranking(self, lights: Lights, eye: Doubles) -> list[int]:
        """Return the entities of the lamps that may cast shadows, by the size of their pools on screen."""
        distances = np.linalg.norm(lights.lamps[:, PLACE, :3] - eye, axis=1)
        pools = np.minimum(lights.reach, np.sqrt(lights.lamps[:, COLOR, :3].max(axis=1) * 20))
        sizes = (
            pools
            / (distances + pools)
            * np.where(np.isin(lights.entities, [*self._holders]), _LOYALTY**0.5, 1)
        )
        order = np.argsort(-sizes, kind="stable")
        ranking: list[int] = lights.entities[order[lights.cast_shadows[order]]].tolist()
        return ranking

    def _assign(self, in_view: dict[int, int], wanted: list[int], budget: int) -> None:
        for entity, holder in [*self._holders.items()]:
            holder.strength = min(holder.strength + (_FADE if entity in wanted else -_FADE), 1)
            if entity not in in_view or holder.strength <= 0 or holder.slot >= budget:
                del self._holders[entity]
        free = sorted(set(range(budget)).difference(holder.slot for holder in self._holders.values()))
        for entity, slot in zip([one for one in wanted if one not in self._holders], free, strict=False):
            # One that has just come into view has not been seen without its shadow.
            self._holders[entity] = _Holder(slot, _FADE if entity in self._seen else 1)
        self._seen = set(in_view)

    def finish(self, lights: Lights, views: LampViews, signatures: Array) -> list[int]:
        """Tell the lamps of their shadows, and return the targets that must now be drawn."""
        if not len(views.faces):
            return []
        tiles = signatures[2 * FIRST_LAMP_VIEW :].reshape(-1, 6, 2)[self._slots]
        moving = (tiles[..., 1] != 0) @ _FACE_BITS
        lights.lamps[self._lamps, SHADOW, SLOT] = self._slots << len(_FACE_BITS) | moving
        lights.lamps[self._lamps, SHADOW, STRENGTH] = [holder.strength for holder in self._holders.values()]
        lights.lamps[self._lamps, SHADOW, FAR] = views.spheres[self._slots, 3]
        stale = []
        for slot, hashes in zip(self._slots.tolist(), tiles.reshape(-1, _TILES).tolist(), strict=True):
            place = views.spheres[slot].tobytes()
            for target, signature in enumerate(hashes, 2 * (FIRST_LAMP_VIEW + 6 * slot)):
                is_read = signature or not target % 2  # An empty tile for what moves is never looked at.
                if is_read and self._drawn.get(target) != (place, signature):
                    self._drawn[target] = place, signature
                    stale.append(target)
        return stale

    def forget(self) -> None:
        """Have every map drawn again."""
        self._drawn.clear()


def tile_of(target: int) -> tuple[int, int, int]:
    """Return the layer of a lamp's target, and the pixel of its corner there."""
    layer, tile = divmod(target - 2 * FIRST_LAMP_VIEW, TILES_ACROSS**2)
    return CASCADES + layer, tile % TILES_ACROSS * FACE_SIDE, tile // TILES_ACROSS * FACE_SIDE
