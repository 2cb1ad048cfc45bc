"""Reads glTF nodes, with the physics that their extras describe."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extras.physics import PhysicsReader, Place, read_surface
from ecs_gltf.formats.gltf.element import Element

_IDENTITY = tuple(np.eye(4).flat)
_PARTS = {"position": ("translation", 3), "rotation": ("rotation", 4), "scale": ("scale", 3)}
# Matrices written with six digits are this far from what their parts compose to.
_SHEAR_TOLERANCE = 1e-4


class NodeReader:
    """Reads the nodes of one document, with the physics in their extras and their meshes' extras."""

    def __init__(self, nodes: Sequence[Element], meshes: Sequence[MeshData], log: IssueLog) -> None:
        self._meshes = meshes
        self._surfaces = Surfaces(nodes, meshes)
        self._physics = PhysicsReader(log)

    def read(self, node: Element) -> Node:
        mesh = _mesh_of(node, self._meshes)
        places = [Place(node.extras, f"{node.pointer}/extras")] if node.extras else []
        if mesh and mesh.extras:
            places.append(Place(mesh.extras, f"/meshes/{node.size('mesh')}/extras"))
        physics = (
            self._physics.read(node.name, places, partial(self._surfaces.of, node.index))._asdict()
            if places
            else {}
        )
        return read_bare_node(node, camera=node.integer("camera", None), extras=node.extras, **physics)


def read_bare_node(node: Element, **more: Any) -> Node:
    """Read a node's name, children, transform and mesh. `more` are further fields for it."""
    return Node(
        node.name,
        children=node.integers("children"),
        mesh=node.integer("mesh", None),
        skin=node.integer("skin", None),
        weights=node.raw_numbers("weights"),
        **_read_transform(node),
        **more,
    )


def _mesh_of(node: Element, meshes: Sequence[MeshData]) -> MeshData | None:
    index = node.integer("mesh", -1)
    return meshes[index] if in_range(index, meshes) else None


class Surfaces:
    """Finds the `surface` of a node's collider."""

    def __init__(self, nodes: Sequence[Element], meshes: Sequence[MeshData]) -> None:
        self._nodes = nodes
        self._meshes = meshes

    @cached_property
    def _parents(self) -> dict[int, int]:
        return {child: index for index, node in enumerate(self._nodes) for child in node.integers("children")}

    def of(self, index: int) -> str | None:
        """Return the first surface name in the extras of a node, its ancestors, its mesh or its materials."""
        surfaces = (read_surface(extras) for extras in self._surface_extras(index) if extras)
        return next(filter(None, surfaces), None)

    def _surface_extras(self, index: int) -> Iterator[Any]:
        node = self._nodes[index]
        seen: set[int] = set()
        while index not in seen:  # Cycles are only broken later.
            seen.add(index)
            yield self._nodes[index].extras
            index = self._parents.get(index, index)
        if mesh := _mesh_of(node, self._meshes):
            yield mesh.extras
            yield from (primitive.material.extras for primitive in mesh.primitives if primitive.material)


def _read_transform(node: Element) -> dict[str, Any]:
    """Return a node's transform as `Node` fields. A `matrix` other than identity wins, decomposed."""
    parts = {field: node.raw_numbers(key, size) for field, (key, size) in _PARTS.items() if key in node}
    columns = node.numbers("matrix", _IDENTITY)
    if columns == _IDENTITY:
        return parts
    if parts:
        node.log.repaired(
            "matrix-and-parts",
            node.at("matrix"),
            f"the node also has a {' and '.join(parts)}; the matrix wins",
        )
    matrix = np.reshape(columns, (4, 4)).T
    position, rotation, scale = affine.decompose(matrix)
    error = abs(affine.compose(position, rotation, scale) - matrix)
    if error[:3, :3].max() > _SHEAR_TOLERANCE * abs(scale).max() or error[3].max() > _SHEAR_TOLERANCE:
        message = "it has shear or perspective, which glTF forbids; the nearest rotation and scale are used"
        node.log.repaired("matrix-sheared", node.at("matrix"), message)
    return {"position": position, "rotation": rotation, "scale": scale}
