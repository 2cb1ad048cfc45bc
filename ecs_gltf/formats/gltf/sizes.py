"""Charges a load's budget for what a document says that it holds, before any of it is decoded.

A few bytes of JSON can name one large accessor or mesh a million times, so each use counts.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.physics.components import MESH_SHAPES
from ecs_gltf.asset.physics.fit import mesh_holders
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.gltf.accessors import Accessors, decoded_size
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element

_OBJECT_BYTES = 1024  # roughly what a part takes as a Python object
_SLOT_BYTES = 64  # roughly what an entry in a table takes


def check_tables(document: Document) -> None:
    """Check the length of each top-level array against `Limits.nodes`, and charge for the nodes."""
    budget = document.job.budget
    root = document.root
    for name, table in root.data.items():
        if isinstance(table, list) and name != "extras":
            budget.check("nodes", len(table), "it has {} entries", root.at(name), document.log)
    budget.spend("nodes", _length(root.get("nodes")), "/nodes", document.log)


def charge_contents(document: Document, accessors: Accessors) -> None:
    """Charge the budget for the decoded size of the meshes, skins, animations and embedded images."""
    root = document.root
    sizes = dict[int, int]()

    def spend(amount: int, pointer: str) -> None:
        document.job.budget.spend("decoded_bytes", amount, pointer, document.log)

    def size_of(index: Any) -> int:
        if type(index) is int and index in sizes:
            return sizes[index]
        index = int(index) if type(index) is float and index.is_integer() else index
        if not in_range(index, accessors.elements):
            return 0
        if index not in sizes:
            sizes[index] = decoded_size(accessors.elements[index])
            accessors.paid.add(accessors.elements[index])
        return sizes[index]

    mesh_costs = []  # bytes that each node using the mesh takes
    for mesh in root.children("meshes"):
        count = _length(mesh.get("primitives"))
        spend(_OBJECT_BYTES * count, mesh.pointer)
        max_targets = 0
        for primitive in mesh.children("primitives"):
            max_targets = max(max_targets, _length(primitive.get("targets")))
            spend(_OBJECT_BYTES * _length(primitive.get("targets")), primitive.pointer)
            owners = primitive.child("attributes"), *primitive.children("targets")
            used = [primitive.get("indices"), *(index for owner in owners for index in owner.data.values())]
            spend(sum(map(size_of, used)), primitive.pointer)
        spend(_SLOT_BYTES * count * max_targets, mesh.pointer)
        mesh_costs.append(_SLOT_BYTES * (count + max_targets))
    for node in root.children("nodes"):
        if in_range(index := node.integer("mesh", None), mesh_costs):
            spend(mesh_costs[index or 0], node.pointer)
    for skin in root.children("skins"):
        spend(
            _SLOT_BYTES * _length(skin.get("joints")) + size_of(skin.get("inverseBindMatrices")), skin.pointer
        )
    for animation in root.children("animations"):
        samplers = _objects(animation, "samplers")
        channels = _objects(animation, "channels")
        sampler_sizes = [
            size_of(sampler.get("input")) + size_of(sampler.get("output")) for sampler in samplers
        ]
        numbers = (channel.get("sampler") for channel in channels)
        used = [int(n) for n in numbers if type(n) in (int, float) and 0 <= n < len(sampler_sizes)]
        spend(
            _OBJECT_BYTES * len(channels) + sum(sampler_sizes[number] for number in used), animation.pointer
        )
    views = _objects(root, "bufferViews")
    for image in root.children("images"):
        if in_range(index := image.integer("bufferView", None), views):
            spend(
                Element(views[index or 0], f"/bufferViews/{index}", root.log).size("byteLength"),
                image.pointer,
            )


def charge_colliders(document: Document, nodes: Sequence[Node], meshes: Sequence[MeshData]) -> None:
    """Charge the budget for the copies of mesh vertices that colliders may need."""
    for index, node in enumerate(nodes):
        shapes = node.collider.parts or [node.collider] if node.collider else ()
        for holder in mesh_holders(nodes, index) if shapes else ():
            copies = sum(part.shape in MESH_SHAPES for part in shapes) + (holder is not node)
            if not copies:
                continue
            primitives = meshes[holder.mesh or 0].primitives if in_range(holder.mesh, meshes) else ()
            size = copies * sum(
                np.asarray(primitive.attributes.get("POSITION", ())).nbytes for primitive in primitives
            )
            document.job.budget.spend("decoded_bytes", size, f"/nodes/{index}/extras", document.log)


def _length(value: Any) -> int:
    return len(value) if isinstance(value, list) else 0


def _objects(owner: Element, key: str) -> list[Any]:
    """Return a list member as plain dicts, which is quicker than elements for thousands of channels.

    An item that is not an object becomes an empty dict, and is left for the reader to report.
    """
    items = owner.get(key)
    return [item if type(item) is dict else {} for item in items] if isinstance(items, list) else []
