"""Meshes and skins."""

from collections.abc import Sequence
from typing import get_args

from ecs_gltf.arrays import Array
from ecs_gltf.asset.material import Material
from ecs_gltf.asset.mesh import MeshData, Mode, Primitive
from ecs_gltf.asset.model import SkinData
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.element import Element

_MODES: dict[int, Mode] = dict(enumerate(get_args(Mode)))


def read_mesh(mesh: Element, accessors: Accessors, materials: Sequence[Material]) -> MeshData:
    names = mesh.extras.get("targetNames") if isinstance(mesh.extras, dict) else None
    return MeshData(
        [_read_primitive(primitive, accessors, materials) for primitive in mesh.children("primitives")],
        weights=mesh.raw_numbers("weights") or (),
        target_names=[str(name) for name in names] if isinstance(names, list) else (),
        name=mesh.name,
        extras=mesh.extras,
    )


def _read_primitive(primitive: Element, accessors: Accessors, materials: Sequence[Material]) -> Primitive:
    def read_all(attributes: Element) -> dict[str, Array]:
        return {name: accessors.read(attributes, name) for name in attributes.data if name in attributes}

    indices = accessors.read(primitive, "indices") if "indices" in primitive else None
    if indices is not None and indices.dtype.kind == "f":
        primitive.log.reject("wrong-type", primitive.at("indices"), "indices must be integers")
    return Primitive(
        read_all(primitive.child("attributes")),
        indices,
        mode=primitive.choice("mode", _MODES, 4),
        material=primitive.optional("material", materials, "material"),
        targets=[read_all(target) for target in primitive.children("targets")],
        extras=primitive.extras,
    )


def read_skin(skin: Element, accessors: Accessors) -> SkinData:
    binds = accessors.read(skin, "inverseBindMatrices") if "inverseBindMatrices" in skin else None
    return SkinData(skin.integers("joints"), binds, name=skin.name, extras=skin.extras)
