"""Gives an instance its `Ragdoll`, and applies a body that is given to `spawn` to the whole instance."""

from collections.abc import Sequence
from dataclasses import replace

import esper

from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody, StartsLimp
from ecs_gltf.asset.physics.fit import needs_geometry
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.prefab.hooks import InstanceHooks, Reload
from ecs_gltf.scene.prefab.labels import Joint
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage

_STATIC = RigidBody("static")
_FITTED = Collider("mesh")


class PhysicsHooks(InstanceHooks):
    """What physics does when a prefab is spawned or reloaded."""

    def __init__(self, storage: Storage, bodies: BodyTable, ragdolls: RagdollTable) -> None:
        self._storage = storage
        self._bodies = bodies
        self._ragdolls = ragdolls

    def spawned(self, layout: Layout, entities: Sequence[int]) -> None:
        if has_ragdoll(layout):
            self._storage.add_to_spawned(entities[0], Ragdoll(), self._ragdolls)
            if any(isinstance(template, StartsLimp) for template in layout.templates.get(0, ())):
                self._ragdolls.activate(entities[0], 0)

    def given(self, root: int, components: Sequence[object]) -> None:
        if any(isinstance(component, Collider | RigidBody | JointLimit) for component in components):
            table = self._storage.transforms
            _apply_given_body(root, table.subtree(table.rows[root])[1:])

    def reloaded(self, reload: Reload) -> None:
        root = reload.root
        if has_ragdoll(reload.new) and not has_ragdoll(reload.old) and not esper.has_component(root, Ragdoll):
            esper.add_component(root, Ragdoll())
        table = self._storage.transforms
        for entity in (*table.entities_above(table.rows[root]), *reload.entities):
            self._bodies.refit(entity)


def has_ragdoll(layout: Layout) -> bool:
    return layout.has_tagged_bones and Ragdoll not in layout.asset.scenes[layout.scene].without


def _apply_given_body(root: int, below: Sequence[int]) -> None:
    """Rearrange the physics components of a new instance, whose root has those that were given.

    A given `RigidBody` says how the instance's colliders move, and if there are none, one is fitted. A given
    solid `Collider` takes the place of an instance's only one, unless both have sizes and can stand together.
    """
    if esper.has_component(root, CharacterController):
        return
    rigid = esper.try_component(root, RigidBody)
    collider = esper.try_component(root, Collider)
    solids = [node for node in below if (own := esper.try_component(node, Collider)) and not own.trigger]
    parts = [node for node in solids if not esper.has_component(node, Joint)]
    loose = {node: esper.try_component(node, RigidBody) or _STATIC for node in parts}
    loose = {node: body for node, body in loose.items() if not esper.has_component(node, JointLimit)}
    if collider and not collider.trigger and len(solids) == len(loose) == 1:
        ((node, body),) = loose.items()
        if body.motion == "dynamic" or needs_geometry(collider):
            esper.remove_component(node, Collider)
            esper.try_remove_component(node, RigidBody)
            esper.add_component(root, _with_mass(rigid or body, [body]))
            return
    if rigid is None and len(loose) == 1 and esper.has_component(root, JointLimit):
        rigid = next(iter(loose.values()))  # A given limit hangs the instance's only body.
    if rigid is None:
        return
    falls = rigid.motion == "dynamic"
    for node in loose:
        esper.add_component(node, _STATIC if falls else rigid)
    esper.add_component(root, _with_mass(rigid, list(loose.values())))
    is_bare = not loose if falls else not solids
    if collider is None and is_bare and any(esper.has_component(node, Mesh) for node in below):
        esper.add_component(root, _FITTED)


def _with_mass(rigid: RigidBody, replaced: list[RigidBody]) -> RigidBody:
    """Return `rigid` with the summed mass of `replaced`, if it has no mass and each of those has one."""
    masses = [body.mass or 0 for body in replaced]
    return replace(rigid, mass=sum(masses)) if rigid.mass is None and masses and all(masses) else rigid
