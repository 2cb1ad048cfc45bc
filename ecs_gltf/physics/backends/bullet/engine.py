"""`Backend` on pybullet."""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.physics.constraint import Drive
from ecs_gltf.marks import transient
from ecs_gltf.physics.backend import (
    NO_TURN,
    TIME_STEP,
    WORLD,
    NewBody,
    NewConstraint,
    Pair,
    Shape,
    StepEvents,
    Vector,
)
from ecs_gltf.physics.backends.bullet import corrections
from ecs_gltf.physics.backends.bullet.client import Client, bullet
from ecs_gltf.physics.backends.bullet.islands import Islands
from ecs_gltf.physics.backends.bullet.materials import Materials
from ecs_gltf.physics.backends.bullet.model import Model
from ecs_gltf.physics.backends.bullet.pool import Pool
from ecs_gltf.physics.backends.bullet.trees import find_trees, unsupported
from ecs_gltf.physics.poses import coasted


@transient
class BulletBackend:
    """The `Backend` that runs on pybullet."""

    is_exact = False

    def __init__(self) -> None:
        self._gravity = np.zeros(3)
        self._models: dict[int, Model] = {}  # by Bullet's id
        self._bodies: dict[int, tuple[Model, int]] = {}  # each one's model, and its place in that
        self._joints: dict[int, tuple[Model, int]] = {}
        self._anchored: dict[Model, None] = {}  # those that have an anchor
        self._islands = Islands()
        self._materials = Materials()
        # These get their filter bits at the step, until when their bounds reach back to where they were.
        self._entering: dict[Model, None] = {}
        self._moved: dict[Model, None] = {}  # not dynamic, and added or moved since the last step
        self._sliding: dict[Model, None] = {}  # kinematic, with a velocity
        self._woken: dict[Model, None] = {}  # which the caller has yet to hear of
        # A multibody may sit out the step in which it wakes, and lose its speed and its impulses.
        self._waking: dict[Model, list[tuple[int, Doubles]]] = {}
        self._connect()

    def _connect(self) -> None:
        self._client = Client()
        self._pool = Pool(self._client)
        self._client.resetSimulation(bullet.RESET_USE_DISCRETE_DYNAMICS_WORLD)
        self._client.setPhysicsEngineParameter(
            fixedTimeStep=TIME_STEP,
            numSolverIterations=20,
            splitImpulsePenetrationThreshold=0,  # pybullet ignores a negative one.
            erp=0.8,  # It also scales a ball joint's motor gain, and makes a joint rebound from its limit.
            contactERP=0.2,
            collisionFilterMode=0,  # Both masks must agree; the default is either.
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
        )

    def _reconnect(self) -> None:
        """Move all that is in use to a new connection, since pybullet frees no shape until it disconnects."""
        states = [(model, model.poses(), np.array(model.velocities())) for model in self._models.values()]
        self._client.disconnect()
        self._connect()
        self._models.clear()
        for model, poses, velocities in states:
            model.load(self._client)
            self._enter(self._pool.count(model), poses, velocities)
            is_busy = model.motion == "kinematic" or model in self._islands.awake or model in self._moved
            model.set_asleep(not is_busy)

    def set_gravity(self, gravity: Vector) -> None:
        self._gravity = np.array(gravity, np.float64)
        self.set_pose_targets(
            [*self._joints], np.tile(NO_TURN, (len(self._joints), 1)), [0] * len(self._joints)
        )

    def add(
        self, bodies: Sequence[NewBody], constraints: Sequence[NewConstraint], ignored: Sequence[Pair]
    ) -> None:
        if self._pool.is_bloated:
            self._reconnect()
        self._materials.check(shape.material for body in bodies for shape in body.settings.shapes)
        for tree in find_trees(bodies, constraints, ignored):
            anchor = None if tree.anchor == WORLD else self._bodies[tree.anchor][0]
            poses = np.array([body.pose for body in tree.bodies])
            velocities = np.array([body.velocity for body in tree.bodies], np.float64)
            model = self._pool.take(tree, anchor)
            if anchor:
                poses[0] = anchor.poses()[0]
                velocities[0] = anchor.velocities()[0]
                self._anchored[model] = None
            self._bodies.update((one.id, (model, n)) for n, one in enumerate(tree.bodies) if one.id != WORLD)
            self._joints.update((one.id, (model, n)) for n, one in enumerate(tree.joints))
            if model.dynamic:
                self._wake([model])
            else:
                self._moved[model] = None
                model.set_asleep(False)
            self._enter(model, poses, velocities)

    def _enter(self, model: Model, poses: Doubles, velocities: Doubles) -> None:
        self._models[model.id] = model
        model.place(poses, velocities)
        self._entering[model] = None
        for joint in range(len(model.tree.joints)):
            model.set_drive(joint, NO_TURN, 0, math.hypot(*self._gravity))

    def _models_of(self, bodies: Iterable[int]) -> dict[Model, None]:
        return dict.fromkeys(self._bodies[body][0] for body in bodies if body in self._bodies)

    def remove(self, bodies: Sequence[int]) -> None:
        models = self._models_of(bodies)
        self._disturb(models)
        for model in models:
            for body in model.tree.bodies:
                self._bodies.pop(body.id, None)
            for joint in model.tree.joints:
                del self._joints[joint.id]
            for group in (self._anchored, self._entering, self._moved, self._sliding, self._woken):
                group.pop(model, None)
            self._waking.pop(model, None)
            del self._models[model.id]
            self._islands.remove(model)
            self._pool.give_back(model)

    def connect(self, constraint: NewConstraint) -> None:
        raise unsupported("a Constraint")

    def disconnect(self, constraint: int) -> None:
        raise KeyError(constraint)

    def set_drives(self, constraint: int, drives: Sequence[Drive]) -> None:
        raise KeyError(constraint)

    def load_of(self, constraint: int) -> Doubles:
        raise KeyError(constraint)

    def place(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        self._disturb(models := self._models_of(bodies))
        self._wake(model for model in models if model not in self._islands.awake)
        given = dict(zip(bodies, np.hstack([poses, velocities]), strict=True))
        for model in models:
            given[WORLD] = np.concatenate([model.poses()[0], model.velocities()[0]])
            states = np.array([given[body.id] for body in model.tree.bodies])
            model.place(states[:, :7], states[:, 7:])

    def drive(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        motions = {}
        for number, pose, velocity in zip(bodies, poses.tolist(), velocities.tolist(), strict=True):
            model = self._bodies[number][0]
            motions[model] = pose, velocity
            model.move_base(pose, velocity)
            self._moved[model] = self._sliding[model] = None
            if not any(velocity):
                del self._sliding[model]
        for model in self._anchored:
            if model.anchor in motions:
                model.move_base(*motions[model.anchor])

    def set_pose_targets(self, constraints: Sequence[int], targets: Array, torques: Sequence[float]) -> None:
        for number, target, torque in zip(constraints, targets.tolist(), torques, strict=True):
            model, joint = self._joints[number]
            model.set_drive(joint, target, torque, math.hypot(*self._gravity))

    def apply_impulses(self, bodies: Sequence[int], impulses: Array) -> None:
        for number, impulse in zip(bodies, impulses, strict=True):
            model, place = self._bodies[number]
            model.push(place, impulse)
            if model.tree.joints and model in self._waking:
                self._waking[model].append((place, impulse))

    def allow_sleep(self, bodies: Sequence[int], speed: float) -> None:
        models = self._models_of(bodies)
        self._wake(model for model in models if model not in self._islands.awake)
        self._islands.speeds.update(dict.fromkeys(models, speed))

    def _wake(self, models: Iterable[Model]) -> None:
        for model in models:
            model.set_asleep(False)
            self._islands.awake[model] = self._islands.speeds[model] = 0
            if not model.is_rigid:
                self._waking[model] = []

    def _disturb(self, models: Iterable[Model]) -> None:
        """Wake the sleeping models that touch any of `models`, directly or through each other."""
        sleepers = [model for model in self._islands.around(models) if model not in self._islands.awake]
        self._wake(sleepers)
        self._woken.update(dict.fromkeys(sleepers))

    def step(self) -> StepEvents:
        islands = self._islands
        events = StepEvents()
        while self._entering:
            self._entering.popitem()[0].set_solid(True)
        moving = self._moved | self._sliding
        self._disturb(moving)
        for model in islands.awake:
            corrections.apply_damping(model, self._gravity)
            corrections.soften_bounce(model, self._gravity)
        fast = {one: corrections.shape_centres(one) for one in islands.awake if corrections.may_tunnel(one)}
        waking = [(model, np.array(model.velocities()), pushes) for model, pushes in self._waking.items()]
        self._waking = {}
        # Without split impulses, bodies that overlap rebound. With them, a hinge past its limit stays there.
        self._client.setPhysicsEngineParameter(useSplitImpulse=not self._joints)
        self._client.setGravity(*self._gravity)  # It reaches only the bodies that are awake.
        self._client.stepSimulation()
        for model, velocities, pushes in waking:
            if not np.any(model.velocities()):
                self._catch_up(model, velocities, pushes)
        for model, before in fast.items():
            corrections.undo_tunnelling(model, before, self._blocks)
        contacts = islands.collect(self._client, [*islands.awake, *moving], self._models, events)
        self._materials.match_friction(contacts, self._models)
        self._disturb([*islands.awake, *moving])
        for model in self._moved:
            if model.motion == "static":  # It is as solid asleep, and a step skips it.
                model.set_asleep(True)
        sleepers = islands.find_sleepers(moving)
        for model in sleepers:
            model.place(model.poses(), np.zeros((len(model.links), 6)))
            model.set_asleep(True)
            del islands.awake[model]
        events.woken = _numbers(self._woken)
        events.slept = _numbers(sleepers)
        self._moved.clear()
        self._woken.clear()
        return events

    def _catch_up(self, model: Model, velocities: Doubles, pushes: list[tuple[int, Doubles]]) -> None:
        """Carry a model through the step that it has sat out. Its impulses come one step late."""
        velocities[:, :3] += self._gravity * TIME_STEP * bool(model.tree.bodies[0].settings.mass)
        model.place(coasted(model.poses(), velocities, TIME_STEP), velocities)
        for push in pushes:
            model.push(*push)

    def _blocks(self, other: int, shape: Shape) -> bool:
        """Return whether the model with Bullet's id `other` is still, and collides with a shape."""
        model = self._models[other]
        return model not in self._sliding and any(own.mask & shape.groups for _, own, _ in model.parts)

    def _read(self, bodies: Sequence[int], read: Callable[[Model], Sequence[Vector]]) -> list[Vector]:
        rows = {model: read(model) for model in self._models_of(bodies)}
        return [rows[model][place] for model, place in map(self._bodies.__getitem__, bodies)]

    def poses(self, bodies: Sequence[int]) -> Floats:
        poses = np.reshape(self._read(bodies, Model.frames), (-1, 7))
        inverse_axes = np.reshape(self._read(bodies, attrgetter("inverse_axes")), (-1, 4))
        poses[:, 3:] = quat.multiply(poses[:, 3:], inverse_axes)
        return poses.astype(np.float32)

    def velocities(self, bodies: Sequence[int]) -> Doubles:
        rows = np.reshape(self._read(bodies, Model.velocities), (-1, 6))
        return np.where(np.isfinite(rows), rows, 0.0)

    def close(self) -> None:
        self._client.disconnect()


def _numbers(models: Iterable[Model]) -> list[int]:
    return [body.id for model in models for body in model.tree.bodies if body.id != WORLD]
