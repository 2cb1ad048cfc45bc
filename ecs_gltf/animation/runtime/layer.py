"""`AnimationLayer`, and the playback calls that it shares with `AnimationPlayer`."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from ecs_gltf.animation.baking.additive import Reference
from ecs_gltf.animation.runtime.graph import Graph, Request
from ecs_gltf.animation.runtime.rig import Mask
from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace, Motion
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.checked_fields import fraction
from ecs_gltf.scene.values import as_number

if TYPE_CHECKING:
    from ecs_gltf.animation.runtime.player import AnimationPlayer


class _Current(NamedTuple):
    """Views of the rows of the state that was last started."""

    state: Any
    tracks: Any
    leader: int  # the heaviest of them
    clip: int  # its index


class Playback:
    """What it is told shows after the next step. In a blend, `clip` and its times are the heaviest clip's."""

    __slots__ = ("_asked", "_graph")
    _asked: tuple[Any, bool | None, bool | None]  # what `play` was last given, with `loop` and `root_motion`
    _graph: Graph | None
    _reference: Reference | None = None

    def _place(self) -> tuple["AnimationPlayer", int]:
        """The player, which is in a world, and this layer's row."""
        raise NotImplementedError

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
    ) -> None:
        """Starts a clip, a `Blend`, a `BlendSpace` or a `StateMachine`, crossfading over `fade` seconds.

        `loop` and `root_motion` default to what each clip says. `start` is seconds on the clip's own
        axis, and defaults to the end that `speed` runs from. `state` is where a machine starts.
        """
        player, row = self._place()
        table = player._table
        rig = player._bound_rig()
        speed = as_number(speed, "speed")
        fade = as_number(fade, "fade", 0)
        start = None if start is None else as_number(start, "start")
        asked = (clip, loop, root_motion)
        if isinstance(clip, str):
            clip = rig.machine_named(clip) or clip
        elif not isinstance(clip, Blend | BlendSpace | StateMachine):
            clip = rig.index_of(clip)
        if state is not None and not isinstance(clip, StateMachine):
            raise TypeError("state= is for playing a StateMachine")
        entry = clip._index_of(state) if state is not None and isinstance(clip, StateMachine) else 0
        graph = table.library.graph_of(rig, Request(clip, _flag(loop), _flag(root_motion), self._reference))
        player._declare(graph)
        time = math.nan
        size = graph.sizes[entry]
        if start is not None and graph.sizes == [1]:  # Spawning a crowd is mostly this.
            time = _fit(start, rig.clips[graph.variants[0].clip], graph.loops)
            start = None
        table.start(player, row, graph.first + entry, size, fade, speed, time)
        self._graph = graph
        self._asked = asked
        if start is not None and size:
            self.seek(start)

    def stop(self, *, fade: float = 0) -> None:
        """Lets go of its nodes, which return to the layers below or to rest, and then are yours."""
        player, row = self._place()
        player._table.start(player, row, NONE, 0, as_number(fade, "fade", 0), 1)
        self._graph = None

    def seek(self, time: float) -> None:
        """Moves the current clip to `time` seconds on its own axis. Nothing between fires or travels."""
        player = self._place()[0]
        time = as_number(time, "time")
        state, tracks, leader, _ = self._playing("seek")
        library = player._table.library
        clips = [player.clips[library.clip_at[row]] for row in tracks["clip"].tolist()]
        times = [_fit(time, clip, loop) for clip, loop in zip(clips, tracks["loop"], strict=True)]
        if state["sync"]:
            offsets = library.graphs.members.data["offset"][state["members"] :][: len(clips)]
            phase = (times[leader] - clips[leader].start) / (clips[leader].duration or math.inf)
            phases = [(phase + ahead) % 1 if ahead else phase for ahead in offsets - offsets[leader]]
            times = [
                min(clip.start + at * clip.duration, clip.end) for clip, at in zip(clips, phases, strict=True)
            ]
        tracks["time"] = times
        tracks["fresh"] = True
        tracks["ended"] = False
        player._table.throttle.show_at_once(player)

    @property
    def state(self) -> str | None:
        """The state that its machine is in, or None if it plays no machine."""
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
        """Each clip that shows in this layer, and how much, crossfades included."""
        player, row = self._place()
        table = player._table
        weights = dict[str | int, float]()
        for track in table.tracks_of(row):
            if weight := float(track["weight"] * track["share"]):
                label = player._bound_rig().label_of(table.library.clip_at[track["clip"]])
                weights[label] = weights.get(label, 0) + weight
        return weights

    @property
    def duration(self) -> float:
        """Seconds from the current clip's first key to its last; 0 with no clip."""
        current = self._current()
        return self._place()[0].clips[current.clip].duration if current else 0.0

    @property
    def time(self) -> float:
        """Seconds on the current clip's own axis; 0 with no clip."""
        current = self._current()
        return float(current.tracks[current.leader]["time"]) if current else 0.0

    @property
    def speed(self) -> float:
        """As given to `play`, and negative in reverse; 0 when stopped."""
        player, row = self._place()
        return float(player._table.layers.data["speed"][row]) if self._graph else 0.0

    @speed.setter
    def speed(self, value: float) -> None:
        (player, row) = self._place()
        speed = as_number(value, "speed")
        if self._graph is None:
            raise RuntimeError("there is no clip to set the speed of: call play() first")
        player._table.layers.data["speed"][row] = speed
        if current := self._current():
            current.tracks["speed"] = speed

    @property
    def finished(self) -> bool:
        """Whether a clip that does not loop has reached its end. It goes on holding that pose."""
        if (current := self._current()) is None:
            return False
        player = self._place()[0]
        track = current.tracks[current.leader]
        state = current.state
        rate = 1 if state["rate"] == NONE else player._table.parameters_of(player)[state["rate"]]
        clip = player.clips[current.clip]
        speed = track["speed"] * state["speed"] * rate
        at_end = track["time"] == (clip.start if speed < 0 else clip.end)
        return bool(not track["loop"] and (at_end or (track["ended"] and not speed)))

    def _current(self) -> _Current | None:
        player, row = self._place()
        table = player._table
        if self._graph is None:
            return None
        number = int(table.layers.data["state"][row])
        if not (size := self._graph.sizes[number - self._graph.first]):
            return None
        tracks = table.tracks_of(row)[-size:]
        leader = int(tracks["share"].argmax()) if size > 1 else 0
        library = table.library
        return _Current(
            library.graphs.states.data[number], tracks, leader, library.clip_at[tracks[leader]["clip"]]
        )

    def _playing(self, verb: str) -> _Current:
        if (current := self._current()) is None:
            raise RuntimeError(f"there is no clip to {verb}: call play() first")
        return current


class AnimationLayer(Playback):
    """Plays over the layers below it, or adds to them. `AnimationPlayer.add_layer` makes one."""

    __slots__ = ("_index", "_mask", "_name", "_options", "_player", "_reference")
    # What `add_layer` was given: the mask as weights, `additive` and `reference`.
    _options: tuple[Any, bool, Any]

    def __init__(
        self, player: "AnimationPlayer", name: str, index: int, mask: Mask | None, reference: Reference | None
    ) -> None:
        self._player = player
        self._name = name
        self._index = index
        self._mask = mask
        self._reference = reference
        self._graph = None

    def _place(self) -> tuple["AnimationPlayer", int]:
        player, base = self._player._place()
        if player._layers.get(self._name) is not self:
            raise RuntimeError("this layer ended when its AnimationPlayer was taken off its entity")
        return player, base + self._index

    @property
    def name(self) -> str:
        """What `AnimationPlayer.layer` finds it by."""
        return self._name

    @property
    def weight(self) -> float:
        """How much it shows, from 0 to 1."""
        player, row = self._place()
        return float(player._table.layers.data["weight"][row])

    @weight.setter
    def weight(self, value: float) -> None:
        self.fade_to(value, 0)

    def fade_to(self, weight: float, seconds: float) -> None:
        """Takes `weight` to a new value at a steady rate."""
        player, row = self._place()
        goal = fraction(weight, "weight")
        fade = as_number(seconds, "seconds", 0)
        layer = player._table.layers.data[row]
        layer["weight"] = layer["weight"] if fade else goal
        layer["goal"] = goal
        layer["fade"] = fade

    def __repr__(self) -> str:
        return f"<AnimationLayer {self._name!r}>"


def _flag(value: bool | None) -> bool | None:
    if isinstance(value, str):
        raise TypeError(f"expected True or False, not {value!r}: only a Clip's root_motion can name a node")
    return None if value is None else bool(value)


def _fit(time: float, clip: Clip, loop: bool) -> float:
    # Times from 0 up to a late first key show that key, as glTF says, and so do not wrap.
    if loop and clip.duration and not min(0, clip.start) <= time <= clip.end:
        time = clip.start + (time - clip.start) % clip.duration
    return min(max(time, clip.start), clip.end)
