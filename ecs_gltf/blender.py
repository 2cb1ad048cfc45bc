"""Exports a Blender scene as a GLB with its physics in extras. docs/blender.md is the artist's page.

This file runs inside Blender and imports nothing from ecs_gltf. Run it in the Text Editor or install it
as an add-on for a menu entry, call `export(path)`, or use a shell:

    blender scene.blend --background --python blender.py -- out.glb
"""

import json
import math
import re
import struct
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Quaternion, Vector

bl_info = {
    "name": "glTF for ecs_gltf",
    "description": "Exports glTF with colliders, bodies and joint limits in extras",
    "location": "File > Export",
    "category": "Import-Export",
    "blender": (4, 2, 0),
}

Json = dict[str, Any]
Range = tuple[float, float] | None  # degrees from the rest pose; None is free

_AXES = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
_OBJECT_AXES = ((1, 0, 0), (0, 0, -1), (0, 1, 0))  # Blender's X, Y and Z in an exported object's frame
_SHAPES = {"BOX": "box", "SPHERE": "sphere", "CAPSULE": "capsule", "CONVEX_HULL": "convex", "MESH": "mesh"}
_MAX_GROUPS = 15
_NEAR = 1e-3

# The spellings of ecs_gltf.formats.extras, folded, so that a derived key never repeats a typed one.
_PHYSICS = "physics"
_LIMIT = "joint_limit"
_BLOCKS = dict.fromkeys(("physics", "collider", "colliders", "rigidbody"), _PHYSICS)
_BLOCKS |= dict.fromkeys(("jointlimit", "jointlimits", "constraint"), _LIMIT)
_FLAT = re.compile(
    r"\W*((?i:physics|collider|rigid[\W_]*body|joint[\W_]*limits?|constraint))([\W_]+|(?=[A-Z]))(.+)"
)
_SYNONYMS = {
    "type": "shape",
    "parts": "shapes",
    "height": "halfheight",
    "size": "halfextents boxhalfextents",
    "center": "centre offset",
    "restitution": "bounciness",
    "trigger": "istrigger",
    "group": "groups collisiongroup collisiongroups",
    "mask": "collisionmask",
    "visible": "invisible hidden collisiononly",
}
# The keys that belong to `physics` when they are beside it; the loose ones, only if it is not an object.
_BESIDE = "mass friction restitution bounciness istrigger collisiongroup collisiongroups collisionmask"
_LOOSE = "shape shapes radius height halfheight size halfextents boxhalfextents center centre offset axis"
_LOOSE += " trigger invisible collisiononly"
_LOOSE_LIMIT = "axis hingeaxis min limitmindeg hingemindeg max limitmaxdeg hingemaxdeg swing swinglimitdeg"
_LOOSE_LIMIT += " swingx swingz twist twistlimitdeg parentbone"
# The keys that are the game's in `physics_gravity_factor`, though not in `physics.gravity_factor`.
_INNER = ("lineardamping", "angulardamping", "gravityfactor")
_TOKEN = re.compile(
    r"""([{}\[\]():=,;])|"((?:[^"\\]|\\.)*)"|'([^']*)'|[\u2018-\u201d]([^\u2018-\u201d]*)[\u2018-\u201d]"""
    r"""|(\S[^\n{}\[\]():=,;"']*)"""
)
_OFF = ("none", "false", "no", "off", "0", "00")
_TYPE_KEYS = {"type", "parts"}
_SIZE_KEYS = {"radius", "height", "size", "center", "axis"}

# Node names cannot tell a bone from an object, or one library's object from another's.
_MARK = "ecs_gltf_source"

# Blender's exporter leaves Pose Mode and resets unkeyed bones, and restores nothing if it fails.
# So it runs in a second Blender, on a copy.
_EXPORT_COPY = """
import bpy
bpy.ops.wm.open_mainfile(filepath={blend!r}, use_scripts={scripts!r})
if bpy.app.autoexec_fail:
    print("WARNING: not run, as Auto Run Python Scripts is off:", bpy.app.autoexec_fail_message)
for armature in bpy.data.armatures:
    for bone in armature.bones:
        bone[{mark!r}] = "bone:" + bone.name
for obj in bpy.data.objects:
    obj[{mark!r}] = "object:" + obj.name_full
# What has been disabled since the file was opened has no world matrix, and would land at the origin.
for item in (*bpy.data.objects, *bpy.data.collections):
    item.hide_viewport = False
for scene in bpy.data.scenes:
    layers = [layer for view in scene.view_layers for layer in view.layer_collection.children]
    for layer in layers:
        layer.exclude = False
        layers += layer.children
    if scene.rigidbody_world:  # Bodies start where they were put, not where a cached run left them.
        scene.rigidbody_world.enabled = False
bpy.ops.export_scene.gltf(
    filepath={glb!r}, export_format="GLB", export_extras=True, export_lights=True, export_cameras=True
)
"""


class ExportError(Exception):
    """Nothing was written."""


class _Untranslatable(Exception):
    """Says why one setting is left out."""


def export(path: str | Path) -> list[str]:
    """Writes the open file to `path`, a .glb. Prints and returns what could not be translated."""
    target = Path(bpy.path.abspath(str(path))).resolve()
    if target.suffix.lower() != ".glb":
        raise ExportError(f"the output's name must end in .glb, not {target.name!r}")
    try:
        # Beside the target, so that the last step is a rename, which happens whole or not at all.
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as folder:
            draft = Path(folder, "draft.glb")
            notes = _export_copy(draft)
            data = draft.read_bytes()
            end = 20 + struct.unpack_from("<I", data, 12)[0]
            document = json.loads(data[20:end])
            notes += _Translation(document).run()
            draft.write_bytes(_pack_glb(document, data[end:]))
            draft.replace(target)
    except OSError as error:
        raise ExportError(f"cannot write {target}: {error.strerror}") from error
    notes = list(dict.fromkeys(notes))  # Instances repeat their object's notes.
    for note in notes:
        print(f"ecs_gltf: {note}", file=sys.stderr)
    return notes


def _export_copy(glb: Path) -> list[str]:
    """Runs Blender's own exporter, and returns its warnings."""
    notes = [
        f"image {image.name!r}: save it, or its latest changes may be missing"
        for image in bpy.data.images
        if image.is_dirty
    ]
    scripts = bpy.context.preferences.filepaths.use_scripts_auto_execute and not bpy.app.autoexec_fail
    # The bpy module has no binary.
    blender = [bpy.app.binary_path, "--background", "--python-exit-code", "1", "--python-expr"]
    command = blender if bpy.app.binary_path else [sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as folder:
        blend = str(Path(folder, "copy.blend"))
        try:
            bpy.ops.wm.save_as_mainfile(filepath=blend, copy=True, compress=False)
        except RuntimeError as error:
            raise ExportError(f"cannot save a copy to export from: {error}") from error
        code = _EXPORT_COPY.format(blend=blend, glb=str(glb), scripts=scripts, mark=_MARK)
        done = subprocess.run([*command, code], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode or not glb.exists():
        cause = "\n".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-5:])
        raise ExportError(f"Blender's glTF exporter failed:\n{cause}")
    warnings = re.findall(r"(?:WARNING|ERROR): (.+)", done.stdout + done.stderr)
    return notes + [f"glTF exporter: {warning}" for warning in warnings]


def _pack_glb(document: Json, binary_chunk: bytes) -> bytes:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % 4)
    size = 20 + len(text) + len(binary_chunk)
    return struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text + binary_chunk


@dataclass
class _Tag:
    """A `physics` or a `joint_limit`, gathered from all the properties that spell it."""

    entries: Json = field(default_factory=dict)
    properties: set[str] = field(default_factory=set)
    loose: bool = False
    readable: bool = True


def _find_tags(extras: Json, *assumed: str) -> dict[str, _Tag]:
    """Finds what the engine will, once `extras` also has the tags `assumed`."""
    tags = {kind: _Tag() for kind in assumed}

    def place(key: str, value: Any, source: str) -> bool:
        flat = None if _fold(key) in _BLOCKS else _FLAT.fullmatch(key)
        kind = _BLOCKS.get(_fold(flat[1] if flat else key))
        if kind is None or value is None:
            return kind is not None
        if flat and "." not in flat[2] and _fold(flat[3]) in _INNER:
            return False
        tag = tags.setdefault(kind, _Tag())
        tag.properties.add(source)
        try:
            value = {flat[3]: value} if flat else _unpacked(value)
        except ValueError:
            tag.readable = False
            if re.search("jointlimit|constraint", _fold(value)):
                tags.setdefault(_LIMIT, _Tag()).readable = False
            return True
        tag.loose |= bool(flat) or not isinstance(value, dict)
        if not isinstance(value, dict):
            value = {"parts" if isinstance(value, list) else "type": value}
        for name, item in value.items():
            ticked = _meaning(name) == "type" and _fold(item) in ("true", "yes", "on", "1", "10")
            if not ticked and (kind == _LIMIT or not place(name, item, source)):
                tag.entries[name] = item
        return True

    beside = {key: value for key, value in extras.items() if not place(key, value, key)}
    for kind, always, loosely in ((_LIMIT, "", _LOOSE_LIMIT), (_PHYSICS, _BESIDE, _LOOSE)):
        if tag := tags.get(kind):
            names = f"{always} {loosely * tag.loose}".split()
            own = set(map(_meaning, tag.entries))
            for key in [key for key in beside if _fold(key) in names and _meaning(key) not in own]:
                tag.entries[key] = beside.pop(key)
                tag.properties.add(key)
    return tags


def _unpacked(value: Any) -> Any:
    """The data in a string of JSON, a Python repr or `a=1; b=2`. Raises ValueError."""
    if not isinstance(value, str) or not re.search(r"[{\[:=]", value):
        return value
    text = ""
    for mark, double, single, curly, bare in _TOKEN.findall(value):
        if mark:
            text = text if mark in "{[(" else text.removesuffix(",")
            text += mark.translate(str.maketrans("()=;", "[]:,")) + "," * (mark in "}])")
        elif _fold(bare) in ("none", "null") and not text.endswith(("{", ",")):
            text += "null,"
        else:  # The engine takes numbers and flags as text too.
            text += f'"{double}",' if double else json.dumps(single or curly or bare.strip()) + ","
    text = text.removesuffix(",")
    return json.loads(text if text.startswith(("{", "[")) else f"{{{text}}}")


def _fold(word: object) -> str:
    return re.sub(r"[\W_]+", "", str(word)).casefold()


def _meaning(key: str) -> str:
    return next((name for name, others in _SYNONYMS.items() if _fold(key) in others.split()), _fold(key))


@dataclass(eq=False)
class _Node:
    """An exported node, and what it came from."""

    json: Json
    parent: "_Node | None"
    to_world: Any
    obj: Any  # for a bone, its armature
    bone: Any  # a pose bone, or None
    mesh: Json

    def __str__(self) -> str:
        return f"bone {self.bone.name!r} of {self.obj.name!r}" if self.bone else f"object {self.obj.name!r}"

    @property
    def extras(self) -> Json:
        extras: Json = self.json.setdefault("extras", {})
        return extras

    def ancestors(self) -> Iterator["_Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def tags(self, kind: str) -> list[_Tag]:
        """Looks where the engine does: on the node, then on its mesh."""
        places = map(_find_tags, (self.extras, self.mesh.get("extras", {})))
        return [tags[kind] for tags in places if kind in tags]

    def _physics_entries(self) -> tuple[Json, Json]:
        """The node's own, and those that it takes from its mesh, as it does if it has no shape."""
        own = _find_tags(self.extras, _PHYSICS)[_PHYSICS].entries
        shared = _find_tags(self.mesh.get("extras", {})).get(_PHYSICS, _Tag()).entries
        said = set(map(_meaning, own))
        return own, {} if said & _TYPE_KEYS else {k: v for k, v in shared.items() if _meaning(k) not in said}

    @property
    def physics(self) -> Json:
        """By the documented keys, though the values are as they were typed."""
        return {_meaning(key): value for entries in self._physics_entries() for key, value in entries.items()}

    def add_physics(self, derived: Json) -> None:
        """Adds the keys that were not typed. The engine merges them with the rest, which stay as they are."""
        typed = self.physics
        added = {key: value for key, value in derived.items() if key not in typed}
        if added.keys() & _TYPE_KEYS:  # A shape on the node hides its mesh's tag.
            added |= self._physics_entries()[1]
        key = _PHYSICS
        while not isinstance(self.extras.get(key, {}), dict):
            key = "rigid_body" if key == _PHYSICS else key + "_"
        if added:
            block = self.extras.get(key, {})
            # Only a ticked box can be in the way.
            self.extras[key] = block | {("shape" if k in block else k): v for k, v in added.items()}

    @property
    def is_readable(self) -> bool:
        return all(tag.readable for tag in self.tags(_PHYSICS))

    @property
    def collides(self) -> bool:
        return bool(self.tags(_PHYSICS)) and _fold(self.physics.get("type", "")) not in _OFF

    @property
    def has_mass(self) -> bool:
        """Whether a mass is given, even one of 0."""
        return "mass" in self.physics or "mass" in _fold(self.physics.get("parts"))

    @property
    def is_joint(self) -> bool:
        types = [v for tag in self.tags(_LIMIT) for k, v in tag.entries.items() if _fold(k) == "type"]
        return bool(types) and _fold(types[0]) not in _OFF

    @property
    def motion(self) -> str:
        heavy = self.has_mass and re.search("[1-9]", str(self.physics.get("mass", 1)))
        word = _fold(self.physics.get("motion", "dynamic" if heavy else "static"))
        return {"active": "dynamic", "passive": "static", "fixed": "static"}.get(word, word)


class _Translation:
    """Adds extras to an exported document. It only reads Blender's data."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.notes: list[str] = []
        self.nodes: list[_Node] = []  # parents first
        self.groups: set[str] = set()
        self.merged: set[_Node] = set()  # whose shapes are among a compound's `parts`
        objects = {obj.name_full: obj for obj in bpy.data.objects}
        nodes = document.get("nodes", [])
        children = {child for node in nodes for child in node.get("children", ())}
        for index in range(len(nodes)):
            if index not in children:
                self._collect(nodes[index], None, Matrix.Identity(4), objects)

    def _collect(self, node: Json, parent: _Node | None, above: Any, objects: dict[str, Any]) -> None:
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        to_world = above @ Matrix.LocRotScale(
            node.get("translation"), Quaternion((w, x, y, z)), node.get("scale")
        )
        kind, _, name = node.get("extras", {}).pop(_MARK, "").partition(":")
        mesh = self.document["meshes"][node["mesh"]] if "mesh" in node else {}
        if kind == "object":
            parent = _Node(node, parent, to_world, objects[name], None, mesh)
            self.nodes.append(parent)
        elif kind == "bone" and parent:
            parent = _Node(node, parent, to_world, parent.obj, parent.obj.pose.bones[name], mesh)
            self.nodes.append(parent)
        for child in node.get("children", ()):
            self._collect(self.document["nodes"][child], parent, to_world, objects)

    def run(self) -> list[str]:
        objects = [node for node in self.nodes if not node.bone]
        bones = [node for node in self.nodes if node.bone]
        # Each step reads the tags that the steps before it have written.
        steps = (
            (bones, self._copy_pose_tags),
            (objects, self._add_body),
            (objects, self._add_constraint),
            (objects, self._add_object_limit),
        )
        for nodes, step in steps:
            for node in nodes:
                try:
                    step(node)
                except _Untranslatable as reason:
                    self._note(node, str(reason))
        for rig in (node for node in objects if node.obj.type == "ARMATURE"):
            self._add_ragdoll([node for node in bones if node.obj == rig.obj and rig in node.ancestors()])
        self._note_losses(objects)
        for node in self.nodes:
            if not node.extras:
                del node.json["extras"]
        return self.notes

    def _note(self, subject: object, message: str) -> None:
        self.notes.append(f"{subject}: {message}")

    def _note_losses(self, objects: list[_Node]) -> None:
        scene = bpy.context.scene
        excluded = set(scene.objects) - set(bpy.context.view_layer.objects)
        for node in objects:
            if node.obj in excluded and not node.parent:
                self._note(node, "is exported, although its collection is excluded")
            for modifier in node.obj.modifiers:
                if modifier.type != "ARMATURE" and modifier.show_render:
                    self._note(node, f"modifier {modifier.name!r} is left out; apply it first")
            if node.mesh and _is_hidden(node.obj) and "visible" not in node.physics:
                self._note(node, "is hidden or wire, but has no rigid body, so the game draws it")
            if node.obj.field and node.obj.field.type != "NONE":
                self._note(node, "its force field is left out")
        exported = {node.obj for node in objects}
        if world := scene.rigidbody_world:
            for collection in filter(None, (world.collection, world.constraints)):
                for obj in collection.all_objects:
                    if obj not in exported:
                        self._note(f"object {obj.name!r}", "is not exported, so its physics is left out")
            if not scene.use_gravity or (scene.gravity - Vector((0, 0, -9.81))).length > _NEAR:
                self._note(f"scene {scene.name!r}", "its gravity is left out; the game sets its own")
        if len(self.groups | {"world"}) > _MAX_GROUPS:
            names = ", ".join(sorted(self.groups))
            self._note("collision collections", f"a game can have only {_MAX_GROUPS} of {names}")

    # Rigid bodies

    def _add_body(self, node: _Node) -> None:
        body = node.obj.rigid_body
        if not body:
            return
        if not node.is_readable:
            raise _Untranslatable("its rigid body is left out, as this script cannot read its physics tag")
        if node in self.merged and not _is_hidden(node.obj):  # Only a collider can say that it is not drawn.
            return
        typed = node.physics
        whole = node
        while whole.parent and _is_compound(whole.parent) and not whole.bone:
            whole = whole.parent
        # As in Blender, a compound's parts give only their shapes.
        settings = whole.obj.rigid_body
        motion = "kinematic" if settings.kinematic else "dynamic" if _is_active(settings) else "static"

        derived: Json = {}
        if not typed.keys() & _TYPE_KEYS:
            derived = self._compound(node) if _is_compound(node) else self._shape(node)
            if typed.keys() & _SIZE_KEYS:  # A derived centre would not suit them. The engine fits the rest.
                derived = {"type": _type_for(typed, derived.get("type", "convex"))}
        if not node.has_mass:
            if motion != "dynamic":
                derived["motion"] = motion
            if whole is node and (node.motion if "motion" in typed else motion) == "dynamic":
                derived["mass"] = _tidy(body.mass)
        derived |= {"friction": _tidy(settings.friction), "restitution": _tidy(settings.restitution)}
        layers = [index for index, on in enumerate(settings.collision_collections) if on]
        if layers != [0] and not typed.keys() & {"group", "mask"}:
            # Blender's bodies collide when they share a collection.
            names = [f"collection_{index + 1}" if index else "world" for index in layers]
            derived |= {"group": names, "mask": names} if names else {"mask": []}
            self.groups.update(names)
        if _is_hidden(node.obj):
            derived["visible"] = False
        node.add_physics(derived)

        if whole is node and node.motion == "dynamic":
            if _fold(node.physics.get("type")).endswith("mesh"):
                self._note(node, "a dynamic Mesh shape collides as its convex hull")
            if body.use_deactivation and body.use_start_deactivated:
                self._note(node, "Start Deactivated is left out")
            for name in ("linear_damping", "angular_damping"):
                if _is_changed(body, name) and _fold(name) not in typed:
                    self._note(node, f"its damping is left out; give its physics tag {name!r}")
        if body.use_margin and body.collision_margin:
            self._note(node, "its collision margin is left out")
        if body.collision_shape == "MESH" and body.use_deform:
            self._note(node, "Deforming is left out; the collider keeps one shape")

    def _bounds(self, node: _Node) -> tuple[Any, Any]:
        """Centre and size. The exported vertices are already in the node's frame, before scale."""
        if not node.mesh:
            raise _Untranslatable("its rigid body is left out, as it has no faces")
        accessors = [self.document["accessors"][p["attributes"]["POSITION"]] for p in node.mesh["primitives"]]
        low = Vector([min(accessor["min"][i] for accessor in accessors) for i in range(3)])
        high = Vector([max(accessor["max"][i] for accessor in accessors) for i in range(3)])
        return (low + high) / 2, high - low

    def _shape(self, node: _Node) -> Json:
        center, size = self._bounds(node)
        name = node.obj.rigid_body.collision_shape
        if name not in _SHAPES:
            self._note(node, f"there is no {name.title()} shape, so it collides as its mesh's convex hull")
        shape: Json = {"type": _SHAPES.get(name, "convex")}
        if name == "BOX":
            shape["size"] = _tidy(size)
        elif name == "SPHERE":
            shape["radius"] = _tidy(max(size) / 2)
        elif name == "CAPSULE":  # Blender's runs along Z, which is now Y.
            width = max(size.x, size.z)
            shape |= {"radius": _tidy(width / 2), "height": _tidy(max(size.y - width, 0))}
        else:
            return shape
        return shape | {"center": _tidy(center)}

    def _members(self, node: _Node) -> Iterator[_Node]:
        for child in self.nodes:
            if child.parent is node and not child.bone and child.obj.rigid_body and child.mesh:
                yield child
                yield from self._members(child) if _is_compound(child) else ()

    def _compound(self, node: _Node) -> Json:
        """Its children's shapes, or if `parts` cannot hold them all, weights that lie inside them."""
        members = list(self._members(node))
        solids = [member for member in members if not _is_compound(member)]
        if not solids:
            raise _Untranslatable("its Compound Parent is left out, as no child has a rigid body")
        parts = [self._part(solid, node) for solid in solids]
        if all(parts) and not any(member.tags(_PHYSICS) or _has_surface(member) for member in members):
            if not node.physics.keys() & _SIZE_KEYS:
                self.merged.update(members)
            return {"parts": parts}
        # The children keep their colliders, which weigh nothing. Each ball's volume is in proportion
        # to its child's bounds, and none is too wide for a hull that does not fill them.
        bounds = [self._bounds(solid) for solid in solids]
        sizes = [
            [max(abs(length), _NEAR) for length in size * solid.to_world.to_scale()]
            for solid, (_, size) in zip(solids, bounds, strict=True)
        ]
        share = min(min(size) / math.cbrt(math.prod(size)) for size in sizes) / 4
        share /= max(*map(abs, node.to_world.to_scale()), _NEAR)
        to_node = node.to_world.inverted_safe()
        balls = [
            {"type": "sphere", "radius": _tidy(share * math.cbrt(math.prod(size)))}
            | {"center": _tidy(to_node @ solid.to_world @ center)}
            for solid, (center, _), size in zip(solids, bounds, sizes, strict=True)
        ]
        return {"parts": balls}

    def _part(self, child: _Node, node: _Node) -> Json | None:
        """A child's shape in the frame of `node`. A part has no mesh, and no roll about its axis."""
        if child.obj.rigid_body.collision_shape not in ("BOX", "SPHERE", "CAPSULE"):
            return None
        part = self._shape(child)
        to_node = node.to_world.inverted_safe() @ child.to_world
        part["center"] = _tidy(to_node @ Vector(part["center"]))
        edges = list(to_node.to_3x3().col)
        up = Vector((0, 1, 0))
        for axis in (up, *edges, *(-edge for edge in edges)) if "size" in part else edges[1:2]:
            frame = up.rotation_difference(axis).to_matrix()
            if "size" in part:
                sides = [edge @ frame * length for edge, length in zip(edges, part["size"], strict=True)]
                if not all(map(_is_along_an_axis, sides)):
                    continue
                part["size"] = _tidy([sum(abs(side[i]) for side in sides) for i in range(3)])
            else:  # Round shapes take the largest scale across them.
                own, outer = (
                    [max(column.length, _NEAR**2) for column in matrix.col]
                    for matrix in (child.to_world.to_3x3(), node.to_world.to_3x3() @ frame)
                )
                if "height" not in part:
                    outer = [max(abs(factor), _NEAR**2) for factor in node.to_world.to_scale()]
                    return part | {"radius": _tidy(part["radius"] * max(own) / max(outer))}
                part["radius"] = _tidy(part["radius"] * max(own[::2]) / max(outer[::2]))
                part["height"] = _tidy(part["height"] * own[1] / outer[1])
            return part if axis is up else part | {"axis": _tidy(axis.normalized())}
        return None

    # Joints between objects

    def _add_constraint(self, pivot: _Node) -> None:
        constraint = pivot.obj.rigid_body_constraint
        if not constraint:
            return
        try:
            ranges = _constraint_ranges(constraint)
            first, second = (self._nearest(obj, pivot) for obj in (constraint.object1, constraint.object2))
            if _can_hang(second, first):  # Blender's limits are on the first body's turn against the second.
                node = second
                anchor = first
                ranges = [_negated(limits) for limits in ranges]
            elif _can_hang(first, second):
                node = first
                anchor = second
            else:
                raise _Untranslatable("one body must be dynamic, and the other its parent or static")
            if node.tags(_LIMIT):
                raise _Untranslatable(f"{node} has a joint already")
            node.extras["joint_limit"] = _joint_at(node, pivot, ranges)
        except _Untranslatable as reason:
            raise _Untranslatable(f"its rigid-body constraint is left out: {reason}") from None
        if constraint.use_breaking:
            self._note(pivot, "Breakable is left out")
        tied = _holder(node) is anchor
        if constraint.disable_collisions and not tied:
            self._note(pivot, f"{node} still collides with {anchor}, which is not its parent")
        elif tied and not constraint.disable_collisions:
            self._note(pivot, f"{node} does not collide with {anchor}, as they are jointed")

    def _nearest(self, obj: Any, pivot: _Node) -> _Node:
        """Of an instanced object's nodes, the one in the same instance as `pivot`."""
        above = set(pivot.ancestors())
        nodes = [node for node in self.nodes if node.obj == obj and not node.bone and node.collides]
        if not nodes:
            raise _Untranslatable("it needs two objects with colliders")

        def kinship(node: _Node) -> tuple[int, int]:
            return len(above & {node, *node.ancestors()}), -len(list(node.ancestors()))

        return max(nodes, key=kinship)

    def _add_object_limit(self, node: _Node) -> None:
        ranges = self._rotation_ranges(node, ("LOCAL",) if node.obj.parent else ("LOCAL", "WORLD"))
        if ranges is None:
            return
        if node.motion != "dynamic":
            raise _Untranslatable("Limit Rotation makes no joint, as this is not a dynamic body")
        # An object's limits count from no rotation, and the engine's from where the object rests.
        rest = [math.degrees(angle) for angle in node.obj.matrix_basis.to_euler()]
        ranges = [r and (r[0] - angle, r[1] - angle) for r, angle in zip(ranges, rest, strict=True)]
        moving = _moving(ranges)
        if any(r and not r[0] - _NEAR <= 0 <= r[1] + _NEAR for r in ranges) or any(
            abs(angle) > _NEAR and moving != [index] for index, angle in enumerate(rest)
        ):
            raise _Untranslatable("Limit Rotation is left out; apply the object's rotation first")
        node.extras["joint_limit"] = _joint(ranges, _OBJECT_AXES)

    def _rotation_ranges(self, node: _Node, spaces: Sequence[str]) -> list[Range] | None:
        """What all of a node's Limit Rotation constraints allow about X, Y and Z."""
        ranges: list[Range] = [None] * 3
        for constraint in (node.bone or node.obj).constraints:
            if constraint.type != "LIMIT_ROTATION":
                continue
            own = [_range(constraint, f"use_limit_{a}", f"min_{a}", f"max_{a}") for a in "xyz"]
            both = [_overlap(a, b) for a, b in zip(ranges, own, strict=True)]
            if node.tags(_LIMIT):
                reason = "a joint_limit is there already"
            elif constraint.mute or constraint.influence < 1:
                reason = "it is off, or its Influence is below 1"
            elif constraint.owner_space not in spaces:
                reason = "set its Owner to Local Space"
            elif any(r and r[0] > r[1] for r in both):
                reason = "it allows no angle"
            else:
                ranges = both
                continue
            self._note(node, f"{constraint.name!r} is left out: {reason}")
        return ranges if any(ranges) else None

    # Bones

    def _copy_pose_tags(self, node: _Node) -> None:
        posed = {}
        for key, value in node.bone.items():
            try:
                posed[key] = json.loads(json.dumps(value, default=_plain, allow_nan=False))
            except (TypeError, ValueError):
                self._note(node, f"property {key!r} is left out, as JSON cannot hold it")
        old = _find_tags(node.extras)
        new = _find_tags(posed)
        stale = {key for kind in old.keys() & new.keys() for key in old[kind].properties}
        kept = {}
        for kind in old.keys() - new.keys():
            if old[kind].properties & stale:  # One property held both tags.
                stale |= old[kind].properties
                kept[kind] = old[kind].entries
        stale |= {key for key in node.extras if _fold(key) in map(_fold, posed)}
        rest = {key: value for key, value in node.extras.items() if key not in stale}
        node.json["extras"] = rest | {kind: entries for kind, entries in kept.items() if entries} | posed

    def _add_ragdoll(self, bones: list[_Node]) -> None:
        """Gives one armature's bones their limits, and the colliders that the limits need."""
        limbs = []
        for node in bones:
            ranges = self._rotation_ranges(node, ("LOCAL",))
            if ranges and not (node.bone.bone.use_deform or node.collides):
                self._note(node, "Limit Rotation makes no joint, as the bone does not deform")
            elif ranges:
                node.extras["joint_limit"] = _joint(ranges, _AXES)
                limbs.append(node)
            elif node.is_joint and not node.physics.keys() & _TYPE_KEYS:
                limbs.append(node)
            ik = [f"{prefix}_{axis}" for prefix in ("use_ik_limit", "lock_ik") for axis in "xyz"]
            if not node.tags(_LIMIT) and any(getattr(node.bone, name) for name in ik):
                self._note(node, "its IK limits are left out; use Limit Rotation")
        if not limbs:
            return
        skinned = _skinned_bones(limbs[0].obj)
        # A bone at the feet that only moves the whole figure has Deform on too, but no skin.
        trunk = {n for n in bones if n.bone.bone.use_deform and (n.bone.name in skinned or not skinned)}
        roots = [root for node in limbs for root in [n for n in node.ancestors() if n in trunk][-1:]]
        for node in (*limbs, *roots):
            if not node.is_readable:
                self._note(node, "gets no capsule, as this script cannot read its physics tag")
            elif not node.physics.keys() & _TYPE_KEYS:
                shape: Json = {"type": _type_for(node.physics, "capsule")}
                if node.bone.name not in skinned and shape["type"] == "capsule":
                    length = node.bone.bone.length
                    shape |= {"radius": _tidy(length / 5), "height": _tidy(length)}
                    if "radius" not in node.physics:
                        self._note(node, "has no skin to fit a capsule to, so its radius is a guess")
                node.add_physics(shape)


def _type_for(typed: Json, derived: str) -> str:
    """The derived shape, unless it has no use for a typed size."""
    if "size" in typed:
        return "box"
    if "height" in typed:
        return "capsule"
    return "sphere" if "radius" in typed and derived != "capsule" else derived


def _has_surface(node: _Node) -> bool:
    owners = (node.obj, node.obj.data, *filter(None, (slot.material for slot in node.obj.material_slots)))
    return any(_fold(key) == "surface" for owner in owners for key, _ in owner.items())


def _skinned_bones(rig: Any) -> set[str]:
    """The bones that move some vertex more than any other bone does: the engine fits to those vertices."""
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    skinned = set()
    for obj in bpy.data.objects:
        if obj.type == "MESH" and any(m.type == "ARMATURE" and m.object == rig for m in obj.modifiers):
            names = {group.index: group.name for group in obj.vertex_groups if group.name in deforming}
            for vertex in obj.data.vertices:
                weights = {names[g.group]: g.weight for g in vertex.groups if g.group in names and g.weight}
                most = max(weights.values(), default=0)
                skinned |= {name for name, weight in weights.items() if weight == most}
    return skinned


def _is_compound(node: _Node) -> bool:
    return bool(node.obj.rigid_body and node.obj.rigid_body.collision_shape == "COMPOUND")


def _is_active(body: Any) -> bool:
    return bool(body.type == "ACTIVE" and body.enabled)


def _is_hidden(obj: Any) -> bool:
    # Every rigid body is also in the simulation's collection, which is in no scene.
    worlds = [scene.rigidbody_world.collection for scene in bpy.data.scenes if scene.rigidbody_world]
    homes = [collection for collection in obj.users_collection if collection not in worlds]
    return bool(obj.hide_render or obj.display_type == "WIRE" or (homes and all(map(_hides, homes))))


def _hides(collection: Any) -> bool:
    parents = [parent for parent in bpy.data.collections if collection in parent.children.values()]
    return bool(collection.hide_render or (parents and all(map(_hides, parents))))


def _is_changed(settings: Any, name: str) -> bool:
    return bool(abs(getattr(settings, name) - settings.bl_rna.properties[name].default) > 1e-6)


def _is_along_an_axis(vector: Any) -> bool:
    return bool(sorted(map(abs, vector))[1] <= _NEAR * vector.length)


def _holder(node: _Node) -> _Node | None:
    """What the engine would tie `node` to; None is the world."""
    return next((above for above in node.ancestors() if above.collides), None)


def _can_hang(node: _Node, anchor: _Node) -> bool:
    def is_fixed(body: _Node) -> bool:
        return not any(n.bone or n.motion != "static" for n in (body, *body.ancestors()))

    holder = _holder(node)
    # Anything that never moves holds a joint as well as any other.
    same = holder is anchor or (is_fixed(anchor) and (holder is None or is_fixed(holder)))
    return node.motion == "dynamic" and same


def _constraint_ranges(constraint: Any) -> list[Range]:
    """What a rigid-body constraint allows about its own X, Y and Z."""

    def limits(kind: str, axis: str) -> Range:
        name = f"limit_{kind}_{axis}"
        found = _range(constraint, f"use_{name}", f"{name}_lower", f"{name}_upper")
        return found if found and found[0] <= found[1] else None  # Blender takes a reversed range as free.

    kind = constraint.type
    if not constraint.enabled:
        raise _Untranslatable("it is off")
    if kind == "FIXED":
        return [(0, 0)] * 3
    if kind == "POINT":
        return [None] * 3
    if kind == "HINGE":
        return [(0, 0), (0, 0), limits("ang", "z")]
    if kind not in ("GENERIC", "GENERIC_SPRING"):
        raise _Untranslatable(f"the engine has no {kind.lower()}")
    if kind == "GENERIC_SPRING" and any(getattr(constraint, f"use_spring_ang_{axis}") for axis in "xyz"):
        raise _Untranslatable("the engine has no springs")
    if _moving([limits("lin", axis) for axis in "xyz"]):
        raise _Untranslatable("joints cannot slide, so all three linear limits must be 0")
    return [limits("ang", axis) for axis in "xyz"]


def _joint_at(node: _Node, pivot: _Node, ranges: list[Range]) -> Json:
    """The limit on `node` for `ranges` about the axes of the object `pivot`."""
    origin, rotation, scale = node.to_world.decompose()
    place, pivot_rotation, _ = pivot.to_world.decompose()
    axes_world = [pivot_rotation @ Vector(axis) for axis in _OBJECT_AXES]
    moving = _moving(ranges)
    offset = origin - place
    if len(moving) == 1:  # Any point on a hinge's line will do.
        offset = offset.cross(axes_world[moving[0]])
    if moving and offset.length > _NEAR:
        raise _Untranslatable(f"move the origin of {node} to the constraint")
    # The engine scales an axis with its node.
    unscale = Matrix.Diagonal([abs(factor) for factor in scale]).inverted_safe()
    return _joint(ranges, [(unscale @ (rotation.inverted() @ axis)).normalized() for axis in axes_world])


def _joint(ranges: list[Range], axes_node: Sequence[Any]) -> Json:
    """A `joint_limit` for turns about three axes."""
    moving = _moving(ranges)
    if len(moving) <= 1:
        index = moving[0] if moving else 0
        hinge = {"type": "hinge", "axis": _tidy(axes_node[index])}
        limits = ranges[index]
        return hinge | ({"min": _tidy(limits[0], 3), "max": _tidy(limits[1], 3)} if limits else {})
    joint: Json = {"type": "ball_socket"}
    for limits, axis in zip(ranges, map(Vector, axes_node), strict=True):
        if limits:
            if not _is_along_an_axis(axis):
                raise _Untranslatable("its axes must line up with the body's")
            index = max(range(3), key=[abs(part) for part in axis].__getitem__)
            key = ("swing_x", "twist", "swing_z")[index]
            joint[key] = _tidy(limits if axis[index] > 0 else _negated(limits), 3)
    return joint


def _range(settings: Any, switch: str, low: str, high: str) -> Range:
    start, end = (math.degrees(getattr(settings, name)) for name in (low, high))
    return (start, end) if getattr(settings, switch) and end - start < 360 - _NEAR else None


def _moving(ranges: list[Range]) -> list[int]:
    """The axes that are not locked at rest."""
    return [index for index, limits in enumerate(ranges) if not limits or max(map(abs, limits)) > _NEAR]


def _negated(limits: Range) -> Range:
    return limits and (-limits[1], -limits[0])


def _overlap(a: Range, b: Range) -> Range:
    return (max(a[0], b[0]), min(a[1], b[1])) if a and b else a or b


def _tidy(value: Any, places: int = 6) -> Any:
    """Without the noise of single precision, or a negative zero."""
    if isinstance(value, int | float):
        return round(value, places) + 0.0
    return [_tidy(item, places) for item in value]


def _plain(value: Any) -> Any:
    """A custom property as Blender's exporter writes it."""
    if isinstance(value, bpy.types.ID):
        return {"name": value.name, "type": type(value).__name__}
    for method in ("to_dict", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(type(value).__name__)


class EXPORT_SCENE_OT_ecs_gltf(bpy.types.Operator):  # type: ignore[misc]
    """Export a GLB with rigid bodies, rotation limits and pose-bone tags in its extras"""

    bl_idname = "export_scene.ecs_gltf"
    bl_label = "Export glTF for ecs_gltf"

    filepath: bpy.props.StringProperty(subtype="FILE_PATH")  # type: ignore[valid-type]
    filter_glob: bpy.props.StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    @staticmethod
    def menu_entry(menu: Any, context: Any) -> None:
        menu.layout.operator(EXPORT_SCENE_OT_ecs_gltf.bl_idname, text=bl_info["name"])

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.filepath = self.filepath or str(Path(bpy.data.filepath or "untitled").with_suffix(".glb"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        typed = self.filepath
        self.filepath = bpy.path.ensure_ext(typed, ".glb")
        return bool(self.filepath != typed)

    def execute(self, context: Any) -> set[str]:
        try:
            notes = export(bpy.path.ensure_ext(self.filepath, ".glb"))
        except ExportError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for note in notes:
            self.report({"WARNING"}, note)
        if len(notes) > 1:  # The status bar shows only the last report.
            self.report({"WARNING"}, f"Exported with {len(notes)} warnings: see the Info editor")
        return {"FINISHED"}


def register() -> None:
    unregister()  # The Text Editor can run this file many times.
    bpy.utils.register_class(EXPORT_SCENE_OT_ecs_gltf)
    bpy.types.TOPBAR_MT_file_export.append(EXPORT_SCENE_OT_ecs_gltf.menu_entry)


def unregister() -> None:
    if operator := getattr(bpy.types, EXPORT_SCENE_OT_ecs_gltf.__name__, None):
        bpy.types.TOPBAR_MT_file_export.remove(operator.menu_entry)
        bpy.utils.unregister_class(operator)


def _main() -> None:
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else None
    if arguments is None or not bpy.app.background:
        register()
    elif len(arguments) != 1:
        sys.exit("usage: blender scene.blend --background --python blender.py -- out.glb")
    else:
        try:
            export(arguments[0])
        except Exception as error:  # Blender would print it and then exit with 0.
            sys.exit(f"ecs_gltf: {error if isinstance(error, ExportError) else traceback.format_exc()}")


if __name__ == "__main__":
    _main()
