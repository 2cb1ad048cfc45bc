"""`world.audio`: one-shots, volumes, and the choice of what is heard."""

import atexit
from collections import UserDict
from collections.abc import Callable, MutableMapping
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.audio.clip import SoundClip
from ecs_gltf.audio.components import Sound
from ecs_gltf.audio.device import open_device
from ecs_gltf.audio.mixer import Mixer
from ecs_gltf.audio.table import SoundTable
from ecs_gltf.kernels.audio.hearing import list_audible
from ecs_gltf.kernels.audio.mixing import RATE
from ecs_gltf.scene.checked_fields import not_negative
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_vector

_LOYALTY = 1.25  # A sound must be so much louder to take another's voice, or they would swap to and fro.


class _Volumes(UserDict[str, float]):
    def __missing__(self, group: str) -> float:
        return 1.0

    def __setitem__(self, group: str, volume: float) -> None:
        self.data[group] = not_negative(volume, f"the volume of {group!r}")


class Audio:
    """What a world sounds like. Sounds keep time whether or not anything plays them."""

    __slots__ = ("_device", "_ears", "_max_voices", "_mixer", "_storage", "_table", "_time_scale", "_volumes")

    def __init__(
        self,
        storage: Storage,
        table: SoundTable,
        ears: Callable[[], Doubles],
        time_scale: Callable[[], float],
    ) -> None:
        self._storage = storage
        self._table = table
        self._ears = ears
        self._time_scale = time_scale
        self._mixer = Mixer()
        self._volumes = _Volumes()
        self._max_voices = 32
        self._device: Any = None

    def play(self, sound: SoundClip | Sound, at: int | ArrayLike | None = None, **settings: Any) -> Sound:
        """Play a clip, or a copy of a `Sound`, at an entity or a point; with no `at`, from nowhere.

        `settings` are fields of `Sound`. What is returned can be changed, paused and played again.
        """
        self._storage.enter()
        shot = copy(sound) if isinstance(sound, Sound) else Sound(sound)
        if shot.time >= shot.clip.duration:
            shot.time = 0
        for name, value in {"playing": True, "spatial": shot.spatial and at is not None, **settings}.items():
            setattr(shot, name, value)
        if isinstance(at, int | np.integer):
            self._table.add_one_shot(
                shot,
                int(at),
                self._storage.transforms.world_of(self._storage.row_of(int(at)))[:3, 3].tolist(),
            )
        else:
            self._table.add_one_shot(shot, None, as_vector((0, 0, 0) if at is None else at, 3, "at"))
        return shot

    @property
    def volumes(self) -> MutableMapping[str, float]:
        """The volume of each group of sounds, which is 1 until it is set. "master" is that of them all."""
        return self._volumes

    @property
    def max_voices(self) -> int:
        """The most sounds that are heard at once: those with no place, and then the loudest."""
        return self._max_voices

    @max_voices.setter
    def max_voices(self, count: int) -> None:
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"max_voices must be a whole number, not {count!r}")
        self._max_voices = count

    @property
    def listener(self) -> int | None:
        """An entity to hear from in place of the camera. Left and right stay the camera's."""
        return self._table.listener

    @listener.setter
    def listener(self, entity: int | None) -> None:
        self._storage.enter()
        if entity is not None:
            self._storage.row_of(entity)
        self._table.listener = entity

    def mix(self, seconds: float) -> Floats:
        """Return the next `(frames, 2)` samples at 48,000 a second, in place of a device."""
        self._storage.enter()
        self._choose_voices(0)
        return self._mixer.render(round(not_negative(seconds, "seconds") * RATE))

    def start(self) -> None:
        """Play through the system's device, as `run` does, or with none, silently."""
        self._storage.check_open()
        if not self._device and (device := open_device(self._mixer.render)):
            self._device = device
            atexit.register(self.stop)  # Its thread would hang an interpreter that is shutting down.

    def stop(self) -> None:
        """Let go of the device. Closing the world does so too."""
        if self._device:
            self._device.close()
            self._device = None
            atexit.unregister(self.stop)

    def _choose_voices(self, real_dt: float) -> None:
        table = self._table
        if self._device:  # After a stall, music has gone on by the device's clock.
            for sound, time in self._mixer.drifted():
                table.rows["time"][sound._row] = sound.time if sound.spatial else time
        ears = self._ears()
        scale = self._time_scale()
        transforms = self._storage.transforms
        transforms.propagate()
        volumes = np.array([self._volumes[group] * self._volumes["master"] for group in table.groups], float)
        rows = np.empty(len(table.rows), np.int32)
        gains = np.empty((len(rows), 3))
        count = list_audible(table.rows, transforms.nodes.world, volumes, ears, not scale, rows, gains)
        best = self._loudest(rows[:count], gains[:count, 2]) if count > self._max_voices else slice(count)
        sounds = map(table.sounds.__getitem__, rows[best].tolist())
        self._mixer.assign(zip(sounds, gains[best, :2].tolist(), strict=True), scale, real_dt)

    def _loudest(self, rows: Ints, loudness: Doubles) -> Array:
        """Return the indices of those of some sounds that get a voice."""
        voiced = [sound._row for sound in self._mixer.voiced if sound._table]
        claim = loudness * np.where(np.isin(rows, voiced), _LOYALTY, 1)
        return np.lexsort((-claim, self._table.rows["spatial"][rows]))[: self._max_voices]
