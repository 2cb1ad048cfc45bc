"""`Snapshot`, and what takes and restores those of one world."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import esper

from ecs_gltf import marks
from ecs_gltf.saving.memory.graph import UncopyableError, reach
from ecs_gltf.saving.memory.parcel import Parcel, write_all
from ecs_gltf.saving.memory.picture import Picture, abandon
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.storage.storage import Storage


@marks.shared
class Snapshot:
    """The state of a world at one moment, from `World.snapshot`.

    It can be restored any number of times, and in any world on the same engine. It can be pickled for
    another process of the same release; to keep a game for later, use `World.save`.
    """

    _picture: Picture
    _named: Mapping[str, Any] | None = None  # of the world that it is of; None once it has been pickled

    def __init__(
        self, picture: Picture, named: Mapping[str, Any], next_entity: int, captured: list[Any]
    ) -> None:
        self._picture = picture
        self._named = named
        self._next_entity = next_entity
        self._captured = captured

    @cached_property
    def _parcel(self) -> Parcel:
        return Parcel.of(self._picture, self._named or {})

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_parcel", "_next_entity", "_captured")}

    def __deepcopy__(self, memo: object) -> "Snapshot":
        return self


class Snapshots:
    """The maker of one world's snapshots."""

    def __init__(self, storage: Storage, resources: Mapping[str, Any], sections: Sequence[Section]) -> None:
        """`resources` are all that systems and users may hold. A restore keeps those very objects."""
        meshes = storage.meshes
        parts = storage.transforms, storage.transforms.thread_pool, storage.appearances, storage.backlog
        self._named = {
            **resources,
            **{
                type(part).__name__: part
                for part in (storage, *parts, meshes, meshes.skin_table, meshes.parts)
            },
            **storage.journal.containers(),
        }
        self._storage = storage
        self._sections = sections
        self._last: Picture | None = None
        self._unpacked = WeakKeyDictionary[Snapshot, Picture]()  # those of other worlds, as restored here

    def take(self) -> Snapshot:
        captured = [section.capture() for section in self._sections]
        return Snapshot(self._picture(), self._named, self._storage.journal.next_entity, captured)

    def _picture(self) -> Picture:
        before, self._last = self._last, None
        try:
            self._last = Picture(self._named.values(), before)
        except UncopyableError:
            self._name_the_uncopyable()
            self._last = Picture(self._named.values())  # What held it has left the world since.
        return self._last

    def _name_the_uncopyable(self) -> None:
        stops = set(map(id, self._named.values()))
        for entity, components in self._storage.journal.entities.items():
            for component in components.values():
                try:
                    stops.update(map(id, reach([component], stops, strict=True)))
                except UncopyableError as error:
                    name = type(component).__name__
                    raise TypeError(
                        f"the {name} of {self._storage.describe(entity)} cannot go in a snapshot, since "
                        f"{error}: if it is no part of the game's state, mark its class ecs_gltf.transient"
                    ) from None

    def restore(self, snapshot: Snapshot, *, again: bool = True) -> None:
        """Restore a snapshot. One of another world is made ready to be restored `again`, more quickly."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"restore() takes a Snapshot, from snapshot(), not a {type(snapshot).__name__}")
        picture = snapshot._picture if snapshot._named is self._named else self._unpacked.get(snapshot)
        unpacked = [] if picture else snapshot._parcel.unpack(self._named)
        for section, captured in zip(self._sections, snapshot._captured, strict=True):
            section.restoring(captured)
        if picture:
            held = self._transient()
            living = set(self._storage.journal.entities)
            picture.restore()
            self._last = picture
            self._put_back(held, living)
        else:
            abandon(reach(self._named.values(), ()))
            write_all(unpacked)
            for entity, kind in self._transient():
                esper.remove_component(entity, kind)
            self._last = None
            if again:
                self._unpacked[snapshot] = self._picture()
        self._storage.journal.next_entity = snapshot._next_entity
        esper.clear_cache()
        for section, captured in zip(self._sections, snapshot._captured, strict=True):
            section.restored(captured)

    def _transient(self) -> dict[tuple[int, type], object]:
        """Return every transient component, by its entity and its type."""
        journal = self._storage.journal
        kinds = [kind for kind in journal if marks.mark_of(kind) == "transient"]
        return {(entity, kind): journal.entities[entity][kind] for kind in kinds for entity in journal[kind]}

    def _put_back(self, held: dict[tuple[int, type], object], living: set[int]) -> None:
        """Give the entities that were `living` before a restore the transient components that they `held`."""
        for entity, kind in self._transient().keys() - held.keys():
            if entity in living:
                esper.remove_component(entity, kind)
        for (entity, kind), component in held.items():
            if entity in self._storage.journal.entities:
                esper.add_component(entity, component, kind)
