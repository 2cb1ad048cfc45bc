"""Components that move a camera, and what each does in a frame."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.scene.checked_fields import (
    Checked,
    checked,
    entity_id,
    not_negative,
    one_of,
    optional,
    positive,
    vector,
)
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.values import as_number
from ecs_gltf.view.input import MOUSE_BUTTONS, Input
from ecs_gltf.view.viewpoint import axes_of, orbit_rotation

_TURN = 0.006  # radians for a pixel of mouse motion
_ZOOM = 0.87  # for a notch of the wheel
_STEEPEST = math.pi / 2 - 0.01
_HURRY = 4
_NEAREST = 1e-9
_FURTHEST = 1e12
_button = optional(one_of(MOUSE_BUTTONS))


@dataclass(slots=True)
class OrbitCamera(Checked):
    """Circles a point. Drag to turn, drag with Shift or the middle button to pan, and scroll to zoom.

    `yaw` goes from +Z towards +X, and `pitch` looks down. With no `button`, only code turns it.
    """

    target: Sequence[float] = checked(vector(3), (0, 0, 0))
    distance: float = checked(positive, 5)
    _: KW_ONLY
    yaw: float = checked(as_number, 0.5)
    pitch: float = checked(as_number, 0.3)
    button: str | None = checked(_button, "mouse_left")
    _placed: object = field(default=None, init=False, repr=False, compare=False)


@dataclass(slots=True)
class FlyCamera(Checked):
    """W, A, S and D fly, Q and E sink and rise, Shift hurries, and dragging looks around."""

    speed: float = checked(not_negative, 5)
    _: KW_ONLY
    button: str | None = checked(_button, "mouse_right")


@dataclass(slots=True)
class FollowCamera(Checked):
    """Circles an entity as `OrbitCamera` does a point, `offset` from it in world space.

    `lag` is the seconds that it takes to make up two thirds of the way to where the entity is.
    """

    target: int = checked(entity_id)
    distance: float = checked(positive, 4)
    _: KW_ONLY
    offset: Sequence[float] = checked(vector(3), (0, 1.2, 0))
    yaw: float = checked(as_number, math.pi)
    pitch: float = checked(as_number, 0.3)
    lag: float = checked(not_negative, 0.12)
    button: str | None = checked(_button, "mouse_right")
    _focus: Doubles | None = field(default=None, init=False, repr=False, compare=False)


def orbit(camera: OrbitCamera, transform: Transform, keys: Input, pixel_size: float) -> None:
    """`pixel_size` is the world's length that a pixel covers at the target."""
    right, down = keys.dragged(camera.button if camera.button and keys.held("shift") else "mouse_middle")
    if camera.button and (right or down):
        slide = quat.rotate(orbit_rotation(camera.yaw, camera.pitch), (-right, down, 0))
        camera.target = (camera.target + slide * pixel_size).tolist()
    else:
        _steer(camera, keys)
    settle(camera, transform)


def settle(camera: OrbitCamera, transform: Transform) -> None:
    """Puts the camera where its fields say. If it is there already, nothing is marked as moved."""

    def state() -> object:
        return camera.target, camera.distance, camera.yaw, camera.pitch, transform.world_matrix.tobytes()

    if camera._placed != state():
        _circle(camera, transform, np.array(camera.target))
        camera._placed = state()


def follow(camera: FollowCamera, transform: Transform, keys: Input, point: Doubles, dt: float) -> None:
    _steer(camera, keys)
    focus = point + camera.offset
    if camera._focus is not None and camera.lag:
        focus += (camera._focus - focus) * math.exp(-dt / camera.lag)
    camera._focus = focus
    _circle(camera, transform, focus)


def fly(camera: FlyCamera, transform: Transform, keys: Input, dt: float) -> None:
    right, down = _drag(camera.button, keys)
    across = keys.axis("a", "d")
    back = keys.axis("w", "s")
    rise = keys.axis("q", "e")
    if not (right or down or across or back or rise):
        return
    axes = axes_of(transform.world_matrix)
    yaw = math.atan2(-axes[2, 0], axes[0, 0])
    pitch = math.atan2(axes[1, 2], axes[1, 1])
    rotation = orbit_rotation(yaw - right * _TURN / 2, _level(pitch + down * _TURN / 2))
    heading = quat.rotate(rotation, (across, 0, back)) + np.array([0, rise, 0])
    pace = camera.speed * (_HURRY if keys.held("shift") else 1) / max(float(np.linalg.norm(heading)), 1)
    place(transform, transform.world_position + heading * pace * dt, rotation)


def _circle(camera: OrbitCamera | FollowCamera, transform: Transform, focus: Doubles) -> None:
    rotation = orbit_rotation(camera.yaw, camera.pitch)
    place(transform, focus + quat.rotate(rotation, (0, 0, camera.distance)), rotation)


def place(transform: Transform, position: Doubles, rotation: Doubles) -> None:
    """Both are in world space."""
    if transform.parent is None:
        transform.position = position
        transform.rotation = rotation
    else:
        transform.world_position = position
        ahead, up = quat.rotate(rotation, [(0, 0, -1 - np.linalg.norm(position)), (0, 1, 0)])
        transform.look_at(position + ahead, up)


def _steer(camera: OrbitCamera | FollowCamera, keys: Input) -> None:
    right, down = _drag(camera.button, keys)
    if right or down:
        camera.yaw, camera.pitch = camera.yaw - right * _TURN, _level(camera.pitch + down * _TURN)
    if keys.wheel and camera.button:
        camera.distance = min(max(camera.distance * _ZOOM**keys.wheel, _NEAREST), _FURTHEST)


def _drag(button: str | None, keys: Input) -> tuple[float, float]:
    return (0, 0) if button is None else keys.mouse_motion if keys.captured else keys.dragged(button)


def _level(pitch: float) -> float:
    return min(max(pitch, -_STEEPEST), _STEEPEST)
