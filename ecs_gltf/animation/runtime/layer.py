"""`AnimationLayer`, and the playback calls that it shares with `AnimationPlayer`."""

import math
from typing import Any, NamedTuple

from ecs_gltf.animation.baking.additive import Reference
from ecs_gltf.animation.runtime.graph import Request
from ecs_gltf.animation.runtime.player_state import LayerState, PlayerState
from ecs_gltf.animation.runtime.rig import Mask
from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace, Motion
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.checked_fields import fraction
from ecs_gltf.scene.values import as_number


class _CurrentState(NamedTuple):
    """Views of the table rows of a layer's current state, which is the state last started."""

    state: Any
    tracks: Any
    leader: int  # the index in `tracks` of the greatest blend weight
    clip: int  # the index in the rig of the leader's clip


class Playback(LayerState):
    """The playback controls of a player or a layer. Changes show after the next step.

    In a blend, `clip`, `time` and `duration` are those of the clip with the greatest weight.
    """

    __slots__ = ()

    def play(
        self,
        clip: Motion | StateMachine,
        *,
        loop: bool | None = None,
        speed: float = 1,
        start: float | None = None,
        fade: float = 0,
        root_motion: bool | None = None,
        state: str | None = None,
        inertial: bool = False,
        mirror: bool = False,
    ) -> None:
        """Start a clip, a `Blend`, a `BlendSpace` or a `StateMachine`, crossfading over `fade` seconds.

        `loop` and `root_motion` default to what each clip says. `start` is seconds on the clip's own
        timeline, and defaults to the end that `speed` runs from. `state` is where a machine starts.
        In an `inertial` fade the old pose coasts to a stop, and only the new one is sampled. `mirror` swaps
        left and right.
        """
        player, row = self._place()
        table = player._table
        rig = player._bound_rig()
        speed = as_number(speed, "speed")
        fade = as_number(fade, "fade", 0)
        start = None if start is None else as_number(start, "start")
        arguments = (clip, loop, root_motion, mirror)
        if isinstance(clip, str):
            clip = rig.machine_named(clip) or clip
        elif not isinstance(clip, Blend | BlendSpace | StateMachine):
            clip = rig.index_of(clip)
        if state is not None and not isinstance(clip, StateMachine):
            raise TypeError("state= is for playing a StateMachine")
        entry = clip._index_of(state) if state is not None and isinstance(clip, StateMachine) else 0
        graph = table.library.graph_of(
            rig,
            Request(clip, _optional_bool(loop), _optional_bool(root_motion), self._reference, bool(mirror)),
        )
        player._declare(graph)
        time = math.nan
        track_count = graph.sizes[entry]
        if start is not None and graph.sizes == [1]:  # A lone clip skips `seek`, to spawn crowds fast.
            time = wrap_or_clamp(start, rig.clips[graph.variants[0].clip], graph.loops)
            start = None
        table.start(player, row, graph.first + entry, track_count, fade, speed, time)
        if inertial or graph.is_inertial:
            table.reserve_memory(player)
            table.layers.data["inertial"][row] = bool(inertial and fade)
        self._graph = graph
        self._play_arguments = arguments
        if start is not None and track_count:
            self.seek(start)

    def stop(self, *, fade: float = 0) -> None:
        """Stop playing, fading out over `fade` seconds.

        The nodes return to the pose of the layers below, or to rest, and are then no longer written.
        """
        player, row = self._place()
        player._table.start(player, row, NONE, 0, as_number(fade, "fade", 0), 1)
        self._graph = None

    def seek(self, time: float) -> None:
        """Jump to `time` seconds on the current clip's timeline, skipping events and root motion."""
        player = self._place()[0]
        time = as_number(time, "time")
        state, tracks, leader, _ = self._playing("seek")
        library = player._table.library
        clips = [player._clips[library.clip_index_at[row]] for row in tracks["clip"].tolist()]
        times = [wrap_or_clamp(time, clip, loop) for clip, loop in zip(clips, tracks["loop"], strict=True)]
        if state["sync"]:
            offsets = library.graphs.members.data["offset"][state["members"] :][: len(clips)]
            phase = max(times[leader] - clips[leader].start, 0) / (clips[leader].duration or math.inf)
            phases = [(phase + ahead) % 1 if ahead else phase for ahead in offsets - offsets[leader]]
            times = [
                min(clip.start + at * clip.duration, clip.end) for clip, at in zip(clips, phases, strict=True)
            ]
        if self._place()[1] == player._base:
            player._table.warps.pop(player._entity, None)
        tracks["time"] = times
        tracks["fresh"] = True
        tracks["ended"] = False
        player._table.throttle.force_update(player)

    @property
    def state(self) -> str | None:
        """The name of the state machine's current state, or None if no machine is playing."""
        player, row = self._place()
        if self._graph is None or not self._graph.names:
            return None
        return self._graph.names[int(player._table.layers.data["state"][row]) - self._graph.first]

    @property
    def clip(self) -> str | int | None:
        """The name of the current clip, or its index if no name singles it out; None if there is none."""
        current = self._current()
        return current and self._place()[0]._bound_rig().label_of(current.clip)

    @property
    def weights(self) -> dict[str | int, float]:
        """The blend weight of each clip that shows in this layer, crossfades included."""
        player, row = self._place()
        table = player._table
        weights = dict[str | int, float]()
        for track in table.tracks_of(row):
            if weight := float(track["weight"] * track["blend_weight"]):
                label = player._bound_rig().label_of(table.library.clip_index_at[track["clip"]])
                weights[label] = weights.get(label, 0) + weight
        return weights

    @property
    def duration(self) -> float:
        """Seconds from the current clip's first key to its last; 0 with no clip."""
        current = self._current()
        return self._place()[0]._clips[current.clip].duration if current else 0.0

    @property
    def time(self) -> float:
        """The playback position, in seconds on the current clip's timeline; 0 with no clip."""
        current = self._current()
        return float(current.tracks[current.leader]["time"]) if current else 0.0

    @property
    def speed(self) -> float:
        """The playback rate: 1 is as authored, negative is in reverse, and 0 when stopped."""
        player, row = self._place()
        return float(player._table.layers.data["speed"][row]) if self._graph else 0.0

    @speed.setter
    def speed(self, value: float) -> None:
        player, row = self._place()
        speed = as_number(value, "speed")
        if self._graph is None:
            raise RuntimeError("there is no clip to set the speed of: call play() first")
        player._table.layers.data["speed"][row] = speed
        if current := self._current():
            current.tracks["speed"] = speed

    @property
    def finished(self) -> bool:
        """Whether the current clip does not loop and is at its end, or its start if in reverse.

        A finished clip goes on holding that pose.
        """
        if (current := self._current()) is None:
            return False
        player = self._place()[0]
        track = current.tracks[current.leader]
        clip = player._clips[current.clip]
        speed = self._speed_of(current)
        at_end = track["time"] == (clip.start if speed < 0 else clip.end)
        return bool(not track["loop"] and (at_end or (track["ended"] and not speed)))

    def _speed_of(self, current: _CurrentState) -> float:
        """Return the leading clip's playback rate, with that of its state."""
        player = self._place()[0]
        state = current.state
        rate = 1 if state["rate"] == NONE else player._table.parameters_of(player)[state["rate"]]
        return float(current.tracks[current.leader]["speed"] * state["speed"] * rate)

    def _current(self) -> _CurrentState | None:
        """Return the current state's rows, or None if the layer is stopped or the state has no clips."""
        player, row = self._place()
        table = player._table
        if self._graph is None:
            return None
        state_row = int(table.layers.data["state"][row])
        if not (track_count := self._graph.sizes[state_row - self._graph.first]):
            return None
        tracks = table.tracks_of(row)[-track_count:]
        leader = int(tracks["blend_weight"].argmax()) if track_count > 1 else 0
        library = table.library
        return _CurrentState(
            library.graphs.states.data[state_row],
            tracks,
            leader,
            library.clip_index_at[tracks[leader]["clip"]],
        )

    def _playing(self, verb: str) -> _CurrentState:
        if (current := self._current()) is None:
            raise RuntimeError(f"there is no clip to {verb}: call play() first")
        return current


class AnimationLayer(Playback):
    """A layer that overrides the layers below it, or adds to them. `AnimationPlayer.add_layer` makes one."""

    __slots__ = ("_index", "_mask", "_name", "_options", "_player", "_reference")
    # What `add_layer` was given: the mask as weights, `additive` and `reference`.
    _options: tuple[Any, bool, Any]

    def __init__(
        self, player: PlayerState, name: str, index: int, mask: Mask | None, reference: Reference | None
    ) -> None:
        self._player = player
        self._name = name
        self._index = index
        self._mask = mask
        self._reference = reference
        self._graph = None

    def _place(self) -> tuple[PlayerState, int]:
        player, base = self._player._place()
        if player._layers.get(self._name) is not self:
            raise RuntimeError("this layer ended when its AnimationPlayer was taken off its entity")
        return player, base + self._index

    @property
    def name(self) -> str:
        """The name by which `AnimationPlayer.layer` finds this layer."""
        return self._name

    @property
    def weight(self) -> float:
        """The layer's blend weight, from 0 to 1."""
        player, row = self._place()
        return float(player._table.layers.data["weight"][row])

    @weight.setter
    def weight(self, value: float) -> None:
        self.fade_to(value, 0)

    def fade_to(self, weight: float, seconds: float) -> None:
        """Fade the layer's weight linearly to `weight` over `seconds`."""
        player, row = self._place()
        goal = fraction(weight, "weight")
        fade = as_number(seconds, "seconds", 0)
        layer = player._table.layers.data[row]
        layer["weight"] = layer["weight"] if fade else goal
        layer["goal"] = goal
        layer["arcs"] *= layer["fade"] > 0
        layer["fade"] = fade

    def __repr__(self) -> str:
        return f"<AnimationLayer {self._name!r}>"


def _optional_bool(value: bool | None) -> bool | None:
    if isinstance(value, str):
        raise TypeError(f"expected True or False, not {value!r}: only a Clip's root_motion can name a node")
    return None if value is None else bool(value)


def wrap_or_clamp(time: float, clip: Clip, loop: bool) -> float:
    """Return `time` wrapped into a looping clip's range, or else clamped to the range."""
    # Times from 0 up to a late first key show that key, as glTF says, and so do not wrap.
    if loop and clip.duration and not min(0, clip.start) <= time <= clip.end:
        time = clip.start + (time - clip.start) % clip.duration
    return min(max(time, clip.start if loop else min(0, clip.start)), clip.end)
