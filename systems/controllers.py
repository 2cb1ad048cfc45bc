"""The end of the ANIMATION stage."""

import esper

from ecs_gltf.physics.walking import ControllerTable


class ControllerSystem(esper.Processor):
    """Moves each `CharacterController`, once clips have moved the platforms that it may stand on."""

    def __init__(self, controllers: ControllerTable) -> None:
        self._controllers = controllers

    def process(self, dt: float) -> None:
        self._controllers.advance(float(dt))
