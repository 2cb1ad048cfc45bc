"""`Blend` and `BlendSpace`: several clips that play as one."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, TypeAlias

from ecs_gltf.asset.animation.clip import ClipKey
from ecs_gltf.asset.frozen import Frozen

_MAX_POINTS = 48  # The triangulation tries every triple of points against all the others.


@dataclass(frozen=True)
class Blend(Frozen):
    """Weighted clips: `Blend({"Walk": 1, "Limp": "injury"})`. A weight is a number, or a parameter's name.

    Weights that add up to more than 1 are scaled down. What they leave of 1 shows the layers
    below, or the rest pose. `sync` is as for a `BlendSpace`.
    """

    clips: Any
    _: KW_ONLY
    sync: bool | str = False

    def __post_init__(self) -> None:
        self._set(clips=_pairs(self, "a mapping from clips to their weights"))
        if not all(
            isinstance(weight, str) or (_is_number(weight) and weight >= 0) for _, weight in self.clips
        ):
            self._fail("clips", "clips with weights of at least 0, or with parameters' names")

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that the blend reads."""
        return tuple(weight for _, weight in self.clips if isinstance(weight, str))


@dataclass(frozen=True)
class BlendSpace(Frozen):
    """Clips at points on a line or a plane, mixed by where one or two parameters stand among them.

    `BlendSpace("speed", {"Idle": 0, "Walk": 1.2})`, or `BlendSpace(("x", "z"), {"Left": (1, 0), ...})`.
    To use a clip twice, give a list of pairs. Parameters are clamped to the points' convex hull.

    With `sync`, the clips are stretched to one length, so that their feet agree. It may name an
    event, such as "left_foot", that they all have and that is then made to coincide.
    """

    parameters: Any
    clips: Any
    _: KW_ONLY
    sync: bool | str = True

    def __post_init__(self) -> None:
        names = _as_tuple(self.parameters)
        if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
            self._fail("parameters", "one name, or two")
        clips = tuple(
            (clip, _as_tuple(point)) for clip, point in _pairs(self, "a mapping from clips to points")
        )
        points = [point for _, point in clips]
        if not all(len(point) == len(names) and all(map(_is_number, point)) for point in points):
            self._fail("clips", f"clips with {'two numbers' if len(names) == 2 else 'a number'} each")
        if len(set(points)) < len(points) or len(points) > _MAX_POINTS:
            self._fail("clips", f"at most {_MAX_POINTS} clips, each at a point of its own")
        self._set(parameters=names, clips=clips)


Motion: TypeAlias = ClipKey | Blend | BlendSpace


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and abs(float(value)) < 1e30


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _pairs(blend: Blend | BlendSpace, expected: str) -> tuple[tuple[Any, ...], ...]:
    given = blend.clips
    pairs = tuple(map(_as_tuple, given.items() if isinstance(given, Mapping) else _as_tuple(given)))
    if not pairs or any(len(pair) != 2 for pair in pairs):
        blend._fail("clips", expected)
    return pairs
