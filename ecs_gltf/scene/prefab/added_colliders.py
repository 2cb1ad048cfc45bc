"""Chooses the nodes that `Prefab.with_colliders` makes solid, and gives them their colliders."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeAlias

from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, walk
from ecs_gltf.asset.physics.components import Collider, RigidBody
from ecs_gltf.asset.physics.parts import properties_of
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.errors import NotFoundError, suggest

NodeChoice: TypeAlias = str | int | Iterable[str | int] | Callable[[Node], bool]
# As in Godot, a suffix may begin with "-", "_" or "$", and Blender's ".001" may follow it.
_SUFFIX = re.compile(r"[-_$](col|convcol|colonly|convcolonly|rigid)[\d\s._]*$", re.IGNORECASE)
_GODOT_BODY = RigidBody(mass=1)


def chosen_nodes(asset: ModelAsset, choice: NodeChoice | None) -> list[int]:
    """Return the indices of the chosen nodes. With no choice, those are the rigid meshes off bones."""
    nodes = asset.nodes
    if choice is None:
        covered = [index for index, node in enumerate(nodes) if node.collider and not node.collider.trigger]
        # A node with no mesh of its own has a collider for the sake of its children's.
        skipped = {child for index in covered if nodes[index].mesh is None for child in nodes[index].children}
        skipped.update(walk(nodes, list(asset._joints)))
        return [index for index, node in enumerate(nodes) if _is_rigid_mesh(node) and index not in skipped]
    if callable(choice):
        return [index for index, node in enumerate(nodes) if node.mesh is not None and choice(node)]
    tops = []
    for wanted in [choice] if isinstance(choice, str) or not isinstance(choice, Iterable) else choice:
        if isinstance(wanted, str):
            found = [
                i for i, node in enumerate(nodes) if node.name == wanted or fnmatchcase(node.name, wanted)
            ]
        else:
            found = [wanted] * in_range(wanted, nodes)
        if not found:
            hint = suggest(str(wanted), (node.name for node in nodes))
            raise NotFoundError(f"{asset.source} has no node {wanted!r}. {hint}")
        tops += found
    return [index for index in walk(nodes, tops) if _is_rigid_mesh(nodes[index])]


def _is_rigid_mesh(node: Node) -> bool:
    return node.mesh is not None and node.skin is None


def by_suffix(asset: ModelAsset, node: Node, like: Collider) -> Node:
    """Return a node with what Godot's suffix on it or its mesh asks for, in `like`'s material."""
    if node.mesh is None or node.collider:
        return node
    if not (found := _SUFFIX.search(node.name) or _SUFFIX.search(asset.meshes[node.mesh].name)):
        return node
    suffix = found[1].lower()
    collider = Collider("mesh" if suffix in ("col", "colonly") else "convex", **properties_of(like, like))
    body = _GODOT_BODY if suffix == "rigid" else None
    return replace(node, collider=collider, rigid_body=body, collision_only=suffix.endswith("only"))
