"""The `Tags` component."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from ecs_gltf.asset.text import as_flag, fold, split_words
from ecs_gltf.marks import shared

# Extras keys that mean something else to the loader.
_NOT_TAGS = ("physics", "collider", "rigidbody", "jointlimit", "constraint", "surface", "targetnames")


@shared
class Tags(frozenset[str]):
    """An entity's labels for `World.tagged`. Letter case and word separators make no difference.

    A spawned node's tags are the names under `tag` or `tags` in its extras or its mesh's, and every other key
    there that is not false, null or reserved by the loader.
    """

    __slots__ = ()

    def __new__(cls, names: Iterable[str] | str = ()) -> Self:
        words = split_words(names if isinstance(names, str) else list(names))
        if words is None:
            raise TypeError(f"Tags takes names, not {names!r}")
        return super().__new__(cls, map(fold, words))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and super().__contains__(fold(name))


def tags_in(*extras: Any) -> Tags | None:
    """Return the tags that the given glTF extras declare, or None if they declare none."""
    names: list[str] = []
    items = (item for members in extras if isinstance(members, Mapping) for item in members.items())
    for key, value in items:
        if fold(key) in ("tag", "tags"):
            names += split_words(value) or ()
        elif (
            value is not None and as_flag(value) is not False and fold(key.partition(".")[0]) not in _NOT_TAGS
        ):
            names.append(key)
    return Tags(names) if names else None
