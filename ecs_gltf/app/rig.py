"""`ecs-gltf ragdoll`."""

from pathlib import Path

import ecs_gltf as eg
from ecs_gltf.formats.extras.writing import limit_tag, physics_tag
from ecs_gltf.formats.gltf.editing import add_extras


def write_ragdoll(source: Path, target: Path) -> None:
    prefab = eg.load(source)
    # Fitting would put a new tag in place of one that only has a slip in it.
    if faults := [issue for issue in prefab.report.issues if issue.code in ("bad-physics", "bad-collider")]:
        raise eg.AssetError(prefab.asset.source, faults)
    additions = {}
    lines = []
    for index, (old, new) in enumerate(
        zip(prefab.asset.nodes, eg.auto_ragdoll(prefab).asset.nodes, strict=True)
    ):
        tags = (
            {"physics": physics_tag(new.collider, new.rigid_body)}
            if new.collider and not old.collider
            else {}
        )
        tags |= {"joint_limit": limit_tag(new.joint_limit)} if new.joint_limit and not old.joint_limit else {}
        if tags:
            additions[index] = tags
            lines.append(f"  {new.name or index!r}: {', '.join(tag['type'] for tag in tags.values())}")
    add_extras(source, target, additions)
    print(*lines, f"Wrote {target}, with new tags on {len(additions)} bones.", sep="\n")
