"""`Context`: a handler's access to the load in progress."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from ecs_gltf.arrays import Array
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.material import Material, Texture, TextureSource
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node, Scene, SkinData
from ecs_gltf.asset.model.templates import NodeReference, component_type
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.asset.report import Issue, Severity
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.buffers import Buffers
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.storage.handle import Handle
from ecs_gltf.scene.transform.component import Transform

_Part = TypeVar("_Part")
# The top-level glTF array of each type of part, or "" if it has none.
_TABLES: dict[type, str] = {
    TextureSource: "images",
    Material: "materials",
    MeshData: "meshes",
    SkinData: "skins",
    Camera: "cameras",
    Light: "",
    Node: "nodes",
    Clip: "animations",
    StateMachine: "",
}
# The components that a `Node` has fields for, so that they are validated.
_FIELDS: dict[type, str] = {
    Collider: "collider",
    RigidBody: "rigid_body",
    JointLimit: "joint_limit",
    Constraint: "constraint",
}
# The components that a `Node` refers to by index.
_INDEX_FIELDS: dict[type, str] = {Mesh: "mesh", Skin: "skin", Camera: "camera", Light: "light"}


class Context:
    """A handler's access to one load in progress. Do not keep the context for use in `on_spawn`."""

    def __init__(self, document: Document) -> None:
        self.gltf = document.root
        """The whole document."""
        self.custom: dict[str, Any] = {}
        """Assets of your own, by name. They end up in `prefab.asset.custom`."""
        self.humanoid: dict[str, int] = {}
        """The index of the node for each role of a `Humanoid` that the file states."""
        self._document = document
        self._log = document.log
        self._budget = document.job.budget
        self._buffers = Buffers(document)
        self._accessors = Accessors(document.root, self._buffers)
        self._source = document.root  # the element that the running hook was called for
        self._file_parts: dict[type, list[Any]] = {kind: [] for kind in _TABLES}
        self._added_parts: dict[type, list[Any]] = {kind: [] for kind in _TABLES}
        self._textures: list[Texture] = []
        self._light_sources: dict[int, Element] = {}
        self._changes = defaultdict[str, dict[type, Any]](dict)  # by pointer, then type; None removes

    def read(self, owner: Element, key: str) -> Array:
        """Return the read-only values of the accessor whose index is `owner[key]`, one row per element."""
        return self._accessors.read(owner, key)

    def read_bytes(self, owner: Element) -> memoryview:
        """Return the bytes of an object's `bufferView`, or of its `buffer`, `byteOffset` and `byteLength`."""
        if "bufferView" not in owner:
            return self._buffers.stored(owner)
        return self._buffers.contents(owner.lookup("bufferView", self._buffers.views, "buffer view"))

    def reserve(self, size: int = 0, *, nodes: int = 0) -> None:
        """Count `size` bytes and `nodes` nodes against the `Limits` before allocating. Raise beyond them."""
        self._budget.spend("decoded_bytes", size, self._source.pointer, self._log)
        self._budget.spend("nodes", nodes, self._source.pointer, self._log)

    def parts(self, kind: type[_Part]) -> Sequence[_Part]:
        """Return the file's parts of a type, such as `Material`, that have been read so far.

        Parts from `add` are left out, so there are never any of `Light` or `StateMachine`.
        """
        return self._file_parts[self._checked_kind(kind)]

    def add(self, part: Any, *, source: Element | None = None) -> int:
        """Append a part, such as a `MeshData` or a `StateMachine`, after the file's, and return its index.

        `source` matters only for a `Light`: one added with it before nodes are read goes through `on_light`.
        """
        kind = self._checked_kind(type(part))
        index = self._count(kind)
        self._added_parts[kind].append(part)
        if kind is Light and source:
            self._light_sources[index] = source
        return index

    def add_component(self, component: object, *, node: int | None = None) -> None:
        """Give each instance its own copy of a component, replacing any other of that type.

        The component goes to the node or scene that the hook was called for, unless `node` gives an index.
        """
        if isinstance(component, type):
            raise TypeError(f"a component is an instance: write {component.__name__}()")
        if isinstance(component, Handle) and not isinstance(component, Mesh | Transform | Appearance):
            raise TypeError(f"a {type(component).__name__} is tied to entities: add it in on_spawn")
        owner = self._owner_pointer(node)
        kind = component_type(component)
        if owner.startswith("/scenes/") and kind in (*_FIELDS, *_INDEX_FIELDS, Transform):
            raise TypeError(f"a {kind.__name__} belongs on a node: give the root one in on_spawn")
        self._changes[owner][kind] = deepcopy(component)

    def remove_component(self, kind: type, *, node: int | None = None) -> None:
        """Leave a type of component off each instance's entity, whether the file or a handler gave it."""
        if kind is Transform or not isinstance(kind, type):
            raise TypeError(f"expected a type of component other than Transform, not {kind!r}")
        self._changes[self._owner_pointer(node)][kind] = None

    def entity(self, node: int) -> int:
        """Return a node reference for a component's field, which becomes the node's entity on spawning."""
        return NodeReference(self._node(node))

    def report(
        self,
        message: str,
        severity: Severity = "warning",
        *,
        at: Element | None = None,
        code: str = "extension",
    ) -> None:
        """Add an issue to the report: an "error" was dropped, a "warning" repaired, an "info" harmless."""
        if severity not in ("error", "warning", "info"):
            raise ValueError(f'severity must be "error", "warning" or "info", not {severity!r}')
        self._log.issues.append(Issue(severity, code, (at or self._source).pointer, message))

    def fail(self, message: str, *, at: Element | None = None, code: str = "extension") -> NoReturn:
        """End the load with an `AssetError`."""
        self._log.reject(code, (at or self._source).pointer, message)

    def _checked_kind(self, kind: type) -> type:
        if kind not in _TABLES:
            names = ", ".join(other.__name__ for other in _TABLES)
            raise TypeError(f"an asset has no table of {kind.__name__}, only of {names}: use `custom`")
        return kind

    def _count(self, kind: type) -> int:
        table = self.gltf.get(_TABLES[kind]) if _TABLES[kind] else None
        return (len(table) if isinstance(table, list) else 0) + len(self._added_parts[kind])

    def _node(self, index: int) -> int:
        if not in_range(index, range(count := self._count(Node))):
            self.fail(f"node {index!r} does not exist (there are {count})", code="index-out-of-range")
        return int(index)

    def _owner_pointer(self, node: int | None) -> str:
        """Return the JSON pointer of the node or scene that a component change applies to."""
        if node is None and not self._source.pointer.startswith(("/nodes/", "/scenes/")):
            raise TypeError("outside on_node and on_scene, say which entity with node=")
        return self._source.pointer if node is None else f"/nodes/{self._node(node)}"

    def _all_parts(self, kind: type[_Part]) -> list[_Part]:
        return self._file_parts[kind] + self._added_parts[kind]

    def _nodes_with_changes(self) -> list[Node]:
        """Return all nodes with the hooks' component changes applied."""
        nodes = self._all_parts(Node)
        for pointer, changes in self._changes.items():
            if pointer.startswith("/nodes/"):
                index = int(pointer.rpartition("/")[2])
                fields: dict[str, Any] = {}
                for kind in list(changes):
                    if kind in (*_FIELDS, *_INDEX_FIELDS, Transform):
                        fields |= self._fields_for(kind, changes.pop(kind))
                nodes[index] = self._with_component_changes(replace(nodes[index], **fields), pointer)
        return nodes

    def _fields_for(self, kind: type, component: Any) -> dict[str, Any]:
        """Return the `Node` fields that store a built-in component, or that clear it if it is None."""
        if kind is Transform:
            return {field: getattr(component, field) for field in ("position", "rotation", "scale")}
        if kind in _FIELDS or component is None:
            return {(_FIELDS | _INDEX_FIELDS)[kind]: component}
        if kind is Mesh:
            return {"mesh": self.add(component.data), "weights": component.weights}
        return {_INDEX_FIELDS[kind]: self.add(component)}

    def _with_component_changes(self, owner: Any, pointer: str) -> Any:
        """Return a node or a scene with the components that hooks added to it and removed from it."""
        assert isinstance(owner, Node | Scene)
        changes = {component_type(template): template for template in owner.components} | self._changes.get(
            pointer, {}
        )
        kept = [component for component in changes.values() if component is not None]
        removed = [kind for kind, component in changes.items() if component is None]
        return replace(owner, components=kept, without=[*owner.without, *removed])
