"""`SoundClip`, and the reading of sound files."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.kernels.audio.mixing import RATE
from ecs_gltf.marks import shared
from ecs_gltf.scene.checked_fields import positive

MAX_MINUTES = 20
_MAX_BYTES = 1 << 28
_BLOCK = 1 << 16  # frames


@shared
class SoundClip:
    """A recording, which any number of sounds can play. `load_sound` reads one from a file.

    `samples` are from -1 to 1, as `(N,)` or `(N, 2)`, and there are `rate` of them in a second.
    """

    __slots__ = ("_rate", "_samples", "name")

    def __init__(self, samples: ArrayLike, rate: float = RATE, *, name: str = "") -> None:
        wave = np.asarray(samples)
        if wave.ndim not in (1, 2) or wave.shape[1:] not in ((), (1,), (2,)) or not wave.size:
            raise ValueError(f"a SoundClip's samples must have shape (N,) or (N, 2), not {wave.shape}")
        if wave.dtype.kind not in "fi" or not (abs(wave.astype(float)) <= 1).all():
            raise ValueError("a SoundClip's samples must be numbers from -1 to 1: divide them by their peak")
        if len(wave) / positive(rate, "rate") > 60 * MAX_MINUTES:
            raise ValueError(f"a SoundClip can last {MAX_MINUTES} minutes, not {len(wave) / rate / 60:,.0f}")
        self._keep(np.rint(wave.reshape(len(wave), -1) * 32767.0).astype(np.int16, order="C"), rate, name)

    def _keep(self, samples: Array, rate: float, name: str) -> None:
        self._samples = samples
        self._samples.flags.writeable = False
        self._rate = float(rate)  # The mixer resamples, so that a loop has no seam.
        self.name = name

    def __repr__(self) -> str:
        return f"<SoundClip {self.name!r} of {self.duration:.2f} s>"

    def __deepcopy__(self, memo: object) -> "SoundClip":
        return self

    @property
    def duration(self) -> float:
        """Its length in seconds."""
        return len(self._samples) / self._rate


def load_sound(path: str | os.PathLike[str]) -> SoundClip:
    """Read a WAV, Ogg Vorbis, MP3 or FLAC file whole, or raise `AssetError`."""
    import miniaudio

    path = Path(path)
    log = IssueLog(str(path))
    try:
        if not path.is_file():
            log.reject("unreadable", "", "there is no such file")
        if (size := path.stat().st_size) > _MAX_BYTES:
            log.reject("too-large", "", f"it has {size:,} bytes, and a sound file can have {_MAX_BYTES:,}")
        rate = _rate_of(data := path.read_bytes())
        blocks = []
        for block in miniaudio.stream_memory(data, sample_rate=rate, frames_to_read=_BLOCK):
            blocks.append(np.frombuffer(block, np.int16).reshape(-1, 2))
            if len(blocks) * _BLOCK > 60 * MAX_MINUTES * min(rate, 2 * RATE) + _BLOCK:
                log.reject("too-large", "", f"it lasts more than the {MAX_MINUTES} minutes that a sound can")
    except OSError as error:
        log.reject("unreadable", "", f"it cannot be read: {error.strerror}")
    except miniaudio.DecodeError:
        log.reject("bad-sound", "", "it is damaged, or is not WAV, Ogg Vorbis, MP3 or FLAC")
    if not blocks:
        log.reject("bad-sound", "", "it has no samples")
    samples = np.concatenate(blocks)
    clip = object.__new__(SoundClip)
    clip._keep(samples[:, :1].copy() if np.array_equal(*samples.T) else samples, rate, path.name)
    return clip


def _rate_of(data: bytes) -> int:
    """Return a file's sample rate, which miniaudio tells only for a format that is named."""
    import miniaudio

    for read in (miniaudio.wav_get_info, miniaudio.vorbis_get_info, miniaudio.flac_get_info):
        with suppress(miniaudio.DecodeError, ZeroDivisionError):
            return int(read(data).sample_rate) or RATE
    return int(miniaudio.mp3_get_info(data).sample_rate) or RATE
