"""VRMC_vrm: the humanoid, expressions and gaze of an avatar of version 1."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.scene_graph import Scene
from ecs_gltf.asset.modifiers.expressions import Expression, Override
from ecs_gltf.formats.extensions.vrm.humanoid import read_humanoid
from ecs_gltf.formats.extensions.vrm.reading import (
    good_items,
    keep_meta,
    morph_bind,
    named_items,
    node_of,
    skipping,
    texture_binds,
)
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_OVERRIDES: dict[str, Override] = {"none": "none", "block": "block", "blend": "blend"}
# The field and its width. The other colours are of parts of MToon that are not drawn.
_COLORS = {
    "color": ("base_color", 4),
    "emissionColor": ("emissive", 3),
    "shadeColor": ("shade_color", 3),
    **dict.fromkeys(("matcapColor", "rimColor", "outlineColor"), ("", 0)),
}
RANGES = {"inner": "HorizontalInner", "outer": "HorizontalOuter", "down": "VerticalDown", "up": "VerticalUp"}


class Vrm1(Handler):
    """States the humanoid, and gives the root its `Expressions` and its `Gaze`."""

    extensions = ("VRMC_vrm",)

    def __init__(self) -> None:
        self._components: list[object] = []

    def on_animations(
        self, clips: Sequence[Clip], source: Element, data: Element | None, context: Context
    ) -> None:
        """Read the avatar here, because this is called once, when all meshes and materials are known."""
        if data is None:
            return
        keep_meta(data, context)
        read_humanoid(data, context)
        expressions = dict[str, Expression]()
        with skipping("every expression", data):
            for key in ("custom", "preset"):
                read = partial(_expression, context=context)
                expressions |= named_items(data.child("expressions"), key, "expression", read)
        self._components.append(Expressions(expressions))
        with skipping("the gaze", data):
            self._components.append(_gaze(data.child("lookAt")))

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> None:
        for component in self._components:
            context.add_component(component)


def _expression(name: str, source: Element, context: Context) -> Expression:
    materials = context.parts(Material)

    def morph(bind: Element) -> tuple[int, int, float]:
        return morph_bind(bind, node_of(bind, context), bind.number("weight", 1), context)

    def color(bind: Element) -> list[Any]:
        index = bind.lookup("material", range(len(materials)), "material")
        field, width = bind.choice("type", _COLORS)
        return [(index, field, bind.numbers("targetValue", (1, 1, 1, 1))[:width])] if field else []

    def transform(bind: Element) -> list[Any]:
        index = bind.lookup("material", range(len(materials)), "material")
        return texture_binds(
            index, materials[index], bind.numbers("offset", (0, 0)), bind.numbers("scale", (1, 1))
        )

    colors = good_items(source, "materialColorBinds", "bind", color)
    transforms = good_items(source, "textureTransformBinds", "bind", transform)
    return Expression(
        good_items(source, "morphTargetBinds", "bind", morph),
        materials=[*chain(*colors, *transforms)],
        binary=source.flag("isBinary"),
        blink=source.choice("overrideBlink", _OVERRIDES, "none"),
        look=source.choice("overrideLookAt", _OVERRIDES, "none"),
        mouth=source.choice("overrideMouth", _OVERRIDES, "none"),
    )


def _gaze(source: Element) -> Gaze:
    by_bones = source.choice("type", {"bone": True, "expression": False}, "bone")
    maps = {field: source.child(f"rangeMap{name}") for field, name in RANGES.items()}
    ranges = {
        field: (one.number("inputMaxValue", 90), one.number("outputScale", None))
        for field, one in maps.items()
    }
    return gaze_of(by_bones, source.numbers("offsetFromHeadBone", (0, 0.06, 0)), ranges)


def gaze_of(by_bones: bool, offset: Sequence[float], ranges: dict[str, tuple[float, float | None]]) -> Gaze:
    """Return a gaze whose ranges are given in degrees, with None for the usual output."""
    gaze = Gaze(by="bones" if by_bones else "expressions", offset=offset)
    for field, (widest, output) in ranges.items():
        output = (10 if by_bones else 1) if output is None else output
        setattr(gaze, field, (math.radians(widest), math.radians(output) if by_bones else output))
    return gaze
