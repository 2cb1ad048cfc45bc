"""Builds the rig of a player whose nodes are entities made by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.clips import check_clip
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.prefab.labels import Joint, Name
from ecs_gltf.scene.storage.storage import Storage


def manual_rig(storage: Storage, owner: int, clips: Sequence[Clip], entities: Sequence[int]) -> Rig:
    """Return a rig whose rest pose is the entities' present pose, after checking the clips against them."""
    transforms = storage.transforms
    log = IssueLog(f"the AnimationPlayer of {storage.describe(owner)}")
    # Masks and root motion also need the nodes between the animated entities and the player.
    ancestries = [transforms.entities_above(storage.row_of(entity)) for entity in entities]
    between = {
        other
        for ancestors in ancestries
        if owner in ancestors
        for other in ancestors[: ancestors.index(owner)]
    }
    all_entities = [*entities, *sorted(between.difference(entities))]
    indices = {entity: index for index, entity in enumerate(all_entities)}
    tables = dict[str, list[Any]]()

    def add(table: str, part: Any) -> int | None:
        if part is None:
            return None
        tables.setdefault(table, []).append(part)
        return len(tables[table]) - 1

    for entity in all_entities:
        row = transforms.rows[entity]
        components = storage.journal.entities.get(entity, {})
        position, rotation, scale = transforms.local[row].tolist()
        mesh = components.get(Mesh)
        joint = components.get(Joint)
        node = Node(
            str(components.get(Name) or (joint.name if joint else "")),
            children=[indices[child] for child in transforms.children_of(row) if child in indices],
            position=position[:3],
            rotation=rotation,
            scale=scale[:3],
            mesh=add("meshes", mesh and mesh.data),
            weights=mesh and mesh.weights,
            light=add("lights", components.get(Light)),
            camera=add("cameras", components.get(Camera)),
        )
        add("nodes", node)
    materials = (primitive.material for mesh in tables.get("meshes", ()) for primitive in mesh.primitives)
    parts: dict[str, Any] = {**tables, "materials": list(dict.fromkeys(filter(None, materials)))}
    asset = ModelAsset(**parts, source=log.source)
    listed = replace(asset, nodes=asset.nodes[: len(entities)])
    checked = [check_clip(clip, listed, f"/clips/{index}", log) for index, clip in enumerate(clips)]
    log.finish(strict=True)
    return Rig(replace(asset, clips=checked), by_hand=True)
