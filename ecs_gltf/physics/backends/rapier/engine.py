"""`Backend` on Rapier."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.physics.constraint import Drive
from ecs_gltf.physics.backend import (
    SLEEP_DELAY,
    TIME_STEP,
    WORLD,
    BodySettings,
    NewBody,
    NewConstraint,
    Pair,
    StepEvents,
    Vector,
)
from ecs_gltf.physics.backends.rapier import breaking
from ecs_gltf.physics.backends.rapier.ccd import JOINTED_PREDICTION, LONE_PREDICTION, SUBSTEPS, FastBodies
from ecs_gltf.physics.backends.rapier.colliders import Colliders
from ecs_gltf.physics.backends.rapier.connections import Connections, Member, components
from ecs_gltf.physics.backends.rapier.joints import NO_CONTACT, Joint
from ecs_gltf.physics.backends.rapier.materials import Materials
from ecs_gltf.physics.backends.rapier.scene import Scene
from ecs_gltf.physics.backends.rapier.shapes import poses_of, template_of
from ecs_gltf.physics.backends.rapier.touches import Touches

_PASSES = 2
_SPIN_DAMPING = 0.05
_JOINTED_SPIN_DAMPING = 1.0
_THREADING_THRESHOLD = 200  # awake bodies. On fewer, threads cost more than they save. Results are the same.
_STATIC = BodySettings("static", ())


class RapierBackend:
    """The `Backend` that runs on Rapier."""

    is_exact = True

    def __init__(self, threads: int) -> None:
        self._handles: dict[int, rapier.RigidBodyHandle] = {}
        materials = Materials()
        self._scene = scene = Scene(self._handles, materials)
        settings = scene.settings
        settings.dt = TIME_STEP
        settings.normalized_allowed_linear_error = 0.001
        settings.num_solver_iterations = SUBSTEPS
        settings.num_internal_pgs_iterations = _PASSES
        # It also caps how fast an angle is put right, and at the default of 3 a shoulder's twist escapes.
        settings.normalized_max_corrective_velocity = 200
        settings.normalized_max_linear_velocity = 2000
        settings.contact_clustering = False  # or contacts with a mesh have no impulses to tell of
        settings.contact_recycling = False  # or a crate creeps off a turntable, and contacts flicker
        self._gravity = 0.0  # m/s²
        self._most_threads = threads
        self._handles[WORLD] = scene.world.add_body(rapier.RigidBody.fixed())
        self._settings = {WORLD: _STATIC}
        self._dynamic: dict[rapier.RigidBodyHandle, int] = {}
        self._awake: set[int] = set()
        self._drowsy: set[int] = set()  # those that sleep, or may
        self._moving: set[int] = set()  # kinematic bodies that have a velocity
        self._joints: dict[int, Joint] = {}
        self._joints_of: dict[int, list[int]] = {}  # by body
        self._pushed: dict[int, float] = {}  # the speed that each is about to gain
        self._touches = Touches(scene)
        self._colliders = Colliders(scene, self._touches, materials)
        self._fast = FastBodies(scene)
        self._connections = Connections(scene)

    @property
    def _world(self) -> rapier.PhysicsWorld:
        return self._scene.world

    @property
    def _bodies(self) -> dict[int, rapier.RigidBody]:
        return self._scene.bodies

    def set_gravity(self, gravity: Vector) -> None:
        self._world.gravity = rapier.Vec3(*gravity)
        self._gravity = math.hypot(*gravity)
        for joint in self._joints.values():
            joint.set_gravity(self._scene, self._gravity)

    def add(
        self, bodies: Sequence[NewBody], constraints: Sequence[NewConstraint], ignored: Sequence[Pair]
    ) -> None:
        world = self._world
        handles = self._handles
        groups = self._touches.groups
        dynamic = {body.id for body in bodies if body.settings.mass}
        groups.update((body.id, body.id) for body in bodies)
        for constraint in constraints:
            if constraint.first in dynamic:
                groups[constraint.second] = groups[constraint.first]
        joint_counts = Counter(groups[constraint.second] for constraint in constraints)
        for number, settings, pose, velocity in bodies:
            template = template_of(settings)
            body = template.body
            self._settings[number] = settings
            _set_state(body, pose, _unlocked(velocity, settings))
            count = joint_counts[groups[number]]
            if number in dynamic:
                usual = _JOINTED_SPIN_DAMPING if count > 1 else _SPIN_DAMPING
                body.angular_damping = usual if settings.angular_damping is None else settings.angular_damping
                body.soft_ccd_prediction = JOINTED_PREDICTION if count else LONE_PREDICTION
            handles[number] = handle = world.add_body(body)
            self._colliders.add(number, handle, template)
            if number in dynamic:
                self._dynamic[handle] = number
                self._awake.add(number)
                if not count:
                    thickness = min((shape.geometry.thickness for shape in settings.shapes), default=math.inf)
                    self._fast.add_lone(number, thickness)
                elif groups[number] == number:
                    self._fast.add_jointed(number)
        joints = world.impulse_joints
        for constraint in constraints:
            ends = handles[constraint.first], handles[constraint.second]
            self._joints[constraint.id] = Joint(self._scene, *ends, constraint, self._gravity)
            self._joints_of.setdefault(constraint.second, []).append(constraint.id)
        for first, second in ignored:
            joints.insert(handles[first], handles[second], NO_CONTACT, False)

    def remove(self, bodies: Sequence[int]) -> None:
        for number in filter(self._handles.__contains__, bodies):
            del self._settings[number]
            self._bodies.pop(number, None)
            self._colliders.remove(number)
            for joint in self._joints_of.pop(number, ()):
                self._scene.forget_joint(self._joints.pop(joint).motor)
            self._fast.remove(number)
            self._dynamic.pop(self._handles[number], None)
            self._world.remove_body(self._handles.pop(number))
        for numbers in (self._awake, self._drowsy, self._moving):
            numbers.difference_update(bodies)
        self._touches.drop(bodies)

    def connect(self, constraint: NewConstraint) -> None:
        self._connections.add(constraint, self._member(constraint.first), self._member(constraint.second))

    def _member(self, number: int) -> Member:
        group = self._touches.groups.get(number, number)
        return Member(number, self._handles[number], self._settings[number], group)

    def disconnect(self, constraint: int) -> None:
        self._connections.remove(constraint)

    def set_drives(self, constraint: int, drives: Sequence[Drive]) -> None:
        self._connections.set_drives(constraint, drives)

    def load_of(self, constraint: int) -> Doubles:
        if (known := self._connections.known_load(constraint, self._awake)) is not None:
            return known.copy()
        rates = self._connections.rates([constraint], self._substep_rates())
        load: Doubles = self._connections.loads([constraint], rates)[0]
        return load

    def _substep_rates(self) -> Callable[[int], float]:
        """Return a function from a group to its substeps a second: the most that its island asks for."""
        settings = self._world.integration_parameters
        extra = self._fast.extra_substeps()
        groups = self._touches.groups
        moving = (pair for pair in self._touches.pairs() if all(self._settings[body].mass for body in pair))
        pairs = [*self._connections.pairs(), *((groups[a], groups[b]) for a, b in moving)] if extra else []
        islands = components(sorted(extra, key=extra.__getitem__, reverse=True), pairs)
        return lambda group: (
            (settings.num_solver_iterations + extra.get(islands.get(group, group), 0)) / settings.dt
        )

    def place(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        for number, pose, velocity in zip(bodies, poses.tolist(), velocities.tolist(), strict=True):
            _set_state(self._bodies[number], pose, _unlocked(velocity, self._settings[number]))

    def drive(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        known = self._bodies
        for number, pose, velocity in zip(bodies, poses.tolist(), velocities.tolist(), strict=True):
            body = known[number]
            if not (number in self._moving and any(velocity)):
                # However slowly it moves, it must not sleep, and nor may what it carries.
                body.wake_up()
                body.activation = _activation(0 if any(velocity) else 1)
                (self._moving.add if any(velocity) else self._moving.discard)(number)
            _set_state(body, pose, velocity)

    def set_pose_targets(self, constraints: Sequence[int], targets: Array, torques: Sequence[float]) -> None:
        for number, target, torque in zip(constraints, targets.tolist(), torques, strict=True):
            self._joints[number].drive(self._scene, target, torque, self._gravity)

    def apply_impulses(self, bodies: Sequence[int], impulses: Array) -> None:
        # They are spread over the substeps as gravity is, or what holds a body up would lift it.
        for number, push in zip(bodies, (impulses / TIME_STEP).tolist(), strict=True):
            body = self._bodies[number]
            body.add_force(tuple(push[:3]))
            body.add_torque(tuple(push[3:]))
            self._pushed[number] = body.user_force.norm() * TIME_STEP / (body.mass or 1e-3)

    def allow_sleep(self, bodies: Sequence[int], speed: float) -> None:
        for number in bodies:
            if not speed:
                self._bodies[number].wake_up()
            self._bodies[number].activation = _activation(speed)
        if speed:
            self._drowsy.update(bodies)
        else:
            self._drowsy.difference_update(bodies)
        self._awake.update(bodies)

    def step(self) -> StepEvents:
        self._choose_threads()
        gains: dict[int, float] = {}
        for number, gain in self._pushed.items():
            group = self._touches.groups[number]
            gains[group] = max(gains.get(group, 0), gain)
        events = StepEvents()
        if self._connections.changed:
            self._fast.set_efforts(self._connections.efforts())
        self._connections.aim(self._awake)
        watched = self._connections.watched(self._awake)
        self._fast.before_step(self._awake, gains, SUBSTEPS if watched else 1)
        if watched:
            self._step_watching(watched, events)
        else:
            self._world.step()
        for number in self._pushed:
            self._bodies[number].reset_forces(False)
            self._bodies[number].reset_torques(False)
        self._pushed.clear()
        if self._drowsy:
            active = set(map(self._dynamic.get, self._world.active_bodies()))
            events.slept = sorted(self._awake - active)
            events.woken = sorted(self._drowsy.intersection(active) - self._awake)
            self.allow_sleep(events.woken, 0)
        self._touches.collect(events, self._awake)
        self._awake.difference_update(events.slept)
        if events.slept and (resting := self._connections.of(set(events.slept))):
            self._connections.remember(resting, self._connections.rates(resting, self._substep_rates()))
        return events

    def _step_watching(self, breakable: list[int], events: StepEvents) -> None:
        """Step a substep at a time, since Rapier tells only of the last, and a blow may fall in any."""
        substep_rates = self._substep_rates()
        rates = []
        for _ in range(SUBSTEPS):
            self._world.step()
            self._touches.collect(events, self._awake)
            rates.append(self._connections.rates(breakable, substep_rates))
        self._connections.remember(breakable, np.mean(rates, axis=0))
        events.overloaded.update(self._connections.overloaded(breakable))
        if events.overloaded:
            self._give_back(events.overloaded)

    def _give_back(self, overloaded: dict[int, Doubles]) -> None:
        """Return to the bodies at each end of some breaking constraints what those should not have taken."""
        groups = self._touches.groups
        labels = components(groups.values(), self._connections.pairs(without=overloaded))

        def joined_to(bodies: Iterable[int]) -> set[int]:
            wanted = {labels[groups[body]] for body in bodies}
            return {body for body in self._dynamic.values() if labels[groups[body]] in wanted}

        for number, load in overloaded.items():
            given = self._connections.given(number)
            excess = breaking.excess_impulse(load, given.settings)
            for end, impulse in ((given.first, excess), (given.second, -excess)):
                if not (self._settings[end].mass and impulse.any()):
                    continue
                freed = joined_to([end])
                strikers = breaking.strikers_of(freed, impulse, self._touches.touching)
                # A loop is not freed, and what is not dynamic has lost nothing.
                if not {given.first, given.second} <= freed and all(
                    self._settings[one].mass for one in strikers
                ):
                    sharing = sorted(freed | joined_to(strikers))
                    masses = [self._settings[body].mass for body in sharing]
                    bodies = [self._bodies[body] for body in sharing]
                    breaking.share_impulse(bodies, masses, impulse, stick=bool(strikers))

    def _choose_threads(self) -> None:
        """Start the threads that the work deserves. A forked child lacks its parent's, and would hang."""
        enough = _THREADING_THRESHOLD / 2 if self._scene.threads[1] > 1 else _THREADING_THRESHOLD
        pool = os.getpid(), self._most_threads if len(self._awake) >= enough else 1
        if pool != self._scene.threads:
            self._world.set_num_threads(pool[1])
            self._scene.threads = pool

    def poses(self, bodies: Sequence[int]) -> Floats:
        return poses_of(map(attrgetter("position"), map(self._bodies.__getitem__, bodies)))

    def velocities(self, bodies: Sequence[int]) -> Doubles:
        each = map(self._bodies.__getitem__, bodies)
        return np.reshape([body.linvel.to_tuple() + body.angvel.to_tuple() for body in each], (-1, 6))

    def close(self) -> None:
        self._bodies.clear()
        self._world.clear()


@cache
def _activation(speed: float) -> rapier.RigidBodyActivation:
    activation = rapier.RigidBodyActivation.active() if speed else rapier.RigidBodyActivation.cannot_sleep()
    if speed:
        activation.linear_threshold = speed
        activation.angular_threshold = 20 * speed
        activation.time_until_sleep = SLEEP_DELAY
    return activation


def _unlocked(velocity: Vector, settings: BodySettings) -> Vector:
    """Return a velocity without its locked axes, along which Rapier would keep it for ever."""
    return (
        [part * (axis not in settings.locked) for axis, part in enumerate(velocity)]
        if settings.locked
        else velocity
    )


def _set_state(body: Any, pose: Vector, velocity: Vector) -> None:
    """Set a body's pose and velocity from plain sequences, which Rapier takes faster than its own types."""
    body.translation = pose[:3]
    body.rotation = pose[3:]
    body.linvel = velocity[:3]
    body.angvel = velocity[3:]
