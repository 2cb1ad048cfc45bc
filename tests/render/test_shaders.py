import pickle

import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import BLACK, BLUE, GREEN, RED, WHITE, flat, matt, quad, reflected, texture
from tests.support import close

PASS_ON = "in {} _HEAT; out vec3 heat; void vertex(inout Vertex v) {{ heat = vec3(_HEAT) / 10.0; }}"
PAINT = "in vec3 heat; void fragment(inout Surface s) { s.color.rgb = heat; }"


def painted(code, **uniforms):
    return flat(shader=eg.Shader(fragment=code, uniforms=uniforms), name="lava")


@pytest.mark.parametrize(
    ("glsl", "dtype"), [("vec3", "f4"), ("vec3", "u1"), ("uvec3", "u2"), ("ivec3", "i8")]
)
def test_a_shader_reads_custom_attributes(stage, glsl, dtype):
    material = flat(shader=eg.Shader(vertex=PASS_ON.format(glsl), fragment=PAINT))
    stage.add(quad(material, _HEAT=np.array([(2, 5, 9)] * 4, dtype)))
    stage.shows((0.2, 0.5, 0.9))


def test_uniforms_can_change_and_time_is_the_worlds(stage):
    code = """uniform mat3 mixer; uniform vec3 colors[2]; uniform int pick; uniform sampler2D mask;
    void fragment(inout Surface s) { s.color.rgb = mixer * colors[pick] * texture(mask, s.uv).r * TIME; }"""
    material = painted(
        code, mixer=np.roll(np.eye(3), 1, 0), colors=[RED, GREEN], pick=0, mask=texture([[0, 128]])
    )
    stage.add(quad(material))
    stage.world.step(1.5)
    stage.shows({(-0.5, 0): BLACK, (0.5, 0): (0, 1.5 * 128 / 255, 0)})
    material.shader.uniforms.update(pick=1, mask=texture([[170]]))
    stage.shows(BLUE)


def test_what_a_shader_moves_and_discards_is_lit_and_casts_its_shadow(stage):
    shader = eg.Shader(
        vertex="void vertex(inout Vertex v) { v.position.xy *= 0.5; }",
        fragment="void fragment(inout Surface s) { if (s.uv.y < 0.5) discard; s.color.gb = vec2(0); }",
    )
    caster = stage.add(quad(matt(shader=shader)), position=(0.5, 0, 1), scale=0.5)
    stage.add(quad(matt()))
    stage.light(eg.Light("directional", intensity=2), (1, 0, 1))
    lit, red = (2 * reflected(color, 0, 1, (1, 0, 1)) for color in (WHITE, RED))
    stage.shows({(0.5, -0.1): red, (0.5, 0.1): lit, (-0.5, -0.1): 0, (-0.5, 0.1): lit, (-0.5, -0.4): lit})
    close(stage.renderer.vertices(caster)[0], (0.25, 0.25, 1))


@pytest.mark.parametrize(
    ("material", "message"),
    [
        (
            painted("\n\nvoid fragment(inout Surface s) { s.colour = 1; }"),
            r"(?s)material 'lava' does not compile.*\b3\b",
        ),
        (
            flat(shader=eg.Shader(vertex=PASS_ON.format("vec3").replace("HEAT", "HEET"), fragment=PAINT)),
            "'_HEET'.*'_HEAT'",
        ),
        (flat(shader=eg.Shader(vertex=PASS_ON.format("ivec3"), fragment=PAINT)), "as integers"),
        (
            painted("uniform vec4 glow; void fragment(inout Surface s) { s.color = glow; }", glwo=1),
            "'glwo'.*'glow'",
        ),
        (
            painted("uniform vec4 glow; void fragment(inout Surface s) { s.color = glow; }", glow=RED),
            "takes 4 numbers",
        ),
    ],
)
def test_a_faulty_shader_is_explained_and_the_renderer_survives(stage, material, message):
    entity = stage.add(quad(material, _HEAT=np.ones((4, 3))))
    with pytest.raises(eg.GraphicsError, match=message):
        stage.renderer.capture()
    stage.world.despawn(entity)
    stage.add(quad(flat(RED)))
    stage.shows(RED)


def test_a_whole_shader_is_refused_with_advice():
    with pytest.raises(ValueError, match="leave out #version"):
        eg.Shader(fragment="#version 330\nvoid main() {}")


def test_a_material_with_a_shader_can_be_pickled():
    shader = pickle.loads(pickle.dumps(painted(PAINT, glow=2))).shader
    assert (shader.fragment, shader.uniforms) == (PAINT, {"glow": 2})


def test_standard_attributes_may_be_missing_or_declared_again(stage):
    code = """in vec3 POSITION; in vec2 TEXCOORD_1; const int MAX_LIGHTS = 3, POINTS = 1;
    void vertex(inout Vertex v) { v.color = COLOR_0 * vec4(TEXCOORD_1, NORMAL.x, POINTS); }"""
    material = flat(base_color_texture=texture([[255]], uv_set=1), shader=eg.Shader(vertex=code))
    stage.add(quad(material, without=["NORMAL"], TEXCOORD_1=[(0.5, 0.25)] * 4))
    stage.shows((0.5, 0.25, 0))


@pytest.mark.parametrize(
    ("uniforms", "message"),
    [({}, "'mask'.*needs a Texture"), ({"mask": texture([[0]]), "k[1]": 1}, "whole array")],
)
def test_no_uniform_goes_wrong_in_silence(stage, uniforms, message):
    code = "uniform sampler2D mask; uniform float k[2]; void fragment(inout Surface s) {"
    stage.add(quad(painted(code + "s.color = texture(mask, s.uv) * k[1]; }", **uniforms)))
    with pytest.raises(eg.GraphicsError, match=message):
        stage.renderer.capture()
