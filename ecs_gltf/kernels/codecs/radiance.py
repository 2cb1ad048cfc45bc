"""The scanlines of a Radiance picture. Like the other codecs, this is given unchecked bytes."""

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Bytes1, Bytes2, Given
from ecs_gltf.kernels.jit import inline, kernel


@inline
def _read_runs(stream: Array, at: int, channel: Array) -> int:
    """Read one channel of a scanline, and return the offset after it, or -1."""
    column = 0
    while column < len(channel):
        if at + 2 > len(stream):
            return -1
        is_run = stream[at] > 128
        count = int(stream[at]) - 128 * is_run
        stored = 1 if is_run else count
        if count == 0 or column + count > len(channel) or at + 1 + stored > len(stream):
            return -1
        for index in range(count):
            channel[column + index] = stream[at + 1 + (0 if is_run else index)]
        column += count
        at += 1 + stored
    return at


@kernel
def decode_scanlines(stream: Given[Bytes1], out: Bytes2) -> int:
    """Decode rows of RGBE bytes into `out`, and return how many were whole."""
    width = out.shape[1] // 4
    at = 0
    for row in range(len(out)):
        if at + 4 > len(stream):
            return row
        if (
            stream[at] == 2
            and stream[at + 1] == 2
            and int(stream[at + 2]) << 8 | int(stream[at + 3]) == width
        ):
            at += 4
            for channel in range(4):
                at = _read_runs(stream, at, out[row, channel::4])
                if at < 0:
                    return row
        elif at + 4 * width > len(stream):
            return row
        else:
            for byte in range(4 * width):
                out[row, byte] = stream[at + byte]
            at += 4 * width
    return len(out)
