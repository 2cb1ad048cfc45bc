"""The order in which solvers run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar


class _Sortable(Protocol):
    """A solver's bones, and the nodes that it depends on."""

    bones: list[int]
    ancestors: frozenset[int]
    target_nodes: frozenset[int]


_Entry = TypeVar("_Entry", bound=_Sortable)


def in_order(entries: Sequence[_Entry]) -> list[_Entry]:
    """Return solvers sorted so that each runs after any that move its ancestors, its target or its pole.

    So a spine turns before the arm on it reaches, and one hand lifts a rifle before the other grips it.
    Where the two conflict, ancestors win.
    """
    entries = sorted(entries, key=lambda entry: len(entry.ancestors))
    solvers_by_bone = defaultdict[int, list[_Entry]](list)
    if not any(entry.target_nodes for entry in entries):
        return entries
    for entry in entries:
        for bone in entry.bones:
            solvers_by_bone[bone].append(entry)
    order = list[_Entry]()
    seen = set[_Entry]()
    stack = [(entry, False) for entry in reversed(entries)]
    while stack:
        entry, ready = stack.pop()
        if ready:
            order.append(entry)
        elif entry not in seen:
            seen.add(entry)
            nodes = sorted(entry.ancestors | entry.target_nodes)
            earlier = (other for node in nodes for other in solvers_by_bone.get(node, ()))
            stack.append((entry, True))
            stack += [(other, False) for other in earlier if other.ancestors.isdisjoint(entry.bones)]
    return order
