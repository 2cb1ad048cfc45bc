import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import PLAYGROUND, close, load_once, place, rotation_matrix, run, transform, turn


def ahead(world, entity):
    return -transform(world, entity).world_matrix[:3, 2]


def test_rays_and_pixels_by_hand(world):
    camera = esper.create_entity(
        eg.Transform((1, 2, 3), turn((0, 1, 0), 90), scale=7), eg.Camera(fov=math.pi / 2)
    )
    world.view.size = (200, 100)
    origin, direction = world.view.ray((200, 0))
    close([origin, direction], [(1, 2, 3), np.array([-1, 1, -2]) / 6**0.5])
    close(world.view.project((-3, 0, 5)), (75, 75), 1e-4)
    assert world.view.project((5, 2, 3)) is None
    esper.add_component(camera, eg.Camera("orthographic", height=4))
    close(world.view.ray((200, 0)), [(1, 4, -1), (-1, 0, 0)])
    close(world.view.project((-30, 1, 5)), (50, 75), 1e-3)


def test_a_narrow_window_keeps_all_that_the_lens_frames(world):
    esper.create_entity(eg.Camera(fov=math.pi / 2, aspect=2))
    world.view.size = (100, 100)
    close(world.view.project((2, 1, -1)), (100, 25))


def test_picking_with_the_pointer(world):
    balls = world.spawn_many(eg.shapes.sphere(), [(-2, 0, 0), (2, 1, 0)])
    esper.create_entity(eg.OrbitCamera(distance=8))
    for ball in balls:
        world.input.move_mouse(*world.view.project(place(world, ball)))
        assert world.physics.raycast(*world.view.ray(), 100).entity == world.find(ball, "sphere")
    world.input.captured = True
    close(np.cross(*world.view.ray()), 0)


def test_which_camera_is_in_use(world):
    assert world.view.camera is None
    authored = world.find(world.spawn(load_once(PLAYGROUND)), "camera")
    assert world.view.camera == authored
    first, second = esper.create_entity(eg.FlyCamera()), esper.create_entity(eg.Camera())
    assert world.view.camera == first
    world.view.camera = second
    assert world.view.camera == second
    world.despawn(second)
    esper.remove_component(first, eg.FlyCamera)
    assert world.view.camera == authored
    with pytest.raises(KeyError, match="has no Camera"):
        world.view.camera = first


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
@pytest.mark.parametrize("lens", [None, eg.Camera(), eg.Camera("orthographic", near=0)])
def test_framing_holds_a_box_snugly(world, scale, lens):
    root = world.spawn(eg.shapes.box((1, 3, 2), solid=False), position=(5 * scale, 0, 0), scale=scale)
    if lens:
        esper.create_entity(lens, eg.Transform(rotation=turn((1, 2, 0), 50)))
    world.view.frame()
    world.step(0)
    pixels = np.array([world.view.project(point) for point in world.vertices(world.find(root, "box"))])
    assert 0.4 < abs(pixels / world.view.size - 0.5).max() < 0.5


def test_orbiting(world):
    orbit = eg.OrbitCamera((0, 1, 0), 2, yaw=math.pi / 2, pitch=math.pi / 6)
    camera, idle = esper.create_entity(orbit), esper.create_entity(eg.OrbitCamera())
    world.input.move_mouse(100, 0)
    world.step(0)
    close([place(world, camera), ahead(world, camera)], [(3**0.5, 2, 0), (-(3**0.5) / 2, -0.5, 0)])
    world.input.press("mouse_left")
    world.input.move_mouse(150, 9999)
    world.input.turn_wheel(1)
    world.step(0)
    assert orbit.yaw < math.pi / 2 > orbit.pitch > 1.5
    assert orbit.distance < 2
    assert world.get(idle, eg.OrbitCamera) == eg.OrbitCamera()


def test_panning_keeps_the_target_under_the_pointer(world):
    esper.create_entity(eg.OrbitCamera())
    world.input.press("mouse_middle")
    world.input.move_mouse(30, -20)
    world.step(0)
    close(world.view.project((0, 0, 0)), (670, 340), 0.01)


def test_flying_starts_from_where_the_camera_looks(world):
    parent = esper.create_entity(eg.Transform((0, 5, 0), turn((0, 1, 0), 90), scale=3))
    camera = esper.create_entity(eg.Transform(parent=parent), eg.FlyCamera(speed=2))
    world.input.press("w")
    run(world, 1)
    close([place(world, camera), ahead(world, camera) / 3], [(-2, 5, 0), (-1, 0, 0)], 1e-4)
    world.input.release("w")
    world.input.press("mouse_right")
    world.input.move_mouse(100, 50)
    world.step(0.1)
    _, y, z = ahead(world, camera)
    assert max(y, z) < -0.3  # down, and to its right


@pytest.mark.parametrize("dt", [1 / 30, 1 / 240])
def test_following_lags_alike_at_any_frame_rate(world, dt):
    hero = esper.create_entity(eg.Transform())
    camera = esper.create_entity(eg.FollowCamera(hero, 3, offset=(0, 1, 0), yaw=0, pitch=0, lag=0.5))
    world.step(0)
    transform(world, hero).position = (10, 0, 0)
    run(world, 0.5, dt)
    close(place(world, camera), (10 * (1 - math.exp(-1)), 1, 3), 1e-4)
    world.despawn(hero)
    run(world, 0.5, dt)
    close(place(world, camera)[0], 10 * (1 - math.exp(-1)), 1e-4)


@pytest.mark.parametrize("point", [(4, 1, -2), (0, 9, 0)])
def test_look_at_below_a_turned_and_stretched_parent(world, point):
    parent = esper.create_entity(eg.Transform(rotation=turn((1, 1, 0), 70), scale=(1, 2, 3)))
    child = esper.create_entity(eg.Transform(parent=parent))
    transform(world, child).look_at(point)
    close(ahead(world, child) / np.linalg.norm(ahead(world, child)), point / np.linalg.norm(point))
    loose = eg.Transform()
    loose.look_at(point)
    close(rotation_matrix(loose.rotation)[1, 0], 0)  # Its X stays level.


def test_input_edges_last_for_one_whole_step(world):
    seen = []

    class Watch(esper.Processor):
        def process(self, dt):
            keys = world.input
            seen.append(
                (keys.pressed("W"), keys.held("w"), keys.released("w"), keys.mouse_motion, keys.wheel)
            )

    world.add_system(Watch(), eg.Stage.LATE)
    world.input.press("w")
    world.input.move_mouse(3, 4)
    world.input.move_mouse(5, 5)
    world.input.turn_wheel(-2)
    world.step(0)
    world.input.press("w")
    world.step(0)
    world.input.release("w")
    world.step(0)
    still = ((0, 0), 0)
    assert seen == [
        (True, True, False, (5, 5), -2),
        (False, True, False, *still),
        (False, False, True, *still),
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda world: world.input.held("spcae"), "'space'"),
        (lambda world: world.input.held(32), "by name"),
        (lambda world: setattr(world.environment, "shadow", False), "'shadows'"),
        (lambda world: setattr(world.environment, "sky", (1, 2)), "Environment.sky"),
        (lambda world: setattr(world.debug, "weights", "head"), "entity id"),
        (lambda world: eg.Text(anchor="topleft"), "'top_left'"),
        (lambda world: eg.OrbitCamera(distance=0), "above 0"),
        (lambda world: eg.Material(base_color_texture="wood.png"), "a Texture"),
    ],
)
def test_mistakes_are_named_where_they_are_made(world, mistake, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        mistake(world)


def test_a_following_camera_is_in_place_before_any_step_and_needs_a_real_target(world):
    hero = esper.create_entity(eg.Transform((5, 0, 0)))
    esper.create_entity(eg.FollowCamera(hero, 3, offset=(0, 1, 0), yaw=0, pitch=0))
    close(world.view.ray().origin, (5, 1, 3))
    esper.create_entity(eg.FollowCamera(9999))
    with pytest.raises(KeyError, match="9999"):
        world.step(0)


def test_the_wheel_zooms_an_orthographic_orbit(world):
    esper.create_entity(eg.OrbitCamera(yaw=0), eg.Camera("orthographic"))
    before, _ = world.view.project((0.5, 0, 0))
    world.input.turn_wheel(3)
    world.step(0)
    assert world.view.project((0.5, 0, 0))[0] > before + 50


def test_the_automatic_view_leaves_out_the_ground(world):
    world.spawn(eg.shapes.plane(1000, solid=False))
    world.spawn(eg.shapes.box(solid=False))
    assert np.linalg.norm(world.view.ray().origin) < 5


def test_motion_before_a_press_is_no_part_of_a_drag(world):
    world.input.move_mouse(400, 0)
    world.input.press("mouse_left")
    world.input.move_mouse(410, 5)
    world.input.release("mouse_left")
    world.input.move_mouse(0, 0)
    assert (world.input.dragged("mouse_left"), world.input.dragged("mouse_right")) == ((10, 5), (0, 0))


def test_a_follow_camera_that_is_backed_against_a_wall_looks_down_on_its_target(world):
    world.spawn(eg.shapes.box((9, 9, 1)), position=(0, 0, 0.8))
    hero = esper.create_entity(eg.Transform())
    camera = world.get(esper.create_entity(eg.FollowCamera(hero, yaw=0), eg.Transform()), eg.Transform)
    world.step(0.1)
    assert (camera.position[1] > 2.4, camera.position[2] < 0.11) == (True, True)
    close(world.view.project((0, 1.2, 0)), np.divide(world.view.size, 2), 0.5)


def test_single_finds_the_only_one_and_a_frozen_component_says_how_to_change_it(world):
    lamps = [esper.create_entity(eg.Light(intensity=power)) for power in (1, 2)]
    with pytest.raises(KeyError, match="one entity with a Light, and there are 2"):
        world.single(eg.Light)
    world.despawn(lamps[0])
    entity, light = world.single(eg.Light)
    assert (entity, light.intensity) == (lamps[1], 2)
    with pytest.raises(AttributeError, match=r"add_component.*replace\(old, intensity="):
        light.intensity = 3
