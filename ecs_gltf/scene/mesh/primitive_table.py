"""Integer ids for the primitives and materials in use, so that kernels can sort draws by them."""

import secrets
from itertools import count
from typing import Any

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.kernels.render import visibility
from ecs_gltf.kernels.render.visibility import MATERIAL, PART, Parts
from ecs_gltf.scene.storage.pool import VEC4, SharedPool

DEFAULT_MATERIAL = Material()
_DENSE = 1500  # indices, beyond which a simpler shape is worth making for a shadow
_serials = count(secrets.randbits(60))  # It starts anywhere, since snapshots come from other processes.


class PrimitiveTable:
    """The reference-counted rows of the parts and materials in use.

    A *part* is one primitive of one mesh, however many entities have that mesh.
    """

    def __init__(self) -> None:
        self._parts = SharedPool(PART, VEC4, object)
        self._materials = SharedPool(MATERIAL, object)

    @property
    def columns(self) -> Parts:
        return Parts(self._parts.data, self._parts.columns[1], self._materials.data)

    @property
    def serials(self) -> tuple[Array, Array]:
        """A number for what is in each part row, and in each material row. It is 0 for a free one."""
        return self._parts.data["serial"], self._materials.data["serial"]

    def part(self, row: int) -> tuple[MeshData, Primitive]:
        """Return the mesh and the primitive of a part row."""
        found: tuple[MeshData, Primitive] = self._parts.columns[2][row]
        return found

    def material(self, row: int) -> Material:
        """Return the material of a material row."""
        found: Material = self._materials.columns[1][row]
        return found

    def acquire(self, mesh: MeshData) -> int:
        """Add a user of a mesh, and return the first of its consecutive part rows."""
        return self._parts.acquire(mesh, lambda: self._make_parts(mesh))

    def release(self, mesh: MeshData) -> None:
        """Remove a user of a mesh. The last user frees its parts and releases their materials."""
        if rows := self._parts.release(mesh):
            for material in self._parts.data["material"][rows].tolist():
                self.release_material(material)
            self._parts.columns[2][rows] = None
            self._parts.data["serial"][rows] = 0

    def acquire_material(self, material: Material) -> int:
        """Add a user of a material, and return its row."""

        def make() -> tuple[Array, Array]:
            return np.array([(next(_serials), _traits_of(material))], MATERIAL), _object_array([material])

        return self._materials.acquire(material, make)

    def release_material(self, row: int) -> None:
        if rows := self._materials.release(self.material(row)):
            self._materials.columns[1][rows] = None
            self._materials.data["serial"][rows] = 0

    def _make_parts(self, mesh: MeshData) -> tuple[Array, Array, Array]:
        """Return a mesh's part columns: records, mesh-space centres and `(mesh, primitive)` pairs."""
        rows = np.zeros(len(mesh._levels), PART)
        centres = np.zeros(len(rows), VEC4)
        for index, (primitive, least, most) in enumerate(mesh._levels):
            size = len(primitive.positions if primitive.indices is None else primitive.indices)
            rows[index] = (
                next(_serials),
                least,
                most,
                self.acquire_material(primitive.material or DEFAULT_MATERIAL),
                primitive.influences is not None,
                primitive.mode.startswith("triangle"),
                primitive.casts_shadow,
                size > _DENSE,
            )
            centres[index, :3] = primitive.bounds.center if primitive.bounds else 0
        return rows, centres, _object_array([(mesh, primitive) for primitive, _, _ in mesh._levels])


def _traits_of(material: Material) -> int:
    traits = {
        visibility.BLENDED: material.alpha_mode == "blend",
        visibility.ADDED: material.alpha_mode == "add",
        visibility.TRANSMISSIVE: material.transmission > 0 and not (material.unlit or material.toon),
        visibility.SOLID: material._is_solid,
        visibility.BILLBOARD: material.billboard,
        visibility.RESTLESS: material.shader
        and (
            material.shader.vertex or material.alpha_mode == "mask" or "discard" in material.shader.fragment
        ),
    }
    return sum(bit for bit, is_set in traits.items() if is_set)


def _object_array(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))
