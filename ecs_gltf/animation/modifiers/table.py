"""The base of the tables whose rows are built for a whole model at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from ecs_gltf.scene.prefab.hooks import InstanceHooks, Reload
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting
from ecs_gltf.scene.transform.pose import PoseBuffer

_Rows = TypeVar("_Rows")


class _Group(NamedTuple):
    """The entities of one model that have a table's components, and all that their rows depend on."""

    members: list[int]
    watched: set[int]


class ModifierTable(Store, InstanceHooks, Generic[_Rows]):
    """A store that builds a model's rows again when a node that they use is changed, moved or despawned.

    A component from the game is checked when it is added. Building leaves out what no longer works.
    """

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer) -> None:
        self._storage = storage
        self._transforms = storage.transforms
        self._instances = instances
        self._pose = pose
        self._given: dict[type, dict[int, Any]] = {kind: {} for kind in self.kinds}  # by entity
        self._rows: dict[int, _Rows] = {}  # by model
        self._groups: dict[int, _Group] = {}
        self._watchers = defaultdict[int, set[int]](set)  # by entity: models
        self._stale: dict[int, None] = {}  # models
        self._unplaced: dict[int, None] = {}  # entities with components, in no group

    def apply(self, dt: float) -> None:
        """Call `_refresh`, and run the kernel for a frame of `dt` seconds."""
        raise NotImplementedError

    def _check(self, entity: int, component: Any) -> None:
        """Raise `ValueError` or `NotFoundError` if a component cannot work on an entity."""

    def _adopt(self, entity: int, component: Any, components: Components) -> Any:
        """Return the component to keep for an entity, which may be a copy."""
        return component

    def _let_go(self, component: Any) -> None:
        """Forget a component that has been removed."""

    def _build(self, model: int, members: list[int], watched: set[int]) -> _Rows:
        """Write a model's rows, and add to `watched` each entity that they refer to."""
        raise NotImplementedError

    def _free(self, model: int, rows: _Rows) -> None:
        """Give back a model's rows."""

    def _model_of(self, entity: int) -> int:
        return self._instances.model_of(entity)

    def update(self, entity: int, components: Components) -> None:
        for kind, given in self._given.items():
            if (component := components.get(kind)) is given.get(entity):
                continue
            self._invalidate(entity)
            if entity in given:
                self._let_go(given.pop(entity))
            if component is not None:
                if self._instances.maker_of(entity, component) is None:
                    with rejecting(entity, kind):
                        self._check(entity, component)
                given[entity] = self._adopt(entity, component, components)
                self._unplaced[entity] = None

    def reparented(self, entity: int) -> None:
        self._invalidate(entity)

    def _invalidate(self, entity: int) -> None:
        """Have the models that depend on an entity built again."""
        if entity in self._watchers:
            self._stale.update(dict.fromkeys(sorted(self._watchers[entity])))

    def reloaded(self, reload: Reload) -> None:
        for entity in reload.entities:
            self._invalidate(entity)

    def release(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._watchers, entities):
            self._invalidate(entity)
        for given in self._given.values():
            for entity in keys_in(given, entities):
                self._let_go(given.pop(entity))

    def _refresh(self) -> bool:
        """Build the rows of the models that have changed, and return whether there were any."""
        if not self._stale and not self._unplaced:
            return False
        members = defaultdict[int, list[int]](list)
        for entity in self._still_given([*self._unplaced, *self._dissolve(self._stale)]):
            members[self._model_of(entity)].append(entity)
        self._stale.clear()
        self._unplaced.clear()
        for model, entities in members.items():
            entities += self._dissolve([model])
            watched = {model, *entities}
            self._rows[model] = self._build(model, entities, watched)
            self._groups[model] = _Group(entities, watched)
            for entity in watched:
                self._watchers[entity].add(model)
        return True

    def _still_given(self, entities: Iterable[int]) -> list[int]:
        tables = self._given.values()
        return [entity for entity in dict.fromkeys(entities) if any(entity in given for given in tables)]

    def _dissolve(self, models: Iterable[int]) -> list[int]:
        """Free the rows of some models, and return their members."""
        members = []
        for model in keys_in(self._groups, [*models]):
            group = self._groups.pop(model)
            members += group.members
            self._free(model, self._rows.pop(model))
            for entity in group.watched:
                self._watchers[entity].remove(model)
                if not self._watchers[entity]:
                    del self._watchers[entity]
        return members

    def _above(self, entity: int) -> list[int]:
        """Return an entity's ancestors, nearest first, or none if it is gone."""
        rows = self._transforms.rows
        return self._transforms.entities_above(rows[entity]) if entity in rows else []
