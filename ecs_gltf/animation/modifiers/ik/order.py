"""The order in which solvers run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar


class _Placed(Protocol):
    bones: list[int]
    above: frozenset[int]
    aims: frozenset[int]


_Entry = TypeVar("_Entry", bound=_Placed)


def in_order(entries: Sequence[_Entry]) -> list[_Entry]:
    """Each after those that move its own bones from above, and then after those that move its target.

    So a spine turns before the arm on it reaches, and one hand lifts a rifle before the other grips it.
    """
    entries = sorted(entries, key=lambda entry: len(entry.above))
    movers = defaultdict[int, list[_Entry]](list)
    if not any(entry.aims for entry in entries):
        return entries
    for entry in entries:
        for bone in entry.bones:
            movers[bone].append(entry)
    order = list[_Entry]()
    seen = set[_Entry]()
    stack = [(entry, False) for entry in reversed(entries)]
    while stack:
        entry, ready = stack.pop()
        if ready:
            order.append(entry)
        elif entry not in seen:
            seen.add(entry)
            earlier = (other for node in sorted(entry.above | entry.aims) for other in movers.get(node, ()))
            stack += [
                (entry, True),
                *((other, False) for other in earlier if other.above.isdisjoint(entry.bones)),
            ]
    return order
