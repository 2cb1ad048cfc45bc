"""EXT_mesh_gpu_instancing. Each instance becomes a child node, since the renderer batches those anyway."""

from dataclasses import replace
from typing import Any

from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_TRANSFORM_ATTRIBUTES = {"TRANSLATION": ("position", 3), "ROTATION": ("rotation", 4), "SCALE": ("scale", 3)}
_MOVED_FIELDS = ("mesh", "skin", "weights", "collider", "rigid_body", "joint_limit", "collision_only")


class GpuInstancing(Handler):
    """Moves an instanced node's mesh and physics to one new child node per instance."""

    extensions = ("EXT_mesh_gpu_instancing",)

    def __init__(self) -> None:
        self._instances: dict[int, list[int]] = {}  # the instance nodes of each instanced node

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        if data is None or not in_range(node.mesh, context.parts(MeshData)):
            return None
        attributes = data.child("attributes")
        mesh = context.parts(MeshData)[node.mesh or 0]
        arrays = {name: context.read(attributes, name) for name in attributes.data if name in attributes}
        counts = {len(values) for values in arrays.values()}
        widths_ok = all(
            arrays[name].shape[1:] == (width,)
            for name, (_, width) in _TRANSFORM_ATTRIBUTES.items()
            if name in arrays
        )
        if len(counts) != 1 or not widths_ok:
            message = "its attributes must be of one length, and of their proper widths; it is not instanced"
            context.report(message, "error", at=attributes, code="length-mismatch")
            return None
        (count,) = counts
        context.reserve(64 * count * (len(mesh.primitives) + mesh.target_count + len(arrays)), nodes=count)
        columns = {name: values.tolist() for name, values in arrays.items()}
        shared = {field: getattr(node, field) for field in _MOVED_FIELDS}
        blank = Node()
        children = []
        for index in range(count):
            transform: dict[str, Any] = {
                field: columns[name][index]
                for name, (field, _) in _TRANSFORM_ATTRIBUTES.items()
                if name in columns
            }
            extras = {
                name: values[index] for name, values in columns.items() if name not in _TRANSFORM_ATTRIBUTES
            }
            children.append(context.add(Node(extras=extras or None, **shared, **transform)))
        self._instances[source.index] = children
        return replace(
            node,
            children=[*node.children, *children],
            **{field: getattr(blank, field) for field in _MOVED_FIELDS},
        )

    def on_animation(
        self, clip: Clip, source: Element, data: Element | None, context: Context
    ) -> Clip | None:
        """Retarget an instanced node's morph weight channels to each of its instances."""
        channels = list(clip.channels)
        for index, channel in enumerate(clip.channels if self._instances else ()):
            if channel.target == "weights" and (children := self._instances.get(channel.node)):
                context.reserve(len(children) * (1024 + channel.values.nbytes))
                channels[index], *others = (replace(channel, node=child) for child in children)
                channels += others
        return replace(clip, channels=channels) if self._instances else None
