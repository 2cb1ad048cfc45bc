"""The handler that gives nodes the constraints that their extras describe."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.asset.physics.rest_frames import local_frame, mirrored, model_pose
from ecs_gltf.asset.text import fold
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extras.constraints import ConstraintTag, read_constraint
from ecs_gltf.formats.extras.node_names import NodeNames
from ecs_gltf.formats.extras.tags import constraint_entries
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.rest_pose import RestPose


class ConstraintExtras(Handler):
    """Sets `Node.constraint` from the `constraint` tag of a node or its mesh."""

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        self._context = context
        self._names = NodeNames(source)

    @cached_property
    def _rest(self) -> RestPose:
        return RestPose(self._context)

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        entries = constraint_entries(source.extras, source.at("extras")) if node.extras else []
        if not entries and node.mesh is not None and in_range(node.mesh, meshes := context.parts(MeshData)):
            entries = constraint_entries(meshes[node.mesh].extras, f"/meshes/{node.mesh}/extras")
        if not entries:
            return None
        log = source.log
        pointer = entries[0].pointer
        try:
            tag = read_constraint(
                [(entry.key, entry.value) for entry in entries],
                lambda message: log.repaired("unknown-key", pointer, f"node {node.name!r}: {message}"),
            )
            return replace(node, constraint=self._resolved(tag, source.index))
        except ValueError as error:
            log.dropped("bad-physics", pointer, f"node {node.name!r} loses this tag: {error}")
            return None

    def _resolved(self, tag: ConstraintTag, node: int) -> Constraint:
        """Return a tag's constraint with indices for names, and its frame in the space of its body."""
        is_world = fold(tag.to) == "world" and tag.to not in self._names.by_name
        other = None if is_world else self._find("to", tag.to, node)
        body = node if tag.body is None else self._find("body", tag.body, node)
        if body == other:
            raise ValueError(f"it joins {tag.to!r} to itself")
        constraint = replace(tag.constraint, body=body, other=other)
        if body == node:
            return constraint
        pose = model_pose(self._rest.matrices[node], constraint.anchor, constraint.rotation)
        (x, y, z), (i, j, k, w) = local_frame(pose, self._rest.matrices[body])
        if np.linalg.det(self._rest.between(node, body)) < 0:
            constraint = mirrored(constraint)
        return replace(constraint, anchor=(x, y, z), rotation=(i, j, k, w))

    def _find(self, key: str, name: str, node: int) -> int:
        if not name or name not in self._names.by_name:
            hint = self._context.gltf.log.suggest(name, self._names.by_name)
            raise ValueError(f"{key!r} is {name!r}, which names no node. {hint}")
        return self._names.nearest(name, node)
