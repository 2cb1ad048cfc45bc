"""Controllers in awkward places: crevices, roofs, corners, seams, crowds and random levels."""

import math
import sys

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import floor
from tests.physics.test_controller import block, walker
from tests.physics.test_queries import mesh_of, ray_distances
from tests.support import DT, MANNEQUIN, close, load_once, place, rotation_matrix, run, transform, turn

CUBE = eg.shapes.box(1).asset.meshes[0]
NOTHING = eg.Prefab(eg.ModelAsset(nodes=[]))


@pytest.mark.parametrize("slope", [50, 65, 80, 85])
@pytest.mark.parametrize("aside", [0, 0.05])
def test_a_narrow_crevice_holds_a_character_which_can_walk_along_it(world, slope, aside):
    half = 12 / math.tan(math.radians(slope))
    points = np.array([(x, y, z) for x, y in ((0, 0), (-half, 12), (half, 12)) for z in (-9, 9)])
    esper.create_entity(eg.Collider("mesh", mesh=mesh_of(points[[0, 2, 1, 1, 2, 3, 0, 1, 4, 1, 5, 4]])))
    hero, controller = walker((aside, 6, 0))
    run(world, 3)
    held = place(world, hero)
    assert held[1] > 0
    assert controller.ground
    controller.walk = (0, 0, 2)
    run(world, 1)
    close(place(world, hero) - held, (0, 0, 2), 0.05)


@pytest.mark.parametrize("slope", [1, 4, 8, 40])
def test_a_falling_roof_stops_a_character_where_its_crown_touches(world, slope):
    angle = math.radians(slope)
    floor()
    block((0, 1.9 + 0.5 / math.cos(angle), 0), (18, 1, 60), rotation=turn((1, 0, 0), slope))
    hero, _ = walker((0, 0, -1), walk=(1, 0, 3))
    run(world, 3)
    close(place(world, hero), (3, 0, (0.4 - 0.3 / math.cos(angle)) / math.tan(angle)), 0.06)


@pytest.mark.parametrize("degrees", [5, 20, 60, 120])
def test_it_comes_to_rest_in_a_sharp_corner(world, degrees):
    floor()
    for side in (-1, 1):
        rotation = turn((0, 1, 0), side * degrees / 2)
        block(rotation_matrix(rotation) @ (-side * 0.5, 1, -10), (1, 4, 24), rotation=rotation)
    hero, controller = walker((0.05, 0, -9), walk=(0.1, 0, 6))
    run(world, 2.5)
    close(place(world, hero), (0, 0, -0.3 / math.sin(math.radians(degrees / 2))), 0.02)
    close(controller.velocity, 0, 1e-3)


@pytest.mark.parametrize("shape", [eg.Collider("box", size=(1, 1, 1)), eg.Collider("mesh", mesh=CUBE)])
def test_it_slides_evenly_past_the_seams_of_walls_and_floors(world, shape):
    for z in range(12):
        for position in ((0, -0.5, z), (1, 0.5, z), (1, 1.5, z)):
            esper.create_entity(eg.Transform(position), shape)
    _, controller = walker((0.2, 0, 0), walk=(3, 0, 4))
    run(world, 0.1)
    for _ in range(120):
        world.step(DT)
        close(controller.velocity, (0, 0, 4), 0.01)


def test_a_slow_walk_far_from_the_origin_gets_somewhere(world):
    world.spawn(eg.shapes.plane(), position=(4000, 0, 0))
    hero, _ = walker((4000, 0, 0), walk=(0.01, 0, 0.5))
    run(world, 2, 1 / 144)
    close(place(world, hero), (4000.02, 0, 1), 1e-3)


def test_with_no_step_height_it_still_climbs_a_ramp(world):
    block((0, -0.5, 0), (40, 1, 9), rotation=turn((0, 0, 1), 30))
    hero, _ = walker((0, 0.2, 0), step_height=0, walk=(2, 0, 0))
    run(world, 2)
    close(place(world, hero)[0], 4, 0.02)


def test_one_that_stands_up_under_a_ceiling_can_walk_out_but_not_through_a_wall(world):
    floor()
    block((0, 1.7, 0), (4, 1, 4))
    block((-1.5, 1, 0), (1, 2, 4))
    hero, controller = walker(height=1)
    run(world, 0.1)
    controller.height = 1.8
    controller.walk = (-2, 0, 0)
    run(world, 2)
    close(place(world, hero), (-0.7, 0, 0), 1e-3)
    controller.walk = (2, 0, 0)
    run(world, 1)
    close(place(world, hero), (1.3, 0, 0), 1e-3)
    run(world, 1)
    assert place(world, hero)[0] >= 3.3


@pytest.mark.parametrize("speed", [2, 60])
def test_controllers_do_not_walk_through_each_other(world, speed):
    floor()
    angles = np.arange(40) * math.tau / 40
    ring = 6 * np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    roots = world.spawn_many(NOTHING, ring, eg.CharacterController())
    world.controllers.write(roots, "walk", ring * -speed / 6)
    nearest = []
    for _ in range(150):
        world.step(DT)
        places = world.transforms.read(roots, "position")
        nearest.append((np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(40)).min())
    assert min(nearest) == pytest.approx(0.6, abs=1e-3)


def test_a_crowd_moves_alike_on_any_number_of_threads():
    ends = []
    for threads in (1, 2):
        with eg.World(threads=threads) as world:
            world.spawn(eg.shapes.plane())
            random = np.random.default_rng(0)
            roots = world.spawn_many(
                NOTHING, random.uniform(0, 12, (400, 3)) * (1, 0.1, 1), eg.CharacterController()
            )
            world.controllers.write(roots, "walk", random.normal(0, 2, (400, 3)))
            run(world, 0.5)
            ends.append(world.transforms.read(roots, "position"))
    assert np.array_equal(*ends)


def random_level(random):
    """Rolling ground in a walled yard, with tilted boxes as solids or as meshes. Return their frames."""
    heights = random.uniform(0, random.choice([0.3, 1.5]), (9, 9))
    esper.create_entity(eg.Collider("heightfield", heights=heights, size=(16, 1, 16)))
    boxes = [
        ((8 * x, 0, 8 * z), (0, 0, 0, 1), (2 if x else 20, 90, 2 if z else 20))
        for x, z in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    for _ in range(30):
        rotation = turn(random.normal(size=3), random.choice([0, 5, 30, 80]))
        boxes.append((random.uniform((-7, 0, -7), (7, 3, 7)), rotation, random.uniform(0.05, 4, 3)))
    for number, placed in enumerate(boxes):
        collider = eg.Collider("mesh", mesh=CUBE) if number % 2 else eg.Collider("box", size=(1, 1, 1))
        esper.create_entity(eg.Transform(*placed), collider)
    grid = eg.Collider("heightfield", heights=heights, size=(16, 1, 16)).heights
    return boxes, grid.points[grid.triangles] * (16, 1, 16)


def distances_to_boxes(points, boxes):
    """Negative inside."""
    beyond = np.array(
        [abs((points - at) @ rotation_matrix(turned)) - np.divide(size, 2) for at, turned, size in boxes]
    )
    return (np.linalg.norm(beyond.clip(min=0), axis=2) + beyond.max(axis=2).clip(max=0)).min(axis=0)


def walk_randomly(world, seed, rounds):
    random = np.random.default_rng(seed)
    boxes, ground = random_level(random)
    starts = [(x, 7, z) for x in (-5, -2, 2, 5) for z in (-5, -2, 2, 5)]
    roots = world.spawn_many(NOTHING, starts, eg.CharacterController())
    travelled = 0
    feet = np.array(starts)
    for _ in range(rounds):
        world.controllers.write(
            roots, "walk", random.normal(size=(16, 3)) * random.choice([1, 4, 15], (16, 1))
        )
        for root in random.choice(roots, 3).tolist():
            if (controller := world.get(root, eg.CharacterController)).ground:
                controller.jump(6)
        dt = random.choice([1 / 144, DT, 1 / 10])
        for _ in range(8):
            world.step(dt)
            before, feet = feet, world.transforms.read(roots, "position").astype(float)
            travelled += np.linalg.norm(feet - before, axis=1).mean()
            axes = (feet + np.linspace((0, 0.6, 0), (0, 1.5, 0), 4)[:, None]).reshape(-1, 3)
            assert distances_to_boxes(axes, boxes).min() > 0.3 - 1e-3
            assert distances_to_boxes(feet, boxes).min() > -1e-3
        above = feet + np.array([0, 1e-3, 0])
        assert np.isfinite(ray_distances(above, np.tile((0.0, -1, 0), (16, 1)), ground).min(axis=1)).all()
    return travelled


@pytest.mark.parametrize("seed", range(4))
def test_random_walks_never_end_inside_or_below_a_random_level(world, seed):
    assert walk_randomly(world, seed, 30) > 15


def test_a_following_camera_stays_on_its_targets_side_of_a_wall_and_eases_back(world):
    wall = block((0, 0, 2), (20, 20, 0.2))
    hero = world.spawn(load_once(MANNEQUIN))
    camera = esper.create_entity(eg.FollowCamera(hero, distance=6, yaw=0, pitch=0))
    ghost = esper.create_entity(eg.FollowCamera(hero, distance=6, yaw=0, pitch=0, clearance=None))
    world.step(DT)
    close([place(world, camera)[2], place(world, ghost)[2]], (1.9 - 0.2, 6), 1e-4)
    world.despawn(wall)
    world.step(DT)
    assert place(world, camera)[2] < 2
    run(world, 3)
    close(place(world, camera)[2], 6, 1e-3)


@pytest.mark.parametrize("steps_before", [0, 2])
@pytest.mark.parametrize("is_named", [False, True])
def test_foot_ik_goes_on_with_the_leg_that_is_left(world, steps_before, is_named):
    floor()
    root = world.spawn(load_once(MANNEQUIN), position=(0, -0.1, 0))
    feet = [world.find(root, name) for name in ("foot_l", "foot_r")]
    rest = transform(world, feet[1]).world_position[1]
    esper.add_component(root, eg.FootIK(feet=feet if is_named else None))
    run(world, steps_before * DT)
    world.despawn(world.find(root, "shin_l"))
    run(world, 0.2)
    close(place(world, feet[1])[1], rest + 0.1, 1e-3)
    world.despawn(world.find(root, "thigh_r"))
    run(world, 0.1)


@pytest.mark.parametrize(("count", "side"), [(4, 0), (16, 0), (20, 2), (100, 6)])
def test_a_heap_of_controllers_spreads_until_none_overlap(world, count, side):
    floor()
    starts = np.random.default_rng(0).uniform(-side / 2, side / 2, (count, 3)) * (1, 0, 1)
    heap = world.spawn_many(NOTHING, starts, eg.CharacterController())
    run(world, 3)
    places = world.transforms.read(heap, "position")
    assert np.linalg.norm(places - places[:, None], axis=2)[np.triu_indices(count, 1)].min() > 0.595
    close(world.controllers.read(heap, "speed"), 0, 0.02)


def test_absurd_numbers_leave_a_controller_where_it_can_go_on(world):
    floor()
    hero, controller = walker((0, 0, 0), walk=(1e20, 0, 0))
    world.step(DT)
    controller.walk = (0, 0, 0)
    world.step(1e-40)
    transform(world, hero).position = (0, 0, 0)
    controller.walk = (1, 0, 0)
    run(world, 1)
    close(place(world, hero), (1, 0, 0), 1e-3)


def test_the_largest_radius_finds_everything(world):
    blocks = [block((x, 0, 0), (1, 1, 1)) for x in (0, 5, 1e4)]
    assert [hit.entity for hit in world.physics.overlap((0, 0, 0), sys.float_info.max)] == blocks
    assert len(world.transforms.pairs_within(blocks, sys.float_info.max)[0]) == 6


@pytest.mark.parametrize(
    ("middle", "size", "offset", "expected"),
    [
        ((0.5, 2, 0), (0.2, 4, 20), (0.7, 1.5, 0), (0.4 - 0.2, 1.5, 4)),
        ((0, 1.6, 0), (20, 1, 20), (0, 1.5, 0), (0, 1.1 - 0.2, 4)),
    ],
)
def test_a_cameras_offset_does_not_reach_through_a_wall_or_a_ceiling(world, middle, size, offset, expected):
    floor()
    block(middle, size)
    hero = esper.create_entity(eg.Transform())
    camera = esper.create_entity(eg.FollowCamera(hero, offset=offset, distance=4, yaw=0, pitch=0))
    run(world, 0.1)
    close(place(world, camera), expected, 0.02)


def test_any_argument_can_say_how_many_rays_there_are_and_a_mask_is_no_list_of_entities(world):
    wall = block((0, 0, 5), (1, 1, 1))
    other = esper.create_entity(eg.Transform())
    cast = world.physics.raycast_many
    assert cast((0, 0, 0), (0, 0, 1), [1, 10]).hit.tolist() == [False, True]
    assert cast((0, 0, 0), (0, 0, 1), 10, casters=[wall, other]).hit.tolist() == [False, True]
    with pytest.raises(ValueError, match="origins must"):
        cast([(0, 0, 0), (0, 0)], (0, 0, 1), 10)
    with pytest.raises(TypeError, match="not a mask"):
        world.transforms.read(np.array([True, True]), "position")
