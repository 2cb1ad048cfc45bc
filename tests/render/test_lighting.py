import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import BLACK, GREEN, RED, WHITE, flat, linear, matt, quad, reflected, texture, unit
from tests.support import MANNEQUIN, close, load_once, turn

HALF_PIXEL = 1 / 64
ORANGE = (0.8, 0.4, 0.1)


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 1), (0, 0.3), (1, 0.5), (1, 1), (0.4, 0.7)])
@pytest.mark.parametrize("to_light", [(0.3, 0, 1), (1, 2, 1)])
def test_the_brdf_is_the_specifications(stage, metallic, roughness, to_light):
    stage.add(quad(matt(ORANGE, metallic=metallic, roughness=roughness)))
    stage.light(eg.Light("directional", color=(1, 0.9, 0.8)), to_light)
    stage.shows(reflected(ORANGE, metallic, roughness, to_light) * (1, 0.9, 0.8))


@pytest.mark.parametrize("reach", [None, 1.3])
@pytest.mark.parametrize("kind", ["point", "spot"])
def test_lamps_fall_off_as_the_extension_says(stage, kind, reach):
    stage.add(quad(matt()))
    stage.light(eg.Light(kind, intensity=2, range=reach, inner_angle=0.2, outer_angle=0.6), (0, 0, 1))
    expected = {}
    for x in np.array([0, 0.25, 0.5, 0.875]) + HALF_PIXEL:
        towards = np.array([-x, HALF_PIXEL, 1])
        distance = np.linalg.norm(towards)
        share = np.clip(1 - (distance / (reach or math.inf)) ** 4, 0, 1) / distance**2
        if kind == "spot":
            share *= np.clip((1 / distance - math.cos(0.6)) / (math.cos(0.2) - math.cos(0.6)), 0, 1) ** 2
        expected[x, 0] = 2 * share * reflected(WHITE, 0, 1, towards)
    stage.shows(expected)


def test_lights_add_up_and_can_be_hidden_moved_and_removed(stage):
    stage.add(quad(matt()))
    red, green = (stage.light(eg.Light("directional", color=color)) for color in (RED, GREEN))
    lit = reflected(WHITE, 0, 1, (0, 0, 1))
    stage.shows(lit * (1, 1, 0))
    esper.add_component(red, eg.Appearance(visible=False))
    stage.world.get(green, eg.Transform).rotation = turn((0, 1, 0), 60)
    stage.shows(reflected(WHITE, 0, 1, (3**0.5, 0, 1)) * GREEN)
    stage.world.despawn(green)
    stage.shows(BLACK)


def test_of_too_many_lamps_those_out_of_view_give_way(stage):
    stage.add(quad(matt()))
    for index in range(100):
        stage.light(eg.Light(intensity=1e4, range=2), (5 + index / 100, 0, 9))
    stage.light(eg.Light(), (0, 0, 1))
    stage.shows(reflected(WHITE, 0, 1, (0, 0, 1)))


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0), (0, 1), (1, 0), (0.5, 0.5), (1, 1)])
def test_white_things_vanish_under_an_even_sky(stage, metallic, roughness):
    environment = stage.environment
    environment.sky = environment.horizon = environment.ground = environment.background = ORANGE
    environment.ambient = 1
    stage.world.spawn(
        eg.shapes.sphere(0.9, material=eg.Material(metallic=metallic, roughness=roughness), solid=False)
    )
    close(linear(stage.renderer.capture()) - ORANGE, 0, 0.02)


def test_the_sky_is_above_in_the_background_and_in_a_mirror(stage):
    environment = stage.environment
    environment.sky, environment.horizon, environment.ground = RED, BLACK, GREEN
    environment.ambient, environment.background = 1, None
    stage.world.spawn(eg.shapes.sphere(0.5, material=eg.Material(roughness=0), solid=False))
    stage.shows({(0, 0.35): RED, (0, -0.35): GREEN}, 0.05)
    above, below = stage.at((0, 0.95), (0, -0.95))
    assert above[0] > 0.8 > 0.01 > above[1]
    assert below[1] > 0.8 > 0.01 > below[0]


@pytest.mark.parametrize("intensity", [1, 683, 100_000])
def test_any_sun_is_daylight_until_it_is_dimmed(stage, intensity):
    stage.add(quad(matt((0.5, 0.5, 0.5))))
    stage.environment.exposure, stage.environment.sun_color, stage.environment.sun_direction = (
        None,
        WHITE,
        (0, 0, 1),
    )
    daylight = 3 * reflected((0.5, 0.5, 0.5), 0, 1, (0, 0, 1))
    stage.shows(daylight)
    sun = stage.light(eg.Light("directional", intensity=intensity))
    stage.shows(daylight)
    esper.add_component(sun, eg.Light("directional", intensity=intensity / 4))
    stage.shows(daylight / 4)


def test_tone_mapping_keeps_colours_and_rolls_off_highlights(stage):
    stage.environment.tone_mapping = True
    stage.add(quad(matt(BLACK, emissive=(0.64, 0.34, 0.14))), position=(-1, 1, 0))
    stage.add(quad(matt(BLACK, emissive=(2.04, 0.54, 0.54))), position=(1, 1, 0))
    stage.add(quad(flat(ORANGE)), position=(0, -1, 0))
    # By Khronos' equations: a peak of 2 becomes 0.9611, and 86.5% of its saturation is kept.
    stage.shows({(-0.5, 0.5): (0.6, 0.3, 0.1), (0.5, 0.5): (0.9611, 0.3375, 0.3375), (0, -0.5): ORANGE})


def test_fog_leaves_a_twentieth_at_its_distance(stage):
    stage.add(quad(flat(RED)))
    stage.environment.fog, stage.environment.background = 10, GREEN
    stage.shows((0.05, 0.95, 0))


@pytest.fixture
def sunny(stage):
    """A wall, and a sun that throws shadows a metre to the left for each metre from it."""
    stage.add(quad(matt()))
    stage.light(eg.Light("directional", intensity=2), (1, 0, 1))
    return 2 * reflected(WHITE, 0, 1, (1, 0, 1))


def test_a_shadow_falls_where_the_sun_is_hidden(stage, sunny):
    stage.add(quad(flat(RED)), position=(0.5, 0, 1), scale=0.25)
    edges = {(-0.8, 0): sunny, (-0.7, 0): 0, (-0.3, 0.2): 0, (-0.2, 0): sunny, (-0.5, 0.3): sunny}
    stage.shows(edges | {(0.5, 0): RED})
    stage.environment.shadows = False
    stage.shows({(-0.5, 0): sunny})


def test_what_is_out_of_view_casts_a_shadow_into_it(stage, sunny):
    stage.add(quad(flat()), position=(20, 0, 20), scale=0.5)
    stage.shows({(0, 0): 0, (0.7, 0): sunny})


def test_cutouts_cast_their_holes_and_glass_casts_nothing(stage, sunny):
    holed = flat(alpha_mode="mask", base_color_texture=texture([[(0, 0, 0, 0), (0, 0, 0, 255)]]))
    stage.add(quad(holed), position=(3, 0.5, 3), scale=0.4)
    stage.add(quad(flat(alpha_mode="blend")), position=(3, -0.5, 3), scale=0.4)
    stage.shows({(-0.2, 0.5): sunny, (0.2, 0.5): 0, (0, -0.5): sunny})


def test_a_sky_dome_does_not_shade_what_is_inside(stage, sunny):
    dome = eg.shapes.sphere(20).asset.meshes[0].primitives[0]
    stage.add(eg.Primitive({"POSITION": dome.positions}, dome.triangles[:, ::-1], material=flat()))
    stage.shows(sunny)


def test_a_skinned_mesh_casts_the_shadow_of_its_pose(stage, sunny):
    joint = esper.create_entity(eg.Transform((3, 0.5, 3), scale=0.25))
    stage.add(quad(flat(), JOINTS_0=[0] * 4, WEIGHTS_0=[1] * 4), eg.Skin([joint]))
    stage.shows({(0, 0.5): 0, (0, -0.5): sunny})
    stage.world.get(joint, eg.Transform).position = (3, -0.5, 3)
    stage.shows({(0, 0.5): sunny, (0, -0.5): 0})


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_shadows_near_and_far_at_any_scale_with_no_acne(opengl, world, scale):
    environment, to_sun = world.environment, unit((0.6, 1, 0.2))
    environment.ambient, environment.sun_direction, environment.tone_mapping = 0, to_sun, False
    world.spawn(eg.shapes.box((200, 1, 200), solid=False), position=(0, -0.5 * scale, 0), scale=scale)
    spots = np.array([(0, 0, -3), (-4, 0, -14), (10, 0, -45)])
    for spot, size in zip(spots, (0.6, 2, 7), strict=True):
        world.spawn(
            eg.shapes.sphere(size, solid=False), position=(spot + to_sun * size * 3) * scale, scale=scale
        )
    esper.create_entity(
        eg.Transform((0, 3 * scale, 3 * scale), turn((1, 0, 0), -12)), eg.Camera(near=0.1 * scale)
    )
    with eg.Renderer(world, size=(320, 240), samples=1) as renderer:
        shaded = renderer.capture().astype(int)
        environment.shadows = False
        plain = renderer.capture().astype(int)
    for spot in spots:
        x, y = map(int, world.view.project(spot * scale))
        assert shaded[y, x].max() == 0 < 100 < plain[y, x].min()
    close(shaded[150:, :80], plain[150:, :80], 2)


def test_a_file_looks_right_with_no_set_up(opengl, world):
    root = world.spawn(load_once(MANNEQUIN))
    with eg.Renderer(world, size=(120, 160)) as renderer:
        picture = renderer.capture()
    x, y = map(
        int,
        world.view.project(
            world.get(world.find(root, "chest"), eg.Transform).world_position + np.array((0, 0.1, 0))
        ),
    )
    red, green, blue = picture[y, x].tolist()
    assert 250 > red > green > blue > 90  # The shell is tan, lit but not burnt out.
    rows = np.flatnonzero((picture[..., 0].astype(int) - picture[..., 2] > 35).any(axis=1))
    assert 0 < rows[0] < 25 < 130 < rows[-1] < 159


def test_a_later_or_hidden_lamp_does_not_change_what_the_others_do(stage):
    stage.add(quad(matt()))
    stage.environment.exposure = None
    stage.light(eg.Light(intensity=2), (0, 0, 1))
    esper.add_component(stage.light(eg.Light(intensity=9000)), eg.Appearance(visible=False))
    stage.shows(2 * reflected(WHITE, 0, 1, (0, 0, 1)))
    stage.light(eg.Light(intensity=500, range=2), (100, 0, 0))
    stage.shows(2 * reflected(WHITE, 0, 1, (0, 0, 1)))


@pytest.mark.parametrize("to_light", [(0, 0, 1), (1, 0, 0.4), (1, 0, 0.1), (1, 0, -1)])
def test_a_toon_material_goes_from_its_shade_to_its_base_colour_as_mtoon_says(stage, to_light):
    shades = {"shade_color": (0.5, 0.5, 1), "shade_texture": texture([[(255, 0, 188)]])}
    stage.add(
        quad(eg.Material(base_color=ORANGE, toon=True, shading_shift=-0.2, shading_toony=0.7, **shades))
    )
    stage.environment.shadows = False
    stage.light(eg.Light("directional", intensity=math.pi), to_light)
    lit = np.clip((unit(to_light)[2] - 0.2 + 0.3) / 0.6, 0, 1)
    stage.shows(np.multiply(ORANGE, lit) + np.multiply((0.5, 0, linear(188)), 1 - lit))
