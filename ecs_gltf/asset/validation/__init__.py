"""Asset validation, after which every index is in range and every float finite, so kernels run unchecked.

Tables keep their length and order, so a file's indices and JSON pointers stay valid. This package uses only
the rest of `asset` and the base modules.
"""

from dataclasses import replace

from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.clips import check_clip
from ecs_gltf.asset.validation.colliders import check_colliders
from ecs_gltf.asset.validation.hierarchy import MAX_DEPTH, check_hierarchy
from ecs_gltf.asset.validation.meshes import check_mesh
from ecs_gltf.asset.validation.modifiers import check_modifiers
from ecs_gltf.asset.validation.nodes import check_nodes
from ecs_gltf.asset.validation.numbers import check_index
from ecs_gltf.asset.validation.skins import check_skinned_meshes, check_skins


def validate(asset: ModelAsset, log: IssueLog, depth: int = MAX_DEPTH) -> ModelAsset:
    """Return a repaired copy of `asset`, and record in `log` what was dropped or repaired."""
    asset = check_hierarchy(asset, depth, log)
    given = asset.meshes
    meshes = [check_mesh(mesh, f"/meshes/{i}", log) for i, mesh in enumerate(given)]
    asset = replace(asset, meshes=meshes, skins=check_skins(asset, log))
    asset = replace(asset, nodes=check_nodes(asset, log))
    asset = check_skinned_meshes(asset, log)
    stated = asset.humanoid.items()
    humanoid = {
        role: node for role, node in stated if node is None or check_index(node, asset.nodes, "node", "", log)
    }
    asset = replace(asset, humanoid=humanoid)
    clips = []
    for index, clip in enumerate(asset.clips):
        log.on_progress((1 + index / len(asset.clips)) / 2)
        clips.append(check_clip(clip, asset, f"/animations/{index}", log))
    asset = replace(asset, clips=clips)
    return replace(asset, nodes=check_modifiers(check_colliders(asset, log, given), log))
