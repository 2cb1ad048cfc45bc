"""Reads the objects of an extension one by one, so that a bad one costs only itself."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ecs_gltf.asset.report import AssetError
from ecs_gltf.formats.gltf.handler import Element

OWN_EXTRAS = "ecs_gltf"  # the key in an object's extras for what its extension cannot say
_Item = TypeVar("_Item")


@contextmanager
def skipping(what: str, owner: Element) -> Iterator[None]:
    """Report a fault in the block as the loss of `what`, and carry on after it."""
    try:
        yield
    except AssetError as error:
        if error.issues[0].code == "too-large":
            raise
        owner.log.dropped(
            "bad-physics", error.issues[0].pointer, f"{error.issues[0].message}; {what} is left out"
        )
    except ValueError as error:
        owner.log.dropped("bad-physics", owner.pointer, f"{error}; {what} is left out")


def read_table(owner: Element, key: str, what: str, read: Callable[[Element], _Item]) -> list[_Item | None]:
    """Read each object of a list, with None in the place of any that is bad."""
    items: list[_Item | None] = []
    with skipping(f"every {what}", owner):
        if not isinstance(table := owner.get(key, []), list):
            owner.children(key)
        for index, data in enumerate(table):
            items.append(None)
            with skipping(f"the {what}", place := Element({}, f"{owner.at(key)}/{index}", owner.log)):
                items[-1] = read(Element(data, place.pointer, owner.log))
    return items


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
