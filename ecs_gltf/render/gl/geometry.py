"""A primitive's vertex and index buffers on the GPU."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import Primitive
from ecs_gltf.errors import GraphicsError, suggest
from ecs_gltf.render.gl.device import BufferTexture, Device, Resource, Unit
from ecs_gltf.render.gl.program import Program
from ecs_gltf.render.gl.uniforms import TYPES
from ecs_gltf.render.triangles import optimize_vertex_cache

_MODES = {
    "points": gl.GL_POINTS,
    "lines": gl.GL_LINES,
    "line_loop": gl.GL_LINE_LOOP,
    "line_strip": gl.GL_LINE_STRIP,
}
_COMPONENT_TYPES = {
    "float32": gl.GL_FLOAT,
    "int8": gl.GL_BYTE,
    "uint8": gl.GL_UNSIGNED_BYTE,
    "int16": gl.GL_SHORT,
    "uint16": gl.GL_UNSIGNED_SHORT,
    "int32": gl.GL_INT,
    "uint32": gl.GL_UNSIGNED_INT,
}
_ATTRIBUTE_INFLUENCES = 4  # Any further skin influences go in a buffer texture.


class VertexAttribute(NamedTuple):
    """One uploaded vertex attribute."""

    buffer: Resource
    width: int  # components per vertex
    component_type: int  # such as GL_FLOAT


class Indices(NamedTuple):
    """An uploaded index buffer, and the vertex arrays that have it."""

    buffer: Resource
    size: int
    component_type: int
    arrays: WeakKeyDictionary[Program, Resource]


def describe_overflow(primitive: Primitive, max_texels: int) -> str | None:
    """Describe the morph targets or skin influences that overflow a buffer texture, or return None."""
    count = len(primitive.positions)
    influences = primitive.influences
    if count * len(primitive.targets) * len(_morphed_attributes(primitive)) > max_texels:
        return f"{len(primitive.targets)} morph targets of {count} vertices"
    if influences and count * (influences[0].shape[1] - _ATTRIBUTE_INFLUENCES) > max_texels:
        return f"{influences[0].shape[1]} influences on each of {count} vertices"
    return None


class Geometry:
    """An uploaded primitive. It has no reference to its `Primitive`, so the two can be freed together."""

    def __init__(self, device: Device, primitive: Primitive) -> None:
        self._device = device
        self.vertex_count = len(primitive.positions)
        self.mode: int = _MODES.get(primitive.mode, gl.GL_TRIANGLES)
        self.attributes: dict[str, VertexAttribute] = {}
        self.tables: list[BufferTexture] = []
        self.more_influences = 0
        self.target_count = len(primitive.targets)
        self.morphed = _morphed_attributes(primitive)
        self.batches = WeakKeyDictionary[Any, dict[int, Any]]()  # by material and variant

        for name, values in primitive.attributes.items():
            if not name.startswith(("JOINTS_", "WEIGHTS_")):
                self._add_attribute(name, values)
        if primitive.influences:
            self._add_influences(*primitive.influences)
        if self.morphed:
            self._add_targets(primitive)
        self.indices = {0: self.upload_indices(primitive)}  # by the PROXY bits of a variant

    def upload_indices(self, primitive: Primitive) -> Indices:
        """Upload the indices of a primitive that has these vertices."""
        indices = optimize_vertex_cache(primitive) if self.mode == gl.GL_TRIANGLES else primitive.indices
        indices = _narrowed(np.arange(self.vertex_count) if indices is None else indices)
        arrays = WeakKeyDictionary[Program, Resource]()
        return Indices(
            self._device.buffer(indices), indices.size, _COMPONENT_TYPES[indices.dtype.name], arrays
        )

    def _add_attribute(self, name: str, values: Array) -> None:
        values = values if values.dtype.name in _COMPONENT_TYPES else values.astype(np.int32)
        if 0 < (width := values[:1].size) <= 4:
            self.attributes[name] = VertexAttribute(
                self._device.buffer(values), width, _COMPONENT_TYPES[values.dtype.name]
            )

    def _add_influences(self, joints: Array, weights: Array) -> None:
        """Upload `(V, K)` joints and weights, strongest first so that the shader can stop at a 0."""
        padding = (0, 0), (0, _ATTRIBUTE_INFLUENCES)
        joints = np.pad(joints, padding)
        weights = np.pad(weights, padding)
        order = np.argsort(-weights, axis=1, kind="stable")
        joints = np.take_along_axis(joints, order, 1)
        weights = np.take_along_axis(weights, order, 1)
        self._add_attribute("eg_joints", _narrowed(joints[:, :_ATTRIBUTE_INFLUENCES]))
        self._add_attribute("eg_weights", weights[:, :_ATTRIBUTE_INFLUENCES])
        self.more_influences = max(int(weights.any(axis=0).sum()) - _ATTRIBUTE_INFLUENCES, 0)
        if self.more_influences:
            pairs = np.dstack([joints, weights])[:, _ATTRIBUTE_INFLUENCES:][:, : self.more_influences]
            self.tables.append(
                BufferTexture(self._device, Unit.INFLUENCES, gl.GL_RG32F, pairs.astype(np.float32))
            )

    def _add_targets(self, primitive: Primitive) -> None:
        offsets = np.zeros((self.vertex_count, self.target_count, len(self.morphed), 4), np.float32)
        for index, target in enumerate(primitive.targets):
            for slot, name in enumerate(self.morphed):
                if name in target:
                    offsets[:, index, slot, : target[name].shape[1]] = target[name]
        self.tables.append(BufferTexture(self._device, Unit.TARGETS, gl.GL_RGBA32F, offsets))

    def array_for(self, program: Program, indices: Indices, label: str) -> Resource:
        """Return the vertex array that binds a program's attributes by name, creating it if needed."""
        if program in indices.arrays:
            return indices.arrays[program]
        array = self._device.make("VertexArrays")
        gl.glBindVertexArray(array.id)
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, indices.buffer.id)
        for name, variable in program.attributes.items():
            if name not in self.attributes or variable.type not in TYPES:
                names = [other for other in self.attributes if not other.startswith("eg_")]
                raise GraphicsError(
                    f"the shader of {label} reads attribute {name!r}, but the mesh has no scalar or "
                    f"vector of that name. {suggest(name, names)}"
                )
            buffer, width, component_type = self.attributes[name]
            gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.id)
            gl.glEnableVertexAttribArray(variable.location)
            if TYPES[variable.type].component_type is gl.GLfloat:
                gl.glVertexAttribPointer(variable.location, width, component_type, gl.GL_FALSE, 0, None)
            elif component_type != gl.GL_FLOAT:
                gl.glVertexAttribIPointer(variable.location, width, component_type, 0, None)
            else:
                raise GraphicsError(
                    f"the shader of {label} reads attribute {name!r} as integers; it has floats"
                )
        indices.arrays[program] = array
        return array


def _morphed_attributes(primitive: Primitive) -> list[str]:
    """Return the names of a primitive's morphed attributes, in the order of its morph target texture."""
    return [
        name
        for name in sorted(primitive.attributes)
        if (name in ("POSITION", "NORMAL", "TANGENT", "COLOR_0") or name.startswith("TEXCOORD_"))
        and any(name in target for target in primitive.targets)
    ]


def _narrowed(indices: Array) -> Array:
    """Convert indices to uint16 if they fit, or else to uint32."""
    return indices.astype(np.uint16 if indices.max(initial=0) < 2**16 - 1 else np.uint32)
