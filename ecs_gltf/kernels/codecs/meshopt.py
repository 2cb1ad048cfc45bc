"""The three bitstreams of EXT_ and KHR_meshopt_compression, from appendix A of their specifications.

Unlike other kernels these are given unchecked bytes. Each returns whether its stream was valid.
"""

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Bytes1, Bytes2, Given, Longs2, Unsigned1
from ecs_gltf.kernels.jit import inline, kernel

_GROUP = 16
_WORD = 0xFFFFFFFF
# The rows of `fifos`: the two ends of recent edges, and recent vertices.
_FIRSTS, _SECONDS, _VERTICES = range(3)


@inline
def _unzigzag(zigzag: int) -> int:
    return -(zigzag >> 1) - 1 if zigzag & 1 else zigzag >> 1


@inline
def _read_deltas(stream: Array, at: int, end: int, control: int, deltas: Array) -> int:
    """Read one byte's deltas for a block, and return the offset after them, or one beyond `end`.

    `control` is that of version 1, or -1 in version 0.
    """
    size = len(deltas)
    if control >= 2:  # They are all zero, or are stored as they are.
        if at + size * (control - 2) > end:
            return end + 1
        for index in range(size):
            deltas[index] = stream[at + index] if control == 3 else 0
        return at + size * (control - 2)
    groups = (size + _GROUP - 1) // _GROUP
    header = at
    at = at + (groups + 3) // 4
    for group in range(groups):
        if at > end:  # A group takes 24 bytes at the most, and so does the shortest tail.
            return at
        mode = int(stream[header + group // 4]) >> 2 * (group % 4) & 3
        bits = (1 << mode) >> 1 if control == 0 else 1 << mode if mode or control == 1 else 0
        packed = at
        at = at + 2 * bits
        for index in range(_GROUP):
            delta = 0
            bit = index * bits
            if bits:
                shift = bit % 8 if bits == 1 else 8 - bits - bit % 8
                delta = int(stream[packed + bit // 8]) >> shift & (1 << bits) - 1
            if 0 < bits < 8 and delta == (1 << bits) - 1:
                delta = int(stream[at])
                at = at + 1
            if group * _GROUP + index < size:
                deltas[group * _GROUP + index] = delta
    return at


@inline
def _little_endian(data: Array, first: int, width: int) -> int:
    value = 0
    for byte in range(width):
        value |= int(data[first + byte]) << 8 * byte
    return value


@inline
def _add_up(out: Array, base: Array, word: int, channel: int) -> None:
    """Turn the deltas in four columns into values, from those of `base`, in the way that `channel` says."""
    width = 1 << (channel & 3)
    for column in range(word, word + 4, width):
        value = _little_endian(base, column, width)
        for row in range(len(out)):
            delta = _little_endian(out[row], column, width)
            if width == 4:
                value = value ^ (delta >> (channel >> 4) | delta << 32 - (channel >> 4)) & _WORD
            else:
                value = value + _unzigzag(delta)
            for byte in range(width):
                out[row, column + byte] = value >> 8 * byte & 255


@kernel
def decode_attributes(stream: Given[Bytes1], out: Bytes2) -> bool:
    """Decode an ATTRIBUTES stream of either version into the `(count, stride)` bytes of `out`."""
    count, stride = out.shape
    controls = stride // 4 if stream[0] & 1 else 0  # bytes, before each block and at the very end
    at = 1
    end = len(stream) - max(stride + controls, 24 if controls else 32)
    block = min((8192 // stride) & ~15, 256)
    for first in range(0, count, block):
        header = at
        at = at + controls
        for column in range(stride):
            if at > end:
                return False
            control = int(stream[header + column // 4]) >> 2 * (column % 4) & 3 if controls else -1
            at = _read_deltas(stream, at, end, control, out[first : first + block, column])
    if at != end:
        return False
    for word in range(0, stride, 4):
        channel = int(stream[len(stream) - controls + word // 4]) if controls else 0
        if channel & 3 == 3:
            return False
        _add_up(out, stream[len(stream) - controls - stride :], word, channel)
    return True


@inline
def _varint(stream: Array, at: int) -> tuple[int, int]:
    """Return the variable-length integer at `at`, of five bytes at the most, and the offset after it."""
    value = 0
    for shift in range(0, 35, 7):
        value = value | (int(stream[at]) & 127) << shift
        at = at + 1
        if stream[at - 1] < 128:
            break
    return value & _WORD, at


@kernel
def decode_indices(stream: Given[Bytes1], out: Unsigned1) -> bool:
    """Decode an INDICES stream into `out`."""
    at = 1
    end = len(stream) - 4
    even = 0
    odd = 0
    for index in range(len(out)):
        if at >= end:
            return False
        value, at = _varint(stream, at)
        if value & 1:
            out[index] = odd = odd + _unzigzag(value >> 1) & _WORD
        else:
            out[index] = even = even + _unzigzag(value >> 1) & _WORD
    return at == end


@inline
def _push_edge(fifos: Array, count: int, a: int, b: int) -> int:
    fifos[_FIRSTS, count & 15] = a
    fifos[_SECONDS, count & 15] = b
    return count + 1


@kernel
def decode_triangles(stream: Given[Bytes1], out: Unsigned1, fifos: Longs2) -> bool:
    """Decode a TRIANGLES stream into the flat indices `out`. `fifos` is `(3, 16)` working space."""
    at = 1 + len(out) // 3
    end = len(stream) - 16
    next_vertex = 0
    last = 0
    edges = 0
    vertices = 0
    for first in range(0, len(out), 3):
        if at > end:  # A triangle takes 16 bytes at the most, as does the table at the end.
            return False
        code = int(stream[1 + first // 3])
        recent = vertices
        # Each corner is new (0), a recent vertex (1 to 14), or given outright (15).
        on_edge = code < 0xF0
        kinds = code & 15
        if on_edge:
            slot = (edges - 1 - (code >> 4)) & 15
            out[first] = fifos[_FIRSTS, slot]
            out[first + 1] = fifos[_SECONDS, slot]
        elif code < 0xFE:
            kinds = int(stream[end + kinds])
        else:
            kinds = int(stream[at])
            at = at + 1
            next_vertex = next_vertex if kinds else 0
            kinds |= 0xF00 if code == 0xFF else 0
        pushed = 0
        for corner in range(2 if on_edge else 0, 3):
            kind = kinds >> 4 * (2 - corner) & 15
            if kind == 0:
                out[first + corner] = next_vertex
                next_vertex = next_vertex + 1
            elif kind == 15:
                delta, at = _varint(stream, at)
                out[first + corner] = last = last + _unzigzag(delta) & _WORD
            elif on_edge and kind >= 13:
                out[first + corner] = last = last + (1 if kind == 14 else -1) & _WORD
            else:
                out[first + corner] = fifos[_VERTICES, (recent - kind - (1 if on_edge else 0)) & 15]
                continue
            pushed |= 1 << corner
        for corner in range(3):
            if pushed >> corner & 1:
                fifos[_VERTICES, vertices & 15] = out[first + corner]
                vertices = vertices + 1
        a = int(out[first])
        b = int(out[first + 1])
        c = int(out[first + 2])
        edges = edges if on_edge else _push_edge(fifos, edges, b, a)
        edges = _push_edge(fifos, _push_edge(fifos, edges, c, b), a, c)
    return at == end
