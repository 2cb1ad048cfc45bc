"""Adds and removes colliders so that meshes and vast shapes have the lowest numbers.

Rapier works out a contact in the frame of the collider with the lower number. If that is not the mesh, bodies
sink into it; and seen from a small shape, a vast one is so inexact in float32 that it kicks. Rapier gives out
the number that was last freed, so placeholders keep the low ones until they are wanted.
"""

import rapier3d as rapier

from ecs_gltf.physics.backends.rapier.materials import Materials
from ecs_gltf.physics.backends.rapier.scene import Scene
from ecs_gltf.physics.backends.rapier.shapes import Template
from ecs_gltf.physics.backends.rapier.touches import Touches

_PLACEHOLDER = rapier.Collider.ball(1).enabled(False).build()
_FIRST_RESERVE = 256


class Colliders:
    """The colliders of each body, and the placeholders that reserve the low numbers."""

    def __init__(self, scene: Scene, touches: Touches, materials: Materials) -> None:
        self._scene = scene
        self._touches = touches
        self._materials = materials
        self._bodies: dict[int, tuple[rapier.RigidBodyHandle, Template, list[rapier.ColliderHandle]]] = {}
        self._placeholders: list[rapier.ColliderHandle] = []
        self._reserved = self._end = 0  # how many numbers are low, and how many have ever been used
        self._reserve(_FIRST_RESERVE)

    def add(self, number: int, body: rapier.RigidBodyHandle, template: Template) -> None:
        if template.needs_low_ids:
            if len(self._placeholders) < len(template.colliders):
                self._reserve(self._reserved + len(template.colliders))
            for _ in template.colliders:
                self._scene.world.remove_collider(self._placeholders.pop())
        handles = [self._scene.world.add_collider(collider, body) for collider in template.colliders]
        self._bodies[number] = body, template, handles
        for handle, shape in zip(handles, template.shapes, strict=True):
            self._touches.owners[handle] = number, shape.source
            if self._materials.add(handle, shape.material):
                self._scene.world.colliders[handle].active_hooks = rapier.ActiveHooks.MODIFY_SOLVER_CONTACTS
                self._scene.install_hooks()
            self._end = max(self._end, handle.index + 1)

    def remove(self, number: int) -> None:
        _, template, handles = self._bodies.pop(number)
        for handle in handles:
            del self._touches.owners[handle], self._materials.by_collider[handle]
            self._scene.world.remove_collider(handle)
            if template.needs_low_ids:
                self._placeholders.append(self._scene.world.add_collider(_PLACEHOLDER))

    def _reserve(self, more: int) -> None:
        """Make all the numbers so far low, and some more, by moving the other colliders above them."""
        others = {number: entry for number, entry in self._bodies.items() if not entry[1].needs_low_ids}
        self._touches.forget(others)
        for number in others:
            self.remove(number)
        count = self._end + more - self._reserved
        self._placeholders += [self._scene.world.add_collider(_PLACEHOLDER) for _ in range(count)]
        self._reserved = self._end = self._end + more
        for number, (body, template, _) in others.items():
            self.add(number, body, template)
