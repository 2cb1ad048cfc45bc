"""`Scene`: Rapier's world, and the only holder of views into it, so that a restore can swap them all."""

from collections.abc import Callable
from typing import Any, TypeVar

import rapier3d as rapier

from ecs_gltf.marks import shared

_Key = TypeVar("_Key")
_View = TypeVar("_View")

for _kind in (rapier.RigidBodyHandle, rapier.ColliderHandle, rapier.ImpulseJointHandle):
    shared(_kind)
for _template in (rapier.Isometry3, rapier.GenericJoint):
    shared(_template)


class _Views(dict[_Key, _View]):
    """Views that are looked up when they are first wanted."""

    def __init__(self, look_up: Callable[[_Key], _View]) -> None:
        self._look_up = look_up

    def __missing__(self, key: _Key) -> _View:
        view = self[key] = self._look_up(key)
        return view


class Scene:
    """Rapier's world, with its bodies by number and its joints by handle."""

    def __init__(self, handles: dict[int, rapier.RigidBodyHandle], hooks: object) -> None:
        """`handles` is the engine's record of bodies by number, and `hooks` what may correct contacts."""
        self._handles = handles
        self._hooks = hooks
        self._use(rapier.PhysicsWorld(), has_hooks=False)

    def _use(self, world: rapier.PhysicsWorld, *, has_hooks: bool) -> None:
        self.world = world
        self.settings = world.integration_parameters
        self.collector = rapier.ChannelEventCollector()
        world.event_handler = self.collector  # type: ignore[assignment]
        handles, bodies, joints = self._handles, world.rigid_bodies, world.impulse_joints
        self.bodies = _Views[int, rapier.RigidBody](lambda number: bodies[handles[number]])
        self.joints = _Views[rapier.ImpulseJointHandle, rapier.ImpulseJoint](joints.__getitem__)
        self.motors = _Views[rapier.ImpulseJointHandle, rapier.GenericJoint](lambda one: joints[one].data)
        self.threads = (0, 0)  # the process that started Rapier's threads, and how many
        self._has_hooks = False
        if has_hooks:
            self.install_hooks()

    def install_hooks(self) -> None:
        self.world.physics_hooks = self._hooks  # type: ignore[assignment]
        self._has_hooks = True

    def forget_joint(self, handle: rapier.ImpulseJointHandle) -> None:
        self.joints.pop(handle, None)
        self.motors.pop(handle, None)

    def _export(self) -> tuple[Any, ...]:
        return self.world.snapshot(), self._handles, self._hooks, self._has_hooks

    def _import(
        self, data: bytes, handles: dict[int, rapier.RigidBodyHandle], hooks: object, has_hooks: bool
    ) -> None:
        self._handles = handles
        self._hooks = hooks
        self._use(rapier.PhysicsWorld.restore(data), has_hooks=has_hooks)
