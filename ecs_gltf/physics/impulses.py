"""Impulses that wait for the next fixed step, and the velocities of bodies."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics.bodies import CENTRE, VELOCITY
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.physics_world import PhysicsWorld


class PendingImpulse(NamedTuple):
    """A world-space impulse (N·s) on the body nearest `point`, or with no point, shared by mass."""

    bodies: list[Body]
    impulse: Doubles
    point: Doubles | None

    def times(self, factor: float) -> "PendingImpulse":
        return self._replace(impulse=self.impulse * factor)


def _movable(bodies: Iterable[Body]) -> list[Body]:
    return list(dict.fromkeys(body.carrier for body in bodies if body.articulation))


def resolve(world: PhysicsWorld, pending: Iterable[PendingImpulse]) -> tuple[list[int], Doubles]:
    """Wake the bodies that are struck, and return their rows and `(N, 6)` linear and angular impulses.

    This waits for the step, so that a ragdoll may be activated before or after it is struck.
    """
    data = world.table.pool.data
    centres = world.table.columns.marks[:, CENTRE, :3]
    rows: list[int] = []
    impulses = [np.zeros((0, 6))]
    for bodies, impulse, point in pending:
        struck = [body for body in bodies if body.articulation]
        if not struck or not impulse.any():
            continue
        if point is None:
            shared = rows_of(_movable(struck))
            rows += shared.tolist()
            impulses.append(np.outer(data["mass"][shared] / data["mass"][shared].sum(), [*impulse, 0, 0, 0]))
        else:
            row = struck[np.linalg.norm(centres[rows_of(struck)] - point, axis=1).argmin()].carrier.row
            rows.append(row)
            impulses.append(np.array([[*impulse, *np.cross(point - centres[row], impulse)]]))
    return brace(world, rows, np.concatenate(impulses))


def brace(world: PhysicsWorld, rows: list[int], impulses: Doubles) -> tuple[list[int], Doubles]:
    """Wake bodies for `(N, 6)` impulses and allow for the speed that they will gain. Return the arguments."""
    data = world.table.pool.data
    world.wake(map(world.table.by_row.__getitem__, rows))
    np.add.at(data["speed"], rows, np.linalg.norm(impulses[:, :3], axis=1) / data["mass"][rows])
    return rows, impulses


def velocity_of(world: PhysicsWorld, bodies: list[Body]) -> Doubles:
    """Return the dynamic bodies' `(6,)` mass-weighted linear velocity and the first's angular velocity.

    With no dynamic body, return the velocity of the first body that is present.
    """
    if movable := _movable(bodies):
        rows = rows_of(movable)
        each = world.velocities(rows)
        return np.concatenate([np.average(each[:, :3], 0, world.table.pool.data["mass"][rows]), each[0, 3:]])
    present = [body for body in bodies if body.present][:1]
    return world.table.read(rows_of(present), VELOCITY)[0] if present else np.zeros(6)


def velocity_at(world: PhysicsWorld, body: Body, point: Doubles) -> Doubles:
    """Return the velocity of a point that moves with a body."""
    velocity = velocity_of(world, [body])
    centre = world.table.columns.marks[body.carrier.row, CENTRE, :3]
    return velocity[:3] + np.cross(velocity[3:], point - centre)


def set_velocity(
    world: PhysicsWorld, bodies: list[Body], linear: Doubles | None, angular: Doubles | None
) -> None:
    """Set the linear or angular velocity, or both, of each body's articulation, as if it were rigid."""
    for articulation in dict.fromkeys(body.articulation for body in bodies if body.articulation):
        poses = world.poses(articulation.rows)
        velocities = world.velocities(articulation.rows)
        masses = world.table.pool.data["mass"][articulation.rows]
        mean = np.average(velocities[:, :3], 0, masses)
        if angular is not None:
            velocities[:, :3] = mean + np.cross(angular, poses[:, :3] - np.average(poses[:, :3], 0, masses))
            velocities[:, 3:] = angular
        if linear is not None:
            velocities[:, :3] += linear - mean
        world.place(articulation.rows, poses, velocities)
