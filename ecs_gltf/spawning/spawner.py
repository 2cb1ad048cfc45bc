"""The spawning of a whole instance, with its player, ragdoll, components and nested prefabs."""

from bisect import bisect
from collections.abc import Iterable, Sequence

import esper

from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.templates import instantiate
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.component import local_row

IDENTITY_LOCAL = local_row((0, 0, 0), (0, 0, 0, 1), 1)


class Spawner:
    """The builder of whole instances, which runs each feature's `InstanceHooks` on them."""

    def __init__(
        self, world: object, storage: Storage, instances: Instances, hooks: Sequence[InstanceHooks]
    ) -> None:
        self._world = world
        self.storage = storage
        self.instances = instances
        self.hooks = hooks

    def spawn(
        self, layout: Layout, locals_: Floats, parent_row: int, components: Sequence[Sequence[object]]
    ) -> list[int]:
        """Spawn some instances and return their roots. If any part fails, remove them all and raise.

        `locals_` has the roots' `(3, 4)` transforms, relative to `parent_row`, which may be NONE.
        `components` has those to add to each root.
        """
        roots: list[int] = []
        outermost: list[int] = []
        try:
            for local in locals_:
                first = len(roots)
                try:
                    self._build(layout, local, parent_row, roots, roots[0] if roots else None)
                finally:
                    outermost += roots[first : first + 1]
            for root, given in zip(outermost, components, strict=True):
                for component in given:
                    esper.add_component(root, component)
                for feature in self.hooks if given else ():
                    feature.given(root, given)
            self.storage.sync()
            self._announce(roots, outermost)
        except Exception:
            self.undo(outermost)
            raise
        return outermost

    def _announce(self, roots: list[int], outermost: list[int]) -> None:
        """Call each instance's `on_spawn`, after those of the instances that are nested in it."""
        for instance in sorted(roots, key=lambda root: (bisect(outermost, root), -root)):
            layout = self.instances.layout_of(instance)
            if on_spawn := layout.prefab._on_spawn:
                on_spawn(instance, layout.scene, self._world)
                self.storage.sync()

    def undo(self, roots: Sequence[int]) -> None:
        """Delete at once the instances of a spawn that has failed."""
        for root in roots:
            if root not in self.storage.transforms.despawned:
                self.storage.undo(root)

    def _build(
        self, layout: Layout, local: Floats, parent_row: int, roots: list[int], twin: int | None = None
    ) -> int:
        """Create an instance and its nested instances, append each root to `roots`, and return its own."""
        entities = self.instances.spawn(layout, local, parent_row, twin)
        roots.append(entities[0])
        self._equip(layout, entities, layout.nested, roots)
        return entities[0]

    def respawn(self, layout: Layout, entities: list[int], nested: Iterable[int]) -> None:
        """Create an instance with the ids that it had, and with nested instances only at some places."""
        self._equip(layout, self.instances.spawn(layout, IDENTITY_LOCAL, ids=entities), nested, [])

    def _equip(self, layout: Layout, entities: list[int], nested: Iterable[int], roots: list[int]) -> None:
        root = entities[0]
        for feature in self.hooks:
            feature.spawned(layout, entities)
        for place, templates in layout.templates.items():
            for component in instantiate(templates, layout.resolver(entities)):
                esper.add_component(entities[place], component)
                self.instances.made_for(root)[entities[place], type(component)] = component
        for place in nested:
            row = self.storage.transforms.rows[entities[place]]
            inner = self._build(layout.nested[place]._layout(None), IDENTITY_LOCAL, row, roots)
            self.instances.nested_in(root)[entities[place]] = inner
