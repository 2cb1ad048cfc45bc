"""KHR_lights_punctual."""

import math
from dataclasses import replace
from typing import get_args

from ecs_gltf.asset.model.cameras_and_lights import Light, LightType
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class LightsPunctual(Handler):
    """Adds the document's lights to the asset, and sets `Node.light`."""

    extensions = ("KHR_lights_punctual",)

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        for light in data.children("lights") if data else ():
            context.add(_read_light(light), source=light)

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        return replace(node, light=data.integer("light", None)) if data else None


def _read_light(light: Element) -> Light:
    kind = light.choice("type", {name: name for name in get_args(LightType)})
    spot = light.child("spot")
    try:
        return Light(
            kind,
            color=light.numbers("color", (1, 1, 1)),
            intensity=light.number("intensity", 1),
            range=light.number("range", None) or None,  # Some exporters write 0 for no limit.
            inner_angle=spot.number("innerConeAngle", 0),
            outer_angle=spot.number("outerConeAngle", math.pi / 4),
            name=light.name,
            extras=light.extras,
        )
    except ValueError as error:
        light.log.repaired("bad-light", light.pointer, f"{error}; the light is switched off")
        return Light(kind, intensity=0, name=light.name, extras=light.extras)
