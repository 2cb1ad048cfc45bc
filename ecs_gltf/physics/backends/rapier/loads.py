"""Turns the impulses that Rapier's joints report into forces and torques.

Rapier orthogonalizes each row of a joint against the locked rows before it, in the metric of the bodies'
masses, and reports the impulses of those altered rows. So the same is done here, to learn what they were.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import rapier3d as rapier

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.physics.backends.rapier.parts import AXES, MASKS
from ecs_gltf.physics.backends.rapier.scene import Scene
from ecs_gltf.physics.backends.rapier.shapes import poses_of
from ecs_gltf.physics.poses import composed

_LOCK_ORDER = (3, 4, 5, 0, 1, 2)
_AXES_IN = [[axis for axis in range(6) if bits >> axis & 1] for bits in range(64)]
_IDENTITY = np.eye(3)


class End(NamedTuple):
    """A body at one end of a joint."""

    body: int
    mobility: Doubles  # (6, 6) inverse mass and inertia in its own frame


class Gauge:
    """Reads one of Rapier's joints."""

    def __init__(self, scene: Scene, handle: rapier.ImpulseJointHandle, first: End, second: End) -> None:
        self.scene = scene
        self._handle = handle
        data = self.data
        self.ends = first, second
        self.locked = [data.locked_axes.contains(mask) for mask in MASKS]
        self.coupled = [data.coupled_axes.contains(mask) for mask in MASKS]

    @property
    def data(self) -> rapier.GenericJoint:
        return self.scene.motors[self._handle]

    def impulses(self) -> list[float]:
        """Return the last substep's impulses of the six axes' locks or limits, and then of their motors."""
        data = self.data
        impulses = [*self.scene.joints[self._handle].impulses, 0, 0, 0, 0, 0, 0]
        for axis in _AXES_IN[data.limit_axes.bits]:
            impulses[axis] = data.limits(AXES[axis]).impulse  # type: ignore[union-attr]
        for axis in _AXES_IN[data.motor_axes.bits]:
            impulses[6 + axis] = data.motor(AXES[axis]).impulse  # type: ignore[union-attr]
        return impulses


def wrenches(gauges: Sequence[Gauge], impulses: Doubles) -> Doubles:
    """Return what `(N, 12)` impulses did to each joint's second body: `(N, 6)`, about its frame."""
    bodies = poses_of(
        gauge.scene.bodies[end.body].position for gauge in gauges for end in gauge.ends
    ).reshape(-1, 2, 7)
    local = poses_of(
        frame for gauge in gauges for frame in (gauge.data.local_frame1, gauge.data.local_frame2)
    )
    frames = composed(bodies, local.reshape(-1, 2, 7))
    locked = np.array([gauge.locked for gauge in gauges])
    rows, motor_rows = _rows(frames, locked, np.array([gauge.coupled for gauge in gauges]))

    # How each row's impulse changes the velocity of every other.
    mobilities = np.array([[end.mobility for end in gauge.ends] for gauge in gauges])
    back = quat.inverse(bodies[:, :, None, 3:])
    forces = np.broadcast_to(rows[:, None, :, :3], (len(gauges), 2, 6, 3))
    arms = frames[:, 1, None, None, :3] - bodies[:, :, None, :3]
    torques = np.cross(arms, forces) + rows[:, None, :, 3:]
    jacobians = np.concatenate([quat.rotate(back, forces), quat.rotate(back, torques)], axis=-1)
    coupling = (jacobians @ mobilities @ jacobians.mT).sum(axis=1)

    later = np.ones_like(locked)
    for axis in _LOCK_ORDER:
        later[:, axis] = ~locked[:, axis]
        pivot = coupling[:, axis, axis, None]
        shares = coupling[:, :, axis] / np.where(pivot > 0, pivot, np.inf) * later * locked[:, axis, None]
        rows = rows - shares[:, :, None] * rows[:, None, axis]
        coupling = coupling - shares[:, :, None] * coupling[:, None, axis]
    total: Doubles = -np.einsum("nr,nrk->nk", impulses, np.concatenate([rows, motor_rows], axis=1))
    return total


def _rows(frames: Doubles, locked: Array, coupled: Array) -> tuple[Doubles, Doubles]:
    """Return the `(N, 6, 6)` forces and torques of a unit impulse on each axis's lock or limit, and motor."""
    first = quat.to_matrix(frames[:, 0, 3:]).mT  # an axis in each row
    second = quat.to_matrix(frames[:, 1, 3:]).mT
    offsets = np.einsum("nij,nj->ni", first, frames[:, 1, :3] - frames[:, 0, :3])
    outwards = np.einsum("ni,nij->nj", offsets * coupled[:, :3], first)
    swing = (np.cross(first, second) * ~coupled[:, 3:, None]).sum(axis=1)
    motors = np.zeros((len(frames), 6, 6))
    motors[:, :3, :3] = np.where(coupled[:, :3, None], _unit(outwards)[:, None], first)
    motors[:, 3:, 3:] = np.where(coupled[:, 3:, None], _unit(swing)[:, None], first)
    # A lock holds one component of the quaternion between the frames.
    turn = quat.multiply(quat.inverse(frames[:, 0, 3:]), frames[:, 1, 3:])
    turn *= np.copysign(1, turn[:, 3:])
    gradients = (turn[:, 3, None, None] * _IDENTITY + np.cross(turn[:, None, :3], _IDENTITY)) / 2 @ first
    rows = motors.copy()
    rows[:, 3:, 3:] = np.where(locked[:, 3:, None], gradients, motors[:, 3:, 3:])
    return rows, motors


def _unit(vectors: Doubles) -> Doubles:
    unit: Doubles = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return unit
