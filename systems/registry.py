"""`Registry`: what a feature installs itself into."""

from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

import esper

from ecs_gltf import marks
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store
from ecs_gltf.systems.schedule import Schedule, Stage

_Resource = TypeVar("_Resource")


class Options(NamedTuple):
    """The arguments of `World` that are for its features."""

    gravity: list[float]
    physics: str


class Registry:
    """One world's resources, by type, and its schedule and hooks. Features find each other's here."""

    def __init__(self, world: object, storage: Storage, options: Options) -> None:
        self.world = world  # only to be handed on to users' code
        self.storage = storage
        self.options = options
        self.schedule = Schedule()
        self.hooks: list[InstanceHooks] = []
        self.cleanup = ExitStack()  # It runs when the world has closed.
        self.sections: list[Section] = []
        self._resources: dict[type, Any] = {}
        self.add(world, saved=False)
        self.add(self.schedule, saved=False)

    def __getitem__(self, kind: type[_Resource]) -> _Resource:
        resource: _Resource = self._resources[kind]
        return resource

    @property
    def resources(self) -> dict[str, Any]:
        """Every resource, by the name of its type."""
        return {kind.__name__: resource for kind, resource in self._resources.items()}

    def add(self, resource: _Resource, *, saved: bool = True) -> _Resource:
        """Register a resource and return it. A `Store` is told of its components from now on.

        A snapshot copies all that a `saved` resource holds, and in a saved game a `Section` answers for it.
        A system keeps no state of its own, unless it is a resource too.
        """
        if not saved:
            marks.shared(type(resource))
        self._resources[type(resource)] = resource
        if isinstance(resource, Store):
            self.storage.add_store(resource)
        return resource

    def add_hooks(self, hooks: InstanceHooks) -> None:
        """Register a feature's callbacks for spawned and reloaded instances."""
        self.hooks.append(hooks)

    def add_section(self, section: Section) -> None:
        """Register what a feature puts in saved games and checksums."""
        self.sections.append(section)

    def add_system(self, processor: esper.Processor, stage: Stage) -> None:
        """Add a processor to a stage, after the processors that are already there."""
        self.schedule.add_now(processor, stage)
