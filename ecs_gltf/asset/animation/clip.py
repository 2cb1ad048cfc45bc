"""Keyframed animation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from ecs_gltf.asset.animation.properties import EXPRESSION, PROPERTIES
from ecs_gltf.asset.frozen import Frozen, freeze_array, freeze_json
from ecs_gltf.errors import NotFoundError, suggest

Interpolation = Literal["step", "linear", "cubic"]
TRANSFORM_WIDTHS = {"position": 3, "rotation": 4, "scale": 3}
_TARGETS = (*TRANSFORM_WIDTHS, "weights", *PROPERTIES)
_INTERPOLATIONS = get_args(Interpolation)


@dataclass(frozen=True, eq=False)
class Channel(Frozen):
    """The keys of one property of one node, which is given by index or by name.

    `target` is "position", "rotation", "scale", "weights", or a number of the node's light or
    camera, such as "light.intensity". For one such as "material.base_color", `node` is a material.

    `times` is `(K,)` seconds. `values` has one row a key, or for `cubic` three: in-tangent, value
    and out-tangent. A row of `weights` has a number for each morph target, or for `morph` alone.
    """

    node: Any
    target: str
    times: Any = field(repr=False)
    values: Any = field(repr=False)
    interpolation: Interpolation = "linear"
    _: KW_ONLY
    morph: Any = None  # an index or a name

    def __post_init__(self) -> None:
        if not str(self.target).startswith(EXPRESSION):
            self._check_choice("target", _TARGETS)
        self._check_choice("interpolation", _INTERPOLATIONS)
        if self.morph is not None and self.target != "weights":
            self._fail("target", "'weights', to go with morph=")
        self._set(times=freeze_array(self.times, np.float32), values=freeze_array(self.values, np.float32))

    @classmethod
    def _of_checked(cls, node: int, target: str, times: Any, values: Any, interpolation: str) -> "Channel":
        """Make a channel with no checks, for a loader whose names are valid and arrays are frozen float32."""
        channel = object.__new__(cls)
        channel.__dict__.update(
            node=node, target=target, times=times, values=values, interpolation=interpolation, morph=None
        )
        return channel

    @property
    def rows_per_key(self) -> int:
        """The number of rows of `values` for each key: 3 for `cubic`, or else 1."""
        return 3 if self.interpolation == "cubic" else 1


class ClipEvent(NamedTuple):
    """A named marker on a clip's timeline."""

    time: float  # seconds on the clip's timeline
    name: str
    data: Any = None


@dataclass(frozen=True, eq=False)
class Clip(Frozen):
    """Channels that play together. A clip whose keys all stand at one time is a pose.

    `loop` and `root_motion` are the defaults for `play`. `root_motion` may name the node whose motion moves
    the entity. Each of `events` is `(time, name)` or `(time, name, data)`.
    """

    channels: Sequence[Channel] = field(repr=False)
    _: KW_ONLY
    name: str = ""
    loop: bool = True
    root_motion: bool | str = False
    events: Sequence[Any] = ()
    extras: Any = None
    _originals: ClassVar[tuple["Clip", ...]] = ()  # Each copy that validation makes has its own.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(channels=tuple(self.channels))
        if not all(isinstance(channel, Channel) for channel in self.channels):
            self._fail("channels", "Channel objects")
        try:
            events = [ClipEvent(*event) for event in self.events]
        except TypeError:
            events = [ClipEvent(math.nan, "")]
        if not all(isinstance(t, Real) and math.isfinite(t) and isinstance(n, str) for t, n, _ in events):
            self._fail("events", "a list of (time, name) or (time, name, data)")
        events = [ClipEvent(float(time), name, freeze_json(data)) for time, name, data in events]
        self._set(events=tuple(sorted(events, key=lambda event: event.time)))

    def _copy_of(self, *originals: "Clip") -> "Clip":
        """Record the clips that this clip was copied from, so that `find_clip` accepts them. Return self."""
        self._set(_originals=tuple(original for clip in originals for original in (clip, *clip._originals)))
        return self

    @cached_property
    def start(self) -> float:
        """The time of the clip's first key, in seconds, which need not be 0."""
        return min((float(c.times.flat[0]) for c in self.channels if c.times.size), default=0.0)

    @cached_property
    def end(self) -> float:
        """The time of the clip's last key, in seconds."""
        return max((float(c.times.flat[-1]) for c in self.channels if c.times.size), default=0.0)

    @property
    def duration(self) -> float:
        """The seconds from the clip's first key to its last."""
        return self.end - self.start


ClipKey: TypeAlias = str | int | Clip


def label_of(clips: Sequence[Clip], index: int) -> str | int:
    """Return a clip's name if `find_clip` finds the clip by that name, or else its index."""
    name = clips[index].name
    return name if name and find_clip(clips, name, "") == index else index


def find_clip(clips: Sequence[Clip], key: ClipKey, owner: str) -> int:
    """Return the index of the clip that `key` gives. `owner` names the model in error messages.

    A `Clip` also stands for the checked copy that was made of it.
    """
    if isinstance(key, Clip):
        for index, clip in enumerate(clips):
            if key is clip or key in clip._originals:
                return index
        raise NotFoundError(f"{owner} does not have this clip {key.name!r}: spawn prefab.with_clips(clip)")
    if isinstance(key, str):
        names = [clip.name for clip in clips]
        if key and key in names:
            return names.index(key)
        hint = suggest(key, names) if any(names) else f"Its {len(names)} clips have only numbers, from 0."
        raise NotFoundError(f"{owner} has no clip {key!r}. {hint}")
    if not isinstance(key, int | np.integer) or isinstance(key, bool):
        kind = "a mapping: for weighted clips, write Blend({...})" if isinstance(key, Mapping) else repr(key)
        raise TypeError(f"a clip is given by its name, its index or itself, not by {kind}")
    if not 0 <= key < len(clips):
        raise NotFoundError(f"{owner} has {len(clips)} clips, so no clip {key!r}")
    return int(key)
