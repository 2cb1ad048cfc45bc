"""Components that never change, so that one object serves every instance of a prefab."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ecs_gltf.asset.frozen import NO_EXTRAS, freeze_json
from ecs_gltf.asset.physics.components import RigidBody
from ecs_gltf.marks import shared


class Name(str):
    """An entity's name. It is a `str`."""

    __slots__ = ()


@shared
@dataclass(frozen=True, slots=True)
class Joint:
    """The marker of a bone. `index` is its position in its skin: the first skin, if several use it."""

    index: int
    name: str = ""


def is_bone(components: Mapping[type, Any]) -> bool:
    """Return whether physics takes an entity for a bone: a joint whose body is not `independent`."""
    return Joint in components and not (RigidBody in components and components[RigidBody].independent)


@shared
class Extras(Mapping[str, Any]):
    """A node's custom properties, as a read-only mapping. An instance's root has its scene's."""

    __slots__ = ("_members", "_value")

    def __init__(self, value: Any) -> None:
        self._value = freeze_json(value)
        self._members: Mapping[str, Any] = self._value if isinstance(self._value, dict) else NO_EXTRAS

    @property
    def value(self) -> Any:
        """The extras as written. glTF allows a list, a string or a number too; those have no keys."""
        return self._value

    def __getitem__(self, key: str) -> Any:
        return self._members[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"Extras({self._value!r})"
