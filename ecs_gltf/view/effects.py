"""`Effect`: a full-screen pass of a game's own."""

from collections.abc import Mapping
from typing import Any

from ecs_gltf.asset.model.shader import Shader


class Effect(Shader):
    """GLSL that defines `vec3 effect(vec2 uv)`, to be put in `world.view.effects`.

    It can call `COLOR(uv)` for the picture so far in linear light, and `DEPTH(uv)` for metres along the view.
    `uniforms` are as a `Shader`'s.
    """

    __slots__ = ()

    def __init__(self, fragment: str, uniforms: Mapping[str, Any] | None = None) -> None:
        super().__init__(fragment=fragment, uniforms=uniforms)
