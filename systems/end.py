"""The end of a frame."""

from ecs_gltf.scene.storage import Storage
from ecs_gltf.systems.skinning import SkinningSystem
from ecs_gltf.view.debug import Debug
from ecs_gltf.view.input import Input


class EndSystem(SkinningSystem):
    """Propagates and skins what LATE systems moved or spawned, and forgets the frame's input."""

    def __init__(self, storage: Storage, keys: Input, debug: Debug) -> None:
        super().__init__(storage)
        self._keys, self._debug = keys, debug

    def process(self, dt: float) -> None:
        self._keys._end_step()
        self._debug._spend()
        super().process(dt)
