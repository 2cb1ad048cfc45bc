"""The built-in glTF extensions, one `Handler` a file, on the same hook API as a user's handlers.

This package may use `formats.gltf`, `animation`, `asset`, `kernels` and `scene`.
"""

from ecs_gltf.formats.extensions.animation_pointer import AnimationPointer
from ecs_gltf.formats.extensions.draco import Draco
from ecs_gltf.formats.extensions.emissive_strength import EmissiveStrength
from ecs_gltf.formats.extensions.gpu_instancing import GpuInstancing
from ecs_gltf.formats.extensions.lights_punctual import LightsPunctual
from ecs_gltf.formats.extensions.lod import Lod
from ecs_gltf.formats.extensions.material_layers import LAYER_HANDLERS
from ecs_gltf.formats.extensions.meshopt import KhrMeshopt, Meshopt
from ecs_gltf.formats.extensions.node_visibility import NodeVisibility
from ecs_gltf.formats.extensions.physics import KhrPhysics, OmiPhysics
from ecs_gltf.formats.extensions.quantization import Quantization
from ecs_gltf.formats.extensions.texture_basisu import TextureBasisu
from ecs_gltf.formats.extensions.texture_transform import TextureTransform
from ecs_gltf.formats.extensions.texture_webp import TextureWebp
from ecs_gltf.formats.extensions.unlit import Unlit
from ecs_gltf.formats.extensions.variants import Variants
from ecs_gltf.formats.extensions.vrm import VRM_HANDLERS
from ecs_gltf.formats.gltf.handler import Handler

BUILT_IN: tuple[type[Handler], ...] = (
    AnimationPointer,
    Draco,
    EmissiveStrength,
    Lod,
    OmiPhysics,
    KhrPhysics,
    GpuInstancing,  # after those, so that each instance gets their physics
    LightsPunctual,
    *LAYER_HANDLERS,
    Meshopt,
    KhrMeshopt,
    NodeVisibility,
    Quantization,
    TextureBasisu,
    TextureTransform,
    TextureWebp,
    Unlit,
    Variants,
    *VRM_HANDLERS,  # after those that make textures and materials
)
