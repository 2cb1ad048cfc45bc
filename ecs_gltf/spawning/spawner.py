"""Makes an instance with all that belongs to it: its player, ragdoll, components and nested prefabs."""

from collections.abc import Sequence

import esper

from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.templates import made_from
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.component import local_row

IN_PLACE = local_row((0, 0, 0), (0, 0, 0, 1), 1)


class Spawner:
    def __init__(
        self, world: object, storage: Storage, instances: Instances, hooks: Sequence[InstanceHooks]
    ) -> None:
        self._world = world
        self.storage = storage
        self.instances = instances
        self.hooks = hooks

    def spawn(self, layout: Layout, local: Floats, parent_row: int, components: Sequence[object] = ()) -> int:
        """If anything about it fails, it is taken away again."""
        made: list[int] = []
        try:
            root = self._build(layout, local, parent_row, made)
            for component in components:
                esper.add_component(root, component)
            for feature in self.hooks if components else ():
                feature.given(root, components)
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
        storage = self.storage
        entities = self.instances.spawn(layout, local, parent_row)
        made.append(root := entities[0])
        for feature in self.hooks:
            feature.spawned(layout, entities)
        for place, templates in layout.own.items():
            for component in made_from(templates, layout.resolver(entities)):
                esper.add_component(root + place, component)
                self.instances.made_for(root)[root + place, type(component)] = component
        for place, prefab in layout.nested.items():
            inner = self._build(prefab._layout(None), IN_PLACE, storage.transforms.rows[root + place], made)
            self.instances.nested_in(root)[root + place] = inner
        return root
