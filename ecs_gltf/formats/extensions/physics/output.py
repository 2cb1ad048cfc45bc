"""A glTF document that is being given KHR physics: its tables, and the nodes and meshes added to it."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from ecs_gltf.arrays import Array
from ecs_gltf.formats.extensions.physics.khr import IMPLICIT_SHAPES, RIGID_BODIES, KhrPhysics
from ecs_gltf.formats.extensions.physics.omi import OmiPhysics
from ecs_gltf.formats.extras.physics import is_physics_key
from ecs_gltf.formats.extras.tags import tag_keys

Json = dict[str, Any]
_REPLACED = (*KhrPhysics.extensions, *OmiPhysics.extensions)
_FLOAT = 5126
_UNSIGNED = 5125
_ARRAY_BUFFER = 34962
_ELEMENT_ARRAY_BUFFER = 34963


class Output:
    """Edits a document in place. It begins by taking out the physics that is there."""

    def __init__(self, data: Json) -> None:
        self._data = data
        self.nodes: list[Json] = data.setdefault("nodes", [])
        self._indices: dict[tuple[str, str], int] = {}
        for owner in (data, *self.nodes, *data.get("meshes", ())):
            extensions = owner.get("extensions") or {}
            self._keep(
                owner, "extensions", {name: one for name, one in extensions.items() if name not in _REPLACED}
            )
            if owner is not data and isinstance(extras := owner.get("extras"), dict):
                tags = tag_keys(extras, is_physics_key)
                self._keep(owner, "extras", {key: value for key, value in extras.items() if key not in tags})
        for key in ("extensionsUsed", "extensionsRequired"):
            self._keep(data, key, [name for name in data.get(key) or () if name not in _REPLACED])

    @staticmethod
    def _keep(owner: Json, key: str, value: object) -> None:
        """Set a member, or remove it if it would be empty, which glTF forbids."""
        if value:
            owner[key] = value
        else:
            owner.pop(key, None)

    def extension(self, owner: Json, name: str = RIGID_BODIES) -> Json:
        """Return an object's data for an extension, which is added if need be."""
        if name not in (used := self._data.setdefault("extensionsUsed", [])):
            used.append(name)
        data: Json = owner.setdefault("extensions", {}).setdefault(name, {})
        return data

    def index_of(self, table: str, item: Json) -> int:
        """Return the index of an item in one of the extensions' tables, which equal items share."""
        key = table, json.dumps(item, sort_keys=True)
        if key not in self._indices:
            items = self.extension(self._data, IMPLICIT_SHAPES if table == "shapes" else RIGID_BODIES)
            self._indices[key] = _append(items, table, item)
        return self._indices[key]

    def add_node(self, parent: int | None, position: Sequence[float], rotation: Sequence[float]) -> int:
        """Add a node below another, or with None, in no scene. Return its index."""
        node: Json = {"translation": list(position)} if any(position) else {}
        node |= {"rotation": list(rotation)} if any(rotation[:3]) else {}
        index = _append(self._data, "nodes", node)
        if parent is not None:
            self.nodes[parent].setdefault("children", []).append(index)
        return index

    def add_to_scenes(self, node: int, beside: int) -> None:
        """Make a node a root of each scene that has the root `beside`."""
        for scene in self._data.get("scenes", ()):
            if beside in scene.get("nodes", ()):
                scene["nodes"].append(node)

    def ensure_scene(self, roots: Sequence[int]) -> None:
        """Give a document with no scene one, or the nodes that only hold geometry would be shown."""
        if not self._data.get("scenes"):
            self._data["scenes"] = [{"nodes": list(roots)}]

    def mesh_node(self, mesh: int) -> int:
        """Return a node in no scene that has a mesh."""
        key = "nodes", str(mesh)
        if key not in self._indices:
            self._indices[key] = _append(self._data, "nodes", {"mesh": mesh})
        return self._indices[key]

    def add_mesh(self, points: Array, triangles: Array) -> int:
        """Add a mesh with a buffer of its own, and return its index. With no triangles it is points."""
        points = points.astype("<f4")
        bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
        position = self._add_accessor(
            points, _ARRAY_BUFFER, {"componentType": _FLOAT, "type": "VEC3", **bounds}
        )
        primitive: Json = {"attributes": {"POSITION": position}}
        if len(triangles):
            kind = {"componentType": _UNSIGNED, "type": "SCALAR"}
            primitive["indices"] = self._add_accessor(
                triangles.astype("<u4").ravel(), _ELEMENT_ARRAY_BUFFER, kind
            )
        else:
            primitive["mode"] = 0
        return _append(self._data, "meshes", {"primitives": [primitive]})

    def _add_accessor(self, values: Array, target: int, kind: Json) -> int:
        uri = "data:application/gltf-buffer;base64," + base64.b64encode(values.tobytes()).decode()
        buffer = _append(self._data, "buffers", {"uri": uri, "byteLength": values.nbytes})
        view = _append(
            self._data, "bufferViews", {"buffer": buffer, "byteLength": values.nbytes, "target": target}
        )
        return _append(self._data, "accessors", {"bufferView": view, "count": len(values), **kind})


def _append(owner: Json, table: str, item: Json) -> int:
    owner.setdefault(table, []).append(item)
    return len(owner[table]) - 1
