"""Decides how far each foot of a `FootIK`, and its pelvis, must move to stand on the ground."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ecs_gltf.animation.modifiers.ik.bone_chains import BoneChains
from ecs_gltf.arrays import Doubles
from ecs_gltf.scene.transform.table import TransformTable

# A world-space ray cast. It takes an origin, a unit direction and a length, and returns the distance to the
# ground and the ground's normal, or None for a miss.
GroundRay: TypeAlias = Callable[[Doubles, Doubles, float], tuple[float, Doubles] | None]

_TOE = 0.17  # of a leg's length: from ankle to toe
_LIFTED = 0.15  # of a leg's length: a foot this high no longer tilts with the ground
_FOOT_SPEED = 5.0  # leg lengths a second: the fastest that a foot's offset changes
_PELVIS_SPEED = 0.6  # the same for the pelvis
_CLIMB = 0.8  # of the distance walked: how much more an offset may change
_TILT_SPEED = 6.0  # radians a second
_STEEPEST = 0.6  # the cosine of a slope that a sole still lies on
_LEVEL = 1e-3  # of a leg's length: ground this near is where the clip expects it


class FootPlacement:
    """The ground fitting of one `FootIK`.

    World-space heights change at a limited rate, which smooths a stair's edge and the root's hop onto it.
    """

    def __init__(
        self, chains: BoneChains, transforms: TransformTable, entity: int, bones: Sequence[int]
    ) -> None:
        self._transforms = transforms
        self._row = transforms.rows[entity]
        self._feet = [transforms.rows[foot] for foot in bones[3::3]]
        model = chains.model_of(bones[0])
        model = model if entity in chains.above(model) else entity
        self._model_row = transforms.rows[model]
        rests = np.array([chains.at_rest(bone, model) for bone in bones[1:]]).reshape(-1, 3, 4, 4)
        self._leg_length = float(
            np.linalg.norm(np.diff(rests[:, :, :3, 3], axis=1), axis=2).sum(axis=1).mean()
        )
        self._ankle_heights = rests[:, 2, 1, 3].clip(min=0).tolist()
        self._toes = [np.linalg.pinv(rest[:3, :3]) @ (0, 0, _TOE * self._leg_length) for rest in rests[:, 2]]
        self._ground_heights = np.zeros(len(self._feet))
        self._heights = np.zeros(len(self._feet) + 1)
        self._normals = np.tile([0.0, 1, 0], (len(self._feet), 1))
        self._last_position: Doubles | None = None

    def reset(self) -> None:
        """Drop the smoothing history, so that the next `plan` snaps to the ground."""
        self._last_position = None

    def plan(self, cast: GroundRay | None, reach: float, dt: float) -> tuple[Doubles, Doubles] | None:
        """Advance the smoothing by `dt`, and return world-space offsets and tilts, or None if none is needed.

        For F feet the offsets are `(1 + F, 3)`, pelvis first, and the tilts are `(F, 4)` quaternions. `reach`
        is a fraction of a leg's length. With no `cast`, the character is in the air.
        """
        root = self._transforms.world_of(self._model_row).astype(np.float64)
        scale = math.hypot(*root[:3, 1])
        base = root[:3, 3]
        if not (leg := self._leg_length * scale):
            return None
        up = root[:3, 1] / scale
        reach = reach * leg
        heights = []
        lifts = []
        normals = []
        for row, ankle, toe in zip(self._feet, self._ankle_heights, self._toes, strict=True):
            foot = self._transforms.world_of(row).astype(np.float64)
            foot_height = float((foot[:3, 3] - base) @ up)
            height, normal = _ground(cast, foot[:3, 3] - up * foot_height, foot[:3, :3] @ toe, up, reach, leg)
            lifts.append(max(foot_height - ankle * scale, 0))
            heights.append(height + ankle * scale * (1 / (normal @ up) - 1))
            normals.append(up + (normal - up) * max(1 - lifts[-1] / (_LIFTED * leg), 0))
        # A leg that is lifted is bent, and so has length to spare.
        wanted = np.array([min(min(np.add(heights, lifts)), max(min(heights), 0)), *heights])

        if self._last_position is None or math.dist(base, self._last_position) > 2 * leg:
            self._heights = wanted
            self._normals = np.array(normals)
        else:
            rise = float((base - self._last_position) @ up)
            walked = math.hypot(*(base - self._last_position - up * rise))
            # Where the ground rose with the root, as in a lift, the rise is no hop and is not smoothed.
            carried = min(rise + wanted[1:] - self._ground_heights, key=abs)
            hop = rise - min(max(carried, min(rise, 0)), max(rise, 0)) if cast else 0
            held = np.clip(self._heights - hop, -reach, reach)
            max_change = _CLIMB * walked + leg * dt * np.array([_PELVIS_SPEED, *[_FOOT_SPEED] * len(heights)])
            self._heights = held + np.clip(wanted - held, -max_change, max_change)
            self._normals += np.clip(normals - self._normals, -_TILT_SPEED * dt, _TILT_SPEED * dt)
        self._last_position = base
        self._ground_heights = wanted[1:]
        if abs(self._heights).max() < _LEVEL * leg and abs(self._normals - up).max() < _LEVEL:
            return None
        tilts = [_tilt(up.tolist(), normal) for normal in self._normals.tolist()]
        return np.outer(self._heights, up), np.array(tilts)


def _tilt(up: list[float], normal: list[float]) -> list[float]:
    """Return `quat.between` for two directions that are never opposite, at a tenth of its cost."""
    a, b, c = up
    x, y, z = normal
    turn = b * z - c * y, c * x - a * z, a * y - b * x, math.hypot(x, y, z) + a * x + b * y + c * z + 1e-9
    return [part / math.hypot(*turn) for part in turn]


def _ground(
    cast: GroundRay | None, heel: Doubles, to_toe: Doubles, up: Doubles, reach: float, leg: float
) -> tuple[float, Doubles]:
    """Return the ground's height above `heel` and its normal, or `(0, up)` if none is within `reach`.

    The ground under the toe is used instead if it is a higher step, or if the heel's ray misses.
    """
    to_toe = to_toe - up * (to_toe @ up)
    found = []
    for point in (heel, heel + to_toe) if cast else ():
        if cast and (hit := cast(point + up * reach, -up, 2 * reach)):
            normal = hit[1] if hit[1] @ up >= _STEEPEST else up
            found.append((reach - hit[0] + float((point - heel) @ normal / (normal @ up)), normal))
    if len(found) == 2 and found[1][0] < found[0][0] + 10 * _LEVEL * leg:
        del found[1]
    return found[-1] if found else (0.0, up)
