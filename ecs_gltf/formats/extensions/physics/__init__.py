"""The physics extensions of Khronos and of OMI, which give the same definitions as extras do.

The two share most of their objects. `handler` reads those, and `khr` and `omi` say where they differ.
"""

from ecs_gltf.formats.extensions.physics.khr import KhrPhysics
from ecs_gltf.formats.extensions.physics.omi import OmiPhysics

__all__ = ["KhrPhysics", "OmiPhysics"]
