"""The table of every sound: those on entities, and one-shots. It keeps their time, heard or not."""

from collections.abc import Sequence
from copy import copy
from functools import partial

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.audio.components import EventSounds, ImpactSound, Sound
from ecs_gltf.kernels.audio.hearing import SOUND, advance_sounds
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in

_SETTINGS = ("volume", "pitch", "near", "far", "loop", "spatial")


class SoundTable(Store):
    """The store of `Sound`, `EventSounds` and `ImpactSound` components."""

    kinds = (Sound, EventSounds, ImpactSound)

    def __init__(self, storage: Storage) -> None:
        self._transforms = storage.transforms
        self._pool = Pool(SOUND)
        self._by_entity: dict[int, Sound] = {}
        self.sounds: dict[int, Sound] = {}  # by row
        self.groups: dict[str, int] = {}
        self.on_events: dict[int, EventSounds] = {}
        self.on_impacts: dict[int, ImpactSound] = {}
        self.listener: int | None = None
        self.ringing: dict[int, Sound] = {}  # by entity: the sound of its last impact
        self.turns: dict[int, int] = {}  # by entity: counts the sounds that it has chosen from lists

    @property
    def rows(self) -> Array:
        return self._pool.data[: self._pool.end]

    def update(self, entity: int, components: Components) -> None:
        self.turns.pop(entity, None)
        self.ringing.pop(entity, None)
        self.on_events.pop(entity, None)
        self.on_impacts.pop(entity, None)
        if EventSounds in components:
            self.on_events[entity] = components[EventSounds]
        if ImpactSound in components:
            self.on_impacts[entity] = components[ImpactSound]
        sound = components.get(Sound)
        if sound is not self._by_entity.get(entity):
            if entity in self._by_entity:
                self._remove(self._by_entity.pop(entity))
            if sound:
                self._by_entity[entity] = sound = (
                    substitute(components, copy(sound)) if sound._table else sound
                )
                self._add(sound, self._transforms.rows[entity])

    def add_one_shot(self, sound: Sound, entity: int | None, point: Sequence[float]) -> None:
        """Add a sound that follows an entity if that is still there. It has a row only while it plays."""
        transforms = self._transforms
        self._add(
            sound, NONE if entity in transforms.despawned else transforms.rows.get(entity or NONE, NONE)
        )
        self._pool.data["position"][sound._row] = point
        self._pool.data["is_one_shot"][sound._row] = True
        vars(sound)["_rejoin"] = partial(self.add_one_shot, sound, entity, point)

    def _add(self, sound: Sound, node: int) -> None:
        row = self._pool.allocate()
        record = self._pool.data[row]
        record["node"] = node
        record["time"] = sound.time
        record["playing"] = sound.playing
        vars(sound)["_rejoin"] = None
        sound._bind(self, row)
        self.sounds[row] = sound
        self.write_settings(sound)

    def write_settings(self, sound: Sound) -> None:
        record = self._pool.data[sound._row]
        for name in _SETTINGS:
            record[name] = getattr(sound, name)
        record["duration"] = sound.clip.duration
        record["group"] = self.groups.setdefault(sound.group, len(self.groups))

    def _remove(self, sound: Sound) -> None:
        row = sound._row
        sound._bind(None)
        del self.sounds[row]
        self._pool.data[row] = np.zeros((), SOUND)
        self._pool.data["node"][row] = NONE
        self._pool.free(row)

    def retire(self, entities: Sequence[int]) -> None:
        for table in (self._by_entity, self.on_events, self.on_impacts):
            for entity in keys_in(table, entities):
                self.update(entity, {})
        if self.sounds:  # A one-shot rings on where its entity was, but a loop would never end.
            rows = self.rows
            left = np.isin(rows["node"], [self._transforms.rows.get(entity, NONE - 1) for entity in entities])
            rows["node"][left] = NONE
            rows["playing"][left & rows["loop"]] = False

    def advance(self, dt: float, real_dt: float) -> None:
        """Move every sound's clock on, and let go of the one-shots that have stopped."""
        stopped = np.empty(self._pool.end, np.int32)
        for row in stopped[: advance_sounds(self.rows, float(dt), float(real_dt), stopped)].tolist():
            self._remove(self.sounds[row])
