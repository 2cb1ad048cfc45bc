"""What the readers of the physics extensions share."""

from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from ecs_gltf.formats.extensions.items import Items
from ecs_gltf.formats.gltf.handler import Element

OWN_EXTRAS = "ecs_gltf"  # the key in an object's extras for what its extension cannot say
_Item = TypeVar("_Item")
_ITEMS = Items("bad-physics")
skipping = _ITEMS.skipping
read_table = _ITEMS.read_table


def optional_item(owner: Element, key: str, table: Sequence[_Item | None], what: str) -> _Item | None:
    """Return the entry of a table that a member indexes, or None if it names none or is wrong."""
    with skipping(f"the {what}", owner):
        return None if owner.integer(key, -1) == -1 else owner.lookup(key, table, what)
    return None


def at_least_zero(owner: Element, key: str, default: _Item, *, above: bool = False) -> float | _Item:
    """Return a member that is a number of at least 0, or with `above`, of more than that."""
    value = owner.number(key, None)
    if value is not None and (value < 0 or (above and value == 0)):
        owner.log.reject(
            "bad-physics", owner.at(key), f"{value:g} must be {'above' if above else 'at least'} 0"
        )
    return default if value is None else value


def own_extras(owner: Element, keys: Collection[str]) -> dict[str, Any]:
    """Return the fields among `keys` that this package's writer has left in an object's extras."""
    extras = owner.extras.get(OWN_EXTRAS) if isinstance(owner.extras, dict) else None
    return {key: value for key, value in extras.items() if key in keys} if isinstance(extras, dict) else {}
