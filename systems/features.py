"""The features of every world, in the order that they install. Each may use the resources of those above."""

from collections.abc import Callable

from ecs_gltf.systems import (
    animation,
    audio,
    cameras,
    controllers,
    frame,
    modifiers,
    navigation,
    physics,
    scene,
    spawning,
)
from ecs_gltf.systems.registry import Registry

FEATURES: list[Callable[[Registry], None]] = [
    scene.install,
    spawning.install,
    frame.install,
    physics.install,
    cameras.install,
    animation.install,
    modifiers.install,
    controllers.install,
    navigation.install,
    controllers.install_system,
    audio.install,
    spawning.install_game,
]
