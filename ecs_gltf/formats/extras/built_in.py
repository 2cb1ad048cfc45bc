"""The handler that reads the engine's own dataclass components, such as `nav_area`, from nodes' extras."""

import re
from collections.abc import Iterable
from functools import cache

from ecs_gltf.asset.model.scene_graph import Node, Scene
from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint
from ecs_gltf.asset.modifiers.springs import SpringBone
from ecs_gltf.asset.navigation import NavArea, NavLink, NavSurface
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extras.components import TypedExtras
from ecs_gltf.formats.extras.records import Record
from ecs_gltf.formats.gltf.handler import Context, Element

_COMPONENTS = {
    "nav_area": NavArea,
    "nav_link": NavLink,
    "nav_surface": NavSurface,
    "spring_bone": SpringBone,
    "node_constraint": NodeConstraint,
}
_STEMS = re.compile(r"nav|spring.?b|node.?con", re.IGNORECASE)


@cache
def _records() -> dict[str, Record]:
    return TypedExtras.readers_for(_COMPONENTS)


class BuiltInExtras(TypedExtras):
    """They are read as a game's own components are, unless the game has `taken` their keys for those."""

    def __init__(self, taken: Iterable[str]) -> None:
        folded = {*map(fold, taken)}
        super().__init__({key: record for key, record in _records().items() if fold(key) not in folded})
        self.extensions = ()

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> None:
        # Most nodes have none, and looking for misspelt keys is slow.
        if any(_STEMS.search(str(owner.extras)) for owner in self._owners(source)):
            super().on_node(node, source, data, context)

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> None:
        pass
