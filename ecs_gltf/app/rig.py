"""`ecs-gltf ragdoll` and `ecs-gltf convert`, which write physics into a copy of a model."""

from functools import partial
from pathlib import Path

import ecs_gltf as eg
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.errors import printable
from ecs_gltf.formats.extensions.physics.writing import write_physics
from ecs_gltf.formats.extras.writing import limit_tag, physics_tag
from ecs_gltf.formats.gltf.editing import add_extras, edit_file


def _load_whole(source: Path) -> eg.Prefab:
    """Load a model, or raise if it has lost any physics. Writing would replace what only has a slip in it."""
    prefab = eg.load(source)
    if faults := [issue for issue in prefab.report.issues if issue.code in ("bad-physics", "bad-collider")]:
        raise eg.AssetError(prefab.asset.source, faults)
    return prefab


def _with_ragdoll(prefab: eg.Prefab) -> eg.Prefab:
    """Fit a ragdoll that a file can hold. Only a skin makes a file's nodes bones."""
    if not prefab.asset.skins:
        IssueLog(prefab.asset.source).reject(
            "no-skin", "/skins", "there is no skinned surface to fit a ragdoll to"
        )
    return eg.auto_ragdoll(prefab)


def write_khr(source: Path, target: Path, *, ragdoll: bool) -> None:
    """Copy `source` to `target` with its physics, and with `ragdoll` a fitted one, as the KHR extensions."""
    prefab = _load_whole(source)
    asset = (_with_ragdoll(prefab) if ragdoll else prefab).asset
    colliders = sum(node.collider is not None for node in asset.nodes)
    joints = sum(bool(node.joint_limit) + bool(node.constraint) for node in asset.nodes)
    if not colliders and not joints:
        hint = ": add --ragdoll to fit one" * bool(asset.skins)
        IssueLog(asset.source).reject("no-physics", "/nodes", f"it has no physics to write{hint}")
    edit_file(source, target, partial(write_physics, asset))
    print(printable(f"Wrote {target}, with {colliders} colliders and {joints} joints."))


def write_ragdoll(source: Path, target: Path) -> None:
    """Copy `source` to `target` with the tags that `auto_ragdoll` adds, and print them."""
    prefab = _load_whole(source)
    additions = {}
    lines = []
    rigged = _with_ragdoll(prefab)
    for index, (old, new) in enumerate(zip(prefab.asset.nodes, rigged.asset.nodes, strict=True)):
        tags = {}
        if new.collider and not old.collider:
            tags["physics"] = physics_tag(new.collider, new.rigid_body)
        if new.joint_limit and not old.joint_limit:
            tags["joint_limit"] = limit_tag(new.joint_limit)
        if tags:
            additions[index] = tags
            lines.append(f"  {new.name or index!r}: {', '.join(tag['type'] for tag in tags.values())}")
    edit_file(source, target, partial(add_extras, additions))
    print(*lines, f"Wrote {target}, with new tags on {len(additions)} bones.", sep="\n")
