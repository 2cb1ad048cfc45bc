"""The physics feature: bodies and ragdolls, and the PHYSICS stage with FIXED inside it."""

from functools import partial

import esper

from ecs_gltf.physics.api import Physics
from ecs_gltf.physics.engines import engine_named
from ecs_gltf.physics.hooks import PhysicsHooks
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.physics.ragdoll.getting_up import Recoveries
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.sections.physics import PhysicsSection
from ecs_gltf.saving.sections.ragdolls import RagdollsSection
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Schedule, Stage


def install(registry: Registry) -> None:
    storage = registry.storage
    instances = registry[Instances]
    engine = engine_named(registry.options.physics)
    start = partial(engine.start, storage.transforms.thread_pool.threads)
    bodies = registry.add(PhysicsWorld(storage, instances, start, registry.options.gravity))
    registry.add(bodies.table)
    simulation = registry.add(Simulation(storage, instances, bodies, engine.awake_ragdolls))
    registry.add(simulation.constraints)
    registry.add(simulation.movers)
    recoveries = registry.add(
        Recoveries(storage.transforms, instances, registry[PoseBuffer], simulation.queries)
    )
    ragdolls = registry.add(RagdollTable(storage, instances, simulation, recoveries))
    registry.add(Physics(storage, simulation, engine.name))
    registry.add_hooks(PhysicsHooks(storage, bodies.table, ragdolls))
    registry.add_system(PhysicsSystem(simulation, ragdolls, registry.schedule), Stage.PHYSICS)
    registry.add_section(PhysicsSection(simulation, engine.name))
    registry.add_section(RagdollsSection(storage, instances, ragdolls, recoveries))
    registry.cleanup.callback(bodies.close)


class PhysicsSystem(esper.Processor):
    """The system that pushes kinematic poses to the engine, steps it, and pulls dynamic poses back."""

    def __init__(self, simulation: Simulation, ragdolls: RagdollTable, schedule: Schedule) -> None:
        self._simulation = simulation
        self._ragdolls = ragdolls
        self._schedule = schedule

    def process(self, dt: float) -> None:
        self._ragdolls.advance(float(dt))
        self._simulation.advance(float(dt), self._schedule.run_fixed if self._schedule.fixed else None)
