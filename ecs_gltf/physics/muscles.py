"""Drives a ragdoll's joints towards the pose that its clips would have given it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ecs_gltf import quat
from ecs_gltf.kernels.bodies import OFFSET, SCALES
from ecs_gltf.kernels.hierarchy import ROTATION, Nodes
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.backend import MOTOR_GAIN, TIME_STEP
from ecs_gltf.physics.blueprint import limit_of, mirroring, twist_middle
from ecs_gltf.physics.body import Assembly
from ecs_gltf.physics.solids import NO_TURN

# A joint's torque at full strength: this many times the weight that hangs from it, at the assembly's length.
_STRONGEST, _GRAVITY = 1.5, 9.81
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
    assemblies: Assemblies, assembly: Assembly, muscles: Mapping[int, Muscle], nodes: Nodes, dt: float
) -> None:
    bodies, table = assembly.members, assemblies.table
    strengths = [muscles[body.entity].strength if body.entity in muscles else 0 for body in bodies]
    if not any(strengths) and assembly.turns is None:
        return
    rows, rests = [body.row for body in bodies], np.array([body.rest_rotation for body in bodies])
    turns = quat.multiply(quat.inverse(rests), nodes.animated[[body.node for body in bodies], ROTATION])
    to_link = quat.inverse(table.read(rows, OFFSET)[:, 3:])
    turns[:, :3] = quat.rotate(to_link, turns[:, :3] * mirroring(table.read(rows, SCALES)[:, :3]))
    for index, body in enumerate(bodies):
        if not strengths[index] or body.apart is not None:  # A clip turns that from another parent.
            turns[index] = NO_TURN
        if (limit := limit_of(body)) and sum(limit.twist_range):
            turns[index] = quat.multiply(quat.inverse(twist_middle(limit)), turns[index])

    # A motor trails a moving target, so it aims ahead by as much.
    before, assembly.turns = assembly.turns, turns if any(strengths) else None
    if before is not None and dt:
        turns = quat.slerp(before, turns, 1 + min(TIME_STEP * (1 / MOTOR_GAIN - 1.5) / dt, _MOST_LEAD))
    loads = [link.mass for link in assembly.links]
    for index in range(len(loads) - 1, 0, -1):
        if joint := assembly.links[index].constraint:
            loads[joint.parent] += loads[index]
    # Squared, or all but the last tenth would look the same.
    torques = np.square(strengths) * loads * _STRONGEST * _GRAVITY * assembly.length
    assemblies.backend.power(assembly.id, turns, torques.tolist())
