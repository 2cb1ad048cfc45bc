"""The only module that touches esper's private state. Contract tests check what it assumes of esper.

esper has no hooks, and polling would cost the size of the world. So its index from component type
to entities is replaced by one that journals changes to the engine's types.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any, TypeAlias, TypeVar

import esper

Components: TypeAlias = dict[type[Any], Any]
_Component = TypeVar("_Component")


class _Members(set[int]):
    """The entities that have one component type, in order of id.

    A plain set's order depends on its past, so a query would run in another order after a restore.
    """

    __slots__ = ()

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(set.__iter__(self)))


class _JournalledSet(_Members):
    """Members that record each addition and removal."""

    __slots__ = ("changed",)
    changed: dict[int, None]

    def add(self, entity: int) -> None:
        self.changed[entity] = None
        set.add(self, entity)

    def discard(self, entity: Any) -> None:
        self.changed[entity] = None
        set.discard(self, entity)


class _DeadEntities(_Members):
    """A stand-in for `esper._dead_entities` that skips entities already deleted, on which esper raises."""

    def __iter__(self) -> Iterator[int]:
        return filter(esper._entities.__contains__, super().__iter__())


class Journal(dict[type[Any], set[int]]):
    """A stand-in for `esper._components` that records which entities' watched components have changed.

    It is installed in one esper context, from construction until `close`.
    """

    _derived = ("context",)

    def __init__(
        self, watched: Iterable[type], sync: Callable[[], None], cleared: Callable[[], None]
    ) -> None:
        if isinstance(esper._components, Journal):
            raise RuntimeError(
                f"esper context {esper.current_world!r} already has an open World: close it, or "
                "call esper.switch_world() before making another"
            )
        super().__init__()
        self.context = esper.current_world
        self.entities: dict[int, Components] = esper._entities
        # Entities that gained, lost or replaced a watched component, in the order that they did.
        self.changed: dict[int, None] = {}
        self.sync = sync
        self._cleared = cleared
        self._watched: set[type] = set()
        for kind, members in esper._components.items():
            self[kind] = members
        self.watch(watched)
        esper._components = self
        esper._dead_entities = _DeadEntities(esper._dead_entities)

    def watch(self, kinds: Iterable[type]) -> None:
        """Record changes to more component types, starting with the entities that have them now."""
        for kind in kinds:
            self._watched.add(kind)
            if kind in self:
                self[kind] = self[kind]  # `__setitem__` makes it a journalled set.
                self.changed.update(dict.fromkeys(sorted(self[kind])))

    def __setitem__(self, kind: type[Any], members: set[int]) -> None:
        if kind in self._watched:
            members = _JournalledSet(members)
            members.changed = self.changed
        else:
            members = _Members(members)
        super().__setitem__(kind, members)

    def clear(self) -> None:
        # esper.clear_database() restarts entity ids, so this cannot wait for the next step.
        super().clear()
        self.changed.clear()
        self._cleared()

    @property
    def is_current(self) -> bool:
        """Whether this journal belongs to the current esper context."""
        return esper._components is self

    @contextmanager
    def visit(self) -> Iterator[None]:
        """Switch to the journal's esper context for a `with` block. A deleted context stays deleted."""
        previous = esper.current_world
        existed = self.context in esper.list_worlds()
        esper.switch_world(self.context)
        try:
            yield
        finally:
            esper.switch_world(previous)
            if not existed:
                esper.delete_world(self.context)

    def close(self) -> None:
        """Give esper its plain containers back, if this journal's context is the current one."""
        if self.is_current:
            esper._components = {kind: set(members) for kind, members in self.items()}
            esper._dead_entities = set(iter(esper._dead_entities))

    def containers(self) -> dict[str, object]:
        """Return the objects that esper holds, by name."""
        return {"components": self, "entities": self.entities, "dead entities": esper._dead_entities}

    @property
    def next_entity(self) -> int:
        """The id that the next entity gets. It can be set."""
        self.next_entity = entity = next(esper._entity_count)
        return entity

    @next_entity.setter
    def next_entity(self, entity: int) -> None:
        esper._entity_count = itertools.count(entity)

    @property
    def dead(self) -> Collection[int]:
        """The entities that are queued for deletion."""
        return esper._dead_entities

    def reserve(self, count: int) -> list[int]:
        """Reserve `count` consecutive entity ids for `insert`."""
        return list(islice(esper._entity_count, count))

    def create(self, entity: int, *components: object) -> None:
        """Create an entity with an id that is free."""
        self.entities[entity] = {}
        for component in components:
            esper.add_component(entity, component)

    def insert(
        self, ids: Sequence[int], components: Sequence[Components], members: Mapping[type, Sequence[int]]
    ) -> None:
        """Create entities without journalling them.

        `members` maps each component type to the indices, in `ids`, of the entities that have it.
        """
        self.entities.update(zip(ids, components, strict=True))
        for kind, places in members.items():
            if kind not in self:
                self[kind] = set()
            self[kind].update(ids if len(places) == len(ids) else [ids[place] for place in places])
        esper.clear_cache()

    def delete_later(self, entities: Iterable[int]) -> None:
        """Queue the entities that still exist for deletion, as `esper.delete_entity` does."""
        if self.is_current:  # A context that was deleted and made again has other entities by those numbers.
            esper._dead_entities.update(filter(self.entities.__contains__, entities))

    def delete_dead(self, known: Collection[int]) -> list[Components]:
        """Delete the queued entities, as `esper.clear_dead_entities` does.

        The entities in `known`, which the tables know to be despawned, go in bulk and are not journalled.
        Return their components, for the caller to let go of.
        """
        if not esper._dead_entities:
            return []
        gone = esper._dead_entities.intersection(known)
        esper._dead_entities.difference_update(gone)
        remains = [*map(self.entities.pop, gone, repeat({}))]
        for kind in set[type]().union(*remains):
            members = self[kind]
            # Both forms cost only the size of the smaller set.
            members.difference_update(gone if len(gone) < len(members) else members & gone)
            if not members:
                del self[kind]
        esper.clear_cache()
        esper.clear_dead_entities()
        return remains


@contextmanager
def scratch_context() -> Iterator[None]:
    """Switch to a new esper context for a `with` block, and then delete it."""
    previous = esper.current_world
    esper.switch_world(name := f"{previous} (scratch)")
    try:
        yield
    finally:
        esper.switch_world(previous)
        esper.delete_world(name)


def sync_current() -> None:
    """Apply esper's pending changes to the tables of the current context's World, if there is one."""
    if isinstance(esper._components, Journal):
        esper._components.sync()


def substitute(components: Components, component: _Component) -> _Component:
    """Put `component` in an entity's `components`, over the one of its type, unjournalled; return it."""
    components[type(component)] = component
    esper.clear_cache()
    return component


def processors() -> Sequence[esper.Processor]:
    """Return esper's own list of processors, in the order that they run."""
    return esper._processors


def remove_processor(processor: esper.Processor) -> None:
    """Remove a processor by identity. esper's own call goes by type, so cannot tell two of a type apart."""
    esper._processors[:] = [other for other in esper._processors if other is not processor]
    kind = type(processor)
    esper._processors_dict.pop(kind, None)
    for other in esper._processors:
        if type(other) is kind:
            esper._processors_dict[kind] = other
