"""Gives the names of collision groups their bits."""

from collections.abc import Callable, Iterable

from ecs_gltf.asset.physics.components import MAX_GROUPS, USUAL_GROUPS, Collider
from ecs_gltf.asset.text import fold, split_words
from ecs_gltf.errors import suggest

ALL = (1 << MAX_GROUPS) - 1
_WORLD = 1
_PROPS = 2
_CHARACTER = 4


def usual_groups(character: bool, dynamic: bool) -> int:
    """Return the group bits of a collider that names no groups."""
    return _CHARACTER if character else _WORLD | _PROPS * dynamic


class Groups:
    """The bit of each collision group's name in one world."""

    def __init__(self) -> None:
        self._bits = dict(zip(USUAL_GROUPS, (_WORLD, _PROPS, _CHARACTER), strict=True))

    def of(
        self, collider: Collider, character: bool, dynamic: bool, others: Callable[[], Iterable[Collider]]
    ) -> tuple[int, int]:
        """Return a collider's group bits and mask. Raise `ValueError` if that makes too many names.

        When the bits run out, the names that neither the collider nor the `others` use give theirs back.
        """
        usual = usual_groups(character, dynamic)
        if not collider.groups and collider.mask is None and not collider.exclude:
            return usual, ALL
        new = [name for name in dict.fromkeys(_names(collider)) if name not in self._bits]
        if len(self._bits) + len(new) > MAX_GROUPS:
            used = {*USUAL_GROUPS, *_names(collider), *(name for other in others() for name in _names(other))}
            self._bits = {name: bit for name, bit in self._bits.items() if name in used}
        if len(self._bits) + len(new) > MAX_GROUPS:
            raise ValueError(
                f"collision group {new[-1]!r} is one too many: a world can have {MAX_GROUPS} in use at once, "
                f"and has {', '.join(self._bits)}"
            )
        spare = (1 << place for place in range(MAX_GROUPS) if 1 << place not in self._bits.values())
        self._bits |= dict(zip(new, spare, strict=False))
        return self.mask(collider.groups) or usual, self.mask(collider.mask) & ~self.mask(collider.exclude)

    def mask(self, names: Iterable[str] | str | None) -> int:
        """Return the bits of some groups, or of all for None. A name that no collider uses has none."""
        if names is None:
            return ALL
        words = split_words(names if isinstance(names, str) else list(names))
        if words is None:
            raise TypeError(f"groups go by name, not {names!r}. {suggest('', self._bits)}")
        return sum({self._bits.get(fold(word), 0) for word in words})


def _names(collider: Collider) -> tuple[str, ...]:
    return (*collider.groups, *(collider.mask or ()), *collider.exclude)
