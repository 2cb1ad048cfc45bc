"""The sections of the components that differ from their prefabs': the engine's, and then the game's own."""

from typing import Any

import esper

from ecs_gltf import marks
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.asset.model.templates import comparable_form, instantiate
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.saving.file.engine_types import RECIPES
from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Pivot, Storage
from ecs_gltf.scene.tag_table import TagTable
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.spawning.merging import set_component

_SAVED_ELSEWHERE = frozenset({Transform, Pivot, AnimationPlayer, Ragdoll})


class _ComponentsSection(Section):
    def __init__(self, storage: Storage, instances: Instances) -> None:
        self._storage = storage
        self._instances = instances

    def _covers(self, kind: type) -> bool:
        raise NotImplementedError

    def write(self, writer: Writer) -> Any:
        kinds = {
            kind
            for kind in [*self._storage.journal, *RECIPES, *writer.catalogue.component_types()]
            if self._covers(kind)
        }
        originals: dict[int, dict[type, Any]] = {}
        for root in filter(self._instances.is_root, writer.living):
            originals |= self._originals(self._instances.layout_of(root), self._instances.entities_of(root))
        entries = {}
        for entity, components in writer.living.items():
            original = originals.get(entity, {})
            entry: dict[str, Any] = {}
            for kind in filter(kinds.__contains__, original | components):
                if (component := components.get(kind)) is original.get(kind):
                    continue
                with writer.about(entity, kind):
                    if component is None:
                        entry[writer.name_of(kind)] = None
                    elif kind not in original or not _are_alike(component, original[kind], writer):
                        is_own = kind in original and self._instances.maker_of(entity, component) is not None
                        entry[writer.name_of(kind)] = {
                            "changed" if is_own else "added": writer.component(component)
                        }
            if entry:
                entries[str(entity)] = entry
        return entries

    def _originals(self, layout: Layout, entities: Any) -> dict[int, dict[type, Any]]:
        """Return the components that an instance would have if it were spawned now, by entity."""
        originals = [*map(dict.copy, layout.shared)]
        for place, templates in layout.templates.items():
            originals[place] |= {type(one): one for one in instantiate(templates, layout.resolver(entities))}
        if self._covers(Mesh):
            layout.add_meshes(originals, entities)
        return dict(zip(entities, originals, strict=True))

    def read(self, data: Any, reader: Reader) -> None:
        def take(entity: int, entry: Any) -> None:
            for name, change in entry.items():
                with reader.at(f"/{self.name}/{entity}/{name}"):
                    self._take(entity, reader.type_named(name), change, reader)

        reader.each(data, f"/{self.name}", take)
        for entity in (entity for entity in reader.lost if str(entity) in data):
            message = f"the {' and '.join(data[str(entity)])} of entity {entity} went with its node"
            reader.log.dropped("unmatched", f"/{self.name}/{entity}", message)
        with reader.tolerating(f"/{self.name}"):
            self._storage.sync()

    def _take(self, entity: int, kind: type, change: Any, reader: Reader) -> None:
        if not self._covers(kind) or entity not in self._storage.journal.entities:
            raise ValueError(f"there is no entity {entity} that could have a {kind.__name__}")
        if change is None:
            set_component(entity, kind, None)
            return
        ((how, value),) = change.items()
        if not isinstance(component := reader.value(value), kind):
            raise ValueError(f"expected a {kind.__name__}, not a {type(component).__name__}")
        esper.add_component(entity, component, kind)
        if how == "changed":
            self._instances.made_for(self._instances.locate(entity)[0])[entity, kind] = component


def _are_alike(component: Any, original: Any, writer: Writer) -> bool:
    if isinstance(component, Mesh):
        return component.data is original.data and component.weights.tolist() == original.weights.tolist()
    if isinstance(component, Skin):
        is_same = component.joints == original.joints and component.inverse_binds is original.inverse_binds
        return is_same and component.dual_quaternion == original.dual_quaternion
    try:
        return writer.are_alike(component, original)
    except TypeError:  # What cannot be stored need not be, if the prefab gives it as it is.
        return type(component) not in RECIPES and comparable_form(component, int) == comparable_form(
            original, int
        )


class EngineComponentsSection(_ComponentsSection):
    name = "components"
    derives = (TagTable,)

    def _covers(self, kind: type) -> bool:
        return kind in RECIPES and kind not in _SAVED_ELSEWHERE


class GameSection(_ComponentsSection):
    """It comes last, since the game's components may hold any of the engine's."""

    name = "game"

    def _covers(self, kind: type) -> bool:
        return is_the_games(kind)


def is_the_games(kind: type) -> bool:
    """Return whether a type of component is the game's own, and part of its state."""
    return kind not in RECIPES and kind is not Pivot and marks.mark_of(kind) != "transient"
