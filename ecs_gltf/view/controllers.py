"""The camera controller components, and the functions that update them each frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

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
from ecs_gltf.view.controls import MOUSE_BUTTONS
from ecs_gltf.view.input import Input
from ecs_gltf.view.viewpoint import axes_of, orbit_rotation

_RADIANS_PER_PIXEL = 0.006
_STICK_SPEED = 450  # pixels a second
_ZOOM_PER_NOTCH = 0.87  # multiplies the distance
_MAX_PITCH = math.pi / 2 - 0.01
_SHIFT_SPEEDUP = 4
_CRAMPED = 0.4  # of a follow camera's distance
_RETURN_TIME = 0.3  # seconds
_MIN_DISTANCE = 1e-9
_MAX_DISTANCE = 1e12
_button = optional(one_of(MOUSE_BUTTONS))


@dataclass(slots=True)
class OrbitCamera(Checked):
    """A camera controller that orbits the world-space point `target`.

    Drag to turn, drag with Shift or the middle button to pan, and scroll to zoom. `yaw` turns from +Z
    towards +X and `pitch` looks down, both in radians. With no `button`, only code turns the camera.
    """

    target: Sequence[float] = checked(vector(3), (0, 0, 0))
    distance: float = checked(positive, 5)
    _: KW_ONLY
    yaw: float = checked(as_number, 0.5)
    pitch: float = checked(as_number, 0.3)
    button: str | None = checked(_button, "mouse_left")
    _last_placement: object = field(default=None, init=False, repr=False, compare=False)


@dataclass(slots=True)
class FlyCamera(Checked):
    """A free-flying camera controller, whose `speed` is in metres a second.

    W, A, S and D move, Q and E go down and up, Shift speeds up, and dragging looks around.
    """

    speed: float = checked(not_negative, 5)
    _: KW_ONLY
    button: str | None = checked(_button, "mouse_right")


@dataclass(slots=True)
class FollowCamera(Checked):
    """A camera controller that orbits the entity `target`, plus a world-space `offset`.

    It turns and zooms like `OrbitCamera`. `lag` is the time in seconds that the camera takes to cover
    about two thirds of the way to the entity's position. It comes nearer to keep `clearance` metres from any
    scenery that would be in its way, and rises if that leaves little room; with None it passes through.
    """

    target: int = checked(entity_id)
    distance: float = checked(positive, 4)
    _: KW_ONLY
    offset: Sequence[float] = checked(vector(3), (0, 1.2, 0))
    yaw: float = checked(as_number, math.pi)
    pitch: float = checked(as_number, 0.3)
    lag: float = checked(not_negative, 0.12)
    button: str | None = checked(_button, "mouse_right")
    clearance: float | None = checked(optional(positive), 0.2)
    _shortfall: float = field(
        default=0, init=False, repr=False, compare=False
    )  # metres nearer than `distance`
    _focus: Doubles | None = field(default=None, init=False, repr=False, compare=False)


# Takes a camera, a start and a move, and returns the share of that move which is clear of scenery.
Room: TypeAlias = Callable[[FollowCamera, Doubles, Doubles], float]


def orbit(camera: OrbitCamera, transform: Transform, keys: Input, pixel_size: float, dt: float) -> None:
    """Pan, turn and zoom an orbit camera from the input, and update its transform.

    `pixel_size` is the world-space length that one pixel covers at the target.
    """
    right, down = keys.dragged(camera.button if camera.button and keys.held("shift") else "mouse_middle")
    if camera.button and (right or down):
        pan = quat.rotate(orbit_rotation(camera.yaw, camera.pitch), (-right, down, 0))
        camera.target = (camera.target + pan * pixel_size).tolist()
    else:
        _turn_and_zoom(camera, keys, dt)
    sync_orbit(camera, transform)


def sync_orbit(camera: OrbitCamera, transform: Transform) -> None:
    """Move an orbit camera to the pose that its fields describe, writing nothing if it is already there."""

    def state() -> object:
        return camera.target, camera.distance, camera.yaw, camera.pitch, transform.world_matrix.tobytes()

    if camera._last_placement != state():
        _place_on_orbit(camera, transform, np.array(camera.target))
        camera._last_placement = state()


def follow(
    camera: FollowCamera, transform: Transform, keys: Input, point: Doubles, dt: float, room: Room
) -> None:
    """Turn and zoom a follow camera from the input, and ease its focus to world-space `point + offset`."""
    _turn_and_zoom(camera, keys, dt)
    aim = focus = _clear_aim(camera, point, room) if camera.clearance else point + camera.offset
    if camera._focus is not None and camera.lag:
        focus = aim + (camera._focus - aim) * math.exp(-dt / camera.lag)
    rotation = orbit_rotation(camera.yaw, camera.pitch)
    boom = quat.rotate(rotation, (0, 0, camera.distance))
    blocked = 0.0
    if camera.clearance:
        focus = aim + (focus - aim) * room(camera, aim, focus - aim)  # It must not lag behind a wall.
        blocked = camera.distance * (1 - room(camera, focus, boom))
    # It comes in at once, so as never to see through a wall, and goes back out gently.
    camera._shortfall = max(blocked, min(camera._shortfall, camera.distance) * math.exp(-dt / _RETURN_TIME))
    camera._focus = focus
    share = 1 - camera._shortfall / camera.distance
    eye = focus + boom * share
    if share < _CRAMPED and camera.clearance:  # It climbs the wall, or it would be inside its target.
        rise = np.array((0, (_CRAMPED - share) * camera.distance, 0))
        eye += rise * room(camera, eye, rise)
        x, y, z = eye - focus
        rotation = orbit_rotation(
            camera.yaw, math.atan2(y, math.hypot(x, z)) if x or y or z else camera.pitch
        )
    set_world_pose(transform, eye, rotation)


def _clear_aim(camera: FollowCamera, point: Doubles, room: Room) -> Doubles:
    """Return `point + offset`, or as near as can be got by going up and then sideways."""
    x, y, z = camera.offset
    clearance = camera.clearance or 0
    lift = min(y, 2 * clearance)  # It starts clear of the ground.
    aim: Doubles = np.add(point, (0, lift, 0))
    for move in np.array([(0, y - lift, 0), (x, 0, z)], np.float64):
        share = room(camera, aim, move)
        if share < 1:  # The next sweep must not start in contact.
            share = max(share - 0.05 * clearance / math.hypot(*move), 0)
        aim = aim + move * share
    return aim


def fly(camera: FlyCamera, transform: Transform, keys: Input, dt: float) -> None:
    """Turn and move a fly camera from the input, over `dt` seconds."""
    right, down = _look_motion(camera.button, keys, dt)
    across = keys.axis("a", "d") or keys.axis("left_stick_x")
    back = keys.axis("w", "s") or keys.axis("left_stick_y")
    rise = keys.axis("q", "e")
    if not (right or down or across or back or rise):
        return
    axes = axes_of(transform.world_matrix)
    yaw = math.atan2(-axes[2, 0], axes[0, 0])
    pitch = math.atan2(axes[1, 2], axes[1, 1])
    rotation = orbit_rotation(
        yaw - right * _RADIANS_PER_PIXEL / 2, _clamp_pitch(pitch + down * _RADIANS_PER_PIXEL / 2)
    )
    heading = quat.rotate(rotation, (across, 0, back)) + np.array([0, rise, 0])
    speed = (
        camera.speed * (_SHIFT_SPEEDUP if keys.held("shift") else 1) / max(float(np.linalg.norm(heading)), 1)
    )
    set_world_pose(transform, transform.world_position + heading * speed * dt, rotation)


def _place_on_orbit(camera: OrbitCamera, transform: Transform, focus: Doubles) -> None:
    rotation = orbit_rotation(camera.yaw, camera.pitch)
    set_world_pose(transform, focus + quat.rotate(rotation, (0, 0, camera.distance)), rotation)


def set_world_pose(transform: Transform, position: Doubles, rotation: Doubles) -> None:
    """Set a camera's world-space position and rotation quaternion."""
    if transform.parent is None:
        transform.position = position
        transform.rotation = rotation
    else:
        transform.world_position = position
        forward, up = quat.rotate(rotation, [(0, 0, -1 - np.linalg.norm(position)), (0, 1, 0)])
        transform.look_at(position + forward, up)


def _turn_and_zoom(camera: OrbitCamera | FollowCamera, keys: Input, dt: float) -> None:
    right, down = _look_motion(camera.button, keys, dt)
    if right or down:
        yaw = camera.yaw - right * _RADIANS_PER_PIXEL
        pitch = _clamp_pitch(camera.pitch + down * _RADIANS_PER_PIXEL)
        camera.yaw = yaw
        camera.pitch = pitch
    if keys.wheel and camera.button:
        camera.distance = min(
            max(camera.distance * _ZOOM_PER_NOTCH**keys.wheel, _MIN_DISTANCE), _MAX_DISTANCE
        )


def _look_motion(button: str | None, keys: Input, dt: float) -> tuple[float, float]:
    """Return the mouse-look motion in pixels: the right stick's, and any while captured or else a drag."""
    if button is None:
        return 0, 0
    right, down = keys.mouse_motion if keys.captured else keys.dragged(button)
    if keys.gamepads:
        right += keys.axis("right_stick_x") * _STICK_SPEED * dt
        down += keys.axis("right_stick_y") * _STICK_SPEED * dt
    return right, down


def _clamp_pitch(pitch: float) -> float:
    return min(max(pitch, -_MAX_PITCH), _MAX_PITCH)
