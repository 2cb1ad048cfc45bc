"""`AnimationEvent`: a moment of a clip that a player has passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ecs_gltf.asset.animation.clip import Clip

FINISHED = "finished"
_MAX_EVENTS_PER_STEP = 10_000  # for one clip, in case its speed is absurd


@dataclass(frozen=True, slots=True)
class AnimationEvent:
    """An event that playback has crossed: one of a clip's `events`, or "finished" as a one-shot clip ends."""

    entity: int  # the entity that has the player
    name: str
    data: Any
    clip: str | int  # as `AnimationPlayer.clip` gives it
    layer: str | None  # None for the base layer
    weight: float  # the clip's blend weight in its layer, which is small if the clip is fading out


def crossed_events(clip: Clip, first: int, count: int, finished: bool) -> Iterator[tuple[str, Any]]:
    """Yield the name and data of `abs(count)` events from index `first`, and then FINISHED if `finished`.

    Indices wrap around, and a negative `count` runs backwards.
    """
    for index in range(first, first + count, 1 if count > 0 else -1)[:_MAX_EVENTS_PER_STEP]:
        _, name, data = clip.events[index % len(clip.events)]
        yield name, data
    if finished:
        yield FINISHED, None
