"""Chequered ground, which shows scale and motion."""

import ecs_gltf as eg

# The squares fade to their mean where they are too small to see.
_SQUARES = """
uniform float side;

vec2 zigzag(vec2 at) { return abs(mod(at, 2.0) - 1.0); }  // Its slope is a square wave.

void fragment(inout Surface s) {
    vec2 at = s.position.xz / side, blur = fwidth(at) + 1e-5;
    vec2 wave = (zigzag(at + blur / 2.0) - zigzag(at - blur / 2.0)) / blur;
    s.color.rgb *= 1.0 + 0.07 * wave.x * wave.y;
}
"""


def chequered(color: tuple[float, float, float], side: float) -> eg.Material:
    """Return a ground material with squares that are `side` metres wide."""
    shader = eg.Shader(fragment=_SQUARES, uniforms={"side": side})
    return eg.Material(base_color=color, metallic=0, roughness=1, shader=shader, name="ground")
