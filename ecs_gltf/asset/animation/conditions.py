"""Reads a transition's `when`, such as "jump and not tired or speed > 2". Nothing is evaluated."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ecs_gltf.errors import NotFoundError, suggest

_TERM = re.compile(
    r"""(?P<negated>not\s+|!\s*)?(?P<name>[^\W\d][\w.]*)
    (\s*(?P<operator>[<>=!]=|[<>=])\s*(?P<value>true|false|[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?))?""",
    re.VERBOSE | re.IGNORECASE,
)


class Comparison(NamedTuple):
    """A test of a parameter against a number, such as `speed > 2`."""

    parameter: str
    operator: str
    value: float


class Clause(NamedTuple):
    """Terms joined by "and". A clause holds when its triggers are all set and its comparisons all true."""

    triggers: tuple[str, ...]
    comparisons: tuple[Comparison, ...]


def read_condition(text: str, parameters: Collection[str], triggers: Collection[str]) -> list[Clause]:
    """Parse a condition into clauses, of which any one is enough. Empty text always holds."""
    clauses = []
    for part in re.split(r"(?i)\s+or\s+|\|\|", text):
        fired = []
        comparisons = []
        for term in re.split(r"(?i)\s+and\s+|&&", part) if text.strip() else ():
            found = _TERM.fullmatch(term.strip())
            if found is None or (found["negated"] and found["operator"]):
                raise ValueError(
                    f"cannot read {term.strip()!r}: write such terms as 'jump', 'not tired' and "
                    "'speed > 0.5', joined by 'and' and 'or'"
                )
            name = found["name"]
            if name in parameters:
                comparisons.append(_comparison(found))
            elif name not in triggers:
                hint = suggest(name, [*parameters, *triggers])
                raise NotFoundError(f"there is no parameter or trigger {name!r}. {hint}")
            elif found["negated"] or found["operator"]:
                raise ValueError(f"{name!r} is a trigger, which has no value: write only its name")
            else:
                fired.append(name)
        clauses.append(Clause(tuple(fired), tuple(comparisons)))
    return clauses


def _comparison(term: re.Match[str]) -> Comparison:
    if not term["operator"]:
        return Comparison(term["name"], "==" if term["negated"] else "!=", 0)
    value = term["value"].lower()
    number = float({"true": "1", "false": "0"}.get(value, value))
    return Comparison(term["name"], "==" if term["operator"] == "=" else term["operator"], number)
