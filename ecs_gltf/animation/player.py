"""The `AnimationPlayer` component."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from ecs_gltf.animation.rig import Rig
from ecs_gltf.asset.clip import Clip
from ecs_gltf.asset.words import as_flag
from ecs_gltf.errors import NotFoundError
from ecs_gltf.scene.esper_bridge import sync_current
from ecs_gltf.scene.handle import GONE, Handle, despawned, not_in_world
from ecs_gltf.scene.values import as_number


class Track(NamedTuple):
    """A row of the kernels' TRACK table."""

    time: float
    speed: float
    weight: float
    goal: float
    fade: float
    clip: int
    layer: int
    loop: bool
    started: bool


class AnimationPlayer(Handle):
    """Plays clips on an instance's nodes. What it is told shows after the next step.

    `World.spawn` puts one on the root of a model that has clips. To animate entities made by hand,
    give it `clips` whose channels' `node` numbers index `nodes`; their pose then is their rest pose.
    """

    __slots__ = ("_clips", "_current", "_held", "_nodes", "_rig", "_room", "_row", "_table")

    def __init__(self, clips: Sequence[Clip], nodes: Sequence[int]) -> None:
        if not all(isinstance(clip, Clip) for clip in clips):
            raise TypeError("an AnimationPlayer's clips must be Clip objects")
        self._set_up(tuple(clips), tuple(nodes), None)

    def _set_up(self, clips: Sequence[Clip], nodes: Sequence[int], rig: Rig | None) -> "AnimationPlayer":
        self._clips, self._nodes, self._rig = clips, nodes, rig
        self._table: Any = None
        self._row = self._room = 0  # `_room` is how many tracks fit in its block
        self._held: Sequence[int] = ()
        self._current: Clip | None = None
        return self

    def play(
        self,
        clip: str | int | Clip,
        *,
        loop: bool | None = None,
        speed: float = 1,
        start: float | None = None,
        fade: float = 0,
    ) -> None:
        """Starts one of its clips, crossfading from the present pose over `fade` seconds.

        `loop` defaults to what the clip's extras say, or else True. `start` is seconds on the
        clip's own axis, and defaults to the end that `speed` runs from.
        """
        table = self._bound()
        assert self._rig is not None
        index, speed, fade = (self._index_of(clip), as_number(speed, "speed"), as_number(fade, "fade", 0))
        data = self._rig.clips[index]
        loop = _loops(data) if loop is None else bool(loop)
        time = (
            (data.end if speed < 0 else data.start)
            if start is None
            else _fit(as_number(start, "start"), data, loop)
        )
        row = table.library.row_of(self._rig, index)
        table.fade_to(self, fade, Track(time, speed, 0 if fade else 1, 1, fade, row, 0, loop, False))
        self._current = data

    def _index_of(self, clip: str | int | Clip) -> int:
        assert self._rig is not None
        if not isinstance(clip, Clip):
            return self._rig.index_of(clip)
        if clip not in self._clips:
            raise NotFoundError(f"clip {clip.name!r} is not one of this player's clips")
        return self._clips.index(clip)

    def stop(self, *, fade: float = 0) -> None:
        """Returns the animated nodes to their rest pose, and then leaves them to you."""
        self._bound().fade_to(self, as_number(fade, "fade", 0), None)
        self._current = None

    def pause(self) -> None:
        """Holds the pose, and any crossfade, until `resume`, `play` or `stop`."""
        self._bound().players.data["paused"][self._row] = True

    def resume(self) -> None:
        """Carries on after `pause`."""
        self._bound().players.data["paused"][self._row] = False

    def seek(self, time: float) -> None:
        """Moves the current clip to `time` seconds on its own axis."""
        track, clip = self._playing("seek")
        track["time"] = _fit(as_number(time, "time"), clip, track["loop"])

    @property
    def clips(self) -> Sequence[Clip]:
        """The clips that it can play."""
        return self._clips

    @property
    def clip(self) -> str | int | None:
        """The name of the clip last started, or its index if no name singles it out; None if stopped."""
        self._bound()
        if self._rig is None or self._current is None:
            return None
        return self._rig.label_of(self._current)

    @property
    def duration(self) -> float:
        """Seconds from the current clip's first key to its last; 0 with no clip."""
        self._bound()
        return self._current.duration if self._current else 0.0

    @property
    def time(self) -> float:
        """Seconds on the current clip's own axis; 0 with no clip."""
        return float(self._playing("time")[0]["time"]) if self.clip is not None else 0.0

    @property
    def speed(self) -> float:
        """The current clip's speed, which is negative in reverse; 0 with no clip."""
        return float(self._playing("speed")[0]["speed"]) if self.clip is not None else 0.0

    @speed.setter
    def speed(self, value: float) -> None:
        self._playing("set the speed of")[0]["speed"] = as_number(value, "speed")

    @property
    def paused(self) -> bool:
        """Whether `pause` is in force."""
        return bool(self._bound().players.data["paused"][self._row])

    @property
    def finished(self) -> bool:
        """Whether a clip that does not loop has reached its end. It goes on holding that pose."""
        if self.clip is None:
            return False
        track, clip = self._playing("finish")
        return bool(not track["loop"] and track["time"] == (clip.start if track["speed"] < 0 else clip.end))

    def _bound(self) -> Any:
        if self._table is None:
            sync_current()
        if self._table is None:
            raise not_in_world(AnimationPlayer)
        if self._table is GONE:
            raise despawned()
        return self._table

    def _playing(self, verb: str) -> tuple[Any, Clip]:
        tracks = self._bound().tracks_of(self._row)
        if self._current is None:
            raise RuntimeError(f"there is no clip to {verb}: call play() first")
        return tracks[-1], self._current

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an AnimationPlayer is tied to its nodes: save its `clip`, `time` and `speed` instead"
        )

    def __repr__(self) -> str:
        playing = f", playing {self._current.name!r}" if self._current else ""
        return f"<AnimationPlayer of {len(self._clips)} clips{playing}>"


def _loops(clip: Clip) -> bool:
    said = clip.extras.get("loop", True) if isinstance(clip.extras, Mapping) else True
    return as_flag(said) is not False


def _fit(time: float, clip: Clip, loop: bool) -> float:
    # Times from 0 up to a late first key show that key, as glTF says, and so do not wrap.
    if loop and clip.duration and not min(0, clip.start) <= time <= clip.end:
        time = clip.start + (time - clip.start) % clip.duration
    return min(max(time, clip.start), clip.end)
