"""The end of a frame."""

from ecs_gltf.systems.skinning import SkinningSystem


class EndSystem(SkinningSystem):
    """Propagates and skins what LATE systems moved or spawned. If they did not, it costs nothing."""
