"""Accessors as numpy arrays: section 3.6 of the specification."""

import math
from typing import Any

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.formats.gltf.buffers import Buffers
from ecs_gltf.formats.gltf.element import Element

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
_VECTORS = ("SCALAR", "VEC2", "VEC3", "VEC4")
_FLOAT = 5126


def decoded_size(accessor: Element) -> int:
    """Return an accessor's decoded size in bytes, at four bytes per component."""
    return 4 * accessor.size("count") * math.prod(accessor.choice("type", _SHAPES))


def converted(values: Array, accessor: Element) -> Array:
    """Return an accessor's values read-only, with normalized integers converted to float32."""
    if values.dtype.kind != "f" and accessor.flag("normalized"):
        values = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1).astype(np.float32)
    return freeze_array(values, values.dtype)


class Accessors:
    """Decodes each accessor once, and without a copy where the bytes are already packed."""

    def __init__(self, root: Element, buffers: Buffers) -> None:
        self._buffers = buffers
        self._log = root.log
        self.elements = root.children("accessors")
        self.paid: set[Element] = set()  # the accessors that the budget has been charged for
        self._decoded: dict[Element, Array] = {}
        self._packed: dict[int, Array] = {}

    def read(self, owner: Element, key: str) -> Array:
        """Return the read-only values of the accessor that `owner[key]` names, one row per element.

        Normalized integers come as float32. Matrices are row-major, as numpy's are.
        """
        accessor = owner.lookup(key, self.elements, "accessor")
        if accessor not in self._decoded:
            if accessor not in self.paid:
                self._buffers.budget.spend(
                    "decoded_bytes", decoded_size(accessor), accessor.at("count"), self._log
                )
            self._decoded[accessor] = self._decode(accessor)
        return self._decoded[accessor]

    def packed_floats(self, index: Any) -> Array | None:
        """Return a view of a tightly packed float accessor, or None if the accessor is at all unusual.

        Use `read` after a None. This is the fast path for a character's thousands of animation samplers.
        """
        if type(index) is not int or not 0 <= index < len(self.elements):
            return None
        if (values := self._packed.get(index)) is not None:
            return values
        accessor = self.elements[index].data
        views = self._buffers.views
        view = accessor.get("bufferView")
        count = accessor.get("count")
        offset = accessor.get("byteOffset", 0)
        if not type(view) is type(count) is type(offset) is int or not 0 <= view < len(views):
            return None
        if (
            accessor.get("componentType") != _FLOAT
            or "sparse" in accessor
            or "byteStride" in views[view].data
        ):
            return None
        if accessor.get("type") not in _VECTORS or self.elements[index] not in self.paid:
            return None
        data = self._buffers.contents(views[view])
        width = _VECTORS.index(accessor["type"]) + 1
        if not (0 <= offset < offset + 4 * width * count <= len(data) and type(data.obj) is bytes):
            return None
        values = np.ndarray((count, width) if width > 1 else count, _COMPONENTS[_FLOAT], data, offset)
        return self._packed.setdefault(index, values) if values.flags.aligned else None

    def _decode(self, accessor: Element) -> Array:
        dtype = accessor.choice("componentType", _COMPONENTS)
        shape = accessor.choice("type", _SHAPES)
        count = accessor.size("count")
        if "bufferView" in accessor:
            values = self._strided_view(accessor, count, dtype, shape)
        else:
            values = np.zeros((count, *shape), dtype)
        if "sparse" in accessor:
            values = self._apply_sparse(accessor.child("sparse"), values.copy())
        return converted(values, accessor)

    def _apply_sparse(self, sparse: Element, values: Array) -> Array:
        count = sparse.size("count")
        owner = sparse.child("indices")
        self._buffers.budget.spend(
            "decoded_bytes", 4 * max(count - len(values), 0), sparse.pointer, self._log
        )
        indices = self._strided_view(owner, count, owner.choice("componentType", _INDEX_COMPONENTS), ())
        replacements = self._strided_view(sparse.child("values"), count, values.dtype, values.shape[1:])
        inside = indices < len(values)
        if outside := int((~inside).sum()):
            message = f"{outside} indices are beyond the accessor's {len(values)} elements; they are dropped"
            self._log.dropped("index-out-of-range", owner.pointer, message, outside)
        values[indices[inside]] = replacements[inside]
        return values

    def _strided_view(self, owner: Element, count: int, dtype: np.dtype, shape: tuple[int, ...]) -> Array:
        """Return a bounds-checked, strided view of `count` elements in the buffer view of `owner`."""
        view = owner.lookup("bufferView", self._buffers.views, "buffer view")
        data = self._buffers.contents(view)
        offset = owner.size("byteOffset", 0)
        inner_strides: tuple[int, ...] = (dtype.itemsize,) * len(shape)
        size = used = math.prod(shape) * dtype.itemsize
        if len(shape) == 2:  # Column-major, and each column starts on a multiple of four bytes.
            column = -(-shape[0] * dtype.itemsize // 4) * 4
            inner_strides = (dtype.itemsize, column)
            size = column * shape[1]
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
        return np.ndarray((count, *shape), dtype, data, offset, (stride, *inner_strides))
