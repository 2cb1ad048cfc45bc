"""MSFT_lod on nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.nodes import read_bare_node

_FIRST_COVERAGE = 0.1  # where a file gives none; each further level starts at a quarter of the last

_Placed = tuple[int, Node, Doubles]  # a node's index, the node, and its matrix from the top of its level


class Lod(Handler):
    """Makes the meshes of a node's lower levels the `lods` of its own, which they match one to one."""

    extensions = ("MSFT_lod",)

    def __init__(self) -> None:
        self._meshes: dict[int, int] | None = None  # by node

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        if self._meshes is None:  # A node may come before the one above it that has the levels.
            self._meshes = {}
            nodes = context.gltf.children("nodes")
            for top in (
                one for one in nodes if "extensions" in one and "MSFT_lod" in one.child("extensions")
            ):
                self._meshes |= _merge(top, nodes, context)
        return replace(node, mesh=self._meshes[source.index]) if source.index in self._meshes else None


def _merge(top: Element, nodes: Sequence[Element], context: Context) -> dict[int, int]:
    """Add a mesh with levels for each mesh at and below a node, and return their indices by node."""
    data = top.extension("MSFT_lod")
    meshes = context.parts(MeshData)
    finest, *levels = (
        [*_meshes_below(first, nodes, context)] for first in (top.index, *data.integers("ids"))
    )
    if any(len(level) != len(finest) for level in levels):
        context.report("its levels do not have a mesh for each of its own; it is always drawn whole", at=data)
        return {}
    coverages = _coverages(top, len(levels), context)
    merged = {}
    for (index, node, matrix), *lower in zip(finest, *levels, strict=True):
        simpler = [
            _moved(
                meshes[other.mesh or 0], np.eye(4) if node.skin is not None else np.linalg.pinv(matrix) @ own
            )
            for _, other, own in lower
        ]
        context.reserve(sum(one.positions.nbytes * 4 for mesh in simpler for one in mesh.primitives))
        lods = [*zip(coverages, [*simpler, None], strict=False)]
        merged[index] = context.add(replace(meshes[node.mesh or 0], lods=lods))
    return merged


def _coverages(top: Element, count: int, context: Context) -> list[float]:
    given = top.extras.get("MSFT_screencoverage") if isinstance(top.extras, dict) else None
    if (
        isinstance(given, list)
        and len(given) >= count
        and all(type(share) in (int, float) and 0 <= share < 1e30 for share in given)
        and given == sorted(given, reverse=True)
    ):
        return given
    if given is not None:
        context.report("MSFT_screencoverage needs a falling share for each level; defaults are used", at=top)
    return [_FIRST_COVERAGE / 4**level for level in range(min(count, 100))]


def _meshes_below(first: int, nodes: Sequence[Element], context: Context) -> Iterator[_Placed]:
    waiting = [(first, np.eye(4))]
    seen = set()
    for index, above in waiting:
        if index not in seen and 0 <= index < len(nodes):
            seen.add(index)
            context.reserve(4096)
            node = read_bare_node(nodes[index])
            with np.errstate(all="ignore"):
                matrix = np.nan_to_num(above @ affine.compose(node.position, node.rotation, node.scale))
            waiting += [(child, matrix) for child in node.children]
            if node.mesh is not None and 0 <= node.mesh < len(context.parts(MeshData)):
                yield index, node, matrix


def _moved(mesh: MeshData, matrix: Doubles) -> MeshData:
    """Return a mesh in another node's space. Quantizers give each level a scale of its own."""
    if np.allclose(matrix, np.eye(4), atol=1e-6):
        return mesh
    return replace(mesh, primitives=[_moved_primitive(primitive, matrix) for primitive in mesh.primitives])


def _moved_primitive(primitive: Primitive, matrix: Doubles) -> Primitive:
    linear = matrix[:3, :3]

    def moved(name: str, values: Array, shift: Doubles | int) -> Array:
        if values.shape[1:] != (3,) or name not in ("POSITION", "NORMAL"):
            return values
        return values @ linear.T + shift if name == "POSITION" else values @ np.linalg.pinv(linear)

    kept = {name: values for name, values in primitive.attributes.items() if name != "TANGENT"}
    return replace(
        primitive,
        attributes={name: moved(name, values, matrix[:3, 3]) for name, values in kept.items()},
        targets=[{name: moved(name, values, 0) for name, values in one.items()} for one in primitive.targets],
    )
