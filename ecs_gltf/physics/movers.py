"""Moves the nodes of kinematic bodies that have a velocity of their own."""

from collections.abc import Sequence

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import RigidBody
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.physics.poses import coasted
from ecs_gltf.scene.prefab.labels import is_bone
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.store import Store, keys_in
from ecs_gltf.scene.transform.table import TransformTable


def velocity_along(rigid: RigidBody, matrix: Doubles) -> Doubles:
    """Return a body's `(6,)` given velocity in the space that a matrix maps its node to, without scale."""
    axes = matrix[:3, :3] / np.maximum(np.linalg.norm(matrix[:3, :3], axis=0), 1e-30)
    handedness = np.sign(np.linalg.det(axes))  # In a mirror, turns go the other way round.
    return np.concatenate([axes @ rigid.linear_velocity, handedness * axes @ rigid.angular_velocity])


class Movers(Store):
    """The store of kinematic `RigidBody` components with a velocity, steady in the parent's space."""

    kinds = (RigidBody,)

    def __init__(self, transforms: TransformTable) -> None:
        self._transforms = transforms
        self.bodies: dict[int, RigidBody] = {}
        self.motions: dict[int, Doubles] = {}  # a velocity in the parent's space, and a centre in its own

    def update(self, entity: int, components: Components) -> None:
        rigid = components.get(RigidBody)
        if rigid and rigid.motion == "kinematic" and rigid._has_velocity and not is_bone(components):
            if self.bodies.get(entity) is not rigid:
                self.motions.pop(entity, None)
                self.bodies[entity] = rigid
        elif entity in self.bodies:
            self.retire([entity])

    def reparented(self, entity: int) -> None:
        self.motions.pop(entity, None)

    def retire(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self.bodies, entities):
            del self.bodies[entity]
            self.motions.pop(entity, None)

    def advance(self, dt: float) -> None:
        """Move and turn each node about its centre of mass for `dt` seconds."""
        table = self._transforms
        for entity in self.bodies.keys() - self.motions.keys():
            self.motions[entity] = self._motion_of(entity)
        rows = np.array([table.rows[entity] for entity in self.motions])
        motions = np.array([*self.motions.values()])
        local = table.local[rows].astype(np.float64)
        arms = motions[:, 6:] * local[:, SCALE, :3]
        centres = local[:, POSITION, :3] + quat.rotate(local[:, ROTATION], arms)
        poses = coasted(np.hstack([centres, local[:, ROTATION]]), motions[:, :6], dt)
        turns = poses[:, 3:] / np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        table.local[rows, POSITION, :3] = poses[:, :3] - quat.rotate(turns, arms)
        table.local[rows, ROTATION] = turns
        table.touch_many(rows)

    def _motion_of(self, entity: int) -> Doubles:
        rigid = self.bodies[entity]
        row = self._transforms.rows[entity]
        _, rotation, scale = self._transforms.local[row]
        velocity = velocity_along(rigid, quat.to_matrix(rotation) * np.sign(scale[:3]))
        parent_scale = np.linalg.norm(self._transforms.world_above(row)[:3, :3], axis=0)
        velocity[:3] /= np.where(parent_scale > 0, parent_scale, 1)
        return np.concatenate([velocity, rigid.center_of_mass or (0, 0, 0)])
