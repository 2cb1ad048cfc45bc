"""The marks that tell a snapshot how to treat a type. What has no mark is copied.

A class can also have these members:
- `_derived`, the names of attributes that belong to the running program, and that a restore leaves alone;
- `_export` and `_import`, which give and take as a tuple a state that Python cannot see into;
- `_abandon`, which is called on an object that came into the world after the snapshot being restored;
- `_arrive`, which is called once an object has been made again in another world.
"""

from typing import Any, Literal, TypeVar

Mark = Literal["shared", "copied", "transient"]
_Type = TypeVar("_Type", bound=type)
_marks: dict[type, Mark] = {}
conclusions: dict[type, Any] = {}  # what snapshots have made of each type, which a new mark may change


def mark_of(kind: type) -> Mark | None:
    """Return the mark of a type, or of its nearest base that has one."""
    return next((_marks[base] for base in kind.__mro__ if base in _marks), None)


def _mark(kind: _Type, mark: Mark) -> _Type:
    if not isinstance(kind, type):
        raise TypeError(f"only a class can be {mark}, not {kind!r}")
    if _marks.get(kind) != mark:
        _marks[kind] = mark
        conclusions.clear()
    return kind


def shared(kind: _Type) -> _Type:
    """Mark a type whose objects never change, or only fill caches, so that snapshots just refer to them."""
    return _mark(kind, "shared")


def copied(kind: _Type) -> _Type:
    """Mark a type whose objects change, although it is frozen or its base is shared."""
    return _mark(kind, "copied")


def transient(kind: _Type) -> _Type:
    """Mark a class as no part of the game's state, and return it, so that this can decorate one.

    A restore never changes such an object, or which entity has it. Checksums, saved games and pickled
    snapshots leave it out.
    """
    return _mark(kind, "transient")
