"""Finds the bones that a solver turns, and what it needs to know of their rest pose."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import esper
import numpy as np

from ecs_gltf.animation.modifiers.ik.components import ChainIK, FootIK, LookAt, Solver, TwoBoneIK
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.humanoid.roles import SIDES
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import stops_of
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.animation.ik.bones import BALL, FREE, HINGE
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage

_BENT = 0.02  # the sine of a bend at rest that shows which way a limb folds


class Limit(NamedTuple):
    """A bone's joint limit, in the form that the IK kernels take."""

    kind: int = FREE
    axis: Any = (0, 0, 0)  # in the bone's space
    min_angle: float = 0  # radians: of a hinge, or of a ball joint's twist
    max_angle: float = 0
    swing: float = 0  # radians: the half-angle of a ball joint's cone
    stops: Any = np.zeros((0, 4))  # (N, 4) planes that bound the swing


class BoneChains:
    """The hierarchy and rest pose queries that set up a solver. Bones are given as entities."""

    def __init__(self, storage: Storage, instances: Instances) -> None:
        self._storage = storage
        self._instances = instances

    def above(self, entity: int) -> list[int]:
        """Return an entity's ancestors, nearest first."""
        return self._storage.transforms.entities_above(self._storage.row_of(entity))

    def bones_of(self, entity: int, solver: Solver) -> list[int]:
        """Return a solver's bones, top first; for `FootIK`, the pelvis and each leg's thigh, shin and foot.

        A leg that has been despawned is left out. Raise ValueError if the hierarchy does not have the
        bones that the solver needs.
        """
        if isinstance(solver, FootIK):
            feet = filter(esper.entity_exists, solver.feet or ())
            legs = [self._limb(solver, foot) for foot in feet] if solver.feet else self._legs(entity)
            if not legs:
                return []
            shared = [
                bone for bone in self.above(legs[0][0]) if all(bone in self.above(leg[0]) for leg in legs)
            ]
            if not shared or entity not in self.above(shared[0]):
                raise ValueError(
                    f"the legs of the FootIK of {self._storage.describe(entity)} need a pelvis below it"
                )
            return [shared[0], *(bone for leg in legs for bone in leg)]
        if isinstance(solver, TwoBoneIK):
            return self._limb(solver, entity, solver.upper, solver.lower)
        assert isinstance(solver, LookAt | ChainIK)
        return [*self._chain(solver, entity, solver.bones - isinstance(solver, LookAt)), entity]

    def _chain(self, solver: Solver, entity: int, count: int) -> list[int]:
        """Return an entity's nearest `count` ancestors, top first."""
        if len(above := self.above(entity)) < count:
            raise ValueError(
                f"a {type(solver).__name__} needs {count} above {self._storage.describe(entity)}, which has "
                f"{len(above)}: it belongs on the bone at the end, such as a hand"
            )
        return above[:count][::-1]

    def _limb(
        self, solver: Solver, tip: int, upper: int | None = None, lower: int | None = None
    ) -> list[int]:
        lower = self._chain(solver, tip, 1 if upper else 2)[-1] if lower is None else lower
        upper = self._chain(solver, lower, 1)[0] if upper is None else upper
        if upper not in self.above(lower) or tip in (lower, *self.above(lower)):
            names = ", ".join(map(self._storage.describe, (upper, lower, tip)))
            raise ValueError(f"these are not an upper bone, a lower one below it, and their end: {names}")
        return [upper, lower, tip]

    def _legs(self, entity: int) -> list[list[int]]:
        """Return the thigh, shin and foot of each whole leg of the first humanoid at or below an entity."""
        for root in self._storage.transforms.subtree(self._storage.row_of(entity)):
            if asset := self._instances.asset_of(root):
                roles = humanoid_of(asset).nodes
                legs = [[f"{bone}_{side}" for bone in ("thigh", "shin", "foot")] for side in SIDES]
                if all(role in roles for leg in legs for role in leg):
                    whole = []
                    for leg in legs:
                        with suppress(NotFoundError):
                            whole.append([self._instances.find_node(root, roles[role]) for role in leg])
                    return whole
        raise ValueError(
            f"no bones of {self._storage.describe(entity)} look like legs: give FootIK its feet="
        )

    def model_of(self, entity: int) -> int:
        """Return the root of the model that a bone is in."""
        return self._instances.model_of(entity)

    def at_rest(self, entity: int, above: int) -> Doubles:
        """Return the `(4, 4)` rest matrix from an entity's space to that of its ancestor `above`."""
        return self._instances.rest_matrix(entity, above)

    def limit_of(self, entity: int) -> Limit:
        """Return an entity's `JointLimit` as a `Limit`, which is FREE if the entity has none."""
        limit = self._storage.journal.entities[entity].get(JointLimit)
        if limit is None:
            return Limit()
        axis = limit._unit_axis
        if limit.type == "hinge":
            return Limit(HINGE, axis, limit.min, limit.max)
        min_twist, max_twist = limit.twist_range
        return Limit(BALL, axis, min_twist, max_twist, limit.swing, stops_of(limit))

    def bend_axis_of(self, upper: int, lower: int, tip: int, *, is_leg: bool) -> Limit:
        """Return a `Limit` with the axis, in `lower`'s space, about which a straight limb bends.

        The axis is that of the hinge, or else that of the limb's bend at rest. With neither, a leg's knee
        goes forward, and any other limb's axis is zero.
        """
        limit = self.limit_of(lower)
        model = self.model_of(lower)
        if limit.kind == HINGE and limit.min_angle + limit.max_angle:
            return Limit(HINGE, limit.axis * math.copysign(1, limit.min_angle + limit.max_angle))
        top, middle, end = (self.at_rest(bone, model) for bone in (upper, lower, tip))
        first = (middle - top)[:3, 3]
        second = (end - middle)[:3, 3]
        axis = np.cross(first, second)
        if np.linalg.norm(axis) <= _BENT * np.linalg.norm(first) * np.linalg.norm(second):
            if limit.kind == HINGE:
                return Limit(FREE, limit.axis)
            axis = np.cross((0, 0, 1), first) * is_leg  # A knee goes forward.
        local = np.linalg.pinv(middle[:3, :3]) @ axis * np.sign(np.linalg.det(middle[:3, :3]))
        return Limit(FREE, local / (np.linalg.norm(local) or 1))
