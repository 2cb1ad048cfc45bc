"""`Registry`: what a feature installs itself into."""

from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

import esper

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
        self._resources: dict[type, Any] = {}

    def __getitem__(self, kind: type[_Resource]) -> _Resource:
        resource: _Resource = self._resources[kind]
        return resource

    def add(self, resource: _Resource) -> _Resource:
        """Register a resource and return it. A `Store` is told of its components from now on."""
        self._resources[type(resource)] = resource
        if isinstance(resource, Store):
            self.storage.add_store(resource)
        return resource

    def add_hooks(self, hooks: InstanceHooks) -> None:
        """Register a feature's callbacks for spawned and reloaded instances."""
        self.hooks.append(hooks)

    def add_system(self, processor: esper.Processor, stage: Stage) -> None:
        """Add a processor to a stage, after the processors that are already there."""
        self.schedule.add_now(processor, stage)
