"""The table from which a kernel issues draws: a row for each part, material and variant in use."""

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.kernels.render.commands import BATCH, MAX_BINDINGS
from ecs_gltf.kernels.render.draws import ITEM_MATERIAL, ITEM_PART
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.render.gl.geometry import Geometry
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.uploads import Batch, Uploads
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable
from ecs_gltf.scene.storage.pool import Pool

_VARIANT_BITS = 15
_ROW_BITS = 24
_ROW_MASK = (1 << _ROW_BITS) - 1
# The target's alpha is the share of a pixel that is tone mapped, so only light adds to it.
_LIT = gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA
UNLIT_BLEND = gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE_MINUS_SRC_ALPHA
_ADDED = gl.GL_ONE, gl.GL_ONE, gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA


class Batches:
    """Finds the rows for a whole frame's draws at once. Only what is new is Python's work."""

    def __init__(self, uploads: Uploads, parts: PrimitiveTable) -> None:
        self._uploads = uploads
        self._parts = parts
        self._pool = Pool(BATCH, object)
        self._keys = np.array([np.iinfo(np.int64).max])  # in order, with one after all others
        self._rows = np.array([NONE], np.int32)  # NONE for what cannot be drawn
        self._serials = [np.zeros(0, np.int64)] * 2

    @property
    def records(self) -> Array:
        return self._pool.data

    def resources(self, row: int) -> tuple[Geometry, GpuMaterial, Batch]:
        found: tuple[Geometry, GpuMaterial, Batch] = self._pool.columns[1][row]
        return found

    def rows_for(self, draws: Ints, variants: Ints, lighting: int) -> Ints:
        """Return each draw's row. What is new is uploaded here, so that no pass fails half way."""
        self._drop_outdated()
        owners = draws[:, ITEM_PART].astype(np.int64) << _ROW_BITS | draws[:, ITEM_MATERIAL]
        keys = owners << _VARIANT_BITS | variants
        places = np.searchsorted(self._keys, keys)
        if len(new := keys[self._keys[places] != keys]):
            self._add(np.unique(new).tolist(), lighting)
            places = np.searchsorted(self._keys, keys)
        rows: Ints = self._rows[places]
        return rows

    def _drop_outdated(self) -> None:
        """Free the rows of parts and materials that have gone, since others may have their numbers now."""
        now = self._parts.serials
        if all(map(np.array_equal, now, self._serials)):
            return
        parts, materials = (
            np.resize(new, len(old)) != old for new, old in zip(now, self._serials, strict=True)
        )
        owners = self._keys[:-1] >> _VARIANT_BITS
        outdated = np.flatnonzero(parts[owners >> _ROW_BITS] | materials[owners & _ROW_MASK])
        for row in self._rows[outdated].tolist():
            if row != NONE:
                self._pool.columns[1][row] = None
                self._pool.free(row)
        self._keys = np.delete(self._keys, outdated)
        self._rows = np.delete(self._rows, outdated)
        self._serials = [serials.copy() for serials in now]

    def _add(self, keys: list[int], lighting: int) -> None:
        found = []
        for key in keys:
            owner, variant = divmod(key, 1 << _VARIANT_BITS)
            material = self._parts.material(owner & _ROW_MASK)
            found.append(
                self._uploads.resolve(*self._parts.part(owner >> _ROW_BITS), material, variant, lighting)
            )
        rows = [self._pool.allocate() if resources else NONE for resources in found]
        for row, resources in zip(rows, found, strict=True):
            if resources:
                self._pool.data[row] = _record(*resources)
                self._pool.columns[1][row] = resources
        places = np.searchsorted(self._keys, keys)
        self._keys = np.insert(self._keys, places, keys)
        self._rows = np.insert(self._rows, places, rows)


def _record(geometry: Geometry, material: GpuMaterial, batch: Batch) -> tuple[object, ...]:
    bindings = [(int(table.unit), gl.GL_TEXTURE_BUFFER, table.texture.id, 0) for table in geometry.tables]
    bindings += [
        (unit, gl.GL_TEXTURE_2D, binding.image.id, binding.sampler.id)
        for unit, binding in enumerate(material.bindings)
        if f"eg_map{unit}" in batch.program.uniforms
    ]
    blend = _ADDED if material.alpha_mode == "add" else UNLIT_BLEND if "UNLIT" in material.features else _LIT
    return (
        batch.program.id,
        batch.program.uniforms["eg_draw"].location,
        batch.array.id,
        geometry.mode,
        batch.indices.size,
        batch.indices.component_type,
        batch.copies,
        material.first_texel,
        blend,
        len(bindings),
        bindings + [(0, 0, 0, 0)] * (MAX_BINDINGS - len(bindings)),
        not material.double_sided,
        material.shader is not None,
    )
