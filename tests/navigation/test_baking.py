"""What can be walked on, and how the mesh follows the scenery."""

import math
import re

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.navigation.tiles import Tiles
from tests.navigation.levels import agent, box, ground, length_of, points_along, ramp, until_arrived, wall
from tests.physics.test_queries import mesh_of
from tests.support import DT, MANNEQUIN, close, load_once, run, transform, turn

ACROSS = (0, 0, -5), (0, 0, 5)


@pytest.mark.parametrize("radius", [0.2, 0.3, 0.7])
def test_the_mesh_keeps_its_radius_from_walls_and_ledges_and_little_more(world, radius):
    ground(5.03)
    box((2.04, 0, -6), (6, 3, 6))
    world.navigation.bake(radius=radius)
    from_wall = 2.04 - world.navigation.nearest((2, 0, 0))[0]
    from_ledge = 5.03 + world.navigation.nearest((-9, 0, 0))[0]
    assert radius - 1e-4 <= from_wall <= radius * 4 / 3 + 1e-4
    assert radius - 1e-4 <= from_ledge <= radius * 4 / 3 + 1e-4


@pytest.mark.parametrize(("degrees", "is_walkable"), [(20, True), (45, True), (50, False)])
def test_a_ramp_is_walked_up_to_the_steepest_slope(world, degrees, is_walkable):
    ground()
    y, z = ramp(degrees)
    box((-2, y - 0.2, z), (2, y, z + 3))
    world.navigation.bake()
    assert (world.navigation.path((0, 0, -3), (0, y, z + 1.5)) is not None) == is_walkable
    if is_walkable:
        close(world.navigation.nearest((0, y / 2, z / 2)), (0, y / 2, z / 2), 0.01)


@pytest.mark.parametrize(("riser", "is_walkable"), [(0.18, True), (0.3, True), (0.33, False)])
def test_stairs_lead_to_a_floor_above_a_floor(world, riser, is_walkable):
    ground()
    for step in range(14):
        box((-1, 0, 0.3 * step), (1, riser * (step + 1), 0.3 * (step + 1)))
    top = 14 * riser
    box((-4, top - 0.2, 4.2), (4, top, 9))
    world.navigation.bake()
    path = world.navigation.path((3, 0, 7), (3, top, 7))
    assert (path is not None) == is_walkable
    assert not world.navigation.is_clear((3, 0, 7), (3, top, 6))
    if is_walkable:
        assert path[:, 2].min() < 0.6
        close(path[[0, -1], 1], (0, top), 1e-4)


@pytest.mark.parametrize(("lintel", "is_open"), [(1.8, True), (1.75, False)])
def test_a_doorway_needs_headroom(world, lintel, is_open):
    ground()
    wall(2)
    box((-1, lintel, -0.2), (1, 3, 0.2))
    world.navigation.bake()
    assert world.navigation.is_clear(*ACROSS) == is_open


@pytest.mark.parametrize(
    "collider",
    [
        eg.Collider("cylinder", radius=1, height=4),
        eg.Collider("capsule", radius=1, height=4),
        eg.Collider("sphere", radius=1, center=(0, 1, 0)),
        eg.Collider("convex", mesh=eg.shapes.cylinder(1, 4).asset.meshes[0]),
        eg.Collider("mesh", mesh=eg.shapes.cylinder(1, 4).asset.meshes[0]),
    ],
    ids=lambda collider: collider.shape,
)
def test_a_path_rounds_each_kind_of_shape_on_an_endless_plane(world, collider):
    esper.create_entity(eg.Collider("plane"))
    esper.create_entity(eg.Transform(scale=(-1, 1, 1)), collider)
    world.navigation.bake(bounds=((-6, 0, -6), (6, 0, 6)))
    path = world.navigation.path(*ACROSS)
    assert 1.28 < np.linalg.norm(points_along(path), axis=1).min() < 1.5
    assert world.navigation.path((0, 0, -5), (30, 0, 0)) is None


def test_a_terrain_of_many_triangles_has_its_heights(world):
    x, z = np.meshgrid(*[np.linspace(-12, 12, 49)] * 2, indexing="ij")
    grid = np.stack([x, np.sin(x / 3) * np.cos(z / 2), z], axis=2)
    quads = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[:-1, :-1], grid[1:, 1:], grid[1:, :-1]
    esper.create_entity(eg.Collider("mesh", mesh=mesh_of(np.stack(quads, axis=2).reshape(-1, 3))))
    world.navigation.bake()
    assert world.navigation.is_clear(grid[2, 3], grid[-3, -5])
    for point in grid[2:-2:5, 2:-2:5].reshape(-1, 3):
        close(world.navigation.nearest(point), point, 0.01)


def test_only_scenery_that_is_solid_to_characters_is_baked(world):
    ground()
    box((-1, 0, -3), (1, 2, -2), trigger=True)
    box((-1, 0, -2), (1, 2, -1), exclude=["character"])
    box((-1, 0, 0), (1, 2, 1), eg.RigidBody(mass=5))
    world.spawn(load_once(MANNEQUIN), position=(0, 0, 2))
    esper.create_entity(eg.Transform((0, 0, 3)), eg.CharacterController())
    agent(world, (0, 0, 4), None, eg.Collider("sphere", radius=0.5))
    world.navigation.bake()
    assert world.navigation.is_clear(*ACROSS)


def test_a_door_that_opens_and_shuts_bakes_only_its_own_tiles(world, monkeypatch):
    ground(20)
    wall(2, 20)
    door = transform(world, box((-1, 0, -0.1), (1, 3, 0.1)))
    world.navigation.bake()
    baked = []
    bake = Tiles._bake
    monkeypatch.setattr(
        Tiles, "_bake", lambda self, tile, parts: baked.append(tile) or bake(self, tile, parts)
    )
    walker, handle = agent(world, *ACROSS)
    run(world, 2)
    assert handle.unreachable
    for _ in range(30):
        door.position += (0, 0.1, 0)
        world.step(DT)
    until_arrived(world, [walker], 3)
    assert set(baked) == {(-1, -1), (-1, 0), (0, -1), (0, 0)}
    assert len(baked) <= 16
    run(world, 0.5)
    door.position = (0, 1.5, 0)
    assert world.navigation.path(*ACROSS) is None


def test_questions_see_each_change_however_soon_after_the_last(world):
    ground()
    wall(2)
    door = box((-1, 0, -0.1), (1, 3, 0.1))
    world.navigation.bake()
    for width in (0.1, 2) * 3:
        esper.add_component(door, eg.Collider("box", size=(width, 3, 0.2)))
        world.step(DT)
        assert (world.navigation.path(*ACROSS) is None) == (width == 2)
    for height in (9, 1.5) * 3:
        transform(world, door).position = (0, height, 0)
        assert world.navigation.is_clear(*ACROSS) == (height == 9)


def test_a_streamed_chunk_joins_the_mesh_and_leaves_it(world):
    ground(4)
    world.navigation.bake()
    chunk = box((4, -1, -4), (30, 0, 4))
    close(length_of(world.navigation.path((0, 0, 0), (25, 0, 0))), 25)
    world.despawn(chunk)
    assert world.navigation.path((0, 0, 0), (25, 0, 0)) is None


@pytest.mark.parametrize("trigger", [False, True])
@pytest.mark.parametrize(
    ("area", "length"), [(eg.NavArea(1.2), 10), (eg.NavArea(5), 12.0), (eg.NavArea(walkable=False), 12.4)]
)
def test_a_costly_floor_is_walked_around_if_that_is_cheaper(world, trigger, area, length):
    ground()
    world.navigation.bake()
    parent = esper.create_entity(eg.Transform())
    world.set_parent(box((-3, -0.5, -1), (3, 2 * trigger, 1), trigger=trigger), parent)
    world.step(DT)
    esper.add_component(parent, area)
    close(length_of(world.navigation.path(*ACROSS)), length, 0.25)
    esper.remove_component(parent, eg.NavArea)
    close(length_of(world.navigation.path(*ACROSS)), 10)


def test_an_artists_own_mesh_replaces_the_colliders(world):
    ground()
    strip = eg.shapes.plane((0.5, 8), solid=False)
    first = world.spawn(strip, eg.NavSurface(), position=(0, 0, 3.75))
    second = world.spawn(strip, eg.NavSurface(), position=(3.75, 0, 0), rotation=turn((0, 1, 0), 90))
    world.navigation.bake()
    close(length_of(world.navigation.path((0, 0, 7), (7, 0, 0))), 13.6, 0.15)
    world.despawn_many([first, second])
    assert world.navigation.is_clear((0, 0, 7), (7, 0, 0))


def test_a_level_far_from_the_origin_works_alike(world):
    far = np.array([4000, 100, -4000])
    box(far - (5, 1, 5), np.add(far, (5, 0, 5)))
    box(far - (2, 0, 0.2), np.add(far, (2, 3, 0.2)))
    world.navigation.bake()
    walker, _ = agent(world, far - (0, 0, 4), np.add(far, (0, 0, 4)))
    assert until_arrived(world, [walker], 4) > math.hypot(2.3, 4) * 2 / 3.5


def test_a_level_that_is_too_large_is_refused_with_a_cell_size_that_does(world, monkeypatch):
    ground(5)
    world.navigation.bake()
    huge = ground(5000)
    with pytest.raises(ValueError, match=r"10,000 by 10,000 m .* cell_size=1\.1 or more"):
        world.navigation.bake()
    world.despawn(huge)
    assert world.navigation.is_clear((0, 0, 0), (4, 0, 4))
    monkeypatch.setattr("ecs_gltf.navigation.extent.MAX_CELLS", 10_000)
    ground(20)
    with pytest.raises(ValueError, match="cell_size") as refusal:
        world.navigation.bake()
    world.navigation.bake(cell_size=float(re.search(r"cell_size=(\S+)", str(refusal.value))[1]))
    assert world.navigation.is_clear((0, 0, 0), (15, 0, 15))


def test_scenery_too_far_out_is_reported_once_and_the_rest_goes_on(world):
    ground(5)
    world.navigation.bake()
    box((1e5, 0, 1e5), (1e5 + 1, 1, 1e5 + 1))
    box((5, -1, -5), (15, 0, 5))
    with pytest.raises(ValueError, match=r"entity .* cell_size"):
        world.step(DT)
    assert world.navigation.is_clear((0, 0, 0), (12, 0, 0))


def test_progress_is_told_and_a_slow_bake_prints_it(world, monkeypatch, capsys):
    ground()
    shares = []
    world.navigation.bake(on_progress=shares.append)
    close(shares, np.arange(1, 37) / 36)
    monkeypatch.setattr("ecs_gltf.navigation.api._QUIET", -1)
    world.navigation.bake()
    assert "baking the navigation mesh: 50%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"radius": 0}, "radius must be above 0"),
        ({"height": math.nan}, "height must be a finite"),
        ({"max_slope": 45}, "radians"),
        ({"cell_size": 1e-4}, "cell_size must be at least"),
        ({"bounds": (1, 2)}, "bounds must have shape"),
        ({"radius": 20}, "nothing can be walked on"),
    ],
)
def test_bad_arguments_are_explained(world, given, message):
    ground()
    with pytest.raises(ValueError, match=message):
        world.navigation.bake(**given)


def test_asking_before_a_bake_says_what_to_call(world):
    ground()
    navigation = world.navigation
    for ask in (navigation.path, navigation.is_clear):
        with pytest.raises(RuntimeError, match=r"world\.navigation\.bake\(\)"):
            ask(*ACROSS)
    agent(world, *ACROSS)
    with pytest.raises(RuntimeError, match=r"has a goal.*world\.navigation\.bake\(\)"):
        world.step(DT)


def test_chunks_can_stream_for_ever_and_a_thing_can_be_parked_far_off(world):
    chunk = ground(3)
    world.navigation.bake()
    for distance in range(9000, 50000, 9000):
        left = chunk
        chunk = box((distance - 3, -1, distance - 3), (distance + 3, 0, distance + 3))
        assert world.navigation.is_clear((distance, 0, distance), (distance + 2, 0, distance))
        world.despawn(left)


def test_the_inside_of_a_hollow_pillar_is_no_place_to_stand(world):
    ground()
    esper.create_entity(eg.Collider("mesh", mesh=eg.shapes.box((1.4, 6, 1.4)).asset.meshes[0]))
    world.navigation.bake()
    close(world.navigation.nearest((0.3, 0, 0)), (1, 0, 0), 0.01)


def test_coarse_cells_lead_over_no_wall(world):
    ground()
    box((-10, 0, -1), (10, 0.5, 1))
    world.navigation.bake(cell_size=0.5)
    assert world.navigation.path(*ACROSS) is None


def test_a_bridge_that_bobs_a_little_stays_a_way(world):
    for z in (-6, 2):
        box((-3, -1, z), (3, 0, z + 4))
    bridge = transform(world, box((-1, -1, -2), (1, 0, 2)))
    world.navigation.bake()
    for frame in range(30):
        bridge.position = (0, 0.02 * math.sin(frame) - 0.5, 0)
        world.step(DT)
        assert world.navigation.is_clear(*ACROSS)
