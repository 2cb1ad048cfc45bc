"""Gives the names of collision groups their bits."""

from collections.abc import Iterable

from ecs_gltf.asset.physics import MAX_GROUPS, USUAL_GROUPS, Collider
from ecs_gltf.asset.words import fold, split_words
from ecs_gltf.errors import suggest

ALL = (1 << MAX_GROUPS) - 1
_WORLD, _PROPS, _CHARACTER = 1, 2, 4


class Groups:
    def __init__(self) -> None:
        self._bits = dict(zip(USUAL_GROUPS, (_WORLD, _PROPS, _CHARACTER), strict=True))

    def of(self, collider: Collider, character: bool, dynamic: bool) -> tuple[int, int]:
        """Its groups and its mask. Raises `ValueError` if that makes too many names."""
        usual = _CHARACTER if character else _WORLD | _PROPS * dynamic
        if not collider.groups and collider.mask is None:
            return usual, ALL
        new = [
            name
            for name in dict.fromkeys([*collider.groups, *(collider.mask or ())])
            if name not in self._bits
        ]
        if len(self._bits) + len(new) > MAX_GROUPS:
            raise ValueError(
                f"collision group {new[-1]!r} is one too many: a world can have {MAX_GROUPS}, "
                f"and has {', '.join(self._bits)}"
            )
        self._bits |= {name: 1 << bit for bit, name in enumerate(new, len(self._bits))}
        return self.mask(collider.groups) or usual, self.mask(collider.mask)

    def mask(self, names: Iterable[str] | str | None) -> int:
        """All groups for None. One that no collider has named yet has no members."""
        if names is None:
            return ALL
        words = split_words(names if isinstance(names, str) else list(names))
        if words is None:
            raise TypeError(f"groups go by name, not {names!r}. {suggest('', self._bits)}")
        return sum({self._bits.get(fold(word), 0) for word in words})
