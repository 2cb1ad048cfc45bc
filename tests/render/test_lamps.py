import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import WHITE, linear, matt, quad, reflected
from tests.support import MANNEQUIN, close, load_once, turn

WALL = eg.shapes.box((0.05, 2, 2), solid=False)


def lit(stage, *points):
    return (stage.at(*points).max(axis=1) > 0.005).tolist()


@pytest.mark.parametrize("kind", ["point", "spot"])
def test_a_wall_keeps_a_lamps_light_out(stage, kind):
    stage.add(quad(matt()))
    stage.world.spawn(WALL, position=(0, 0, 0.9))
    lamp = stage.light(eg.Light(kind, outer_angle=1.4), (-0.5, 0, 0.5))
    assert lit(stage, (-0.5, 0), (-0.1, 0.5), (0.1, 0), (0.3, -0.6)) == [True, True, False, False]
    esper.add_component(lamp, eg.Light(kind, outer_angle=1.4, casts_shadow=False))
    assert lit(stage, (0.1, 0)) == [True]


@pytest.mark.parametrize("way", [*np.eye(3), *-np.eye(3), (1, 1, -1)], ids=str)
def test_each_face_has_its_shadow_where_a_ray_says_and_no_acne(opengl, world, way):
    world.environment.ambient, world.environment.sun_color = 0, (0, 0, 0)
    lamp = np.array([3.0, -2, 5])
    esper.create_entity(eg.Light(intensity=8, range=20), eg.Transform(lamp))
    frame = eg.Transform(lamp)
    frame.look_at(lamp + way, (0.3, 0.8, 0.1))
    top = esper.create_entity(frame)
    world.spawn(eg.shapes.card(6), parent=top, position=(0, 0, -4))
    world.spawn(eg.shapes.card(0.5), parent=top, position=(0.5, 0.25, -2))
    esper.create_entity(eg.Camera("orthographic", height=4, far=2), eg.Transform((0, 0, -3), parent=top))
    with eg.Renderer(world, size=(64, 64), samples=1) as renderer:
        dark = renderer.capture().max(axis=2) < 10
    assert np.argwhere(dark).tolist() == [[y, x] for y in range(16, 32) for x in range(40, 56)]


@pytest.mark.parametrize("side", [10, 24])
@pytest.mark.parametrize("projection", ["orthographic", "perspective"])
def test_every_lamp_makes_its_pool(stage, side, projection):
    esper.add_component(stage.camera, eg.Camera(projection, fov=0.25, far=30))
    floor = stage.add(quad(matt()), rotation=turn((1, 0, 0), -40))
    spots = (np.indices((side, side)).reshape(2, -1).T + 0.5) * 2 / side - 1
    for spot in spots:
        light = eg.Light(intensity=0.3 / side**2, range=0.9 / side)
        esper.create_entity(light, eg.Transform((*spot, 0.5 / side), parent=floor))
    matrix = stage.world.get(floor, eg.Transform).world_matrix
    with eg.Renderer(stage.world, size=(500, 500), samples=1) as renderer:
        picture = linear(renderer.capture())[..., 0]
    centres, corners = (
        [
            picture[int(y), int(x)]
            for x, y in (stage.world.view.project((matrix @ (*at, 0, 1))[:3]) for at in places)
        ]
        for places in (spots, spots - 0.99 / side)
    )
    expected = 1.2 * (1 - (5 / 9) ** 4) * reflected(WHITE, 0, 1, (0, 0, 1), to_eye=(0, -0.64, 0.77))[0]
    close(centres, [expected] * side**2, 0.04)
    assert max(corners) == 0


def test_what_keeps_still_is_drawn_once_and_every_change_shows(stage):
    world = stage.world
    stage.add(quad(matt()))
    block = world.spawn(WALL, eg.Appearance(), position=(0, 0, 0.9))
    lamp = stage.light(eg.Light(), (-0.5, 0, 0.5))
    changes = [
        (lambda: None, False),
        (lambda: setattr(world.get(block, eg.Transform), "position", (0.6, 0, 0.9)), True),
        (lambda: setattr(world.get(lamp, eg.Transform), "position", (0.9, 0, 0.5)), False),
        (lambda: setattr(world.get(block, eg.Appearance), "visible", False), True),
        (lambda: world.spawn(WALL, position=(0.5, 0, 0.9)), False),
    ]
    for change, is_lit in changes:
        change()
        assert lit(stage, (0.3, 0)) == lit(stage, (0.3, 0)) == [is_lit]
        assert stage.renderer.stats.draws == stage.renderer.stats.instances


def test_a_character_casts_its_pose_beside_a_level_that_is_not_drawn_again(stage):
    stage.add(quad(matt()), scale=3)
    hero = stage.world.spawn(load_once(MANNEQUIN), position=(2, -1.3, 2))
    stage.light(eg.Light(intensity=30), (4, 0, 4))
    assert lit(stage, (0, 0), (-0.95, 0.95)) == [False, True]
    stage.world.get(hero, eg.Transform).position = (2, 3, 2)
    assert lit(stage, (0, 0)) == [True]


def test_a_shadow_changes_hands_gradually(stage):
    stage.add(quad(matt()))
    stage.world.spawn(WALL, position=(0, 0, 0.9))
    stage.environment.shadowed_lamps = 1
    stage.light(eg.Light(color=(1, 0, 0), intensity=4), (-0.5, 0, 0.5))
    green = stage.light(eg.Light(color=(0, 1, 0), intensity=0.2), (0.5, 0, 0.5))
    leaks = [stage.at((0.3, 0), (-0.3, 0))]
    esper.add_component(green, eg.Light(color=(0, 1, 0), intensity=400))
    stage.environment.exposure = 1
    leaks += [stage.at((0.3, 0), (-0.3, 0)) for _ in range(45)]
    red, greens = np.array(leaks)[:, 0, 0], np.array(leaks)[:, 1, 1]
    assert (red[0], red[-1] > 0.5, greens[0] > 0, greens[-1]) == (0, True, True, 0)
    assert abs(np.diff(red)).max() < 0.07 * red[-1]


def test_a_lamp_shines_out_of_its_own_bulb(stage):
    stage.add(quad(matt()))
    stage.world.spawn(
        eg.shapes.sphere(0.1, material=matt(double_sided=True), solid=False), position=(0, 0, 1)
    )
    stage.light(eg.Light(), (0, 0, 1))
    assert lit(stage, (0.5, 0)) == [True]


@pytest.mark.parametrize("height", [0.3, 0.8], ids=["in its cup", "above it"])
def test_a_torch_does_not_shade_its_flame(stage, height):
    stage.add(quad(matt()))
    torch = eg.shapes.box((0.55, 1.06, 0.62), material=matt(double_sided=True), solid=False)
    stage.world.spawn(torch, position=(0, 0, 0.5))
    stage.light(eg.Light(intensity=10), (0, height, 0.5))
    assert lit(stage, (0.1, -0.9)) == [True]


def test_a_wall_of_small_blocks_has_no_hole_beside_a_lamp(stage):
    stage.add(quad(matt()))
    blocks = [(0, y, z) for y in np.arange(-1, 1.1, 0.5) for z in (0.25, 0.75)]
    stage.world.spawn_many(eg.shapes.box(0.5, solid=False), blocks)
    stage.light(eg.Light(), (-0.3, 0, 0.75))
    assert lit(stage, (-0.6, 0), (0.8, 0)) == [True, False]


def test_a_lamp_that_reaches_far_does_not_shine_through_the_wall_that_it_hangs_on(stage):
    stage.add(quad(matt()))
    stage.world.spawn(WALL, position=(0, 0, 0.9))
    stage.light(eg.Light(intensity=1000), (-0.05, 0, 0.2))
    assert lit(stage, (-0.6, 0), (0.8, 0)) == [True, False]


def test_an_appearance_can_let_light_through(stage):
    stage.add(quad(matt()))
    wall = stage.world.spawn(WALL, look := eg.Appearance(casts_shadow=False), position=(0, 0, 0.9))
    stage.light(eg.Light(), (-0.5, 0, 0.5))
    assert lit(stage, (0.3, 0)) == [True]
    before = stage.world.snapshot()
    look.casts_shadow = True
    assert lit(stage, (0.3, 0)) == [False]
    stage.world.restore(before)
    assert (lit(stage, (0.3, 0)), stage.world.get(wall, eg.Appearance).casts_shadow) == ([True], False)


def test_shadows_change_hands_at_once_after_a_camera_cut(stage):
    stage.add(quad(matt()))
    stage.world.spawn(WALL, position=(0, 0, 0.9))
    stage.environment.shadowed_lamps = 1
    stage.light(eg.Light(color=(1, 0, 0), range=3), (-0.5, 0, 0.5))
    stage.light(eg.Light(color=(0, 1, 0), intensity=0.45, range=16), (-0.5, 0, 25))
    camera = stage.world.get(stage.camera, eg.Transform)
    camera.position = (0, 0, 28)
    assert lit(stage, (0.3, 0)) == [True]
    camera.position = (0, 0, 10)
    assert lit(stage, (0.3, 0)) == [False]
