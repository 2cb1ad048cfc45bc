"""What a node keeps of a component, for each instance to make its own from with `deepcopy`."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NewType

Entity = NewType("Entity", int)
"""As the type of a component's field: a node in the file, and that node's entity in each instance."""
_RESOLVE = "entities"  # In the memo of a `deepcopy`: a function from a node's number to its entity.
Resolver = Callable[[int], int | None]


class NodeReference(int):
    """Stands for an `Entity`."""

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return memo[_RESOLVE](int(self)) if _RESOLVE in memo else self


class Construction:
    """A call of a dataclass. A copy of a finished one would share what its default factories gave it."""

    def __init__(self, kind: type, arguments: Mapping[str, Any]) -> None:
        self.kind = kind
        self.arguments = arguments

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return self.kind(**deepcopy(self.arguments, memo)) if _RESOLVE in memo else self

    def __repr__(self) -> str:
        return (
            f"{self.kind.__name__}({', '.join(f'{key}={value!r}' for key, value in self.arguments.items())})"
        )


def kind_of(template: object) -> type:
    return template.kind if isinstance(template, Construction) else type(template)


def made_from(template: Any, resolve: Resolver) -> Any:
    memo: dict[Any, Any] = {_RESOLVE: resolve}
    return deepcopy(template, memo)


def essence_of(template: Any, resolve: Resolver, within: tuple[int, ...] = ()) -> Any:
    """Plain data to compare two by, since they may have no `==`, or arrays in them."""

    def inner(part: Any) -> Any:
        return essence_of(part, resolve, (*within, id(template)))

    if isinstance(template, NodeReference):
        return resolve(int(template))
    if id(template) in within:
        return within.index(id(template))
    if type(template) in (str, bytes, int, float, bool, type(None)):
        return repr(template)
    if callable(template) and hasattr(template, "__qualname__"):
        return template.__qualname__
    if type(template) in (list, tuple):
        return [*map(inner, template)]
    if isinstance(template, set | frozenset):
        return sorted(repr(inner(item)) for item in template)
    if isinstance(template, dict):
        return {repr(inner(key)): inner(item) for key, item in template.items()}
    try:
        parts = template.__reduce_ex__(4)
    except TypeError:
        return type(template)
    return inner(
        parts if isinstance(parts, str) else [*parts[:3], *(list(more or ()) for more in parts[3:5])]
    )
