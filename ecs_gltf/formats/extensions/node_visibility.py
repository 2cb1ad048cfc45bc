"""KHR_node_visibility."""

from dataclasses import replace

from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class NodeVisibility(Handler):
    """Sets `Node.visible`."""

    extensions = ("KHR_node_visibility",)

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        return replace(node, visible=data.flag("visible", True)) if data else None
