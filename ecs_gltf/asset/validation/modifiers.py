"""Drops the springs and node constraints that cannot work in their asset's hierarchy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.scene_graph import Node, ancestors_of, parents_of
from ecs_gltf.asset.model.templates import component_type, instantiate
from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint, in_order
from ecs_gltf.asset.modifiers.springs import SpringBone
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import in_range


def check_modifiers(nodes: Sequence[Node], log: IssueLog) -> list[Node]:
    """Return the nodes of a valid hierarchy without such components."""
    checked = list(nodes)
    springs, constraints = (_components(nodes, kind) for kind in (SpringBone, NodeConstraint))
    parents = parents_of(nodes) if springs or constraints else {}

    def drop(index: int, kind: type, code: str, cause: str) -> None:
        node = checked[index]
        log.dropped(code, f"/nodes/{index}", f"node {node.name!r} loses its {kind.__name__}: {cause}")
        kept = [template for template in node.components if component_type(template) is not kind]
        checked[index] = replace(node, components=kept)

    for index in sorted(in_order(constraints, constraints, lambda node: ancestors_of(node, parents))[1]):
        drop(index, NodeConstraint, "constraint-cycle", "its source depends on it in turn")
    shapeless = {}
    for index, spring in springs.items():
        if isinstance(spring.tail, int) and index not in ancestors_of(spring.tail, parents):
            drop(index, SpringBone, "bad-spring", f"its tail, node {spring.tail}, is not below it")
        for collider in spring.colliders:
            if in_range(collider.node, nodes) and not collider._shaped(nodes[collider.node].collider):
                shapeless[collider.node] = nodes[collider.node].name
    for index, name in shapeless.items():
        message = f"springs pass through node {name!r} until it has a sphere or a capsule as its collider"
        log.repaired("bad-spring", f"/nodes/{index}", message)
    return checked


def _components(nodes: Sequence[Node], kind: type) -> dict[int, Any]:
    """Return each node's component of a type, with node indices where its instances have entities."""
    return {
        index: instantiate(template, int)
        for index, node in enumerate(nodes)
        for template in node.components
        if component_type(template) is kind
    }
