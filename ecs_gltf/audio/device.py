"""The system's audio output, through miniaudio."""

import os
from collections.abc import Callable, Generator
from typing import Any

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.audio.mixing import RATE

_PERIOD = 20  # milliseconds; its thread may have to wait several for the GIL


def open_device(render: Callable[[int], Floats]) -> Any:
    """Start a device that calls `render` for its samples, on a thread of its own. None if there is none."""
    import miniaudio

    def stream() -> Generator[bytes, int, None]:
        frames = yield b""
        while True:
            frames = yield render(frames).tobytes()

    next(samples := stream())
    # With no server or no card, JACK and ALSA fill the terminal with errors. The last back end is silent.
    unwanted = ("JACK", "CUSTOM") if os.path.exists("/dev/snd") else ("JACK", "CUSTOM", "ALSA")
    backends = [backend for backend in miniaudio.Backend if backend.name not in unwanted]
    try:
        device = miniaudio.PlaybackDevice(miniaudio.SampleFormat.FLOAT32, 2, RATE, _PERIOD, backends=backends)
        device.start(samples)
    except miniaudio.MiniaudioError:
        return None
    return device
