"""`AnimationEvent`: a moment of a clip that a player has passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ecs_gltf.asset.animation.clip import Clip

FINISHED = "finished"
_MOST_IN_A_STEP = 10_000  # of one clip, should a speed be absurd


@dataclass(frozen=True, slots=True)
class AnimationEvent:
    """One of a clip's `events`; or "finished", when a clip that does not loop reaches its end."""

    entity: int  # the one with the player
    name: str
    data: Any
    clip: str | int  # as `AnimationPlayer.clip` gives it
    layer: str | None  # None for the player's own
    weight: float  # how much that clip counts in its layer, which is little if it is fading out


def passed(clip: Clip, first: int, count: int, finished: bool) -> Iterator[tuple[str, Any]]:
    """The names and data of a CROSSING, in the order that they were met."""
    for index in range(first, first + count, 1 if count > 0 else -1)[:_MOST_IN_A_STEP]:
        _, name, data = clip.events[index % len(clip.events)]
        yield name, data
    if finished:
        yield FINISHED, None
