"""The IK feature, whose solvers run at the start of the POSE stage."""

import esper

from ecs_gltf.animation.modifiers.ik.components import FootIK
from ecs_gltf.animation.modifiers.ik.foot_placement import GroundRay
from ecs_gltf.animation.modifiers.ik.table import SolverTable
from ecs_gltf.physics.api import Physics
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    solvers = registry[SolverTable]
    registry.add_hooks(_SolverHooks(solvers))
    system = IKSystem(registry.storage, solvers, registry[Physics], registry[ControllerTable])
    registry.add_system(system, Stage.POSE)


class _SolverHooks(InstanceHooks):
    """The hooks that undo IK's edits to the pose before a reload or a close."""

    def __init__(self, solvers: SolverTable) -> None:
        self._solvers = solvers

    def restore(self) -> None:
        self._solvers.restore()


class IKSystem(esper.Processor):
    """The system that runs every IK solver, and gives foot placement its ground rays through physics."""

    def __init__(
        self, storage: Storage, solvers: SolverTable, physics: Physics, controllers: ControllerTable
    ) -> None:
        self._storage = storage
        self._solvers = solvers
        self._physics = physics
        self._controllers = controllers

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._solvers.solve(float(dt), self._ray_for)

    def _ray_for(self, entity: int, feet: FootIK) -> GroundRay | None:
        """Return the ground raycast for an entity's feet, or None while its character is airborne."""
        transforms = self._storage.transforms
        if self._controllers.is_airborne([entity, *transforms.entities_above(transforms.rows[entity])]):
            return None
        return self._physics._ground_ray(entity, feet.mask)
