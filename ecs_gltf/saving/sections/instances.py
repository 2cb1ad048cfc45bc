"""The section that says which entities there are, and which prefabs made them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.saving.file.catalogue import UnmatchedError
from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.spawning.matching import Outline, match_outlines, outline_of
from ecs_gltf.spawning.spawner import Spawner

MAX_ENTITIES = 2_000_000
_LAST_ID = 2**31 - 1 - 2 * MAX_ENTITIES  # Tables hold ids in 32 bits.


class _Scene(NamedTuple):
    """A scene as it was saved, and as it is now."""

    size: int  # in places, then
    layout: Layout | None  # None if its prefab is no longer nested where it was
    old_places: dict[int, int]  # by new place
    nested: set[int]  # the old places that had a prefab


class InstancesSection(Section):
    name = "instances"
    saves = (Instances,)

    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner
        self._instances = spawner.instances
        self._storage = spawner.storage

    def write(self, writer: Writer) -> Any:
        living = writer.living
        scenes: dict[Layout, int] = {}
        spawned: list[dict[str, Any]] = []
        others = set(living)
        for root in filter(self._instances.is_root, living):
            layout = self._instances.layout_of(root)
            if id(layout.prefab) not in writer.catalogue.names:
                raise ValueError(
                    f"{self._storage.describe(root)} is an instance of {layout.prefab!r}, which is not "
                    "among the prefabs that were named. A copy, as from with_clips(), is a prefab of its own"
                )
            entities = self._instances.entities_of(root)
            others.difference_update(entities)
            nested = self._instances.nested_in(root) if layout.nested else {}
            entry = {
                "entities": [] if isinstance(entities, range) else [*entities],
                "despawned": [entity for entity in entities if entity not in living and entity != NONE],
                "nested": {str(node): inner for node, inner in nested.items() if inner in living},
            }
            scene = scenes.setdefault(layout, len(scenes))
            spawned.append(
                {"root": root, "scene": scene, **{key: value for key, value in entry.items() if value}}
            )
        if (count := len(living) + sum(len(entry.get("despawned", ())) for entry in spawned)) > MAX_ENTITIES:
            raise ValueError(f"a saved game can have {MAX_ENTITIES:,} entities, not {count:,}")
        rows = self._storage.transforms.rows
        return {
            "next_entity": self._storage.journal.next_entity,
            "scenes": [_describe(layout, writer) for layout in scenes],
            "spawned": spawned,
            "others": sorted(others),
            "orphans": [
                entity for entity in sorted(others) if entity in rows and entity not in self._storage.by_hand
            ],
        }

    def read(self, data: Any, reader: Reader) -> None:
        journal = self._storage.journal
        if type(data["next_entity"]) is not int or not 0 < data["next_entity"] <= _LAST_ID:
            raise ValueError(f"next_entity must be from 1 to {_LAST_ID:,}")
        journal.next_entity = reader.next_entity = data["next_entity"]
        scenes = [_match(entry, reader, f"/instances/scenes/{at}") for at, entry in enumerate(data["scenes"])]
        sizes = [max(scene.size, len(scene.layout.shared) if scene.layout else 0) for scene in scenes]
        if sum(sizes[entry["scene"]] for entry in data["spawned"]) + len(data["others"]) > MAX_ENTITIES:
            raise ValueError(f"it has more than the {MAX_ENTITIES:,} entities that a saved game can have")
        taken: set[int] = set()
        for index, entry in enumerate(data["spawned"]):
            with reader.at(f"/instances/spawned/{index}"):
                self._respawn(entry, scenes[entry["scene"]], taken, reader)
        for entity in _claim(data["others"], taken, reader):
            journal.create(entity)

    def _respawn(self, entry: Any, scene: _Scene, taken: set[int], reader: Reader) -> None:
        root = reader.entity(entry["root"])
        old = [*_claim(entry.get("entities") or range(root, root + scene.size), taken, reader)]
        if len(old) != scene.size or old[0] != root:
            raise ValueError(f"expected {scene.size} entities, with the root first")
        if (layout := scene.layout) is None:
            reader.lost |= dict.fromkeys(old)
            return
        kept = [
            old[scene.old_places[at]] if at in scene.old_places else NONE for at in range(len(layout.shared))
        ]
        entities = [self._storage.journal.reserve(1)[0] if entity == NONE else entity for entity in kept]
        reader.lost |= dict.fromkeys(set(old).difference(entities), root)
        despawned = set(map(reader.entity, entry.get("despawned", ())))
        for place, entity in enumerate(entities):
            if entity in despawned or (kept[place] == NONE and place in scene.old_places):
                reader.doomed[entity] = None
        new = [place for place in layout.nested if scene.old_places.get(place) not in scene.nested]
        self._spawner.respawn(layout, entities, new)
        for node, inner in entry.get("nested", {}).items():
            self._instances.nested_in(root)[reader.entity(node)] = reader.entity(inner)

    def finish(self, data: Any, reader: Reader) -> None:
        self._storage.by_hand.difference_update(map(reader.entity, data["orphans"]))

    def essence(self) -> Iterable[Any]:
        journal = self._storage.journal
        return journal.next_entity, sorted(journal.entities), [*journal.dead]


def _describe(layout: Layout, writer: Writer) -> dict[str, Any]:
    asset = layout.asset
    scene = None if layout.scene == asset.default_scene else asset.scenes[layout.scene].name or layout.scene
    name = writer.name_of_prefab(layout.prefab)
    return {"prefab": name, "scene": scene, **outline_of(layout)._asdict(), "nested": [*layout.nested]}


def _match(entry: Any, reader: Reader, pointer: str) -> _Scene:
    outline = Outline(entry["names"], entry["parents"])
    if len(outline.names) != len(outline.parents) or not all(isinstance(name, str) for name in outline.names):
        reader.log.reject("bad-save", pointer, "expected a name and a parent for each node")
    with reader.at(pointer):
        prefab = reader.catalogue.prefab(entry["prefab"])
        try:
            layout = prefab._layout(entry["scene"])
        except KeyError as error:
            raise UnmatchedError(str(error)) from None
        old_places = match_outlines(outline, outline_of(layout))
        for place in sorted(set(range(len(outline.names))).difference(old_places.values())):
            message = f"prefab {entry['prefab']!r} no longer has the node {outline.names[place] or place!r}"
            reader.log.dropped("unmatched", f"{pointer}/names/{place}", message)
        return _Scene(len(outline.names), layout, old_places, set(entry["nested"]))
    return _Scene(len(outline.names), None, {}, set())


def _claim(ids: Iterable[Any], taken: set[int], reader: Reader) -> Iterator[int]:
    """Yield ids that nothing else has. NONE stands for a node that has no entity."""
    for entity in ids:
        if entity != NONE and (entity := reader.entity(entity)) in taken:
            raise ValueError(f"there are two of entity {entity}")
        taken.add(entity)
        yield entity
