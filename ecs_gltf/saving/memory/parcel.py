"""`Parcel`: a picture packed for another world, in this process or another of the same release."""

import io
import pickle
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf import marks
from ecs_gltf.arrays import Array
from ecs_gltf.saving.memory.forms import Form, Values
from ecs_gltf.saving.memory.graph import form_of, owner_of, role_of
from ecs_gltf.saving.memory.picture import Picture

_PLAIN = {type(None), bool, int, float, str, bytes, tuple, list, dict, set}


class Parcel(NamedTuple):
    """The nodes of a picture, with numbers in place of their references to each other."""

    blanks: list[str | tuple[Callable[..., Any], Values]]  # for each node: a root's name, or how to make one
    values: bytes  # a pickle of each node's values
    # Prefabs, classes and the like. They are pickled with whatever else is sent, and so stay one with that.
    leaves: list[Any]

    @classmethod
    def of(cls, picture: Picture, named: Mapping[str, Any]) -> "Parcel":
        """Pack a picture. The `named` objects stand for those of the same names in any world."""
        names = {id(item): name for name, item in named.items()}
        numbers = dict.fromkeys(key for key in names if key in picture.images)
        keys = [*numbers]
        for key in keys:
            found = [child for child in picture.images[key].children if child not in numbers]
            numbers.update(dict.fromkeys(found))
            keys += found
        images = [picture.images[key] for key in keys]
        packer = _Packer({key: number for number, key in enumerate(keys)} | names)
        packer.dump([image.values for image in images])
        blanks = [names.get(id(image.node)) or image.form.blank(image.node) for image in images]
        return cls(blanks, packer.file.getvalue(), packer.leaves)

    def unpack(self, named: Mapping[str, Any]) -> list[tuple[Any, Values]]:
        """Return the nodes, blank unless they are `named`, each with the values to write into it."""
        nodes = [named[blank] if isinstance(blank, str) else blank[0](*blank[1]) for blank in self.blanks]
        return [*zip(nodes, _Unpacker(self, nodes, named).load(), strict=True)]


def write_all(unpacked: list[tuple[Any, Values]]) -> None:
    """Write nodes: each `__dict__` first, then objects, and last what may have those as keys."""
    for node, values in sorted(unpacked, key=lambda pair: _turn_of(*pair)):
        form_of(node).write(node, values)
    for node, _ in unpacked:
        if hasattr(type(node), "_arrive"):
            node._arrive()


def _turn_of(node: Any, values: Values) -> int:
    if type(node) is dict and all(type(key) is str for key in values[: len(values) // 2]):
        return 0
    return 2 if isinstance(node, dict | set) else 1


class _Packer(pickle.Pickler):
    def __init__(self, references: dict[int, Any]) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, protocol=4)
        self._references = references  # by `id`: a node's number, a name, or a leaf's number in a tuple
        self.leaves: list[Any] = []

    def persistent_id(self, item: Any) -> Any:
        if id(item) not in self._references and type(item) not in _PLAIN and role_of(item) is None:
            self._references[id(item)] = (len(self.leaves),)
            self.leaves.append(None if marks.mark_of(type(item)) == "transient" else item)
        return self._references.get(id(item))

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, MappingProxyType):
            return _proxy, (dict(item),)
        if isinstance(item, memoryview):
            return _cast, (item.obj, item.format, item.shape)
        if isinstance(item, np.ndarray) and not isinstance(role_of(item), Form):
            owner = owner_of(item)
            offset = item.ctypes.data - owner.ctypes.data
            return _view, (
                type(item),
                item.shape,
                item.dtype,
                owner,
                offset,
                item.strides,
                item.flags.writeable,
            )
        return NotImplemented


class _Unpacker(pickle.Unpickler):
    def __init__(self, parcel: Parcel, nodes: list[Any], named: Mapping[str, Any]) -> None:
        super().__init__(io.BytesIO(parcel.values))
        self._tables: dict[type, Any] = {int: nodes, str: named}
        self._leaves = parcel.leaves

    def persistent_load(self, reference: Any) -> Any:
        if isinstance(reference, tuple):
            return self._leaves[reference[0]]
        return self._tables[type(reference)][reference]


def _proxy(mapping: dict[Any, Any]) -> Mapping[Any, Any]:
    return MappingProxyType(mapping)


def _cast(owner: Any, layout: Any, shape: Any) -> Any:
    return memoryview(owner).cast("B").cast(layout, shape)


def _view(kind: Any, shape: Any, dtype: Any, owner: Array, offset: int, strides: Any, writeable: bool) -> Any:
    view = np.ndarray.__new__(kind, shape, dtype, owner, offset, strides)
    view.flags.writeable = writeable
    return view
