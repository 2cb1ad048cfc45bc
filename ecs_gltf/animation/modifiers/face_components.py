"""`Expressions` and `Gaze`, which go on the root of an instance."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import Any, Literal

from ecs_gltf.animation.modifiers.ik.components import Target, as_target
from ecs_gltf.asset.modifiers.expressions import Expression
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.scene.checked_fields import Listened, checked, one_of, optional, vector
from ecs_gltf.scene.values import as_number, as_vector


class Expressions(Mapping[str, float]):
    """A face's expressions, and their weights by name: `expressions["happy"] = 0.8`.

    All start at 0, and a weight outside 0 to 1 counts as the nearer end. A VRM avatar has this component.
    """

    __slots__ = ("_definitions", "_listener", "_weights")

    def __init__(
        self, definitions: Mapping[str, Expression], weights: Mapping[str, float] | None = None
    ) -> None:
        if not isinstance(definitions, Mapping) or not all(
            isinstance(name, str) and isinstance(value, Expression) for name, value in definitions.items()
        ):
            raise TypeError(
                f"Expressions takes a mapping from names to Expression objects, not {definitions!r}"
            )
        self._definitions = dict(definitions)
        self._weights = dict.fromkeys(definitions, 0.0)
        self._listener: Callable[[str], None] | None = None
        for name, weight in (weights or {}).items():
            self[name] = weight

    @property
    def definitions(self) -> Mapping[str, Expression]:
        """What each expression does."""
        return MappingProxyType(self._definitions)

    def __getitem__(self, name: str) -> float:
        if name not in self._weights:
            raise NotFoundError(f"this face has no expression {name!r}. {suggest(str(name), self._weights)}")
        return self._weights[name]

    def __setitem__(self, name: str, weight: float) -> None:
        if self[name] != (weight := min(max(as_number(weight, f"the weight of {name!r}"), 0), 1)):
            self._weights[name] = float(weight)
            if self._listener:
                self._listener(name)

    def __contains__(self, name: object) -> bool:
        return name in self._weights

    def __iter__(self) -> Iterator[str]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def _listen(self, listener: Callable[[str], None] | None) -> None:
        self._listener = listener

    def _abandon(self) -> None:
        self._listener = None

    def _take_settings(self, other: "Expressions") -> "Expressions":
        """Take another's definitions, and keep the weights of those that remain."""
        self._definitions = other._definitions
        self._weights = {name: self._weights.get(name, weight) for name, weight in other.items()}
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Expressions, (self._definitions, {name: weight for name, weight in self.items() if weight})

    def __repr__(self) -> str:
        return f"<Expressions {self._weights}>"


def _range(value: Any, what: str) -> tuple[float, float]:
    widest, output = as_vector(value, 2, what)
    if widest < 0:
        raise ValueError(f"{what} must be an angle of at least 0 and what it gives, not {value!r}")
    return widest, output


@dataclass(slots=True, eq=False)
class Gaze(Listened):
    """Where a humanoid's eyes look. A VRM avatar has one, with the ranges that its artist chose.

    Each range is the widest angle that the eyes follow, and what that gives: radians for an eye's bone, or an
    expression's weight. By default it is a right angle, for 10 degrees or a weight of 1.
    """

    target: Target = checked(as_target, None)
    """An entity, or a point in the world. With None, the eyes go by `yaw` and `pitch`."""
    _: KW_ONLY
    yaw: float = checked(as_number, 0)
    """Radians to the model's left."""
    pitch: float = checked(as_number, 0)
    """Radians up."""
    by: Literal["bones", "expressions"] = checked(one_of(("bones", "expressions")), "bones")
    """Whether it turns the eyes' bones, or shows "lookLeft", "lookRight", "lookDown" and "lookUp"."""
    offset: Sequence[float] = checked(vector(3), (0, 0, 0))
    """The point that it looks from, in the head's space."""
    inner: Sequence[float] | None = checked(optional(_range), None)
    """The range towards the nose."""
    outer: Sequence[float] | None = checked(optional(_range), None)
    down: Sequence[float] | None = checked(optional(_range), None)
    up: Sequence[float] | None = checked(optional(_range), None)

    def _take_settings(self, other: "Gaze") -> "Gaze":
        """Take all of another's fields but where it looks."""
        for name in ("by", "offset", "inner", "outer", "down", "up"):
            setattr(self, name, getattr(other, name))
        return self

    @property
    def _ranges(self) -> list[Sequence[float]]:
        usual = math.pi / 2, math.radians(10) if self.by == "bones" else 1
        return [given or usual for given in (self.inner, self.outer, self.down, self.up)]
