"""KHR_mesh_quantization."""

from ecs_gltf.formats.gltf.handler import Handler


class Quantization(Handler):
    """Declares support: the extension only allows more accessor types, and the reader takes them all."""

    extensions = ("KHR_mesh_quantization",)
