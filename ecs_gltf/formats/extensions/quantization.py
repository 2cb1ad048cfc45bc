"""KHR_mesh_quantization."""

from ecs_gltf.formats.gltf.handler import Handler


class Quantization(Handler):
    """It only allows more types of accessor, and the reader takes them all."""

    extensions = ("KHR_mesh_quantization",)
