"""Component templates: a node stores one, and each instance makes its component from it by `deepcopy`."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NewType

Entity = NewType("Entity", int)
"""The type of a component field that names a node in the file, and holds its entity in each instance."""
_RESOLVE = "entities"  # the key of the `Resolver` in a `deepcopy` memo
Resolver = Callable[[int], int | None]  # maps a node index to its entity


class NodeReference(int):
    """A node index in a template, which becomes that node's entity when the template is instantiated."""

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return memo[_RESOLVE](int(self)) if _RESOLVE in memo else self


class DeferredConstructor:
    """A deferred call of a dataclass's constructor, so that each instance runs its default factories."""

    def __init__(self, kind: type, arguments: Mapping[str, Any]) -> None:
        self.kind = kind
        self.arguments = arguments

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return self.kind(**deepcopy(self.arguments, memo)) if _RESOLVE in memo else self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.arguments.items())
        return f"{self.kind.__name__}({arguments})"


def component_type(template: object) -> type:
    """Return the type of the component that a template makes."""
    return template.kind if isinstance(template, DeferredConstructor) else type(template)


def instantiate(template: Any, resolve: Resolver) -> Any:
    """Instantiate a template, turning its node references into entities with `resolve`."""
    memo: dict[Any, Any] = {_RESOLVE: resolve}
    return deepcopy(template, memo)


def comparable_form(template: Any, resolve: Resolver, within: tuple[int, ...] = ()) -> Any:
    """Reduce a template to plain data that `==` can compare, as components may lack `==` or hold arrays.

    `within` holds the ids of the enclosing objects, to detect cycles.
    """

    def reduce(part: Any) -> Any:
        return comparable_form(part, resolve, (*within, id(template)))

    if isinstance(template, NodeReference):
        return resolve(int(template))
    if id(template) in within:
        return within.index(id(template))
    if type(template) in (str, bytes, int, float, bool, type(None)):
        return repr(template)
    if callable(template) and hasattr(template, "__qualname__"):
        return template.__qualname__
    if type(template) in (list, tuple):
        return [*map(reduce, template)]
    if isinstance(template, set | frozenset):
        return sorted(repr(reduce(item)) for item in template)
    if isinstance(template, dict):
        return {repr(reduce(key)): reduce(item) for key, item in template.items()}
    try:
        reduced = template.__reduce_ex__(4)
    except TypeError:
        return type(template)
    if isinstance(reduced, str):
        return reduce(reduced)
    # Pickle's reduce tuple: constructor, arguments, state, then iterators of list items and dict items.
    return reduce([*reduced[:3], *(list(items or ()) for items in reduced[3:5])])
