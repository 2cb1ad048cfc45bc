"""`Sound`, and the components that play sounds when something happens."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from typing import Any, Protocol, TypeAlias

from ecs_gltf.arrays import Array
from ecs_gltf.audio.clip import SoundClip
from ecs_gltf.scene.checked_fields import Check, Checked, checked, not_negative, positive
from ecs_gltf.scene.storage.handle import Tabled


class SoundRows(Protocol):
    """The table that holds what is playing."""

    @property
    def rows(self) -> Array: ...
    def write_settings(self, sound: "Sound") -> None: ...


class _Live:
    """A field that the table changes, while the sound is in one."""

    def __init__(self, check: Check, default: Any) -> None:
        self._check = check
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, sound: Any, owner: type) -> Any:
        if sound is None:
            return self._default
        return sound._table.rows[self._name].item(sound._row) if sound._table else vars(sound)[self._name]

    def __set__(self, sound: Any, value: Any) -> None:
        vars(sound)[self._name] = value = self._check(value, f"Sound.{self._name}")
        if sound._table:
            sound._table.rows[self._name][sound._row] = value


def _clip(value: Any, what: str) -> SoundClip:
    if not isinstance(value, SoundClip):
        raise TypeError(f"{what} must be a SoundClip, from load_sound(path), not {value!r}")
    return value


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a name, not {value!r}")
    return value


def _flag(value: Any, what: str) -> bool:
    return bool(value)


@dataclass(eq=False)
class Sound(Checked, Tabled):
    """Plays a clip from where its entity is. Every field can be set at any time."""

    clip: SoundClip = checked(_clip)
    _: KW_ONLY
    volume: float = checked(not_negative, 1)
    pitch: float = checked(positive, 1)
    """Its speed: 2 is an octave higher."""
    loop: bool = checked(_flag, False)
    group: str = checked(_text, "effects")
    """The name under which `world.audio.volumes` turns it up and down."""
    spatial: bool = checked(_flag, True)
    """If False, as for music and menus, it has no place, and goes on whatever the `time_scale`."""
    near: float = checked(positive, 3)
    """Within so many metres it has its full volume. That halves each time the distance doubles."""
    far: float = checked(positive, 60)
    """It fades to nothing over the last quarter of this distance."""
    playing: bool = _Live(_flag, True)  # type: ignore[assignment]
    """Clear this to pause it. It is cleared when the clip ends."""
    time: float = _Live(not_negative, 0.0)  # type: ignore[assignment]
    """How far into the clip it is, in seconds."""

    _table = None  # type: SoundRows | None
    _row = 0
    _take = object()  # a new one for each jump that the mixer must follow
    _rejoin = None  # for a one-shot: gives it a row again

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._table:
            if name == "clip":
                self.time = 0
            if name == "time":
                vars(self)["_take"] = object()
            self._table.write_settings(self)
        elif name == "playing" and self.playing and (rejoin := vars(self).get("_rejoin")):
            rejoin()

    def play(self) -> None:
        """Start it from the beginning."""
        self.time = 0
        self.playing = True

    def _bind(self, table: SoundRows | None, row: int = 0) -> None:
        vars(self).update(playing=self.playing, time=self.time, _table=table, _row=row)

    def _abandon(self) -> None:
        self._bind(None)
        self.playing = False

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **{part.name: getattr(self, part.name) for part in fields(self)}), ()

    def __copy__(self) -> "Sound":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), playing=self.playing, time=self.time, _table=None, _rejoin=None)
        return twin


Cue: TypeAlias = SoundClip | Sound | Sequence[SoundClip | Sound]


def _as_sounds(cue: Any, what: str) -> tuple[Sound, ...]:
    choices = cue if isinstance(cue, list | tuple) and cue else [cue]
    return tuple(one if isinstance(one, Sound) else Sound(_clip(one, what)) for one in choices)


@dataclass(frozen=True)
class EventSounds:
    """Plays a sound at its entity for each event of its `AnimationPlayer` that `sounds` names.

    Each is a clip, a `Sound` to copy, or a list of those that take turns.
    """

    sounds: Mapping[str, Cue]

    def __post_init__(self) -> None:
        if not isinstance(self.sounds, Mapping):
            raise TypeError(f'EventSounds takes sounds by event, as in {{"step": clip}}, not {self.sounds!r}')
        sounds = {name: _as_sounds(cue, f"the sound for {name!r}") for name, cue in self.sounds.items()}
        object.__setattr__(self, "sounds", sounds)


@dataclass(frozen=True)
class ImpactSound:
    """Plays a sound where a collider at or below its entity is struck: at full volume from `speed` m/s on.

    `sound` is a clip, a `Sound` to copy, or a list of those that take turns.
    """

    sound: Cue
    speed: float = 5

    def __post_init__(self) -> None:
        object.__setattr__(self, "sound", _as_sounds(self.sound, "ImpactSound.sound"))
        positive(self.speed, "ImpactSound.speed")
