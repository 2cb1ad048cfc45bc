"""The frames of a connection's ends, and its limits and drives as an engine takes them."""

import math
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.constraint import AXES, AxisLimit, Drive
from ecs_gltf.asset.physics.rest_frames import MIRRORED_TURN
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.backend import NO_TURN, ConstraintSettings
from ecs_gltf.physics.constraints.connection import Connection, End
from ecs_gltf.physics.poses import frames_of, relative
from ecs_gltf.scene.transform.table import TransformTable

# A mirrored node's frame has its X negated. That reverses a slide along X, and turns about Y and Z.
_MIRRORED_AXES = np.array([-1, 1, 1, 1, -1, -1])


class Space:
    """The space of an entity's node as it is now, or with no entity, the world's."""

    def __init__(self, transforms: TransformTable, entity: int | None) -> None:
        self._matrix = transforms.world_of(NONE if entity is None else transforms.rows[entity]).astype(
            np.float64
        )
        _, self._rotation, scale = frames_of(self._matrix.T[None])[0]
        self.scale = scale[:3]
        self.is_mirrored = bool(scale[0] < 0)
        self.is_usable = bool(self.scale.all() and np.isfinite(self._matrix).all())

    def to_world(self, end: End) -> Doubles:
        """Return the `(7,)` world pose of a frame in this space."""
        position = self._matrix[:3] @ (*(end.anchor or (0, 0, 0)), 1)
        return np.concatenate(
            [position, quat.multiply(self._rotation, self._mirrored(end.rotation or NO_TURN))]
        )

    def end_at(self, entity: int | None, pose: Doubles) -> End:
        """Return the frame in this space that has a `(7,)` world pose."""
        anchor = np.linalg.solve(self._matrix, (*pose[:3], 1))[:3]
        rotation = self._mirrored(quat.multiply(quat.inverse(self._rotation), pose[3:]).tolist())
        return End(entity, anchor.tolist(), rotation.tolist())

    def _mirrored(self, rotation: object) -> Doubles:
        return np.array(rotation, np.float64) * (MIRRORED_TURN if self.is_mirrored else 1)


def world_frame(transforms: TransformTable, end: End) -> Doubles:
    return Space(transforms, end.entity).to_world(end)


def measure_units(transforms: TransformTable, connection: Connection) -> Doubles:
    """Return what a connection's numbers on each of its six axes are multiplied by for the engine."""
    scale = float(abs(Space(transforms, connection.instance).scale).max())
    mirror = _MIRRORED_AXES if Space(transforms, connection.second.entity).is_mirrored else 1
    units: Doubles = np.array([scale, scale, scale, 1, 1, 1]) * mirror
    return units


def displacement(transforms: TransformTable, connection: Connection) -> Doubles:
    """Return the second frame's offset along each axis of the first, and its twist about each."""
    pose = relative(world_frame(transforms, connection.first), world_frame(transforms, connection.second))
    twists = 2 * np.arctan2(pose[3:6] * math.copysign(1, pose[6]), abs(pose[6]))
    measures: Doubles = np.concatenate([pose[:3], twists]) * np.sign(connection.units)
    return measures


def settings_of(connection: Connection) -> ConstraintSettings:
    constraint = connection.constraint
    return ConstraintSettings(
        [_converted(limit, connection) for limit in constraint.limits],
        collide=constraint.collide,
        break_force=constraint.break_force or math.inf,
        break_torque=constraint.break_torque or math.inf,
    )


def _converted(limit: AxisLimit, connection: Connection) -> AxisLimit:
    unit = connection.units.item(limit._indices[0])
    unit = abs(unit) if len(limit._indices) > 1 else unit
    least, most = sorted(unit * (connection.span if end is None else end) for end in (limit.min, limit.max))
    return replace(limit, min=least, max=most)


def drives_of(connection: Connection) -> list[Drive]:
    """Return a connection's drives, with their targets in the engine's units."""
    drives = []
    for drive in connection.constraint.drives:
        unit = connection.units.item(AXES.index(drive.axis))
        drives.append(
            drive._with(position=drive.position and drive.position * unit, velocity=drive.velocity * unit)
        )
    return drives
