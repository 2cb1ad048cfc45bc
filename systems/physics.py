"""The PHYSICS stage, with FIXED inside it."""

from time import perf_counter

import esper

from ecs_gltf.physics.ragdoll_table import RagdollTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.systems.schedule import Schedule


class PhysicsSystem(esper.Processor):
    """Pushes kinematic poses, steps the engine, and pulls dynamic poses back."""

    def __init__(self, simulation: Simulation, ragdolls: RagdollTable, schedule: Schedule) -> None:
        self._simulation, self._ragdolls, self._schedule = simulation, ragdolls, schedule

    def process(self, dt: float) -> None:
        self._ragdolls.advance(float(dt))
        self._simulation.advance(float(dt), self._run_fixed if self._schedule.fixed else None)

    def _run_fixed(self, dt: float) -> None:
        timings = self._schedule.timings
        for processor in self._schedule.fixed:
            began = perf_counter()
            processor.process(dt)
            name, took = type(processor).__name__, perf_counter() - began
            timings[name] = timings.get(name, 0) + took
            timings["PhysicsSystem"] = timings.get("PhysicsSystem", 0) - took
