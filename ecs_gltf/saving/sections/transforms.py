"""The section of the transforms and parents that differ from their prefabs'."""

from collections.abc import Iterable
from typing import Any

import esper
import numpy as np

from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE
from ecs_gltf.saving.file.reader import Reader, numbers
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.bulk import Transforms
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.spawning.spawner import IDENTITY_LOCAL

_FIELDS = {"position": (POSITION, 3), "rotation": (ROTATION, 4), "scale": (SCALE, 3)}


def entry_of(local: Any, rest: Any = None) -> dict[str, Any]:
    """Return the fields of a local transform, which is given as lists, that differ from another's."""
    return {
        name: local[field][:size]
        for name, (field, size) in _FIELDS.items()
        if field < len(local) and (rest is None or local[field] != rest[field])
    }


def take_entry(entry: Any, local: Any) -> None:
    """Write the fields that an entry has into an array of a local transform."""
    for name, (field, size) in _FIELDS.items():
        if name in entry:
            local[field, :size] = values = numbers(entry[name], size)
            if field == ROTATION and not abs(values @ values - 1) < 0.1:
                raise ValueError(f"{entry[name]} is not a rotation")


class TransformsSection(Section):
    name = "transforms"
    saves = (PoseBuffer,)
    derives = (Transforms,)

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer) -> None:
        self._storage = storage
        self._table = storage.transforms
        self._instances = instances
        self._pose = pose

    def write(self, writer: Writer) -> Any:
        table = self._table
        edits = self._pose.edits()
        entries = {}
        for entity, components in writer.living.items():
            if (row := table.rows.get(entity)) is None:
                continue
            if not np.isfinite(table.local[row]).all():
                raise ValueError(f"the Transform of {self._storage.describe(entity)} is not finite")
            original = self._original(entity, writer)
            rest, rest_parent = original or (IDENTITY_LOCAL, None)
            entry = entry_of(table.local[row].tolist(), rest.tolist())
            if (parent := table.parent_of(row)) != rest_parent:
                entry["parent"] = parent
                if parent is not None and self._instances.locate(parent)[1]:  # A later prefab may lack it.
                    entry["world"] = table.world_of(row)[:3].tolist()
            if row in edits:
                entry["given"], entry["modified"] = map(entry_of, edits[row])
            if Transform not in components:
                entry["removed"] = True
            if entry or not original:
                entries[str(entity)] = entry
        return entries

    def _original(self, entity: int, writer: Writer) -> tuple[Any, int | None] | None:
        """Return the local transform and the parent that an entity's prefab gives it, if it has a prefab."""
        root, place = self._instances.locate(entity)
        if not (self._instances.is_root(root) and root in writer.living):
            return None
        layout = self._instances.layout_of(root)
        above = layout.links.item(place, PARENT)
        return layout.local[place], None if above == NONE else self._instances.entities_of(root)[above]

    def read(self, data: Any, reader: Reader) -> None:
        def add(entity: int, entry: Any) -> None:
            if entity not in self._table.rows:
                esper.add_component(entity, Transform())

        def place(entity: int, entry: Any) -> None:
            row = self._table.rows[entity]
            take_entry(entry, self._table.local[row])
            self._table.touch(row)
            if "given" in entry:
                given, written = self._pose.edit_of(row)
                take_entry(entry["given"], given)
                take_entry(entry["modified"], written)
            if "parent" in entry:  # All let go first, so that there is no cycle on the way.
                self._table.move(row, NONE)

        def link(entity: int, entry: Any) -> None:
            parent = entry.get("parent")
            if parent is not None and (parent := reader.lost.get(reader.entity(parent), parent)) is not None:
                self._table.move(self._table.rows[entity], self._storage.row_of(parent))

        def keep_in_place(entity: int, entry: Any) -> None:
            if "world" in entry and entry["parent"] in reader.lost:
                self._table.place(
                    self._table.rows[entity], np.vstack([numbers(entry["world"], 3, 4), (0, 0, 0, 1)])
                )

        reader.each(data, "/transforms", add)
        self._storage.sync()
        reader.each(data, "/transforms", place)
        reader.each(data, "/transforms", link)
        reader.each(data, "/transforms", keep_in_place)

    def finish(self, data: Any, reader: Reader) -> None:
        for entity in (int(key) for key, entry in data.items() if entry.get("removed")):
            if entity in self._table.rows:
                esper.remove_component(entity, Transform)
        self._storage.sync()

    def essence(self) -> Iterable[Any]:
        table = self._table
        return table.local[: table.end], table.links[: table.end, PARENT]
