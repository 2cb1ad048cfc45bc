"""The hinges and balls of skeletons and chains, with the motors that give them friction and pose them."""

from weakref import WeakKeyDictionary

import rapier3d as rapier
from rapier3d import JointAxis as Axis

from ecs_gltf.physics.backend import ConstraintSettings, NewConstraint, Vector
from ecs_gltf.physics.backends.rapier.parts import AXES, FIRM, STIFF, Part, empty_joint, parts_of
from ecs_gltf.physics.backends.rapier.scene import Scene
from ecs_gltf.physics.backends.rapier.shapes import isometry

_FRAMES = ("local_frame1", "local_frame2"), ("local_frame2", "local_frame1")
# A joint that holds nothing is the way to have two bodies pass through each other.
NO_CONTACT = empty_joint()
_parts = WeakKeyDictionary[ConstraintSettings, list[Part]]()


def insert(
    joints: rapier.ImpulseJointSet,
    part: Part,
    first: rapier.RigidBodyHandle,
    second: rapier.RigidBodyHandle,
    first_frame: rapier.Isometry3,
    second_frame: Vector,
) -> rapier.ImpulseJointHandle:
    """Add a copy of a part's joint between two bodies."""
    joint = part.joint
    outer, inner = _FRAMES[part.swapped]
    setattr(joint, outer, first_frame if part.turn is None else first_frame * part.turn)
    if part.second_frame != second_frame:
        part.second_frame = second_frame
        setattr(joint, inner, isometry(second_frame))
    return (
        joints.insert(second, first, joint, False)
        if part.swapped
        else joints.insert(first, second, joint, False)
    )


class Joint:
    """One hinge or ball in Rapier."""

    __slots__ = ("_base", "_settings", "_torque", "motor")

    def __init__(
        self,
        scene: Scene,
        first: rapier.RigidBodyHandle,
        second: rapier.RigidBodyHandle,
        constraint: NewConstraint,
        gravity: float,
    ) -> None:
        _, settings, _, _, first_frame, second_frame = constraint
        self._settings = settings
        self._base = base = isometry(first_frame)
        self._torque = 0.0
        parts = _parts.get(settings) or _parts.setdefault(settings, _parts_with_motors(settings))
        if parts[0].gravity != gravity:
            parts[0].gravity = gravity
            self._cap(parts[0].joint, gravity)
        joints = scene.world.impulse_joints
        self.motor, *_ = [insert(joints, part, first, second, base, second_frame) for part in parts]

    def set_gravity(self, scene: Scene, gravity: float) -> None:
        self._cap(scene.motors[self.motor], gravity)

    def _cap(self, motor: rapier.GenericJoint, gravity: float) -> None:
        """Update the motors' maximum force, since friction is in proportion to gravity (m/s²)."""
        for axis in _driven_axes(self._settings):
            motor.set_motor_max_force(axis, (self._settings.friction or 0) * gravity + self._torque)

    def drive(self, scene: Scene, turn: Vector, torque: float, gravity: float) -> None:
        """Drive towards the quaternion `turn` with up to `torque` N·m. With 0, the motor is dry friction."""
        settings = self._settings
        motor = scene.motors[self.motor]
        if torque != self._torque:
            self._torque = torque
            for axis in _driven_axes(settings):
                motor.set_motor(axis, 0, 0, STIFF if torque else 0, FIRM)
            self._cap(motor, gravity)
        if torque and settings.swing:
            motor.local_frame1 = self._base * isometry((0, 0, 0, *turn))
        elif torque:
            least, most = settings.twist
            angle = min(max(settings.twist_of(turn), least), most) - settings.twist_middle
            motor.set_motor(Axis.ANG_X, angle, 0, STIFF, FIRM)


def _driven_axes(settings: ConstraintSettings) -> tuple[Axis, ...]:
    return AXES[3:] if settings.swing else AXES[3:4]


def _parts_with_motors(settings: ConstraintSettings) -> list[Part]:
    """Return a constraint's joints, of which the first has the motors."""
    parts = parts_of(settings)
    # Axes that share a cone can have no motors, so those get a joint of their own.
    parts = [Part(empty_joint()), *parts] if settings.swing else parts[-1:]
    for axis in _driven_axes(settings):
        parts[0].joint.set_motor(axis, 0, 0, 0, FIRM)
    return parts
