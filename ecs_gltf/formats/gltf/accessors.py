"""Buffers, buffer views and accessors as numpy arrays: section 3.6 of the specification."""

import math
from pathlib import Path

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.uris import resolve_uri

_COMPONENTS = {
    code: np.dtype(name)
    for code, name in {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}.items()
}
_INDEX_COMPONENTS = {code: dtype for code, dtype in _COMPONENTS.items() if dtype.kind == "u"}
_SHAPES = {
    "SCALAR": (),
    "VEC2": (2,),
    "VEC3": (3,),
    "VEC4": (4,),
    "MAT2": (2, 2),
    "MAT3": (3, 3),
    "MAT4": (4, 4),
}
# An accessor with no buffer view is all zeros, so its count is not bounded by the file's size.
_MOST_ZERO_BYTES = 1 << 28


class Accessors:
    """Decodes each accessor once, and without a copy where the bytes are already packed."""

    def __init__(self, document: Document) -> None:
        self._document, self._log = document, document.log
        self._accessors = document.root.children("accessors")
        self._views = document.root.children("bufferViews")
        self._buffers = document.root.children("buffers")
        self._loaded: dict[Element, memoryview] = {}
        self._decoded: dict[Element, Array] = {}

    def read(self, owner: Element, key: str) -> Array:
        """The read-only values of the accessor that `owner[key]` names, one row an element.

        Normalized integers come as float32. Matrices are row-major, as numpy's are.
        """
        accessor = owner.lookup(key, self._accessors, "accessor")
        if accessor not in self._decoded:
            self._decoded[accessor] = self._decode(accessor)
        return self._decoded[accessor]

    def view_bytes(self, owner: Element) -> memoryview:
        """The bytes of `owner`'s buffer view."""
        return self._bytes(owner.lookup("bufferView", self._views, "buffer view"))

    def _decode(self, accessor: Element) -> Array:
        dtype, shape = (accessor.choice("componentType", _COMPONENTS), accessor.choice("type", _SHAPES))
        count = accessor.size("count")
        if "bufferView" in accessor:
            values = self._elements(accessor, count, dtype, shape)
        elif count * math.prod(shape) * dtype.itemsize > _MOST_ZERO_BYTES:
            self._log.reject(
                "too-large", accessor.at("count"), f"{count} elements with no buffer view are too many"
            )
        else:
            values = np.zeros((count, *shape), dtype)
        if "sparse" in accessor:
            values = self._apply_sparse(accessor.child("sparse"), values.copy())
        if dtype.kind != "f" and accessor.flag("normalized"):
            values = np.maximum(values / np.iinfo(dtype).max, -1).astype(np.float32)
        return freeze_array(values, values.dtype)

    def _apply_sparse(self, sparse: Element, values: Array) -> Array:
        count, owner = sparse.size("count"), sparse.child("indices")
        indices = self._elements(owner, count, owner.choice("componentType", _INDEX_COMPONENTS), ())
        replacements = self._elements(sparse.child("values"), count, values.dtype, values.shape[1:])
        inside = indices < len(values)
        if outside := int((~inside).sum()):
            message = f"{outside} indices are beyond the accessor's {len(values)} elements; they are dropped"
            self._log.dropped("index-out-of-range", owner.pointer, message, outside)
        values[indices[inside]] = replacements[inside]
        return values

    def _elements(self, owner: Element, count: int, dtype: np.dtype, shape: tuple[int, ...]) -> Array:
        view = owner.lookup("bufferView", self._views, "buffer view")
        data, offset = self._bytes(view), owner.size("byteOffset", 0)
        inner: tuple[int, ...] = (dtype.itemsize,) * len(shape)
        size = used = math.prod(shape) * dtype.itemsize
        if len(shape) == 2:  # Column-major, and each column starts on a multiple of four bytes.
            column = -(-shape[0] * dtype.itemsize // 4) * 4
            inner, size = (dtype.itemsize, column), column * shape[1]
            used = size - column + shape[0] * dtype.itemsize
        stride = view.size("byteStride", 0) or size
        if not used <= stride <= max(len(data), 256):
            self._log.reject(
                "bad-stride", view.at("byteStride"), f"{stride} cannot be the stride of {used}-byte elements"
            )
        if not count:
            return np.zeros((0, *shape), dtype)
        end = offset + stride * (count - 1) + used
        if end > len(data):
            message = f"its {count} elements end at byte {end}, but {view.pointer} has {len(data)} bytes"
            self._log.reject("out-of-bounds", owner.pointer, message)
        return np.ndarray((count, *shape), dtype, data, offset, (stride, *inner))

    def _bytes(self, view: Element) -> memoryview:
        buffer = view.lookup("buffer", self._buffers, "buffer")
        if buffer not in self._loaded:
            self._loaded[buffer] = self._load(buffer)
        data, start = self._loaded[buffer], view.size("byteOffset", 0)
        end = start + view.size("byteLength")
        if end > len(data):
            self._log.reject(
                "out-of-bounds",
                view.pointer,
                f"it ends at byte {end}, but {buffer.pointer} has {len(data)} bytes",
            )
        return data[start:end]

    def _load(self, buffer: Element) -> memoryview:
        if not buffer.text("uri"):
            if self._document.binary is None or buffer is not self._buffers[0]:
                self._log.reject(
                    "missing-buffer", buffer.pointer, "it has no URI, and is not the binary chunk of a GLB"
                )
            return self._document.binary
        try:
            found = resolve_uri(buffer.text("uri"), self._document.folder)
            return memoryview(found.read_bytes() if isinstance(found, Path) else found)
        except (ValueError, OSError) as error:
            self._log.reject("missing-buffer", buffer.at("uri"), str(error))
