"""The voices that are heard. The game's thread chooses them, and the device's thread plays them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.audio.components import Sound
from ecs_gltf.kernels.audio.mixing import RATE, add_voice, limit

_LAG = 0.25  # seconds that the device may be behind the game


@dataclass(slots=True, eq=False)
class _Voice:
    take: object
    samples: Array
    cursor: float  # in frames
    gains: Floats  # left and right: now, and wanted
    pitch: float = 1
    loops: bool = False
    as_mono: bool = False
    left: float = _LAG  # seconds until it is dropped, once its sound has let it go


class Mixer:
    """Turns the sounds that matter most into samples."""

    def __init__(self) -> None:
        self.voiced: dict[Sound, _Voice] = {}
        self._ending: list[_Voice] = []
        self._voices: Sequence[_Voice] = ()  # It is replaced whole, so the device's thread needs no lock.
        self._level = 1.0

    @property
    def is_idle(self) -> bool:
        return not self._voices

    def assign(
        self, chosen: Iterable[tuple[Sound, Sequence[float]]], time_scale: float, real_dt: float
    ) -> None:
        """Give voices to some sounds, each with its two gains, and take them from all others."""
        for voice in self._ending:
            voice.left -= real_dt
        before, self.voiced = self.voiced, {}
        for sound, gains in chosen:
            is_same = sound in before and before[sound].take is sound._take
            self.voiced[sound] = voice = before.pop(sound) if is_same else _new_voice(sound, gains)
            voice.gains[1] = gains
            voice.pitch = sound.clip._rate / RATE * sound.pitch * (time_scale if sound.spatial else 1)
            voice.loops = sound.loop
            voice.as_mono = sound.spatial
        for sound, voice in before.items():
            if (
                sound.time < sound.clip.duration or voice.loops
            ):  # If not, the device still has its end to play.
                voice.gains[1] = 0
        self._ending = [voice for voice in (*self._ending, *before.values()) if voice.left > 0]
        self._voices = (*self.voiced.values(), *self._ending)

    def drifted(self) -> Iterator[tuple[Sound, float]]:
        """Yield the sounds whose voices are far from their own `time`, with the time that is being heard."""
        for sound, voice in self.voiced.items():
            heard = min(voice.cursor, len(voice.samples)) / sound.clip._rate
            gap = abs(heard - sound.time)
            if (
                sound._table
                and voice.take is sound._take
                and min(gap, sound.clip.duration - gap if voice.loops else gap) > _LAG
            ):
                yield sound, heard

    def follow_jumps(self) -> None:
        """Start afresh the sounds that a restore has taken far from where their voices are."""
        for sound, _ in self.drifted():
            self.voiced[sound].take = None

    def render(self, frames: int) -> Floats:
        """Return the next `(frames, 2)` samples."""
        out = np.zeros((frames, 2), np.float32)
        for voice in self._voices:
            options = voice.pitch, voice.loops, voice.as_mono
            voice.cursor = add_voice(voice.samples, voice.cursor, *options, voice.gains, out)
        self._level = limit(out, self._level)
        return out


def _new_voice(sound: Sound, gains: Sequence[float]) -> _Voice:
    """Return a voice. It fades in, unless it starts at the beginning, where a sharp attack may be meant."""
    start = (0, 0) if sound.time else gains
    return _Voice(
        sound._take, sound.clip._samples, sound.time * sound.clip._rate, np.array([start, gains], np.float32)
    )
