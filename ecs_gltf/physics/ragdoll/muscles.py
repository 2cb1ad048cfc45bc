"""Drives a ragdoll's joints towards the pose that its clips would have given it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ecs_gltf.kernels.physics.constraints import TARGET, aim_drives
from ecs_gltf.kernels.scene.hierarchy import Nodes
from ecs_gltf.physics.backend import DRIVE_GAIN, TIME_STEP
from ecs_gltf.physics.body import Articulation
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.physics_world import PhysicsWorld

# A joint's torque at full strength: this many times the weight that hangs from it, at the ragdoll's length.
_STRONGEST = 1.5
_GRAVITY = 9.81
_MOST_LEAD = 3  # frames


@dataclass(slots=True)
class Muscle:
    strength: float = 0
    goal: float = 0
    rate: float = 0  # strength a second
    left: float = math.inf  # seconds until its bone goes back to animation

    def aim(self, goal: float, seconds: float) -> None:
        self.goal, self.rate = goal, abs(goal - self.strength) / seconds if seconds else 0
        self.strength = self.strength if seconds else goal

    def advance(self, dt: float) -> None:
        self.strength += min(max(self.goal - self.strength, -self.rate * dt), self.rate * dt)
        self.left -= dt


def drive(
    world: PhysicsWorld, driven: Iterable[tuple[Articulation, Mapping[int, Muscle]]], nodes: Nodes, dt: float
) -> None:
    """Set the drives of articulations, each of which comes with its muscles. A stopped one relaxes."""
    data = world.table.pool.data
    bodies = []
    constraints = []
    strongest = []
    strengths = []
    for one, muscles in driven:
        own = [muscles[body.entity].strength if body.entity in muscles else 0 for body in one.jointed]
        if not any(own) and not data["powered"][one.rows].any():
            continue
        loads = one.loads(dict(zip(one.bodies, data["mass"][one.rows].tolist(), strict=True)))
        bodies += one.jointed
        constraints += one.constraints.tolist()
        strongest += [loads[body] * one.length * (not one.stopped) for body in one.jointed]
        strengths += own
    if not bodies:
        return
    rows = np.array(constraints, np.int32)
    # Squared, or all but the last tenth would look the same.
    torques = np.square(strengths) * strongest * _STRONGEST * _GRAVITY
    targets = np.empty((len(rows), 4), np.float32)
    # A drive trails a moving target, so it aims ahead by as much.
    ahead = min(TIME_STEP * (1 / DRIVE_GAIN - 1.5) / dt, _MOST_LEAD) if dt else 0
    aim_drives(world.table.columns, world.constraints.columns, rows, nodes, float(ahead), targets)
    world.constraints.columns.values[rows[torques == 0], TARGET] = 0
    data["powered"][rows_of(bodies)] = np.greater(strengths, 0)
    world.set_drives(rows, targets, torques)
