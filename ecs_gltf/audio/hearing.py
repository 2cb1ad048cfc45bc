"""How loud sounds are in each ear."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles

_FADE = 0.25  # the part of a sound's range over which it fades out


class Ears(NamedTuple):
    """Where the listener is, and the unit vector to its right."""

    position: Doubles
    right: Doubles


def falloff(rows: Array, ears: Ears) -> Doubles:
    """Return the share of each sound's volume that reaches a listener."""
    distance = np.linalg.norm(rows["position"] - ears.position, axis=1)
    fade = np.clip((1 - distance / rows["far"]) / _FADE, 0, 1)
    return np.where(rows["spatial"], rows["near"] / np.maximum(distance, rows["near"]) * fade, 1)


def panning(rows: Array, ears: Ears) -> Doubles:
    """Return each sound's left and right gains. Their power is the same in every direction."""
    offset = rows["position"] - ears.position
    # One that passes through the listener's head must not jump from ear to ear.
    side = offset @ ears.right / np.maximum(np.linalg.norm(offset, axis=1), rows["near"] / 3)
    angle = (side + 1) * np.pi / 4
    return np.where(rows["spatial"][:, None], np.stack([np.cos(angle), np.sin(angle)], axis=1), 1)
