"""`ecs-gltf ragdoll`, which writes an automatically fitted ragdoll into a model's extras."""

from pathlib import Path

import ecs_gltf as eg
from ecs_gltf.formats.extras.writing import limit_tag, physics_tag
from ecs_gltf.formats.gltf.editing import add_extras


def write_ragdoll(source: Path, target: Path) -> None:
    """Copy `source` to `target` with the tags that `auto_ragdoll` adds, and print them."""
    prefab = eg.load(source)
    # Fitting would put a new tag in place of one that only has a mistake in it.
    if faults := [issue for issue in prefab.report.issues if issue.code in ("bad-physics", "bad-collider")]:
        raise eg.AssetError(prefab.asset.source, faults)
    additions = {}
    lines = []
    rigged = eg.auto_ragdoll(prefab)
    for index, (old, new) in enumerate(zip(prefab.asset.nodes, rigged.asset.nodes, strict=True)):
        tags = {}
        if new.collider and not old.collider:
            tags["physics"] = physics_tag(new.collider, new.rigid_body)
        if new.joint_limit and not old.joint_limit:
            tags["joint_limit"] = limit_tag(new.joint_limit)
        if tags:
            additions[index] = tags
            lines.append(f"  {new.name or index!r}: {', '.join(tag['type'] for tag in tags.values())}")
    add_extras(source, target, additions)
    print(*lines, f"Wrote {target}, with new tags on {len(additions)} bones.", sep="\n")
