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
_MAX_TORQUE_FACTOR = 1.5
_GRAVITY = 9.81
_MAX_LEAD = 3  # frames


@dataclass(slots=True)
class Muscle:
    """The drive strength of one simulated bone, from 0 to 1, as it moves towards a goal."""

    strength: float = 0
    goal: float = 0
    rate: float = 0  # strength a second
    left: float = math.inf  # seconds until its bone goes back to animation

    def aim(self, goal: float, seconds: float) -> None:
        """Start a linear change of strength that reaches `goal` in `seconds`."""
        self.goal = goal
        self.rate = abs(goal - self.strength) / seconds if seconds else 0
        self.strength = self.strength if seconds else goal

    def advance(self, dt: float) -> None:
        self.strength += min(max(self.goal - self.strength, -self.rate * dt), self.rate * dt)
        self.left -= dt


def drive(
    world: PhysicsWorld, driven: Iterable[tuple[Articulation, Mapping[int, Muscle]]], nodes: Nodes, dt: float
) -> None:
    """Set the joint drives of articulations from their muscles (by entity). A stopped ragdoll relaxes."""
    data = world.table.pool.data
    bodies = []
    constraints = []
    load_moments = []
    strengths = []
    for articulation, muscles in driven:
        jointed = articulation.jointed
        joint_strengths = [muscles[body.entity].strength if body.entity in muscles else 0 for body in jointed]
        if not any(joint_strengths) and not data["powered"][articulation.rows].any():
            continue
        masses = data["mass"][articulation.rows].tolist()
        loads = articulation.loads(dict(zip(articulation.bodies, masses, strict=True)))
        bodies += jointed
        constraints += articulation.constraints.tolist()
        load_moments += [loads[body] * articulation.length * (not articulation.stopped) for body in jointed]
        strengths += joint_strengths
    if not bodies:
        return
    rows = np.array(constraints, np.int32)
    # Strength is squared, or only a tenth of its range would make a visible difference.
    torques = np.square(strengths) * load_moments * _MAX_TORQUE_FACTOR * _GRAVITY
    targets = np.empty((len(rows), 4), np.float32)
    # A drive trails a moving target, so it aims ahead by as much.
    lead_frames = min(TIME_STEP * (1 / DRIVE_GAIN - 1.5) / dt, _MAX_LEAD) if dt else 0
    aim_drives(world.table.columns, world.constraints.columns, rows, nodes, float(lead_frames), targets)
    world.constraints.columns.values[rows[torques == 0], TARGET] = 0
    data["powered"][rows_of(bodies)] = np.greater(strengths, 0)
    world.set_pose_targets(rows, targets, torques)
