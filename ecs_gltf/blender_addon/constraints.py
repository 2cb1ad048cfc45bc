"""The translation of rigid-body constraints into `constraint` tags, unless a `joint_limit` does the same."""

from itertools import count
from typing import Any

import bpy

from ecs_gltf.asset.physics.constraint import AXES
from ecs_gltf.asset.text import fold
from ecs_gltf.blender_addon.document import Document, Node, Untranslatable, rounded
from ecs_gltf.blender_addon.freedoms import Freedom, read_freedoms
from ecs_gltf.blender_addon.joints import add_joint
from ecs_gltf.blender_addon.tags import Json
from ecs_gltf.formats.extras.tags import constraint_entries

_LEAST_FORCE = 1e-6  # Blender allows a threshold of 0, and the engine does not.


def add_constraint(document: Document, pivot: Node) -> None:
    """Add the tag that the rigid-body constraint of `pivot` implies."""
    constraint = pivot.obj.rigid_body_constraint
    if not constraint:
        return
    try:
        first, second = _bodies(document, pivot)
        freedoms = read_freedoms(constraint)
        if first and second and add_joint(document, pivot, first, second, freedoms):
            return
    except Untranslatable as reason:
        raise Untranslatable(f"its rigid-body constraint is left out: {reason}") from None
    if not (first and second):
        document.note(pivot, "its constraint has one object, so Blender ignores it; it is tied to the world")
    if not second:  # The world can only be what is measured against.
        first, second = second, first
        freedoms = [freedom.reversed() for freedom in freedoms]
    assert second
    tag = _motion_keys(constraint.type, _on_exported_axes(freedoms, pivot))
    tag["body"] = _reference(document, second)
    tag["to"] = _reference(document, first) if first else _world(document)
    if not constraint.disable_collisions:
        tag["collide"] = True
    if constraint.use_breaking:  # Bullet has one threshold for pulls and for turns.
        force = max(rounded(constraint.breaking_threshold * _substeps_a_second(), 3), _LEAST_FORCE)
        tag |= {"break_force": force, "break_torque": force}
    if constraint.type == "GENERIC_SPRING" and constraint.spring_type == "SPRING1" and "drive" in tag:
        document.note(pivot, "its springs' damping is left out; set their Type to Blender 2.8")
    # The engine would merge the tag with any property that is named like it.
    is_taken = any(fold(key).startswith("constraint") for key in pivot.extras)
    holder = document.add_child(pivot, "constraint") if is_taken else pivot.json
    holder.setdefault("extras", {})["constraint"] = tag


def _substeps_a_second() -> float:
    """Return how often Blender solves a constraint in a simulated second. Each impulse lasts that long."""
    scene = bpy.context.scene
    world = scene.rigidbody_world
    substeps, speed = (world.substeps_per_frame, world.time_scale or 1) if world else (10, 1)
    return float(substeps * scene.render.fps / scene.render.fps_base / speed)


def _bodies(document: Document, pivot: Node) -> tuple[Node | None, Node | None]:
    """Return the two bodies of a constraint that is to be exported, with None for an empty field."""
    constraint = pivot.obj.rigid_body_constraint
    if not constraint.enabled:
        raise Untranslatable("it is off")
    if any(constraint_entries(owner.get("extras", {}), "") for owner in (pivot.json, pivot.mesh)):
        raise Untranslatable("a constraint tag is there already")
    first, second = (
        _nearest_node(document, obj, pivot) if obj else None
        for obj in (constraint.object1, constraint.object2)
    )
    if first is second:
        raise Untranslatable("it needs two different objects")
    if not any(body and body.motion == "dynamic" for body in (first, second)):
        raise Untranslatable("one of its bodies must be dynamic")
    return first, second


def _nearest_node(document: Document, obj: Any, pivot: Node) -> Node:
    """Return the collider node of `obj` that shares the most ancestors with `pivot`, if it is instanced."""
    above = set(pivot.ancestors())
    nodes = [node for node in document.nodes if node.obj == obj and not node.bone and node.collides]
    if not nodes:
        raise Untranslatable(f"object {obj.name!r} has no collider of its own")

    def closeness(node: Node) -> tuple[int, int]:
        return len(above & {node, *node.ancestors()}), -len(list(node.ancestors()))

    return max(nodes, key=closeness)


def _reference(document: Document, body: Node) -> str:
    """Return a name that means only `body`: its own, or if that is shared, the name of an empty below it."""
    name: str = body.json.get("name", "").strip()
    if name and document.names[name] == 1:
        return name
    if body not in document.markers:
        document.markers[body] = document.add_child(body, "body")["name"]
    return document.markers[body]


def _world(document: Document) -> str:
    """Return a spelling of "world" that is no node's name."""
    return next(name for name in ("world" + "_" * n for n in count()) if not document.names[name])


def _on_exported_axes(freedoms: list[Freedom], pivot: Node) -> dict[str, Freedom]:
    """Return the freedoms by the names that a tag on `pivot` has for their axes."""
    # Blender undoes a mirror by negating all three axes. In a tag, a left-handed frame turns the other way.
    mirror = -1 if pivot.to_world.is_negative else 1
    signs = (mirror, -mirror, mirror, 1, -1, 1)  # Blender's X, Y and Z are the node's X, -Z and Y.
    exported = {
        axis: freedom if sign > 0 else freedom.reversed()
        for axis, freedom, sign in zip(("x", "z", "y", "rx", "rz", "ry"), freedoms, signs, strict=True)
    }
    return {axis: exported[axis] for axis in AXES}


def _motion_keys(kind: str, freedoms: dict[str, Freedom]) -> Json:
    """Return the keys of a tag that say how its body can move, for Blender's type of constraint."""
    match kind:
        case "FIXED":
            return {"type": "fixed"}
        case "POINT":
            return {"type": "ball"}
        case "HINGE":
            return {"type": "hinge", "axis": [0, 1, 0]} | _ends("ry", freedoms["ry"])
        case "SLIDER":
            return {"type": "slider", "axis": [1, 0, 0]} | _ends("x", freedoms["x"])
    limits = [{"axes": axis} | _ends(axis, freedom) for axis, freedom in freedoms.items() if freedom.limits]
    drives = [_drive(axis, freedom) for axis, freedom in freedoms.items() if freedom.is_driven]
    keys = {"type": "generic", "limits": limits, "drive": drives}
    return {key: value for key, value in keys.items() if value}


def _ends(axis: str, freedom: Freedom) -> Json:
    if not freedom.limits:
        return {}
    least, most = rounded(freedom.limits, 3 if axis.startswith("r") else 6)
    return {"min": least, "max": most}


def _drive(axis: str, freedom: Freedom) -> Json:
    """Return the drive for a motor, or for a spring, which pulls to the rest pose within the limits."""
    if freedom.max_force:
        return {"axis": axis, "velocity": rounded(freedom.velocity), "max_force": rounded(freedom.max_force)}
    spring = {"stiffness": rounded(freedom.stiffness), "damping": rounded(freedom.damping)}
    return {"axis": axis, "position": 0} | spring
