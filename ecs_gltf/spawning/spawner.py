"""Makes an instance with all that belongs to it: its player, ragdoll, components and nested prefabs."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import esper

from ecs_gltf.animation.player import AnimationPlayer
from ecs_gltf.animation.rig import Rig
from ecs_gltf.animation.table import PlayerTable
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.physics import Collider, JointLimit, RigidBody
from ecs_gltf.asset.templates import made_from
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.layout import Layout
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.transform import local_row
from ecs_gltf.spawning.bodies import apply_given_body

IN_PLACE = local_row((0, 0, 0), (0, 0, 0, 1), 1)


class Spawner:
    def __init__(
        self,
        world: object,
        storage: Storage,
        instances: Instances,
        players: PlayerTable,
        ragdolls: RagdollTable,
        bodies: BodyTable,
    ) -> None:
        self._world, self.storage, self.instances = world, storage, instances
        self.players, self._ragdolls = players, ragdolls
        self.bodies = bodies
        self._rigs = WeakKeyDictionary[Any, Rig]()  # by prefab

    def spawn(self, layout: Layout, local: Floats, parent_row: int, components: Sequence[object] = ()) -> int:
        """If anything about it fails, it is taken away again."""
        made: list[int] = []
        try:
            root = self._build(layout, local, parent_row, made)
            for component in components:
                esper.add_component(root, component)
            if any(isinstance(component, Collider | RigidBody | JointLimit) for component in components):
                table = self.storage.transforms
                apply_given_body(root, table.subtree(table.rows[root])[1:])
            self.storage.sync()
            for one in reversed(made):
                inner = self.instances.layout_of(one)
                if hooks := inner.prefab._on_spawn:
                    hooks(one, inner.scene, self._world)
                    self.storage.sync()
        except Exception:
            self.undo(made[:1])
            raise
        return root

    def undo(self, roots: Sequence[int]) -> None:
        for root in roots:
            if root not in self.storage.transforms.despawned:
                self.storage.undo(root)

    def _build(self, layout: Layout, local: Floats, parent_row: int, made: list[int]) -> int:
        storage, entities = self.storage, self.instances.spawn(layout, local, parent_row)
        made.append(root := entities[0])
        if has_player(layout):
            rig, nodes = self.rig_of(layout, entities)
            storage.give(
                root, AnimationPlayer.__new__(AnimationPlayer)._set_up(rig.clips, nodes, rig), self.players
            )
        if has_ragdoll(layout):
            storage.give(root, Ragdoll(), self._ragdolls)
        for place, templates in layout.own.items():
            for component in made_from(templates, layout.resolver(entities)):
                esper.add_component(root + place, component)
                self.instances.made_for(root)[root + place, type(component)] = component
        for place, prefab in layout.nested.items():
            inner = self._build(prefab._layout(None), IN_PLACE, storage.transforms.rows[root + place], made)
            self.instances.nested_in(root)[root + place] = inner
        return root

    def rig_of(self, layout: Layout, entities: Sequence[int]) -> tuple[Rig, Sequence[int]]:
        """And an instance's entity for each of its nodes."""
        rig, places = self._rigs.get(layout.prefab), layout.places
        if rig is None or rig.asset is not layout.asset:
            rig = self._rigs[layout.prefab] = Rig(layout.asset)
        return rig, tuple([entities[places[node]] if node in places else NONE for node in rig.nodes])


def has_player(layout: Layout) -> bool:
    return bool(layout.asset.clips) and AnimationPlayer not in layout.asset.scenes[layout.scene].without


def has_ragdoll(layout: Layout) -> bool:
    return layout.has_tagged_bones and Ragdoll not in layout.asset.scenes[layout.scene].without
