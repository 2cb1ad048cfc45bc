"""The exported glTF document, with each node linked to the Blender object or bone that it came from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import bpy
from mathutils import Matrix, Quaternion

from ecs_gltf.asset.text import fold
from ecs_gltf.blender_addon.tags import TYPE_KEYS, Json, Tag, find_tags
from ecs_gltf.formats.extras.tags import LIMIT, PHYSICS

EPSILON = 1e-3  # the tolerance for lengths in metres and for angles in degrees

# The extras key that names a node's source. Node names cannot tell a bone from an object, or one
# library's object from another's.
SOURCE_KEY = "ecs_gltf_source"


class Untranslatable(Exception):
    """A Blender setting has no equivalent in the engine. The message says why it is left out."""


@dataclass(eq=False)
class Node:
    """An exported glTF node, and the Blender object or bone that it came from."""

    json: Json
    parent: "Node | None"
    to_world: Any  # a 4x4 matrix, Y-up
    obj: Any  # for a bone, its armature
    bone: Any  # a pose bone, or None
    mesh: Json  # empty if the node has no mesh

    def __str__(self) -> str:
        return f"bone {self.bone.name!r} of {self.obj.name!r}" if self.bone else f"object {self.obj.name!r}"

    @property
    def extras(self) -> Json:
        extras: Json = self.json.setdefault("extras", {})
        return extras

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def tags(self, kind: str) -> list[Tag]:
        """Return the tags of one kind, in the engine's order: the node's, then its mesh's."""
        places = map(find_tags, (self.extras, self.mesh.get("extras", {})))
        return [tags[kind] for tags in places if kind in tags]

    def _typed_physics(self) -> tuple[Tag, Tag]:
        """Return the node's `physics` tag and its mesh's. The mesh's is empty if the node's names a shape."""
        node_tag = find_tags(self.extras, PHYSICS)[PHYSICS]
        if node_tag.values.keys() & TYPE_KEYS:
            return node_tag, Tag()
        return node_tag, find_tags(self.mesh.get("extras", {})).get(PHYSICS, Tag())

    @property
    def physics(self) -> Json:
        """The parsed `physics` values of the node and its mesh, by documented key. The node's values win."""
        node_tag, mesh_tag = self._typed_physics()
        return mesh_tag.values | node_tag.values

    def add_physics(self, derived: Json) -> None:
        """Add the derived keys that were not typed. The engine merges them with the typed keys."""
        typed = self.physics
        added = {key: value for key, value in derived.items() if key not in typed}
        if added.keys() & TYPE_KEYS:  # A shape on the node hides the sizes in its mesh's tag.
            node_tag, mesh_tag = self._typed_physics()
            added.update(entry for key, entry in mesh_tag.spellings.items() if key not in node_tag.values)
        key = PHYSICS
        while not isinstance(self.extras.get(key, {}), dict):
            key = "rigid_body" if key == PHYSICS else key + "_"
        if added:
            block = self.extras.get(key, {})
            # Only a ticked box or a motion, typed as "type", can be in the way.
            self.extras[key] = block | {("shape" if k in block else k): v for k, v in added.items()}

    @property
    def is_readable(self) -> bool:
        return all(tag.readable for tag in self.tags(PHYSICS))

    @property
    def collides(self) -> bool:
        return bool(self.tags(PHYSICS)) and self.physics.get("type") != "none"

    @property
    def has_mass(self) -> bool:
        """Whether a mass is given, even a mass of 0."""
        return "mass" in self.physics or "mass" in fold(str(self.physics.get("parts")))

    @property
    def is_joint(self) -> bool:
        types = [tag.values["type"] for tag in self.tags(LIMIT) if "type" in tag.values]
        return bool(types) and types[0] != "none"

    @property
    def motion(self) -> str:
        """The motion type that the engine will give the body: static, kinematic or dynamic."""
        is_heavy = self.has_mass and self.physics.get("mass") != 0
        return str(self.physics.get("motion", "dynamic" if is_heavy else "static"))


class Document:
    """An exported glTF document while physics is added to it, and the notes on what is left out."""

    def __init__(self, document: Json) -> None:
        self.json = document
        self.notes: list[str] = []
        self.nodes: list[Node] = []  # parents first
        self.groups: set[str] = set()  # the collision groups in use
        self.merged: set[Node] = set()  # the nodes whose shapes are among a compound's `parts`
        self.jointed: set[Node] = set()  # the bodies that a rigid-body constraint hangs from their parent
        self.markers: dict[Node, str] = {}  # the empties that stand for bodies whose names are shared
        objects = {obj.name_full: obj for obj in bpy.data.objects}
        nodes = document.get("nodes", [])
        self.names = Counter(node.get("name", "").strip() for node in nodes)
        children = {child for node in nodes for child in node.get("children", ())}
        for index in range(len(nodes)):
            if index not in children:
                self._collect(nodes[index], None, Matrix.Identity(4), objects)

    def _collect(
        self, node: Json, parent: Node | None, parent_to_world: Any, objects: dict[str, Any]
    ) -> None:
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        to_world = parent_to_world @ Matrix.LocRotScale(
            node.get("translation"), Quaternion((w, x, y, z)), node.get("scale")
        )
        kind, _, name = node.get("extras", {}).pop(SOURCE_KEY, "").partition(":")
        mesh = self.json["meshes"][node["mesh"]] if "mesh" in node else {}
        if kind == "object":
            parent = Node(node, parent, to_world, objects[name], None, mesh)
            self.nodes.append(parent)
        elif kind == "bone" and parent:
            parent = Node(node, parent, to_world, parent.obj, parent.obj.pose.bones[name], mesh)
            self.nodes.append(parent)
        for child in node.get("children", ()):
            self._collect(self.json["nodes"][child], parent, to_world, objects)

    def add_child(self, parent: Node, role: str) -> Json:
        """Add an empty glTF node in the frame of `parent`, with a name that no other node has."""
        stem = f"{parent.obj.name.strip()}.{role}"
        name = next(name for name in (f"{stem}.{n:03}" for n in count(1)) if not self.names[name])
        self.names[name] += 1
        child = {"name": name}
        parent.json.setdefault("children", []).append(len(self.json["nodes"]))
        self.json["nodes"].append(child)
        return child

    def note(self, subject: object, message: str) -> None:
        """Record a warning for the artist about `subject`, such as a node."""
        self.notes.append(f"{subject}: {message}")


def is_axis_aligned(vector: Any) -> bool:
    return bool(sorted(map(abs, vector))[1] <= EPSILON * vector.length)


def rounded(value: Any, places: int = 6) -> Any:
    """Round a number or a sequence, to remove single-precision noise and negative zeros."""
    if isinstance(value, int | float):
        return round(value, places) + 0.0
    return [rounded(item, places) for item in value]
