"""Repairs the node graph so that it is a forest."""

from collections.abc import Sequence
from dataclasses import replace

from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, Scene, parents_of, roots_of, walk
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import check_index, in_range

MAX_DEPTH = 1024


def check_hierarchy(asset: ModelAsset, max_depth: int, log: IssueLog) -> ModelAsset:
    """Return the asset with its nodes as trees of limited depth, and with at least one valid scene."""
    nodes = _limit_depth(_drop_bad_children(asset, log), max_depth, log)
    parents = parents_of(nodes)
    scenes = [
        _check_scene(scene, nodes, parents, f"/scenes/{i}", log) for i, scene in enumerate(asset.scenes)
    ]
    if not scenes:
        # Nodes cut off for their depth have no parent now, but were never meant as roots.
        file_parents = parents_of(asset.nodes)
        roots = roots_of(nodes)
        scenes = [Scene([index for index in roots if index not in file_parents] or roots)]
    default = asset.default_scene if check_index(asset.default_scene, scenes, "scene", "/scene", log) else 0
    return replace(asset, nodes=nodes, scenes=scenes, default_scene=default)


def _drop_bad_children(asset: ModelAsset, log: IssueLog) -> list[Node]:
    """Drop child references that are out of range, close a cycle or give a node a second parent."""
    nodes = asset.nodes
    file_parents = parents_of(nodes)
    listed = [index for scene in asset.scenes for index in scene.nodes if in_range(index, nodes)]
    # True roots go first, so that the reference which is dropped is the one that points back up.
    starts = [index for index in [*listed, *range(len(nodes))] if index not in file_parents]
    parents: dict[int, int] = {}
    kept: dict[int, list[int]] = {}
    for start in [*starts, *listed, *range(len(nodes))]:
        if start in kept:
            continue
        kept[start] = []
        path = {start: enumerate(nodes[start].children)}
        while path:
            index = next(reversed(path))
            slot, child = next(path[index], (None, 0))
            pointer = f"/nodes/{index}/children/{slot}"
            if slot is None:
                path.popitem()
            elif not check_index(child, nodes, "node", pointer, log):
                continue
            elif child in path:
                log.dropped(
                    "node-cycle", pointer, f"node {child} would be its own ancestor; the reference is dropped"
                )
            elif child in parents:
                message = (
                    f"node {child} is already a child of node {parents[child]}; the reference is dropped"
                )
                log.dropped("node-repeated", pointer, message)
            else:
                parents[child] = index
                kept[index].append(int(child))
                if child not in kept:
                    kept[child] = []
                    path[child] = enumerate(nodes[child].children)
    return [
        node if len(kept[index]) == len(node.children) else replace(node, children=kept[index])
        for index, node in enumerate(nodes)
    ]


def _limit_depth(nodes: list[Node], max_depth: int, log: IssueLog) -> list[Node]:
    parents = parents_of(nodes)
    depths = dict[int, int]()
    for index in walk(nodes, roots_of(nodes)):
        depths[index] = depths[parents[index]] + 1 if index in parents else 1
        children = nodes[index].children
        if children and depths[index] % max_depth == 0:
            if depths[index] == max_depth:
                message = f"nodes nest more than {max_depth} deep; those below this one are dropped"
                log.dropped("node-too-deep", f"/nodes/{index}/children", message, len(walk(nodes, children)))
            nodes[index] = replace(nodes[index], children=())
    return nodes


def _check_scene(
    scene: Scene, nodes: Sequence[Node], parents: dict[int, int], pointer: str, log: IssueLog
) -> Scene:
    """Drop scene roots that do not exist, are repeated, or are descendants of another root."""
    listed = set(scene.nodes)
    roots = dict[int, None]()
    for slot, index in enumerate(scene.nodes):
        place = f"{pointer}/nodes/{slot}"
        if not check_index(index, nodes, "node", place, log):
            continue
        ancestor = parents.get(index)
        while ancestor is not None and ancestor not in listed:
            ancestor = parents.get(ancestor)
        if index in roots or ancestor is not None:
            log.dropped(
                "node-repeated", place, f"node {index} is already in this scene; the reference is dropped"
            )
        else:
            roots[int(index)] = None
    return replace(scene, nodes=list(roots))
