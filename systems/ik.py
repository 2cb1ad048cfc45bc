"""The IK feature, whose solvers run at the start of the POSE stage."""

from collections.abc import Sequence

import esper
import numpy as np

from ecs_gltf.animation.modifiers.ik.foot_placement import Ground
from ecs_gltf.animation.modifiers.ik.table import SolverTable
from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.physics.character.advance import find_airborne
from ecs_gltf.physics.collision.queries import GROUND
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    solvers = registry[SolverTable]
    registry.add_hooks(_SolverHooks(solvers))
    system = IKSystem(registry.storage, solvers, _PhysicsGround(registry[Simulation]))
    registry.add_system(system, Stage.POSE)


class _SolverHooks(InstanceHooks):
    """The hooks that undo IK's edits to the pose before a reload or a close."""

    def __init__(self, solvers: SolverTable) -> None:
        self._solvers = solvers

    def restore(self) -> None:
        self._solvers.restore()


class _PhysicsGround:
    """The `Ground` that is made of a world's colliders."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._bodies = simulation.world.table

    def find_airborne(self, nodes: Ints) -> Array:
        self._simulation.prepare()
        airborne = np.empty(len(nodes), bool)
        find_airborne(self._bodies.broad_phase.current(with_bones=False), nodes, airborne)
        return airborne

    def mask_of(self, groups: Sequence[str] | None) -> int:
        return self._bodies.groups.mask(groups)

    def cast(self, rays: Doubles) -> Doubles:
        return self._simulation.queries.cast_many(rays, GROUND)


class IKSystem(esper.Processor):
    """The system that runs every IK solver."""

    def __init__(self, storage: Storage, solvers: SolverTable, ground: Ground) -> None:
        self._storage = storage
        self._solvers = solvers
        self._ground = ground

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._solvers.solve(float(dt), self._ground)
