"""Holds a powered ragdoll up, by a spring from each bone to where its clips would have put it."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics.bodies import CURRENT, PREVIOUS, VELOCITY
from ecs_gltf.kernels.physics.constraints import animated_centres
from ecs_gltf.physics.backend import ORIGIN
from ecs_gltf.physics.body import Articulation
from ecs_gltf.physics.poses import composed, frames_of, relative
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.transform.table import TransformTable

BREAK_SPEED = 3.0  # m/s: by default, a pin bears the impulse that would give the whole body this speed
_FREQUENCY = 7.0  # rad/s, of the springs, which are critically damped
_MEMORY = 0.4  # seconds over which blows add up
_FASTEST = 20.0  # m/s: a target that goes faster has jumped, by a cut between clips or a teleport
_FURTHEST = 0.5  # of the ragdoll's length: how far its top bone may be from its target


class Pin:
    """The springs of one ragdoll, and its balance."""

    def __init__(self, root: int, break_impulse: float | None) -> None:
        self._root = root  # a row of the transform table
        self.break_impulse = break_impulse
        self._articulation: Articulation | None = None
        self._stagger = np.zeros(3)  # N·s: the level part of the recent blows
        # As they were at the last frame.
        self._root_pose = np.array(ORIGIN)
        self._goals = self._speeds = np.zeros((0, 3))  # of the targets
        self._momentum: Doubles | None = None  # that the body would have if nothing struck it

    def advance(
        self, simulation: Simulation, transforms: TransformTable, tree: Articulation, dt: float
    ) -> bool:
        """Queue the springs' impulses for a frame, and return whether the ragdoll still has its balance."""
        world = simulation.world
        table = world.table
        rows = tree.rows
        masses = table.pool.data["mass"][rows].astype(np.float64)
        targets = np.empty((len(rows), 4), np.float32)
        animated_centres(table.columns, rows, transforms.nodes, targets)
        goals = targets[:, :3].astype(np.float64)
        root = frames_of(transforms.nodes.world[[self._root]])[0].ravel()[[0, 1, 2, 4, 5, 6, 7]]
        waiting = simulation.thrusts.setdefault(tree, np.zeros((len(rows), 6)))
        if tree is not self._articulation:
            self._start(simulation, tree, goals, root, dt)
        elif self._has_jumped(root, dt):
            self._carry(simulation, tree, root)
        velocities = world.velocities(rows)[:, :3] + waiting[:, :3] / masses[:, None]
        momentum = masses @ velocities
        blow = momentum - (momentum if self._momentum is None else self._momentum)
        self._stagger = self._stagger * math.exp(-dt / _MEMORY) + blow - world.up * (blow @ world.up)

        # The springs see the last frame, and what the targets have done since is passed on whole.
        errors = self._goals - table.read(rows, CURRENT)[:, :3] + velocities * world.lead
        slips = self._speeds - velocities
        speeds = (goals - self._goals) / dt
        speeds = self._speeds if np.linalg.norm(speeds, axis=1).max() > _FASTEST else speeds
        pull = (_FREQUENCY**2 * errors + 2 * _FREQUENCY * slips) * dt / (1 + _FREQUENCY * dt) ** 2
        weights = np.array([body.rigid.gravity_factor for body in tree.bodies])[:, None] * world.gravity
        impulses = masses[:, None] * (speeds - self._speeds + pull - weights * dt)
        waiting[:, :3] += impulses
        self._momentum = momentum + impulses.sum(axis=0)
        self._goals = goals
        self._speeds = speeds
        self._root_pose = root
        limit = self.break_impulse or BREAK_SPEED * masses.sum()
        return math.hypot(*self._stagger) <= limit and math.hypot(*errors[0]) <= _FURTHEST * tree.length

    def _start(
        self, simulation: Simulation, tree: Articulation, goals: Doubles, root: Doubles, dt: float
    ) -> None:
        """Take up bodies that have just been built, as if their targets had moved with them."""
        self._articulation = tree
        self._speeds = simulation.world.table.read(tree.rows, VELOCITY)[:, :3]
        self._goals = goals - self._speeds * dt
        self._root_pose = root
        self._momentum = None

    def _has_jumped(self, root: Doubles, dt: float) -> bool:
        """Return whether the root has been teleported, or turned so fast that a point 1 m away has been."""
        step = relative(self._root_pose, root)
        return math.hypot(*step[:3]) + 2 * math.hypot(*step[3:6]) > _FASTEST * dt

    def _carry(self, simulation: Simulation, tree: Articulation, root: Doubles) -> None:
        """Move the bodies and their targets as the root has moved."""
        world = simulation.world
        move = composed(root, relative(self._root_pose, np.array(ORIGIN)))
        poses = composed(move, world.poses(tree.rows))
        velocities = quat.rotate(move[3:], world.velocities(tree.rows).reshape(-1, 3)).reshape(-1, 6)
        world.place(tree.rows, poses, velocities)
        for pair in (PREVIOUS, CURRENT):
            world.table.write(tree.rows, pair, composed(move, world.table.read(tree.rows, pair)))
        self._goals = move[:3] + quat.rotate(move[3:], self._goals)
        self._speeds = quat.rotate(move[3:], self._speeds)
        self._momentum = None
