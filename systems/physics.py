"""The PHYSICS stage, with FIXED inside it."""

import esper

from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.systems.schedule import Schedule


class PhysicsSystem(esper.Processor):
    """Pushes kinematic poses, steps the engine, and pulls dynamic poses back."""

    def __init__(self, simulation: Simulation, ragdolls: RagdollTable, schedule: Schedule) -> None:
        self._simulation, self._ragdolls, self._schedule = simulation, ragdolls, schedule

    def process(self, dt: float) -> None:
        self._ragdolls.advance(float(dt))
        self._simulation.advance(float(dt), self._schedule.run_fixed if self._schedule.fixed else None)
