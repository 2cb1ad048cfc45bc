"""Keyframed animation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from ecs_gltf.asset.frozen import Frozen, freeze_array

Target = Literal["position", "rotation", "scale", "weights"]
Interpolation = Literal["step", "linear", "cubic"]


@dataclass(frozen=True, eq=False)
class Channel(Frozen):
    """The keys of one property of one node.

    `times` is `(K,)` seconds. `values` has one row a key, or for `cubic` three: in-tangent, value
    and out-tangent. A row of `weights` has one number per morph target.
    """

    node: int
    target: Target
    times: Any = field(repr=False)
    values: Any = field(repr=False)
    interpolation: Interpolation = "linear"

    def __post_init__(self) -> None:
        self._check_choice("target", _TARGETS)
        self._check_choice("interpolation", _INTERPOLATIONS)
        self._set(times=freeze_array(self.times, np.float32), values=freeze_array(self.values, np.float32))

    @property
    def rows_per_key(self) -> int:
        """3 for `cubic`, else 1."""
        return 3 if self.interpolation == "cubic" else 1


@dataclass(frozen=True, eq=False)
class Clip(Frozen):
    """Channels that play together. One whose keys all stand at one time is a pose."""

    channels: Sequence[Channel] = field(repr=False)
    _: KW_ONLY
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(channels=tuple(self.channels))

    @cached_property
    def start(self) -> float:
        """The time of its first key, which need not be 0."""
        return min((float(channel.times[0]) for channel in self.channels), default=0.0)

    @cached_property
    def end(self) -> float:
        """The time of its last key."""
        return max((float(channel.times[-1]) for channel in self.channels), default=0.0)

    @property
    def duration(self) -> float:
        """Seconds from its first key to its last."""
        return self.end - self.start


_TARGETS, _INTERPOLATIONS = get_args(Target), get_args(Interpolation)
