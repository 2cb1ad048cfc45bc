"""The search for `physics` and `joint_limit` tags in an object's extras, however they are spelled."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from ecs_gltf.asset.report import Issue, Severity, pointer_to
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extras.values import properties, unpacked

PHYSICS = "physics"
LIMIT = "joint_limit"
_BLOCKS = {"physics": PHYSICS, "collider": PHYSICS, "jointlimit": LIMIT, "constraint": LIMIT}
_BLOCKS |= {"jointlimits": LIMIT, "colliders": PHYSICS, "rigidbody": PHYSICS}
# A block's name, and then a separator or a capital, and then one of its keys.
_FLAT = re.compile(
    r"\W*((?i:physics|collider|rigid[\W_]*body|joint[\W_]*limits?|constraint))([\W_]+|(?=[A-Z]))(.+)"
)
_TYPO_SIMILARITY = 0.8  # how similar a key must be to a known key to count as a typo
_NOT_TYPOS = ("physical", "physique", "collide", "collides")


class Entry(NamedTuple):
    """A key and its value as they were typed, with the JSON pointer to them."""

    key: str
    value: Any
    pointer: str


class Block(NamedTuple):
    """The entries of one `physics` or `joint_limit` tag, from all the keys that spell it."""

    entries: list[Entry]
    pointer: str
    loose: bool  # It was not an object, so keys beside it may belong to it.


class Finder:
    """The search for one node's tags. Its issues omit the node's name, so equal nodes can share them."""

    def __init__(self, is_ours: Callable[[str, Any], bool]) -> None:
        """Take `is_ours`, which says whether a flat key's suffix or a "constraint" is the engine's."""
        self._is_ours = is_ours
        self.broken: set[str] = set()  # the blocks that cannot be read
        self.issues: list[Issue] = []  # Each message is what follows the node's name.

    def drop(self, block: str, pointer: str, cause: str) -> None:
        """Mark a tag as unreadable, and record the error."""
        self.broken.add(block)
        self.issues.append(Issue("error", "bad-physics", pointer, f" loses this tag: {cause}"))

    def ignore(self, pointer: str, message: str, *, harmless: bool = False) -> None:
        """Record that a key is not read, as a warning or, if `harmless`, as information."""
        severity: Severity = "info" if harmless else "warning"
        self.issues.append(Issue(severity, "unknown-key", pointer, f": {message}"))

    def find(self, extras: Any, pointer: str) -> tuple[dict[str, Block], list[Entry]]:
        """Return the tags in `extras` by kind, and the entries that belong to no tag."""
        blocks: dict[str, Block] = {}
        beside = []
        members = self._members(extras, pointer)
        is_joined = bool(constraint_entries(members, pointer))
        for entry in entries_of(members, pointer):
            if is_joined and _is_constraint_key(entry.key):
                continue
            if not self._place(entry, blocks):
                beside.append(entry)
                if near := _block_like(entry.key):
                    self.ignore(entry.pointer, f"{entry.key!r} is not read. Did you mean {near!r}?")
        return blocks, beside

    def _members(self, extras: Any, pointer: str) -> Mapping[str, Any]:
        try:
            extras = unpacked(extras)
        except ValueError as error:
            if any(block in fold(extras) for block in _BLOCKS):
                self.drop(PHYSICS, pointer, f"its extras cannot be read: {error}")
        return extras if isinstance(extras, Mapping) else {}

    def _place(self, entry: Entry, blocks: dict[str, Block]) -> bool:
        """Add an entry to the block that its key names, and return whether it names a block."""
        kind, flat = block_of(entry.key)
        if kind is None or entry.value is None:
            return kind is not None
        # A game may have keys of its own such as `physics_enabled` or `constraint`.
        if flat and "." not in flat[2] and not self._is_ours(flat[3], entry.value):
            return False
        if fold(entry.key) == "constraint" and not self._is_ours("constraint", entry.value):
            return False
        try:
            value = {flat[3]: entry.value} if flat else unpacked(entry.value)
        except ValueError as error:
            self.drop(kind, entry.pointer, f"{entry.key!r} cannot be read: {error}")
            return True
        loose = bool(flat) or not isinstance(value, Mapping)
        if not isinstance(value, Mapping):
            value = {"parts" if isinstance(value, list) else "type": value}
        entries, pointer, was_loose = blocks.get(kind, ([], entry.pointer, False))
        blocks[kind] = Block(entries, pointer, was_loose or loose)
        for inner in entries_of(value, entry.pointer):
            inner = inner._replace(pointer=entry.pointer) if loose else inner
            # A limit may be inside `physics`, and so may a `collider` with keys of its own.
            if kind == LIMIT or not self._place(inner, blocks):
                entries.append(inner)
        return True


def tag_keys(extras: Mapping[str, Any], is_ours: Callable[[str, Any], bool]) -> set[str]:
    """Return the keys of some extras that spell a tag. `is_ours` is as for a `Finder`."""
    return extras.keys() - {entry.key for entry in Finder(is_ours).find(extras, "")[1]}


def constraint_entries(extras: Any, pointer: str) -> list[Entry]:
    """Return the entries of a `constraint` tag with a type and a `to`. Any other is a `joint_limit`."""
    entries: list[Entry] = []
    with suppress(ValueError):  # The reader of joint limits reports that.
        for key, value in properties(extras).items():
            if _is_constraint_key(key):
                flat = block_of(key)[1]
                members = {flat[3]: value} if flat else unpacked(value)
                members = members if isinstance(members, Mapping) else {"type": members}
                entries += [Entry(*member, pointer_to(pointer, key)) for member in members.items()]
    return entries if entries and {"type", "to"} <= {fold(entry.key) for entry in entries} else []


@lru_cache(maxsize=1024)
def _is_constraint_key(key: str) -> bool:
    kind, flat = block_of(key)
    return kind == LIMIT and fold(flat[1] if flat else key) == "constraint"


@lru_cache(maxsize=1024)
def block_of(key: str) -> tuple[str | None, re.Match[str] | None]:
    """Return the block that a key names, if any, and the parts of a flat key such as `physics.mass`."""
    flat = None if fold(key) in _BLOCKS else _FLAT.fullmatch(key)
    return _BLOCKS.get(fold(flat[1] if flat else key)), flat


@lru_cache(maxsize=1024)
def _block_like(key: str) -> str | None:
    """Return the name of the block that a key may be a typo for."""
    if len(key) <= 5 or _FLAT.fullmatch(key) or fold(key) in _NOT_TYPOS:
        return None
    return next(iter(near_misses(key, [PHYSICS, LIMIT, "collider"])), None)


def entries_of(members: Mapping[str, Any], pointer: str) -> Iterator[Entry]:
    """Return the entries of the JSON object at `pointer`."""
    return (Entry(key, value, pointer_to(pointer, key)) for key, value in members.items())


def near_misses(key: str, known: Iterable[str]) -> tuple[str, ...]:
    """Return the known name that `key` most resembles, as a tuple that is empty if no name is close."""
    return _near_misses(key, tuple(known))


@lru_cache(maxsize=1024)
def _near_misses(key: str, known: tuple[str, ...]) -> tuple[str, ...]:
    folded = {fold(name): name for name in known}
    return tuple(folded[near] for near in get_close_matches(fold(key), folded, 1, _TYPO_SIMILARITY))
