"""The whole node tree in its rest pose, for a handler that must look beyond the node in hand."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import (
    ModelAsset,
    Node,
    SkinData,
    ancestors_of,
    parents_of,
    rest_matrices,
    rest_positions,
    walk,
)
from ecs_gltf.asset.physics.parts import placed_mesh
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation import validate
from ecs_gltf.formats.gltf.context import Context
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.nodes import read_bare_node


class RestPose:
    """A repaired copy of a file's nodes. Its faults are left for the load itself to report."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._log = IssueLog(context.gltf.log.source)
        self._given = [*map(read_bare_node, Element(context.gltf.data, "", self._log).children("nodes"))]
        self._tree = validate(ModelAsset(nodes=self._given), self._log)
        self.nodes: tuple[Node, ...] = tuple(self._tree.nodes)
        self._parents = parents_of(self.nodes)

    def lineage(self, node: int) -> list[int]:
        """Return a node and its ancestors, nearest first."""
        return [node, *ancestors_of(node, self._parents)]

    @cached_property
    def matrices(self) -> Doubles:
        return rest_matrices(self._tree)

    def between(self, node: int, space: int) -> Doubles:
        """Return the matrix from the space of one node to that of another."""
        matrix: Doubles = np.linalg.pinv(np.nan_to_num(self.matrices[space])) @ self.matrices[node]
        return matrix

    def has_mesh(self, node: int) -> bool:
        return self._given[node].mesh is not None

    def plain_mesh(self, node: int) -> int | None:
        """Return the index of a node's mesh if that, as it is, is all the geometry at and below the node."""
        given = self._given[node]
        return None if given.children or given.skin is not None or given.weights else given.mesh

    def geometry(self, top: int, space: int) -> MeshData:
        """Return the meshes at and below a node in its own space, morphed and skinned.

        A skin does not follow its mesh's node, so its vertices are given in the node `space`.
        """
        asset = self._model
        primitives = []
        for index in walk(asset.nodes, [top]):
            node = asset.nodes[index]
            for primitive in () if node.mesh is None else asset.meshes[node.mesh].primitives:
                self._context.reserve(2 * (primitive.positions.nbytes + primitive.triangles.nbytes) + 1024)
                points = rest_positions(asset, index, primitive, self.matrices)
                back = np.linalg.pinv(np.nan_to_num(self.matrices[top if node.skin is None else space]))
                is_flipped = node.skin is None and np.linalg.det(self.matrices[index]) < 0
                primitives.append(placed_mesh(points, primitive.triangles[:, :: 1 - 2 * is_flipped], back))
        return MeshData(primitives)

    @cached_property
    def _model(self) -> ModelAsset:
        tables = {"meshes": self._context.parts(MeshData), "skins": self._context.parts(SkinData)}
        return validate(replace(self._tree, nodes=self._given, **tables), self._log)  # type: ignore[arg-type]
