"""`load`: from a file to a prefab."""

from ecs_gltf.formats.gltf.container import Source, open_document
from ecs_gltf.formats.gltf.model import read_model
from ecs_gltf.scene.prefab import Prefab


def load(source: Source, *, strict: bool = False) -> Prefab:
    """Reads a glTF or GLB model from a path, from bytes or from a `pygltflib.GLTF2`.

    Whatever is wrong with it raises `AssetError` or is listed in the prefab's `report`.
    With `strict`, anything that would be dropped or repaired raises too.
    """
    document = open_document(source)
    return Prefab._from_reader(read_model(document), document.log, strict=strict)
