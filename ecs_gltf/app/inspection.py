"""`ecs-gltf inspect`, which prints what a model contains."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import ecs_gltf as eg
from ecs_gltf.asset.model.scene_graph import walk
from ecs_gltf.formats.extras.writing import limit_tag, physics_tag

_DEEPEST_INDENT = 40


def describe(prefab: eg.Prefab) -> Iterator[str]:
    """Yield the lines that list a prefab's counts, scenes, clips, skins, physics and report."""
    asset = prefab.asset
    yield asset.source
    sections = {
        "Counts": _counts(asset),
        **{
            f"Scene {_label(scene, index)}{', the default' * (index == asset.default_scene)}": _tree(
                asset, scene
            )
            for index, scene in enumerate(asset.scenes)
        },
        "Clips": (_clip(clip, index) for index, clip in enumerate(asset.clips)),
        "State machines": (_label(machine, index) for index, machine in enumerate(asset.state_machines)),
        "Skins": (
            f"{_label(skin, index)}: {len(skin.joints)} joints" for index, skin in enumerate(asset.skins)
        ),
        "Humanoid": _humanoid(prefab.humanoid),
        "Variants": asset.variants,
        "Physics": _physics(asset.nodes),
        "Report": (f"{issue.severity}: {issue}" for issue in prefab.report.issues),
    }
    for title, lines in sections.items():
        if indented := [f"  {line}" for line in lines]:
            yield from ("", title, *indented)


def _label(part: Any, index: int) -> str:
    return f"{index} {part.name}".rstrip()


def _counts(asset: eg.ModelAsset) -> Iterator[str]:
    primitives = [primitive for mesh in asset.meshes for primitive in mesh.primitives]
    counts = {
        "nodes": len(asset.nodes),
        "meshes": len(asset.meshes),
        "primitives": len(primitives),
        "vertices": sum(len(primitive.positions) for primitive in primitives),
        "triangles": sum(len(primitive.triangles) for primitive in primitives),
        "materials": len(asset.materials),
        "images": len(asset.texture_sources),
        "skins": len(asset.skins),
        "clips": len(asset.clips),
        "colliders": sum(node.collider is not None for node in asset.nodes),
        "cameras": len(asset.cameras),
        "lights": len(asset.lights),
    }
    yield from (f"{name:<11}{count:>10,}" for name, count in counts.items() if count)
    if asset.bounds:
        yield f"{'size':<11}{' x '.join(f'{length:.4g}' for length in asset.bounds.size)}"
        yield f"{'bounds':<11}{_point(asset.bounds.min)} to {_point(asset.bounds.max)}"


def _point(point: Iterable[float]) -> str:
    return f"({', '.join(f'{round(part, 6) + 0:.4g}' for part in point)})"


def _tree(asset: eg.ModelAsset, scene: eg.Scene) -> Iterator[str]:
    joints = asset._joints
    depths = Counter[int]()
    for index in walk(asset.nodes, scene.nodes):
        node = asset.nodes[index]
        depths.update(dict.fromkeys(node.children, depths[index] + 1))
        parts = ["joint"] * (index in joints)
        parts += [
            f"{kind} {number}"
            for kind in ("mesh", "skin", "camera", "light")
            if (number := getattr(node, kind)) is not None
        ]
        parts += [node.collider.shape] if node.collider else []
        parts += [f"prefab {node.prefab.asset.source}"] if node.prefab else []
        parts += ["hidden"] * (not node.visible)
        parts += [f"at {_point(node.position)}"] * (any(node.position) and index not in joints)
        indent = "  " * min(depths[index], _DEEPEST_INDENT)
        yield indent + _label(node, index) + (f" ({', '.join(parts)})" if parts else "")


def _humanoid(humanoid: eg.Humanoid | None) -> Iterator[str]:
    if humanoid:
        yield f"The roles are {humanoid.origin}."
        yield from humanoid.doubts
        yield from (
            f"{role:<12}{node} {humanoid.names[role]}".rstrip() for role, node in humanoid.nodes.items()
        )


def _clip(clip: eg.Clip, index: int) -> str:
    parts = [
        f"{clip.duration:.3g} s",
        f"{len(clip.channels)} channels",
        "loops" if clip.loop else "plays once",
    ]
    parts += ["root motion"] * bool(clip.root_motion) + [f"{len(clip.events)} events"] * bool(clip.events)
    return f"{_label(clip, index)}: {', '.join(parts)}"


def _physics(nodes: Sequence[eg.Node]) -> Iterator[str]:
    """Yield each node's collider and joint limit as extras would spell them, with fitted sizes."""
    for index, node in enumerate(nodes):
        if node.collider or node.joint_limit or node.constraint:
            yield _label(node, index)
        if node.collider:
            motion = node.rigid_body.motion if node.rigid_body else "static"
            surface = f", surface {node.collider.surface}" if node.collider.surface else ""
            shape = _pairs(physics_tag(node.collider, node.rigid_body))
            yield f"  {motion}{' trigger' * node.collider.trigger}{surface}: {shape}"
        if node.joint_limit:
            yield f"  limit: {_pairs(limit_tag(node.joint_limit))}"
        if joint := node.constraint:
            body = index if joint.body is None else joint.body
            other = "the world" if joint.other is None else _label(nodes[joint.other], joint.other)
            driven = "".join(f", drives {drive.axis}" for drive in joint.drives)
            free = ", ".join(joint._free_axes) or "nothing"
            yield f"  constraint: {_label(nodes[body], body)} to {other}, moves in {free}{driven}"


def _pairs(tag: dict[str, Any]) -> str:
    return ", ".join([tag.pop("type"), *(f"{key} {_short(value)}" for key, value in tag.items())])


def _short(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_short, value))})"
    return value if isinstance(value, str) else f"{round(value, 6) + 0:.4g}"
