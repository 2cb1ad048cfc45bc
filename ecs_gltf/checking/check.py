"""`check`, which runs every lint on a prefab."""

from pathlib import Path

from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.model.images import decode
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import ImportReport, Issue, IssueLog
from ecs_gltf.checking.clips import lint_clips
from ecs_gltf.checking.constraints import lint_constraints
from ecs_gltf.checking.joints import lint_parents
from ecs_gltf.checking.shapes import lint_shapes
from ecs_gltf.scene.prefab.prefab import Prefab

_CHECKBOX = "Blender exports them only if Include > Data > Custom Properties is ticked"
_POSE_BONES = (
    "Blender's exporter leaves out what is set in Pose Mode: set it on the bone in Edit Mode, "
    "or export with ecs_gltf's blender.py"
)


def check(prefab: Prefab) -> ImportReport:
    """Return a prefab's `report`, plus likely mistakes in its physics and images that cannot be decoded."""
    if not isinstance(prefab, Prefab):
        raise TypeError(f"check() takes a Prefab, from load(), not a {type(prefab).__name__}")
    return ImportReport((*prefab.report.issues, *_lint_prefab(prefab, set())))


def _lint_prefab(prefab: Prefab, seen: set[Prefab]) -> list[Issue]:
    """Lint a prefab. A nested prefab is reported once, at the first node that holds it, as in `load`."""
    asset = prefab.asset
    log = IssueLog(prefab.asset.source)
    if not {"bad-physics", "bad-collider"} & prefab.report.counts.keys():
        _lint_missing_physics(asset, log)
    for lint in (lint_parents, lint_constraints, lint_shapes, lint_clips, _lint_humanoid, _lint_images):
        lint(asset, log)
    for index, node in enumerate(asset.nodes):
        if node.prefab and node.prefab not in seen:
            seen.add(node.prefab)
            name = Path(node.prefab.asset.source).name
            for issue in _lint_prefab(node.prefab, seen):
                if issue.severity != "info":
                    log.repaired(issue.code, f"/nodes/{index}", f"in {name}: {issue}")
    return log.issues


def _lint_missing_physics(asset: ModelAsset, log: IssueLog) -> None:
    tagged = {index for index, node in enumerate(asset.nodes) if node.collider or node.joint_limit}
    joints = asset._joints
    if not tagged:
        log.note("no-physics", "/nodes", f"no node has physics tags. {_CHECKBOX}. {_POSE_BONES}")
    elif joints and not tagged & joints and not any(node.constraint for node in asset.nodes):
        log.note("no-physics", "/skins", f"no bone has physics tags. {_POSE_BONES}")


def _lint_humanoid(asset: ModelAsset, log: IssueLog) -> None:
    if asset.skins and (humanoid := humanoid_of(asset))._is_whole and humanoid._is_upright:
        for doubt in humanoid.doubts:
            log.note("doubtful-humanoid", "/skins", doubt)


def _lint_images(asset: ModelAsset, log: IssueLog) -> None:
    for index, image in enumerate(asset.texture_sources):
        try:
            if not image.is_empty:
                decode(image)
        except ValueError as error:
            log.repaired("unreadable-image", f"/images/{index}", f"{error}; materials go without it")
