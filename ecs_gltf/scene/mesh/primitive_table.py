"""Integer ids for the primitives and materials in use, so that kernels can sort draws by them."""

from typing import Any

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.kernels.render.draws import PART, Parts
from ecs_gltf.scene.storage.pool import VEC4, SharedPool

DEFAULT_MATERIAL = Material()


class PrimitiveTable:
    """The reference-counted rows of the parts and materials in use.

    A *part* is one primitive of one mesh, however many entities have that mesh.
    """

    def __init__(self) -> None:
        self._parts = SharedPool(PART, VEC4, object)
        self._materials = SharedPool("?", object)
        self.instance_count = 0  # parts, counted once for each entity

    @property
    def columns(self) -> Parts:
        return Parts(self._parts.data, self._parts.columns[1], self._materials.data)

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
        self.instance_count += len(mesh.primitives)
        return self._parts.acquire(mesh, lambda: self._make_parts(mesh))

    def release(self, mesh: MeshData) -> None:
        """Remove a user of a mesh. The last user frees its parts and releases their materials."""
        self.instance_count -= len(mesh.primitives)
        if rows := self._parts.release(mesh):
            for material in self._parts.data["material"][rows].tolist():
                self.release_material(material)
            self._parts.columns[2][rows] = None

    def acquire_material(self, material: Material) -> int:
        """Add a user of a material, and return its row."""
        blends = material.alpha_mode == "blend"
        return self._materials.acquire(material, lambda: (np.array([blends]), _object_array([material])))

    def release_material(self, row: int) -> None:
        if rows := self._materials.release(self.material(row)):
            self._materials.columns[1][rows] = None

    def _make_parts(self, mesh: MeshData) -> tuple[Array, Array, Array]:
        """Return a mesh's part columns: records, mesh-space centres and `(mesh, primitive)` pairs."""
        rows = np.zeros(len(mesh.primitives), PART)
        centres = np.zeros(len(mesh.primitives), VEC4)
        for index, primitive in enumerate(mesh.primitives):
            rows[index] = (
                self.acquire_material(primitive.material or DEFAULT_MATERIAL),
                primitive.influences is not None,
                primitive.mode.startswith("triangle"),
                primitive.casts_shadow,
            )
            centres[index, :3] = primitive.bounds.center if primitive.bounds else 0
        return rows, centres, _object_array([(mesh, primitive) for primitive in mesh.primitives])


def _object_array(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))
