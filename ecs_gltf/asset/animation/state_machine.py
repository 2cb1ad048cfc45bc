"""State machines, as definitions that any number of players share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace, Motion
from ecs_gltf.asset.animation.clip import Clip, ClipKey, find_clip
from ecs_gltf.asset.animation.conditions import Clause, read_condition
from ecs_gltf.asset.frozen import Frozen, FrozenDict
from ecs_gltf.errors import NotFoundError, suggest

ANY_STATE = "*"
_MAX_TRANSITIONS = 20_000


@dataclass(frozen=True)
class State(Frozen):
    """A state that plays a clip, a `Blend`, a `BlendSpace` or, with None, nothing. Options are as for `play`.

    `speed` is a number, or a parameter's name.
    """

    motion: Motion | None
    _: KW_ONLY
    loop: bool | None = None
    speed: float | str = 1
    root_motion: bool | None = None
    mirror: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.speed, str):
            self._check_numbers("speed")

    @property
    def clips(self) -> list[ClipKey]:
        """The clips that the state blends."""
        if isinstance(self.motion, Blend | BlendSpace):
            return [clip for clip, _ in self.motion.clips]
        return [] if self.motion is None else [self.motion]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that the state reads."""
        read = self.motion.parameters if isinstance(self.motion, Blend | BlendSpace) else ()
        return (*read, self.speed) if isinstance(self.speed, str) else tuple(read)


@dataclass(frozen=True)
class Transition(Frozen):
    """A transition from one state, from several, or from any (`"*"`) to another.

    `when` is a condition such as "jump and not tired or speed > 2". With `at_end` the transition also waits
    for the clip to end, or to loop. `fade` is in seconds. With `sync` the new state starts at the old state's
    phase. `inertial` is as for `play`.
    """

    source: str | Sequence[str]
    target: str
    when: str = ""
    _: KW_ONLY
    at_end: bool = False
    fade: float = 0.2
    sync: bool = False
    inertial: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.source, str):
            self._set(source=tuple(self.source))
        if not isinstance(self.when, str) or not (self.when.strip() or self.at_end):
            self._fail("when", "text such as 'speed > 0.5', unless at_end is set")
        self._check_numbers("fade", least=0)


@dataclass(frozen=True, eq=False, repr=False)
class StateMachine(Frozen):
    """States and the transitions between them, for `AnimationPlayer.play`. It starts in the first state.

    `clips` is a prefab or its clips, and every name is checked here against them. `parameters` gives
    each one's starting value. Of the transitions that are due, the first listed is taken.
    """

    clips: Any
    states: Mapping[str, Any]
    transitions: Sequence[Transition] = ()
    _: KW_ONLY
    parameters: Mapping[str, float] = field(default_factory=dict)
    triggers: Sequence[str] = ()
    name: str = ""

    def __post_init__(self) -> None:
        clips = getattr(getattr(self.clips, "asset", self.clips), "clips", self.clips)
        if not isinstance(clips, Sequence) or not all(isinstance(clip, Clip) for clip in clips):
            self._fail("clips", "a Prefab, or its clips")
        if not isinstance(self.states, Mapping) or not self.states or ANY_STATE in self.states:
            self._fail("states", "a mapping from names to clips, blends or States")
        if not isinstance(self.parameters, Mapping) or not all(
            isinstance(value, Real) and abs(value) < 1e30 for value in self.parameters.values()
        ):
            self._fail("parameters", "a mapping from names to their starting values")
        states = {
            name: given if isinstance(given, State) else State(given) for name, given in self.states.items()
        }
        self._set(
            clips=tuple(clips),
            states=FrozenDict(states),
            transitions=tuple(self.transitions),
            parameters=FrozenDict({name: float(value) for name, value in self.parameters.items()}),
            triggers=(self.triggers,) if isinstance(self.triggers, str) else tuple(self.triggers),
        )
        if both := self.parameters.keys() & self.triggers:
            raise ValueError(f"{min(both)!r} cannot be both a parameter and a trigger")
        for name, state in states.items():
            with error_context(f"state {name!r}"):
                self._check_state(state)
        if not all(isinstance(transition, Transition) for transition in self.transitions):
            self._fail("transitions", "Transition objects")
        if sum(len(self._sources(transition)) for transition in self.transitions) > _MAX_TRANSITIONS:
            raise ValueError(
                f"a machine can have {_MAX_TRANSITIONS} transitions, counted once for each source"
            )
        for transition in self.transitions:
            with error_context(f"the transition from {transition.source!r} to {transition.target!r}"):
                self._clauses(transition)
                for name in (*self._sources(transition), transition.target):
                    self._index_of(name)

    def _check_state(self, state: State) -> None:
        clips = [self.clips[find_clip(self.clips, clip, "the model")] for clip in state.clips]
        phase_offsets(state, clips)
        for name in state.parameters:
            if name not in self.parameters:
                hint = suggest(name, self.parameters) if self.parameters else "List it in `parameters`."
                raise NotFoundError(f"there is no parameter {name!r}. {hint}")

    def _index_of(self, state: str) -> int:
        if state not in self.states:
            raise NotFoundError(f"there is no state {state!r}. {suggest(str(state), self.states)}")
        return self._state_indices[state]

    @cached_property
    def _state_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.states)}

    def _clauses(self, transition: Transition) -> list[Clause]:
        return read_condition(transition.when, self.parameters, self.triggers)

    def _sources(self, transition: Transition) -> Collection[str]:
        """Return the names of the states that a transition can leave."""
        if transition.source == ANY_STATE:
            return self.states.keys()
        return [transition.source] if isinstance(transition.source, str) else transition.source

    def __repr__(self) -> str:
        return f"<StateMachine {self.name!r} of {', '.join(self.states)}>"


def phase_offsets(state: State, clips: Sequence[Clip]) -> list[float]:
    """Return the phase, from 0 to 1, of the sync event in each of a state's clips; 0 where there is none."""
    event = getattr(state.motion, "sync", None)
    offsets = [0.0] * len(clips)
    if isinstance(event, str):
        names = [[name for _, name, _ in clip.events] for clip in clips]
        if not any(event in clip_events for clip_events in names):
            hint = suggest(event, (name for clip_events in names for name in clip_events))
            raise NotFoundError(f"none of its clips has an event {event!r} to sync by. {hint}")
        for index, (clip, clip_events) in enumerate(zip(clips, names, strict=True)):
            if event in clip_events and clip.duration:
                offsets[index] = (clip.events[clip_events.index(event)].time - clip.start) / clip.duration % 1
    return offsets


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Prefix `place` to any `NotFoundError`, `ValueError` or `TypeError` that the block raises."""
    try:
        yield
    except (NotFoundError, ValueError, TypeError) as error:
        raise type(error)(f"{place}: {error}") from None
