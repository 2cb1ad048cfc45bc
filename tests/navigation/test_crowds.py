"""Many agents together."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.kernels.navigation.search import KEPT, VISITS
from ecs_gltf.navigation.table import AgentTable
from tests.navigation.levels import NOTHING, agent, box, closest_pair, ground, until_arrived, wall
from tests.support import DT, close, load_once, place, run, shared, transform, turn


def block_of(columns, rows, z):
    return np.array(
        [(x - (columns - 1) / 2, 0, z + np.sign(z) * row) for x in range(columns) for row in range(rows)],
        float,
    )


def spawn(world, starts, goals, *components):
    crowd = world.spawn_many(NOTHING, starts, eg.NavAgent(speed=3), *components)
    world.agents.write(crowd, "goal", goals)
    return crowd


def walk_apart(world, crowd, seconds, least=0.54):
    def check():
        assert closest_pair(world, crowd) > least

    return until_arrived(world, crowd, seconds, check)


@pytest.mark.parametrize(("gap", "more"), [(1.0, ()), (2, ()), (1.4, (eg.CharacterController(),))])
def test_two_crowds_get_through_a_doorway_from_both_sides(world, gap, more):
    ground()
    wall(gap)
    world.navigation.bake()
    starts = np.vstack([block_of(5, 4, -4), block_of(5, 4, 4)])
    walk_apart(world, spawn(world, starts, starts * (1, 1, -1), *more), 45)


def test_a_pair_that_meets_in_a_passage_for_one_sorts_itself_out(world):
    ground()
    for side in (-1, 1):
        box((side * 5.25 - 4.75, 0, -3), (side * 5.25 + 4.75, 3, 3))
    world.navigation.bake()
    walk_apart(world, spawn(world, [(0, 0, -6), (0, 0, 6)], [(0, 0, 7), (0, 0, -7)]), 20)


def test_a_circle_swaps_sides(world):
    ground()
    world.navigation.bake()
    angles = np.arange(40) * 2 * np.pi / 40
    starts = 8 * np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    walk_apart(world, spawn(world, starts, -starts), 12)


def test_one_that_has_arrived_in_a_doorway_makes_room_and_goes_back(world):
    ground()
    wall(1)
    world.navigation.bake()
    guard, handle = agent(world, (0, 0, 0), (0, 0, 0))
    walker, _ = agent(world, (0, 0, -5), (0, 0, 5))
    walk_apart(world, [guard, walker], 6)
    assert handle.arrived
    run(world, 3)
    close(place(world, guard), 0, 0.41)


def test_a_crowd_with_one_goal_shares_a_search_gathers_around_it_and_stands_still(world):
    ground(20)
    wall(4, 20)
    world.navigation.bake()
    crowd = spawn(world, block_of(10, 10, -5), (5, 0, 10))
    world.step(DT)
    mesh = world._registry[AgentTable].mesh
    assert all(world.get(one, eg.NavAgent).path is not None for one in crowd)
    assert mesh.work.counts[VISITS] <= KEPT * len(mesh.tables.portals) + len(crowd)
    walk_apart(world, crowd, 25)
    run(world, 3)
    assert np.linalg.norm(world.transforms.read(crowd, "position") - (5, 0, 10), axis=1).max() < 6
    close(world.agents.read(crowd, "velocity"), 0, 0.05)
    world.agents.write(crowd, "goal", (-15, 0, 10))
    run(world, 1)
    assert not world.agents.read(crowd, "arrived").any()


def test_chasers_surround_their_prey_and_follow_when_it_flees(world):
    ground(20)
    world.navigation.bake()
    prey = esper.create_entity(eg.Transform((0, 0, 5)))
    crowd = spawn(world, block_of(6, 5, -2), prey)
    world.agents.write(crowd, "stop_distance", 1)
    for position in ((0, 0, 5), (12, 0, -5)):
        transform(world, prey).position = position
        run(world, 9)
        distances = np.linalg.norm(world.transforms.read(crowd, "position") - position, axis=1)
        arrived = world.agents.read(crowd, "arrived")
        assert distances.max() < 4.5
        assert arrived.sum() >= 4
        assert distances[arrived].max() < 1.4


def test_agents_that_are_spawned_on_one_spot_spread_out(world):
    ground()
    world.navigation.bake()
    crowd = world.spawn_many(NOTHING, [(0, 0, 0)] * 30, eg.NavAgent())
    run(world, 3)
    assert closest_pair(world, crowd) > 0.58
    assert abs(world.transforms.read(crowd, "position")).max() < 4


def test_a_route_longer_than_a_corridor_is_found_piece_by_piece(world):
    box((-1, -1, -1), (800, 0, 1))
    world.navigation.bake()
    walker, _ = agent(world, (0, 0, 0), (795, 0, 0), speed=40, acceleration=100)
    close(until_arrived(world, [walker], 22, dt=0.05), 795 / 40 + 0.7, 0.4)


def test_in_a_dungeon_of_kit_pieces_all_arrive_outside_the_walls_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr("ecs_gltf.scene.storage.thread_pool._NODES_EACH", 100)
    floor, piece = (
        load_once(shared(f"outside/dungeon_kit/{name}.gltf.glb")).with_colliders()
        for name in ("floor_tile_large", "wall")
    )
    walls = np.array(
        [(4 * tile + 2, 0, z) for z in (0, 16, 32) for tile in range(8) if z != 16 or tile % 4 != 1]
    )
    random = np.random.default_rng(0)
    starts, goals = (16 * random.integers(2, size=(2, 200, 3)) + random.uniform(1.2, 14.8, (2, 200, 3))) * (
        1,
        0,
        1,
    )
    ends = []
    for threads in (1, 3):
        with eg.World(threads=threads) as world:
            world.spawn_many(floor, [(x, 0, z) for x in range(2, 32, 4) for z in range(2, 32, 4)])
            world.spawn_many(piece, walls)
            world.spawn_many(piece, walls[:, ::-1], rotations=turn((0, 1, 0), 90))
            world.navigation.bake()
            crowd = spawn(world, starts, goals)

            def check(world=world, crowd=crowd):
                places = world.transforms.read(crowd, "position")[:, None, ::2]
                for flat in (places, places[..., ::-1]):
                    assert (abs(flat - walls[:, ::2]) > (2.1, 0.45)).any(axis=2).all()

            until_arrived(world, crowd, 40, check, dt=1 / 30)
            ends.append([world.transforms.read(crowd, field).tobytes() for field in ("position", "rotation")])
    assert ends[0] == ends[1]
