"""Reads glTF meshes, primitives and skins."""

from collections.abc import Mapping, Sequence
from typing import get_args

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import MeshData, Mode, Primitive
from ecs_gltf.asset.model.scene_graph import SkinData
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.element import Element

_MODES: dict[int, Mode] = dict(enumerate(get_args(Mode)))


def read_mesh(mesh: Element, primitives: Sequence[Primitive]) -> MeshData:
    # Most exporters put them on the mesh, and those of VRM on its primitives.
    extras = (owner.extras for owner in (mesh, *mesh.children("primitives")))
    names = next(
        (some["targetNames"] for some in extras if isinstance(some, dict) and some.get("targetNames")), None
    )
    return MeshData(
        primitives,
        weights=mesh.raw_numbers("weights") or (),
        target_names=[str(name) for name in names] if isinstance(names, list) else (),
        name=mesh.name,
        extras=mesh.extras,
    )


def read_primitive(
    primitive: Element, accessors: Accessors, materials: Sequence[Material], decoded: Mapping[str, Array]
) -> Primitive:
    """Read a primitive. `decoded` holds attributes and "indices" that a handler supplied for accessors."""

    def read_all(owner: Element, known: Mapping[str, Array]) -> dict[str, Array]:
        return {
            name: accessors.read(owner, name) for name in owner.data if name in owner and name not in known
        }

    attributes = read_all(primitive.child("attributes"), decoded) | dict(decoded)
    indices = attributes.pop("indices") if "indices" in decoded else None
    if indices is None and "indices" in primitive:
        indices = accessors.read(primitive, "indices")
    if indices is not None and indices.dtype.kind == "f":
        primitive.log.reject("wrong-type", primitive.at("indices"), "indices must be integers")
    return Primitive(
        attributes,
        indices,
        mode=primitive.choice("mode", _MODES, 4),
        material=primitive.optional("material", materials, "material"),
        targets=[read_all(target, {}) for target in primitive.children("targets")],
        extras=primitive.extras,
    )


def read_skin(skin: Element, accessors: Accessors) -> SkinData:
    binds = accessors.read(skin, "inverseBindMatrices") if "inverseBindMatrices" in skin else None
    return SkinData(skin.integers("joints"), binds, name=skin.name, extras=skin.extras)
