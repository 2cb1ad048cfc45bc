"""A mesh with the materials of one of its variants."""

from dataclasses import replace

import esper

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.scene.mesh.component import Mesh, origin_of, trust

# Kept on the meshes, so that they go with them.
_ORIGINAL = "_original"
_NAME = "_variant"
_VARIANTS = "_variants"


def original_of(mesh: MeshData) -> MeshData:
    original: MeshData = vars(mesh).get(_ORIGINAL, mesh)
    return original


def name_of(mesh: MeshData) -> str | None:
    """The variant that it is."""
    return vars(mesh).get(_NAME)


def in_variant(mesh: MeshData, name: str | None) -> MeshData:
    """One object for each, which all instances share."""
    mesh = original_of(mesh)
    if name is None or not any(name in primitive.variants for primitive in mesh.primitives):
        return mesh
    made: dict[str, MeshData] = vars(mesh).setdefault(_VARIANTS, {})
    if name not in made:
        primitives = [
            replace(one, material=one.variants[name], casts_shadow=None) if name in one.variants else one
            for one in mesh.primitives
        ]
        made[name] = replace(mesh, primitives=primitives)
        vars(made[name]).update({_ORIGINAL: mesh, _NAME: name})
        trust(made[name], origin_of(mesh))
    return made[name]


def show_variant(entity: int, mesh: Mesh, name: str | None) -> None:
    if (data := in_variant(mesh.data, name)) is not mesh.data:
        esper.add_component(entity, Mesh(data, weights=mesh.weights))
