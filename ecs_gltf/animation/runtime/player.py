"""The `AnimationPlayer` component."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.animation.baking.additive import OWN_START, REST, Reference
from ecs_gltf.animation.runtime.events import AnimationEvent
from ecs_gltf.animation.runtime.layer import AnimationLayer, Playback
from ecs_gltf.animation.runtime.player_state import PlayerState
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.animation.runtime.warping import RootPath, Warp
from ecs_gltf.asset.animation.clip import Clip, ClipKey
from ecs_gltf.asset.frozen import NO_EXTRAS
from ecs_gltf.asset.model.material import Material
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.scene.checked_fields import fraction
from ecs_gltf.scene.storage.handle import Handle
from ecs_gltf.scene.values import as_number, as_vector

_NO_ROWS = slice(0, 0)
_NOTHING: Mapping[Any, Any] = NO_EXTRAS  # shared, since most players have no layers or parameters

MAX_PARAMETER = 1e30


class AnimationPlayer(Playback, PlayerState, Handle):
    """The component that plays clips on an instance's nodes. It is itself the lowest layer.

    `World.spawn` puts one on the root of a model that has clips. To animate entities made by hand,
    give it `clips` whose channels name or index `nodes`; their pose then is their rest pose.
    """

    __slots__ = ("_applied_properties", "_held", "_materials", "_nodes")
    _layers: Mapping[str, AnimationLayer]

    def __init__(self, clips: Sequence[Clip], nodes: Sequence[int]) -> None:
        if not all(isinstance(clip, Clip) for clip in clips):
            raise TypeError("an AnimationPlayer's clips must be Clip objects")
        self._set_up(tuple(clips), tuple(nodes), None)

    def _set_up(self, clips: Sequence[Clip], nodes: Sequence[int], rig: Rig | None) -> "AnimationPlayer":
        """Reset the player to be stopped and in no world, and return it. `nodes` are entities."""
        self._clips = clips
        self._nodes = nodes
        self._rig = rig
        self._table = None
        self._entity = self._row = self._base = 0
        self._parameter_block = _NO_ROWS
        self._held: Sequence[int] = ()  # transform rows, kept from reuse while the player may write them
        self._graph = None
        self._layers = _NOTHING
        self._parameters = _NOTHING
        self._triggers = _NOTHING
        self._materials: Mapping[Material, Material] = _NOTHING
        self._applied_properties: Any = None  # (N, 4) values that the property tracks last wrote
        return self

    def add_layer(
        self,
        name: str,
        *,
        mask: str | Iterable[str] | Mapping[str, float] | None = None,
        weight: float = 1,
        additive: bool = False,
        reference: ClipKey | tuple[ClipKey, float] | None = None,
    ) -> AnimationLayer:
        """Add a layer on top of the others, and return it.

        `mask` names the nodes that the layer plays on, each with its descendants. As a mapping it gives each
        a weight: `{"spine": 1, "head": 0}`. An `additive` layer adds a clip's difference from a `reference`:
        by default that clip's first pose, or else "rest", another clip's first pose, or `(clip, time)`.
        """
        table = self._bound()
        rig = self._bound_rig()
        weight = fraction(weight, "weight")
        if not isinstance(name, str) or name in self._layers:
            raise ValueError(f"a layer needs a name that no other has, not {name!r}: layer(name) finds one")
        if reference is not None and not additive:
            raise TypeError("reference= is for a layer with additive=True")
        weights = None if mask is None else _mask_weights(mask)
        slot_mask = None if weights is None else rig.mask(weights)
        reference_pose = _as_reference(rig, reference) if additive else None
        layer = AnimationLayer(self, name, len(self._layers) + 1, slot_mask, reference_pose)
        layer._options = weights, additive, reference
        table.add_layer(self, weight, slot_mask, additive=bool(additive))
        self._layers = {**self._layers, name: layer}
        return layer

    def layer(self, name: str) -> AnimationLayer:
        """Return the layer that `add_layer` made with this name."""
        if name not in self._layers:
            raise NotFoundError(f"this player has no layer {name!r}. {suggest(str(name), self._layers)}")
        return self._layers[name]

    @property
    def parameters(self) -> "Parameters":
        """The values that blends and state machines read, in all layers: `player.parameters["speed"] = 2`."""
        return Parameters(self)

    def trigger(self, name: str) -> None:
        """Set a trigger. It lasts one step, or until the clip ends if an `at_end` transition awaits it."""
        table = self._bound()
        if name not in self._triggers:
            raise self._unknown("trigger", name, self._triggers)
        table.players.data["triggers"][self._row] |= self._triggers[name]

    def _unknown(self, kind: str, name: str, known: Iterable[str]) -> NotFoundError:
        hint = suggest(str(name), known) if known else "Call play() first, with what has it."
        if name in self._triggers or name in self._parameters:
            hint = f"Write trigger({name!r})." if name in self._triggers else f"Set parameters[{name!r}]."
        return NotFoundError(f"this player has no {kind} {name!r}. {hint}")

    def warp(
        self, position: ArrayLike, facing: ArrayLike | None = None, *, until: float | str | None = None
    ) -> None:
        """Bend the playing clip's root motion so that it ends at `position`, with its front along `facing`.

        Both are in world space. It arrives at the time or the event `until`, or else at the clip's end. Call
        it again to follow a moving goal. Playing anything else ends it, and so do `seek` and reversing.
        """
        table = self._bound()
        goal = np.array(as_vector(position, 3, "position"))
        front = None if facing is None else np.array(as_vector(facing, 3, "facing"))
        if front is not None and not front.any():
            raise ValueError(f"facing must be a direction, not {facing!r}")
        current = self._playing("warp")
        track = current.tracks[current.leader]
        clip = self._clips[current.clip]
        if not table.library.clips.data["path_keys"][track["clip"]]:
            raise RuntimeError(
                f"clip {self.clip!r} has no root motion to warp: play it with root_motion=True"
            )
        time = float(track["time"])
        end = _arrival(clip, time, until, is_reversed=self._speed_of(current) < 0)
        if time == end:
            return
        path = RootPath(table.library.columns, track["clip"])
        turned = table.warps[self._entity].turned if self._entity in table.warps else 0
        table.warps[self._entity] = Warp(
            path, int(track["clip"]), int(track["state"]), time, end, goal, front, turned
        )

    def pause(self) -> None:
        """Freeze all layers, fades and machines until `resume`, or the player's own `play` or `stop`."""
        self._bound().players.data["paused"][self._row] = True

    def resume(self) -> None:
        """Continue playing after `pause`."""
        self._bound().players.data["paused"][self._row] = False

    @property
    def paused(self) -> bool:
        """Whether `pause` is in force."""
        return bool(self._bound().players.data["paused"][self._row])

    @property
    def clips(self) -> Sequence[Clip]:
        """The clips that this player can play."""
        return self._clips

    @property
    def events(self) -> Sequence[AnimationEvent]:
        """This player's events from the last ANIMATION stage. `World.animation_events` has all players'."""
        events: Sequence[AnimationEvent] = self._bound().events.get(self._entity, ())
        return events

    @property
    def materials(self) -> Mapping[Material, Material]:
        """This instance's animated copy of each material that a clip has changed, keyed by the original."""
        return dict(self._materials)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an AnimationPlayer is tied to its nodes: use world.snapshot() or world.save()")

    def __repr__(self) -> str:
        playing = f", playing {self.state or self.clip!r}" if self._graph else ""
        return f"<AnimationPlayer of {len(self._clips)} clips{playing}>"

    def _parameter_place(self, name: str) -> int:
        """Return where a parameter is among the table's values."""
        self._place()
        if name not in self._parameters:
            raise self._unknown("parameter", name, self._parameters)
        place: int = self._parameter_block.start + self._bound_rig().parameters[name]
        return place


class Parameters(Mapping[str, float]):
    """A writable view of a player's parameters, by name. True and False count as 1 and 0."""

    __slots__ = ("_player",)

    def __init__(self, player: AnimationPlayer) -> None:
        self._player = player

    def __getitem__(self, name: str) -> float:
        place = self._player._parameter_place(name)
        value: float = self._player._table.parameter_values.item(place)
        return value

    def __setitem__(self, name: str, value: float) -> None:
        place = self._player._parameter_place(name)
        self._player._table.parameter_values[place] = min(
            max(as_number(value, name), -MAX_PARAMETER), MAX_PARAMETER
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._player._parameters)

    def __len__(self) -> int:
        return len(self._player._parameters)

    def __repr__(self) -> str:
        return repr(dict(self))


def _arrival(clip: Clip, time: float, until: float | str | None, *, is_reversed: bool) -> float:
    """Return the time on a clip's timeline at which a warp that starts at `time` is to arrive."""
    last = clip.start if is_reversed else clip.end
    if until is None:
        return last
    if isinstance(until, str):
        if not (times := [event.time for event in clip.events if event.name == until]):
            hint = suggest(until, [event.name for event in clip.events])
            raise NotFoundError(f"clip {clip.name!r} has no event {until!r}. {hint}")
    else:
        times = [as_number(until, "until")]
    if not (ahead := [one for one in times if min(time, last) <= one <= max(time, last)]):
        raise ValueError(
            f"until={until!r} is not between {time:g} s, where clip {clip.name!r} is, and its end"
        )
    return float(max(ahead) if is_reversed else min(ahead))


def _mask_weights(mask: Any) -> dict[str, float]:
    names = [mask] if isinstance(mask, str) or not isinstance(mask, Iterable) else list(mask)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"a mask takes the names of nodes, not {mask!r}")
    return {
        name: fraction(mask[name], f"the weight of {name!r}") if isinstance(mask, Mapping) else 1
        for name in names
    }


def _as_reference(rig: Rig, reference: ClipKey | tuple[ClipKey, float] | None) -> Reference:
    if reference is None:
        return Reference(OWN_START)
    if reference == "rest" and all(clip.name != "rest" for clip in rig.clips):
        return Reference(REST)
    clip, time = reference if isinstance(reference, tuple) else (reference, None)
    index = rig.index_of(clip)
    return Reference(index, rig.clips[index].start if time is None else as_number(time, "a reference's time"))
