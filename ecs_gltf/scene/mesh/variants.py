"""Copies of meshes with the materials of a variant (`KHR_materials_variants`)."""

from dataclasses import replace

import esper

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.scene.mesh.component import Mesh, mark_validated, origin_of

# Attributes cached on each `MeshData`, so that they are freed with it.
_ORIGINAL = "_original"
_NAME = "_variant"
_VARIANTS = "_variants"


def original_of(mesh: MeshData) -> MeshData:
    """Return the mesh that a variant copy was made from, or `mesh` itself if it is no such copy."""
    original: MeshData = vars(mesh).get(_ORIGINAL, mesh)
    return original


def name_of(mesh: MeshData) -> str | None:
    """Return the name of the variant that a mesh shows, or None for an original mesh."""
    return vars(mesh).get(_NAME)


def in_variant(mesh: MeshData, name: str | None) -> MeshData:
    """Return a mesh with the materials of variant `name`, or the original if it has no such variant.

    Each copy is made once, and shared by all instances.
    """
    mesh = original_of(mesh)
    if name is None or not any(name in primitive.variants for primitive in mesh.primitives):
        return mesh
    copies: dict[str, MeshData] = vars(mesh).setdefault(_VARIANTS, {})
    if name not in copies:
        primitives = [
            replace(primitive, material=primitive.variants[name], casts_shadow=None)
            if name in primitive.variants
            else primitive
            for primitive in mesh.primitives
        ]
        lods = [(coverage, level and in_variant(level, name)) for coverage, level in mesh.lods]
        copies[name] = replace(mesh, primitives=primitives, lods=lods)
        vars(copies[name]).update({_ORIGINAL: mesh, _NAME: name})
        mark_validated(copies[name], origin_of(mesh))
    return copies[name]


def show_variant(entity: int, mesh: Mesh, name: str | None) -> None:
    """Replace an entity's `Mesh` with a variant's, or with None the original's, keeping morph weights."""
    if (data := in_variant(mesh.data, name)) is not mesh.data:
        esper.add_component(entity, Mesh(data, weights=mesh.weights))
