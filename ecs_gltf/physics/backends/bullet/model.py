"""`Model`: the pybullet body of a tree, moved and read in the terms of `Backend`."""

import math
from itertools import product

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.physics.backend import DRIVE_GAIN, TIME_STEP, ConstraintSettings, Vector
from ecs_gltf.physics.backends.bullet.client import Client, bullet
from ecs_gltf.physics.backends.bullet.loading import inertial_axes, is_rigid, load
from ecs_gltf.physics.backends.bullet.trees import Tree

_SLEEP = (
    bullet.ACTIVATION_STATE_ENABLE_SLEEPING | bullet.ACTIVATION_STATE_DISABLE_WAKEUP,
    bullet.ACTIVATION_STATE_SLEEP,
)
_WAKE = (
    bullet.ACTIVATION_STATE_ENABLE_WAKEUP | bullet.ACTIVATION_STATE_WAKE_UP,
    bullet.ACTIVATION_STATE_DISABLE_SLEEPING,
)
_Row = tuple[float, ...]


class Model:
    """One pybullet body or multibody. Its methods name bodies and joints by their indices in `tree`."""

    def __init__(self, client: Client, tree: Tree, anchor: "Model | None") -> None:
        self.tree = tree
        self.anchor = anchor
        self.motion = tree.bodies[-1].settings.motion
        self.dynamic = self.motion == "dynamic"
        self.is_rigid = is_rigid(tree)
        self.axes = inertial_axes(tree)
        self.inverse_axes: list[Vector] = quat.inverse(self.axes).tolist()
        self.parts = [  # each shape, with its body and its position in that body's inertial axes
            (place, shape, quat.rotate(self.inverse_axes[place], shape.pose[:3]).tolist())
            for place, body in enumerate(tree.bodies)
            for shape in body.settings.shapes
        ]
        self.thinnest = min((shape.geometry.thickness for _, shape, _ in self.parts), default=math.inf)
        self.load(client)

    def load(self, client: Client) -> None:
        """Create the model's body in a pybullet connection, with its collisions off."""
        self.client = client
        self.id, self.links = load(client, self.tree, self.axes)
        self.indices = [next(iter(body_links)) for body_links in self.links]
        self.shapes = {
            index: (place, shapes)
            for place, body_links in enumerate(self.links)
            for index, shapes in body_links.items()
            if shapes
        }
        self.set_solid(False)
        if self.anchor:
            for outer, inner in product(self.anchor.shapes, self.links[1]):
                client.setCollisionFilterPair(self.anchor.id, self.id, outer, inner, 0)

    def set_solid(self, solid: bool) -> None:
        """Turn collisions on or off. The lowest mask bit is set if not dynamic, so rays hit only those."""
        for index, (_, (shape, *_)) in self.shapes.items():
            bits = (shape.groups << 1, shape.mask << 1 | (not self.dynamic)) if solid else (0, 0)
            self.client.setCollisionFilterGroupMask(self.id, index, *bits)

    def set_asleep(self, asleep: bool) -> None:
        for state in _SLEEP if asleep else _WAKE:
            self.client.changeDynamics(self.id, -1, activationState=state)

    def frames(self) -> list[_Row]:
        """Return each body's world-space pose in Bullet's inertial axes. `poses` has the body's own axes."""
        position, rotation = self.client.getBasePositionAndOrientation(self.id)
        return [position + rotation, *[state[0] + state[1] for state in self._link_states()]]

    def poses(self) -> Doubles:
        poses = np.array(self.frames())
        poses[:, 3:] = quat.multiply(poses[:, 3:], self.inverse_axes)
        return poses

    def velocities(self) -> list[_Row]:
        linear, angular = self.client.getBaseVelocity(self.id)
        states = self._link_states(computeLinkVelocity=1)
        return [linear + angular, *[state[6] + state[7] for state in states]]

    def _link_states(self, **more: int) -> tuple[tuple[_Row, ...], ...]:
        if not self.tree.joints:
            return ()
        return tuple(self.client.getLinkStates(self.id, self.indices[1:], computeForwardKinematics=1, **more))

    def move_base(self, pose: Vector, velocity: Vector) -> None:
        turn = quat.multiply(pose[3:], self.axes[0]).tolist()
        self.client.resetBasePositionAndOrientation(self.id, pose[:3], turn)  # which zeroes the velocity
        self.client.resetBaseVelocity(self.id, velocity[:3], velocity[3:])

    def place(self, poses: Array, velocities: Array) -> None:
        """Set the base and the joints from the bodies' `(N, 7)` poses and `(N, 6)` velocities."""
        self.move_base(poses[0].tolist(), velocities[0].tolist())
        if not (joints := self.tree.joints):
            return
        parents = [joint.first for joint in joints]
        outer = quat.multiply(poses[parents, 3:], [joint.first_frame[3:] for joint in joints])
        inner = quat.multiply(poses[1:, 3:], [joint.second_frame[3:] for joint in joints])
        turns = quat.multiply(quat.inverse(outer), inner).tolist()
        spins = quat.rotate(quat.inverse(inner), velocities[1:, 3:] - velocities[parents, 3:]).tolist()
        angles = [_coordinates(joint.settings, turn) for joint, turn in zip(joints, turns, strict=True)]
        speeds = [
            [y, z, x] if joint.settings.swing else [x] for joint, (x, y, z) in zip(joints, spins, strict=True)
        ]
        self.client.resetJointStatesMultiDof(self.id, self.indices[1:], angles, speeds)

    def set_drive(self, joint: int, target: Vector, torque: float, gravity: float) -> None:
        """Drive a joint towards a quaternion with up to `torque` N·m. With 0, the motor is dry friction."""
        settings = self.tree.joints[joint].settings
        where = self.id, self.indices[joint + 1], bullet.POSITION_CONTROL
        force = (settings.friction or 0) * gravity + torque
        angles = _coordinates(settings, target)
        gains = {"positionGain": DRIVE_GAIN if torque else 0, "velocityGain": 1}
        if settings.swing:
            self.client.setJointMotorControlMultiDof(*where, angles, [0, 0, 0], [force] * 3, **gains)
        else:
            self.client.setJointMotorControl2(*where, angles[0], 0, force, **gains)

    def push(self, place: int, impulse: Doubles) -> None:
        """Give a body a `(6,)` world-space impulse: over the next step if jointed, or else at once."""
        settings = self.tree.bodies[place].settings
        frame = self.frames()[place]
        if self.tree.joints:
            force, torque = (impulse / TIME_STEP).reshape(2, 3).tolist()
            self.client.applyExternalForce(self.id, self.indices[place], force, frame[:3], bullet.WORLD_FRAME)
            self.client.applyExternalTorque(self.id, self.indices[place], torque, bullet.WORLD_FRAME)
            return
        # Bullet would turn one that has just been placed by the inertia of its old pose.
        spin = np.linalg.solve(self.inertia(place), impulse[3:]) if impulse[3:].any() else impulse[3:]
        velocity = np.add(self.velocities()[0], [*impulse[:3] / settings.mass, *spin]).tolist()
        self.client.resetBaseVelocity(self.id, velocity[:3], velocity[3:])

    def inertia(self, place: int) -> Doubles:
        """Return a body's inertia in world space."""
        turn = quat.to_matrix(self.poses()[place, 3:])
        return np.asarray(turn @ np.asarray(self.tree.bodies[place].settings.inertia) @ turn.T)


def _coordinates(settings: ConstraintSettings, turn: Vector) -> list[float]:
    """Return a turn as a hinge's angle, or as a quaternion that twists about Z from its range's middle."""
    if not settings.swing:
        return [settings.twist_of(turn)]
    x, y, z, w = turn
    sine = math.sin(-settings.twist_middle / 2)
    cosine = math.cos(settings.twist_middle / 2)
    parts = cosine * y - sine * z, cosine * z + sine * y, cosine * x + sine * w, cosine * w - sine * x
    return [part * math.copysign(1, parts[3]) for part in parts]
