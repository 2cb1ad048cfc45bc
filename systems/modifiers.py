"""The pose modifiers, in the order in which they edit what clips have made."""

from collections.abc import Sequence
from typing import Any, Protocol

import esper
import numpy as np

from ecs_gltf.animation.modifiers.faces import FaceTable
from ecs_gltf.animation.modifiers.ik.table import SolverTable
from ecs_gltf.animation.modifiers.node_constraints import NodeConstraintTable
from ecs_gltf.animation.modifiers.springs import SpringTable
from ecs_gltf.animation.modifiers.table import ModifierTable
from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.physics.character.advance import find_airborne
from ecs_gltf.physics.collision.queries import GROUND
from ecs_gltf.physics.ragdoll.getting_up import Recoveries
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.sections.modifiers import ModifiersSection
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    storage = registry.storage
    scene = storage, registry[Instances], registry[PoseBuffer]
    solvers = registry.add(SolverTable(*scene, _PhysicsGround(registry[Simulation])))
    # These come after physics, so that they follow a ragdoll as they do a clip.
    secondary: list[ModifierTable[Any]] = [
        FaceTable(*scene),
        NodeConstraintTable(*scene),
        SpringTable(*scene),
    ]
    for table in secondary:
        registry.add_hooks(registry.add(table))
    registry.add_section(ModifiersSection(solvers, registry[FaceTable], registry[SpringTable]))
    registry.add_system(IKSystem(storage, [solvers]), Stage.POSE)
    registry.add_system(RecoverySystem(storage, [registry[Recoveries]]), Stage.POSE)
    registry.add_system(SecondaryMotionSystem(storage, secondary), Stage.PHYSICS)


class Modifier(Protocol):
    """A kernel over all characters, which edits their pose through the `PoseBuffer`."""

    def apply(self, dt: float) -> None: ...


class _ModifierSystem(esper.Processor):
    def __init__(self, storage: Storage, modifiers: Sequence[Modifier]) -> None:
        self._storage = storage
        self._modifiers = modifiers

    def process(self, dt: float) -> None:
        self._storage.sync()
        for modifier in self._modifiers:
            modifier.apply(float(dt))


class RecoverySystem(_ModifierSystem):
    """The system that blends in the ragdolls that are getting up. It follows IK, which so fades in too."""


class IKSystem(_ModifierSystem):
    """The system that runs every IK solver."""


class SecondaryMotionSystem(_ModifierSystem):
    """The system that runs gazes and expressions, then node constraints, and then springs."""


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
