"""The `UpdateRate` component."""

from dataclasses import dataclass

from ecs_gltf.scene.checked_fields import not_negative, positive


@dataclass(frozen=True, slots=True, kw_only=True)
class UpdateRate:
    """A component that has its entity's `AnimationPlayer` pose less often when distant or out of view.

    Further than `beyond` metres from the camera the nodes are posed `far` times a second, and out of view,
    `unseen` times a second. Clocks, events, transitions and root motion go on in every step.
    """

    beyond: float = 30
    far: float = 15
    unseen: float = 4

    def __post_init__(self) -> None:
        for name, check in (("beyond", not_negative), ("far", positive), ("unseen", positive)):
            object.__setattr__(self, name, check(getattr(self, name), f"UpdateRate.{name}"))
