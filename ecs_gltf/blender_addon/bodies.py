"""The translation of Blender's rigid bodies and collision shapes into `physics` tags."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import Any

import bpy
from mathutils import Vector

from ecs_gltf.asset.text import fold
from ecs_gltf.blender_addon.document import EPSILON, Document, Node, Untranslatable, is_axis_aligned, rounded
from ecs_gltf.blender_addon.tags import TYPE_KEYS, Json
from ecs_gltf.formats.extras.tags import PHYSICS

_SHAPES = {
    "BOX": "box",
    "SPHERE": "sphere",
    "CAPSULE": "capsule",
    "CYLINDER": "cylinder",
    "CONE": "cone",
    "CONVEX_HULL": "convex",
    "MESH": "mesh",
}
_UPRIGHT_SHAPES = ("capsule", "cylinder", "cone")  # They have a radius and a height.
_SIZE_KEYS = {"radius", "top_radius", "height", "size", "center", "axis"}
_LEAST_SPEED_KEPT = 1e-30  # after a second, for a damping of 1, which has no finite rate


def add_body(document: Document, node: Node) -> None:
    """Add the `physics` keys that an object's rigid body implies and that were not typed."""
    body = node.obj.rigid_body
    if not body:
        return
    if not node.is_readable:
        raise Untranslatable("its rigid body is left out, as this script cannot read its physics tag")
    if node in document.merged and not is_hidden(node.obj):  # Only a collider can say that it is not drawn.
        return
    typed = node.physics
    root = node
    while root.parent and _is_compound(root.parent) and not root.bone:
        root = root.parent
    # As in Blender, a compound's parts give only their shapes.
    settings = root.obj.rigid_body
    motion = "kinematic" if settings.kinematic else "dynamic" if _is_active(settings) else "static"

    derived: Json = {}
    if not typed.keys() & TYPE_KEYS:
        derived = _compound(document, node) if _is_compound(node) else _shape(document, node)
        if typed.keys() & _SIZE_KEYS:  # A derived centre would not suit them. The engine fits the rest.
            derived = {"type": shape_type_for(typed, derived.get("type", "convex"))}
    is_dynamic = (root.motion if root.has_mass or "motion" in root.physics else motion) == "dynamic"
    if is_dynamic and derived.get("type") == "mesh":  # The engine would take a dynamic mesh's hull.
        derived["type"] = "concave"
    if not node.has_mass:
        if motion != "dynamic":
            derived["motion"] = motion
        if root is node and is_dynamic:
            derived["mass"] = rounded(body.mass)
    derived |= {"friction": rounded(settings.friction), "restitution": rounded(settings.restitution)}
    derived |= {"friction_combine": "multiply", "restitution_combine": "multiply"}
    layers = [index for index, on in enumerate(settings.collision_collections) if on]
    if layers != [0] and not typed.keys() & {"group", "mask"}:
        # Blender's bodies collide when they share a collection.
        names = [f"collection_{index + 1}" if index else "world" for index in layers]
        derived |= {"group": names, "mask": names} if names else {"mask": []}
        document.groups.update(names)
    if is_hidden(node.obj):
        derived["visible"] = False
    if root is node and is_dynamic:
        derived |= _damping(body) | _locks(node.obj)
    node.add_physics(derived)

    if root is node and is_dynamic and body.use_deactivation and body.use_start_deactivated:
        document.note(node, "Start Deactivated is left out")
    if body.use_margin and body.collision_margin:
        document.note(node, "its collision margin is left out")
    if body.collision_shape == "MESH" and body.use_deform:
        document.note(node, "Deforming is left out; the collider keeps one shape")


def _damping(body: Any) -> Json:
    """Return a body's damping as rates of decay. Blender's is the share of speed that is lost in a second."""
    return {
        name: rounded(-math.log(max(1 - getattr(body, name), _LEAST_SPEED_KEPT)))
        for name in ("linear_damping", "angular_damping")
    }


def _locks(obj: Any) -> Json:
    """Return the keys for an object's transform locks, which Blender's simulation applies on world axes."""
    locks = {"lock_position": obj.lock_location, "lock_rotation": obj.lock_rotation}
    return {key: "".join(sorted(compress("xzy", flags))) for key, flags in locks.items() if any(flags)}


def _bounds(document: Document, node: Node) -> tuple[Any, Any]:
    """Return the centre and size of a node's mesh, in the node's frame before scale."""
    if not node.mesh:
        raise Untranslatable("its rigid body is left out, as it has no faces")
    accessors = [document.json["accessors"][p["attributes"]["POSITION"]] for p in node.mesh["primitives"]]
    low = Vector([min(accessor["min"][i] for accessor in accessors) for i in range(3)])
    high = Vector([max(accessor["max"][i] for accessor in accessors) for i in range(3)])
    return (low + high) / 2, high - low


def _shape(document: Document, node: Node) -> Json:
    """Return the `physics` keys of a rigid body's collision shape, fitted to its mesh."""
    center, size = _bounds(document, node)
    name = node.obj.rigid_body.collision_shape
    shape: Json = {"type": _SHAPES.get(name, "convex")}
    width = max(size.x, size.z)  # Blender's upright shapes run along Z, which is now Y.
    if name == "BOX":
        shape["size"] = rounded(size)
    elif name == "SPHERE":
        shape["radius"] = rounded(max(size) / 2)
    elif name == "CAPSULE":
        shape |= {"radius": rounded(width / 2), "height": rounded(max(size.y - width, 0))}
    elif name in ("CYLINDER", "CONE"):  # The engine refuses one with no height, as a disc would have.
        shape |= {"radius": rounded(width / 2), "height": rounded(size.y) or EPSILON}
    else:
        return shape
    return shape | {"center": rounded(center)}


def _compound_members(document: Document, node: Node) -> Iterator[Node]:
    """Yield a Compound Parent's children that have a rigid body and a mesh, and nested compounds' too."""
    for child in document.nodes:
        if child.parent is node and not child.bone and child.obj.rigid_body and child.mesh:
            yield child
            yield from _compound_members(document, child) if _is_compound(child) else ()


def _compound(document: Document, node: Node) -> Json:
    """Return a compound's `parts`: its children's shapes if all can be merged, or else a ball in each child.

    The balls only distribute the mass. Children whose shapes are used are added to `document.merged`.
    """
    members = list(_compound_members(document, node))
    solids = [member for member in members if not _is_compound(member)]
    if not solids:
        raise Untranslatable("its Compound Parent is left out, as no child has a rigid body")
    parts = [_compound_part(document, solid, node) for solid in solids]
    if all(parts) and not any(member.tags(PHYSICS) or _has_surface(member) for member in members):
        if not node.physics.keys() & _SIZE_KEYS:
            document.merged.update(members)
        return {"parts": parts}
    # The children keep their colliders, which weigh nothing. Each ball's volume is in proportion
    # to its child's bounds, and none is too wide for a hull that does not fill them.
    bounds = [_bounds(document, solid) for solid in solids]
    sizes = [
        [max(abs(length), EPSILON) for length in size * solid.to_world.to_scale()]
        for solid, (_, size) in zip(solids, bounds, strict=True)
    ]
    radius_ratio = min(min(size) / math.cbrt(math.prod(size)) for size in sizes) / 4
    radius_ratio /= max(*map(abs, node.to_world.to_scale()), EPSILON)
    to_node = node.to_world.inverted_safe()
    balls = [
        {"type": "sphere", "radius": rounded(radius_ratio * math.cbrt(math.prod(size)))}
        | {"center": rounded(to_node @ solid.to_world @ center)}
        for solid, (center, _), size in zip(solids, bounds, sizes, strict=True)
    ]
    return {"parts": balls}


def _compound_part(document: Document, child: Node, node: Node) -> Json | None:
    """Return a child's shape in the frame of `node`, or None if it needs a mesh or a roll about its axis."""
    if child.obj.rigid_body.collision_shape not in ("BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE"):
        return None
    part = _shape(document, child)
    to_node = node.to_world.inverted_safe() @ child.to_world
    part["center"] = rounded(to_node @ Vector(part["center"]))
    edges = list(to_node.to_3x3().col)
    up = Vector((0, 1, 0))
    for axis in (up, *edges, *(-edge for edge in edges)) if "size" in part else edges[1:2]:
        frame = up.rotation_difference(axis).to_matrix()
        if "size" in part:
            sides = [edge @ frame * length for edge, length in zip(edges, part["size"], strict=True)]
            if not all(map(is_axis_aligned, sides)):
                continue
            part["size"] = rounded([sum(abs(side[i]) for side in sides) for i in range(3)])
        else:  # Round shapes take the largest scale across them.
            inner, outer = (
                [max(column.length, EPSILON**2) for column in matrix.col]
                for matrix in (child.to_world.to_3x3(), node.to_world.to_3x3() @ frame)
            )
            if "height" not in part:
                outer = [max(abs(factor), EPSILON**2) for factor in node.to_world.to_scale()]
                return part | {"radius": rounded(part["radius"] * max(inner) / max(outer))}
            part["radius"] = rounded(part["radius"] * max(inner[::2]) / max(outer[::2]))
            part["height"] = rounded(part["height"] * inner[1] / outer[1])
        return part if axis is up else part | {"axis": rounded(axis.normalized())}
    return None


def shape_type_for(typed: Json, derived: str) -> str:
    """Return the shape type that the typed sizes call for, which is `derived` if that has them all."""
    if "size" in typed:
        return "box"
    if "top_radius" in typed:
        return "cylinder" if derived in ("cylinder", "cone") else "capsule"
    if derived in _UPRIGHT_SHAPES:
        return derived
    if "height" in typed:
        return "capsule"
    return "sphere" if "radius" in typed else derived


def _has_surface(node: Node) -> bool:
    owners = (node.obj, node.obj.data, *filter(None, (slot.material for slot in node.obj.material_slots)))
    return any(fold(key) == "surface" for owner in owners for key, _ in owner.items())


def _is_compound(node: Node) -> bool:
    return bool(node.obj.rigid_body and node.obj.rigid_body.collision_shape == "COMPOUND")


def _is_active(body: Any) -> bool:
    return bool(body.type == "ACTIVE" and body.enabled)


def is_hidden(obj: Any) -> bool:
    """Return whether an object is hidden from render, or displayed as wire."""
    # Every rigid body is also in the simulation's collection, which is in no scene.
    worlds = [scene.rigidbody_world.collection for scene in bpy.data.scenes if scene.rigidbody_world]
    collections = [collection for collection in obj.users_collection if collection not in worlds]
    return bool(
        obj.hide_render
        or obj.display_type == "WIRE"
        or (collections and all(map(_is_collection_hidden, collections)))
    )


def _is_collection_hidden(collection: Any) -> bool:
    parents = [parent for parent in bpy.data.collections if collection in parent.children.values()]
    return bool(collection.hide_render or (parents and all(map(_is_collection_hidden, parents))))
