"""The sound feature. It runs last in a step, once cameras and the game's own systems have."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import esper
import numpy as np

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.arrays import Doubles
from ecs_gltf.audio.api import Audio
from ecs_gltf.audio.components import Sound
from ecs_gltf.audio.table import SoundTable
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.saving.sections.audio import AudioSection
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.systems.frame import Pace
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import LAST
from ecs_gltf.view.view import View

_LEAST_WEIGHT = 0.5  # of a clip in a blend, so that two gaits do not both make a footfall heard
_SOFTEST = 0.1  # of an impact's full volume
_MASKED = 0.15  # seconds after an impact in which a softer one is not heard, or a tumble would rattle


def install(registry: Registry) -> None:
    storage = registry.storage
    pace = registry[Pace]
    table = registry.add(SoundTable(storage))
    ears = partial(_ears, storage, table, registry[View])
    audio = registry.add(Audio(storage, table, ears, lambda: pace.scale), saved=False)
    cues = Cues(storage, table, audio, registry[PlayerTable], registry[PhysicsWorld])
    registry.schedule.install(AudioSystem(table, audio, cues, pace), LAST)
    registry.add_section(AudioSection(table, audio))
    registry.cleanup.callback(audio.stop)


def _ears(storage: Storage, table: SoundTable, view: View) -> Doubles:
    """Return the listener's position, and the unit vector to its right."""
    position: Any = 0, 0, 0
    right: Any = 1, 0, 0
    if view.camera is not None:
        viewpoint = view._viewpoint()
        position = viewpoint.position
        right = viewpoint.axes[:, 0]
    if table.listener in storage.transforms.rows:
        position = storage.transforms.world_of(storage.transforms.rows[table.listener])[:3, 3]
    return np.array([position, right], float)


class Cues:
    """Plays the sounds that this step's clip events and contacts call for."""

    def __init__(
        self, storage: Storage, table: SoundTable, audio: Audio, players: PlayerTable, physics: PhysicsWorld
    ) -> None:
        self._transforms = storage.transforms
        self._table = table
        self._audio = audio
        self._players = players
        self._physics = physics

    def play(self) -> None:
        for cue in self._of_events():
            self._play(*cue)
        ringing = self._table.ringing
        for entity, choices, point, volume in self._of_impacts():
            last = ringing.get(entity)
            if not (
                last and last.playing and last.time < _MASKED and last.volume >= volume * choices[0].volume
            ):
                ringing[entity] = self._play(entity, choices, point, volume)

    def _play(self, entity: int, choices: Sequence[Sound], place: Any, volume: float) -> Sound:
        turns = self._table.turns
        turns[entity] = turns.get(entity, entity) + 1
        sound = choices[turns[entity] % len(choices)]
        return self._audio.play(sound, place, volume=sound.volume * volume)

    def _of_events(self) -> Iterator[tuple[int, Any, int, float]]:
        cues = self._table.on_events
        for entity, events in self._players.events.items() if cues else ():
            sounds = cues[entity].sounds if entity in cues else {}
            for name in dict.fromkeys(event.name for event in events if event.weight >= _LEAST_WEIGHT):
                if name in sounds:
                    yield entity, sounds[name], entity, 1

    def _of_impacts(self) -> Iterator[tuple[int, Any, Any, float]]:
        """Yield the hardest blow to each entity, since a ragdoll lands with many bones at once."""
        cues = self._table.on_impacts
        hardest: dict[int, tuple[float, Any]] = {}
        for met in self._physics.contacts.events.of_frame if cues else ():
            if met.impulse and (mass := self._mass_of(met.a)):
                for owner in filter(None, map(self._owner_of, (met.a, met.b))):
                    volume = min(met.impulse / mass / cues[owner].speed, 1)
                    if volume > hardest.get(owner, (_SOFTEST,))[0]:
                        hardest[owner] = volume, met.point
        for owner, (volume, point) in hardest.items():
            yield owner, cues[owner].sound, point, volume

    def _mass_of(self, entity: int) -> float:
        table = self._physics.table
        body = table.by_entity.get(entity)
        return float(table.pool.data["mass"][body.carrier.row]) if body else 0

    def _owner_of(self, entity: int) -> int | None:
        row = self._transforms.rows.get(entity)
        above = () if row is None else (entity, *self._transforms.entities_above(row))
        return next(filter(self._table.on_impacts.__contains__, above), None)


class AudioSystem(esper.Processor):
    """The system that starts cued sounds, chooses those to be heard, and moves all their clocks on."""

    def __init__(self, table: SoundTable, audio: Audio, cues: Cues, pace: Pace) -> None:
        self._table = table
        self._audio = audio
        self._cues = cues
        self._pace = pace

    def process(self, dt: float) -> None:
        if self._table.on_events or self._table.on_impacts:
            self._cues.play()
        if self._table.sounds or not self._audio._mixer.is_idle:
            self._audio._choose_voices(self._pace.real_dt)
            self._table.advance(dt, self._pace.real_dt)
