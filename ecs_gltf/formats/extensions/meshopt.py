"""EXT_meshopt_compression and KHR_meshopt_compression, from the appendices of their specifications."""

from collections.abc import Callable

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.kernels.codecs.meshopt import decode_attributes, decode_indices, decode_triangles

_HEADERS = {"ATTRIBUTES": (0xA0, 0xA1), "TRIANGLES": (0xE1,), "INDICES": (0xD1,)}
_STRIDES = {
    "NONE": range(4, 257, 4),
    "OCTAHEDRAL": (4, 8),
    "QUATERNION": (8,),
    "COLOR": (4, 8),
    "EXPONENTIAL": range(4, 257, 4),
}


class Meshopt(Handler):
    """Decodes compressed buffer views, and applies their filters."""

    extensions = ("EXT_meshopt_compression",)

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        views = source.get("bufferViews")
        if isinstance(views, list) and any(isinstance(view, dict) and "extensions" in view for view in views):
            packed = (view.extension(self.extensions[0]) for view in source.children("bufferViews"))
            context.reserve(
                sum(extension.size("count", 0) * extension.size("byteStride", 0) for extension in packed)
            )

    def on_buffer_view(self, source: Element, data: Element | None, context: Context) -> bytes | None:
        if data is None:
            return None
        count = data.size("count")
        stride = data.size("byteStride")
        stream = np.frombuffer(context.read_bytes(data), np.uint8)
        mode = data.choice("mode", {m: m for m in _HEADERS})
        filter_name = data.choice("filter", {f: f for f in _STRIDES}, "NONE")
        index_strides = (2, 4) if filter_name == "NONE" else ()
        allowed = _STRIDES[filter_name] if mode == "ATTRIBUTES" else index_strides
        if stride not in allowed or (mode == "TRIANGLES" and count % 3):
            context.fail(
                f"{count} elements of {stride} bytes cannot be {mode} with the filter {filter_name}",
                at=data,
                code="bad-compression",
            )
        # No mode packs more than 1,024 bytes into one.
        if not len(stream) or stream[0] not in _HEADERS[mode] or count * stride > 1024 * len(stream):
            context.fail(f"its bytes are not a stream of {count} {mode}", at=data, code="bad-compression")
        if mode == "ATTRIBUTES":
            values: Array = np.empty((count, stride), np.uint8)
            ok = decode_attributes(stream, values)
        else:
            values = np.empty(count, np.uint32)
            fifos = np.zeros((3, 16), np.int64)
            ok = (
                decode_triangles(stream, values, fifos)
                if mode == "TRIANGLES"
                else decode_indices(stream, values)
            )
        if not ok:
            context.fail("its stream is cut short or damaged", at=data, code="bad-compression")
        with np.errstate(all="ignore"):  # What a filter makes of numbers outside its range is unspecified.
            return (
                _FILTERS[filter_name](values) if mode == "ATTRIBUTES" else values.astype(f"<u{stride}")
            ).tobytes()


class KhrMeshopt(Meshopt):
    """The Khronos version, which adds a second encoding of attributes, and a filter for colours."""

    extensions = ("KHR_meshopt_compression",)


def _color(elements: Array) -> Array:
    """Decode YCoCg colours, in place, to normalized RGBA. Alpha's highest bit gives the precision."""
    values = elements.view("u1" if elements.shape[1] == 4 else "<u2")
    luma, _, _, alpha = values.astype(np.int64).T
    _, orange, green, _ = values.view(f"<i{values.itemsize}").astype(np.int64).T
    most = 2 ** np.frexp(alpha)[1].astype(np.int64) - 1
    alpha = (alpha & most >> 1) << 1 | alpha & 1
    colors = np.column_stack([luma + orange - green, luma + green, luma - orange - green, alpha])
    values[:] = np.rint(colors / np.maximum(most, 1)[:, None] * np.iinfo(values.dtype).max).astype(np.int64)
    return values


def _octahedral(elements: Array) -> Array:
    """Decode octahedral unit vectors, in place, to signed normalized XYZ."""
    values = elements.view("i1" if elements.shape[1] == 4 else "<i2")
    flat = values[:, :2] / values[:, 2:3].astype(np.float32)
    z = 1 - abs(flat).sum(axis=1, keepdims=True)
    vectors = np.hstack([flat - np.copysign(np.minimum(z, 0), flat), z])
    values[:, :3] = np.rint(
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * np.iinfo(values.dtype).max
    )
    return values


def _quaternion(elements: Array) -> Array:
    """Decode smallest-three quaternions, in place, to signed normalized 16-bit XYZW."""
    values = elements.view("<i2")
    small = values[:, :3] / ((values[:, 3:] | 3) * np.float32(2**0.5))
    largest = np.sqrt(np.maximum(1 - (small**2).sum(axis=1, keepdims=True), 0))
    places = ((values[:, 3:] & 3) + np.arange(4)) % 4
    np.put_along_axis(
        values, places, np.rint(np.hstack([largest, small]) * 32767).astype(values.dtype), axis=1
    )
    return values


def _exponential(elements: Array) -> Array:
    """Decode 32-bit words of an 8-bit exponent and a 24-bit mantissa to float32."""
    values = elements.view("<i4")
    return np.asarray(np.ldexp((values << 8 >> 8).astype("<f4"), values >> 24))


_FILTERS: dict[str, Callable[[Array], Array]] = {
    "NONE": np.asarray,
    "OCTAHEDRAL": _octahedral,
    "QUATERNION": _quaternion,
    "COLOR": _color,
    "EXPONENTIAL": _exponential,
}
