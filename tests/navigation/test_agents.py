"""One agent at a time, with the features that it works beside."""

import copy
import math
import pickle

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.render.navigation_lines import PATH, navigation_lines
from tests.navigation.levels import NOTHING, agent, box, ground, length_of, ramp, until_arrived, wall
from tests.support import (
    DT,
    MANNEQUIN,
    Gltf,
    close,
    issues,
    load_once,
    place,
    rotation_matrix,
    run,
    transform,
    turn,
)

EITHER = pytest.mark.parametrize("more", [(), (eg.CharacterController(),)], ids=["alone", "controller"])


@pytest.fixture
def room(world):
    ground()
    wall(2)
    world.navigation.bake()
    return world


def front(world, entity):
    return rotation_matrix(transform(world, entity).rotation)[:, 2]


@EITHER
@pytest.mark.parametrize("dt", [1 / 15, 1 / 144])
def test_it_goes_through_the_door_at_its_speed_and_faces_its_way(room, more, dt):
    walker, handle = agent(room, (6, 0, -5), (6, 0, 5), *copy.deepcopy(more), speed=3)
    run(room, 1, dt)
    heading = np.array([-5.3, 0, 4.5]) / math.hypot(5.3, 4.5)
    close(handle.velocity, 3 * heading, 0.15)
    close(front(room, walker), heading, 0.05)
    close(handle.path[[0, -1]], [place(room, walker), (6, 0, 5)], 0.25)
    close(1 + until_arrived(room, [walker], 6, dt=dt), (2 * math.hypot(5.3, 4.5) + 1) / 3 + 0.3, 0.3)
    run(room, 0.5, dt)
    close([place(room, walker), handle.velocity], [(6, 0, 5), (0, 0, 0)], 0.11)
    handle.goal = (6, 0, 5)
    assert handle.arrived
    handle.goal = (6, 0, 8)
    assert not handle.arrived


@EITHER
def test_it_follows_the_floor_up_a_ramp(world, more):
    ground()
    y, z = ramp(30)
    box((-2, y - 0.2, z), (2, y, z + 3))
    world.navigation.bake()
    walker, _ = agent(world, (0, 0, -2), (0, y, z + 2), *copy.deepcopy(more))

    def check():
        _, height, along = place(world, walker)
        close(height, np.clip(along * y / z, 0, y), 0.03)

    until_arrived(world, [walker], 4, check)


def test_it_works_below_a_turned_and_scaled_parent(room):
    parent = esper.create_entity(eg.Transform((1, 0, 2), turn((0, 1, 0), 70), (2, 2, 2)))
    walker = room.spawn(NOTHING, eg.NavAgent(goal=(-5, 0, -5)), parent=parent)
    until_arrived(room, [walker], 4)
    close(place(room, walker), (-5, 0, -5), 0.1)


@pytest.mark.parametrize("goal", [(0, 3, 6), (0, 0, 6), (0, 0, 50)])
def test_it_goes_as_near_as_it_can_to_what_it_cannot_reach(world, goal):
    ground()
    box((-10, 0, 4), (10, 3, 10))
    world.navigation.bake()
    walker, handle = agent(world, (5, 0, -2), goal)
    run(world, 3)
    assert (handle.unreachable, handle.arrived) == (True, False)
    close([place(world, walker), handle.velocity], [(0, 0, 3.7), (0, 0, 0)], 0.05)
    handle.goal = (0, 0, 0)
    until_arrived(world, [walker], 2)
    assert not handle.unreachable


def test_it_chases_an_entity_until_that_is_despawned(room):
    prey = esper.create_entity(eg.Transform((5, 0, -3)), controller := eg.CharacterController())
    hunter, handle = agent(room, (5, 0, 5), prey, speed=5)
    controller.walk = (-2, 0, 0)
    run(room, 3)
    controller.walk = (0, 0, 0)
    until_arrived(room, [hunter], 1)
    close(np.linalg.norm(place(room, hunter) - place(room, prey)), 0.3 + 1.8 * 0.3, 0.08)
    transform(room, prey).position = (-8, 0, 8)
    run(room, 0.5)
    assert (handle.goal, handle.arrived) == (prey, False)
    room.despawn(prey)
    run(room, 0.5)
    assert handle.goal is None
    close(handle.velocity, 0)
    with pytest.raises(KeyError, match="cannot chase"):
        handle.goal = prey


def test_it_stops_at_its_distance_but_not_behind_a_wall(room):
    walker, _ = agent(room, (5, 0, -1), (5, 0, 1), stop_distance=3)
    until_arrived(room, [walker], 4)
    assert place(room, walker)[2] > 0
    close(np.linalg.norm(place(room, walker) - (5, 0, 1)), 3, 0.05)


def test_it_goes_on_from_where_it_is_put(room):
    walker, handle = agent(room, (5, 1, -5), (5, 0, 8))
    run(room, 0.5)
    transform(room, walker).position = (5, 0, 4)
    close(until_arrived(room, [walker], 2), 4 / 3.5 + 0.3, 0.2)
    transform(room, walker).position = (50, 0, 0)
    run(room, 0.5)
    assert (handle.unreachable, handle.arrived, handle.path) == (True, False, None)
    close(place(room, walker), (50, 0, 0))


@pytest.mark.parametrize("kind", ["crate", "mover", "controller"])
def test_it_walks_around_what_moves(world, kind):
    ground()
    world.navigation.bake()
    if kind == "controller":
        obstacle = esper.create_entity(eg.Transform(), eg.CharacterController(radius=0.5))
    else:
        obstacle = box(
            (-1, 0, -0.5),
            (1, 1, 0.5),
            eg.RigidBody(mass=50) if kind == "crate" else eg.RigidBody("kinematic"),
        )
    walker, _ = agent(world, (0, 0, -4), (0, 0, 4))

    def check():
        assert obstacle not in [
            hit.entity for hit in world.physics.overlap(np.add(place(world, walker), (0, 0.6, 0)), 0.27)
        ]
        transform(world, obstacle).position += (0.2 * DT * (kind == "mover"), 0, 0)

    until_arrived(world, [walker], 4, check)


def test_it_pushes_through_a_crate_that_fills_the_door(room):
    crate = box((-0.8, 0, -0.3), (0.8, 1, 0.3), eg.RigidBody(mass=5))
    walker, _ = agent(room, (0, 0, -2), (0, 0, 4), eg.CharacterController())
    until_arrived(room, [walker], 8)
    assert place(room, crate)[2] > 0.5


@EITHER
def test_it_crosses_a_link_the_ways_that_it_leads(world, more):
    ground()
    box((-10, 0, 2), (10, 3, 10))
    top = esper.create_entity(eg.Transform((4, 3, 2.5)))
    ladder = esper.create_entity(eg.Transform((4, 0, 1.6)), eg.NavLink(top, two_way=False))
    world.navigation.bake()
    close(world.navigation.path((0, 0, 0), (0, 3, 5)), [(0, 0, 0), (4, 0, 1.6), (4, 3, 2.5), (0, 3, 5)], 1e-4)
    assert world.navigation.path((0, 3, 5), (0, 0, 0)) is None
    walker, handle = agent(world, (0, 0, 0), (0, 3, 5), *copy.deepcopy(more))
    links = set()

    def check():
        links.add(handle.link)
        assert place(world, walker)[2] < 1.8 or place(world, walker)[1] > 2.95

    until_arrived(world, [walker], 5, check)
    assert links == {None, ladder}
    esper.add_component(ladder, eg.NavLink((0, 3, 0.9)))
    handle.goal = (0, 0, 0)
    until_arrived(world, [walker], 5, check)
    world.despawn(ladder)
    assert world.navigation.path((0, 0, 0), (0, 3, 5)) is None


def test_a_link_is_taken_over_a_costly_floor_however_near_its_ends(world):
    ground()
    box((-10, 0, 1), (10, 1, 2), eg.NavArea(50), trigger=True)
    esper.create_entity(eg.Transform((3, 0, 0.5)), eg.NavLink((0, 0, 2)))
    world.navigation.bake()
    close(length_of(world.navigation.path((0, 0, 0.5), (0, 0, 2.5))), 8, 1e-4)


def test_it_feeds_its_speed_to_a_blend_that_is_set_up_after_it(room):
    walker, handle = agent(
        room, (0, 0, -8), (0, 0, 8), prefab=load_once(MANNEQUIN), speed=2, speed_parameter="speed"
    )
    player = room.get(walker, eg.AnimationPlayer)
    player.play(eg.BlendSpace("speed", {"Idle": 0, "Walk": 1.2, "Run": 3}))
    run(room, 0.5)
    close(player.parameters["speed"], 2)
    player.play(eg.BlendSpace("other", {"Idle": 0, "Run": 3}))
    handle.speed = 1
    run(room, 0.5)
    close([player.parameters["speed"], player.parameters["other"]], (1, 0))
    handle.speed_parameter = "sped"
    with pytest.raises(KeyError, match=r"speed_parameter.*speed"):
        room.step(DT)


def test_with_root_motion_the_clip_sets_the_pace_and_the_agent_the_way(room):
    stride = eg.Clip([eg.Channel(0, "position", [0, 1], [(0, 0, 0), (0, 0, 2)])], name="Stride")
    prefab = eg.Prefab(eg.ModelAsset(nodes=[eg.Node("root")], clips=[stride]))
    walker, handle = agent(room, (3, 0, -2), (3, 0, 2), prefab=prefab, speed=5)
    room.get(walker, eg.AnimationPlayer).play("Stride", loop=True, root_motion=True)
    run(room, 1)
    close(np.linalg.norm(handle.velocity), 2, 1e-3)
    close(front(room, walker), handle.velocity / 2, 0.05)
    until_arrived(room, [walker], 3)
    run(room, 1)
    close(place(room, walker), (3, 0, 2), 0.11)


@EITHER
def test_it_rests_while_it_has_fallen_and_goes_on_from_where_it_gets_up(room, more):
    walker, handle = agent(room, (5, 0, -8), (-5, 0, -8), *copy.deepcopy(more), prefab=load_once(MANNEQUIN))
    run(room, 0.5)
    ragdoll = room.get(walker, eg.Ragdoll)
    ragdoll.activate()
    run(room, 2)
    assert place(room, walker)[0] > 0
    close(handle.velocity, 0)
    ragdoll.deactivate()
    stood = place(room, walker)
    room.step(DT)
    close(place(room, walker)[::2], stood[::2], 0.05)
    until_arrived(room, [walker], 4)


def test_a_controller_is_the_games_again_when_the_agent_has_no_goal_or_is_gone(room):
    walker, handle = agent(room, (5, 0, 5), (-5, 0, 5), controller := eg.CharacterController())
    run(room, 0.5)
    handle.goal = None
    run(room, 0.1)
    assert controller.walk == (0, 0, 0)
    controller.walk = (0, 0, 1)
    run(room, 1)
    close(place(room, walker)[2], 6, 0.01)
    handle.goal = (-5, 0, 5)
    run(room, 0.5)
    esper.remove_component(walker, eg.NavAgent)
    run(room, 0.1)
    assert controller.walk == (0, 0, 0)


def test_settings_are_checked_copied_and_set_in_bulk(room):
    for name, value in {"speed": -1, "radius": 0, "goal": (1, math.nan, 0), "acceleration": 0}.items():
        with pytest.raises(ValueError, match=f"NavAgent.{name}"):
            eg.NavAgent(**{name: value})
    handle = pickle.loads(pickle.dumps(eg.NavAgent(speed=2, goal=(1, 0, 2))))
    assert (handle.speed, handle.goal, handle.radius) == (2, (1, 0, 2), None)
    pair = room.spawn_many(NOTHING, [(3, 0, 3), (5, 0, 5)], handle)
    room.agents.write(pair, "speed", [1, 4])
    with pytest.raises(ValueError, match="number 1"):
        room.agents.write(pair, "goal", [(0, 0, 0), (math.inf, 0, 0)])
    close(room.agents.read(pair, "goal"), [(1, 0, 2)] * 2)
    room.agents.write(pair[1:], "goal", pair[0])
    second = room.get(pair[1], eg.NavAgent)
    assert (second.speed, second.goal) == (4, pair[0])
    with pytest.raises(KeyError, match="cannot chase"):
        room.spawn(NOTHING, eg.NavAgent(goal=99999))
    assert len(esper.get_component(eg.NavAgent)) == 2


def test_an_artist_types_areas_links_and_surfaces_in_any_spelling(world):
    nodes = [
        {"name": "mud", "extras": {"nav_area.cost": "4"}},
        {"name": "lava", "extras": {"navArea": "{walkable: no}"}},
        {"name": "foot", "extras": {"nav_link": "top"}},
        {"name": "top", "extras": {"Nav Link": {"to": "0, -3, 1", "two_way": 0}, "nav_surface": True}},
        {"name": "bad", "extras": {"nav_area": 0.5, "nav_lnk": "top"}},
    ]
    file = Gltf(nodes=nodes, scenes=[{"nodes": [0, 1, 2, 3, 4]}])
    prefab = file.load()
    assert "cost must be from 1" in str(prefab.report)
    assert [code for _, code, _ in issues(prefab)] == ["unknown-key", "bad-component"]
    root = world.spawn(prefab)
    mud, lava, foot, top = (world.find(root, node=index) for index in range(4))
    assert [world.get(mud, eg.NavArea), world.get(lava, eg.NavArea)] == [
        eg.NavArea(4),
        eg.NavArea(walkable=False),
    ]
    assert [world.get(foot, eg.NavLink), world.get(top, eg.NavLink)] == [
        eg.NavLink(top),
        eg.NavLink((0, -3, 1), False),
    ]
    assert esper.has_component(top, eg.NavSurface)


def test_the_debug_view_has_the_mesh_and_the_path(room):
    _, handle = agent(room, (5, 0, -5), (5, 0, 5))
    room.step(DT)
    lines = np.concatenate([*navigation_lines(room)])
    is_path = (lines[:, 6:] == np.float32(PATH)).all(axis=1)
    close(lines[is_path, :3], handle.path[:-1], 0.05)
    close(abs(lines[~is_path, :3:2]).max(axis=0), 9.65, 0.06)


@pytest.mark.parametrize("is_chased", [False, True])
def test_agents_with_limbs_do_not_carry_a_player_off(world, is_chased):
    ground(20)
    world.navigation.bake()
    player = world.spawn(load_once(MANNEQUIN), eg.CharacterController())
    starts = np.array([(x, 0, z) for x in (-0.35, 0.35) for z in (3, 4, 5)])
    crowd = world.spawn_many(load_once(MANNEQUIN), starts, eg.NavAgent())
    for member in crowd:
        world.get(member, eg.AnimationPlayer).play("Run")
    world.agents.write(crowd, "goal", player if is_chased else starts - (0, 0, 12))
    run(world, 6)
    assert world.agents.read(crowd, "arrived").sum() >= (3 if is_chased else 6)
    close(place(world, player), 0, 0.3)


@pytest.mark.parametrize("speed", [1.3, 2])
def test_a_blend_in_which_only_some_clips_have_root_motion_does_not_slow_it(room, speed):
    walker, handle = agent(
        room, (5, 0, 5), (1, 0, 5), prefab=load_once(MANNEQUIN), speed=speed, speed_parameter="speed"
    )
    room.get(walker, eg.AnimationPlayer).play(eg.BlendSpace("speed", {"Idle": 0, "Walk": 1.2, "Run": 3}))
    run(room, 1)
    close(handle.velocity, (-speed, 0, 0), 1e-3)
    until_arrived(room, [walker], 3)


def test_it_arrives_at_a_solid_thing_within_its_distance_until_that_is_buried(room):
    chest = box((4.4, 0, 4.4), (5.6, 1.2, 5.6))
    walker, handle = agent(room, (0, 0, 5), chest, stop_distance=2)
    until_arrived(room, [walker], 2)
    close(place(room, walker), (3, 0, 5), 0.1)
    handle.goal = (-5, 0, 5)
    handle.stop_distance = 0.1
    until_arrived(room, [walker], 4)
    box((-6.5, 0, 3.5), (-3.5, 3, 6.5))
    run(room, 1)
    assert (handle.arrived, handle.unreachable) == (False, True)


def felled(world, height=0):
    man = world.spawn(load_once(MANNEQUIN), eg.NavAgent(), position=(0, height, 0))
    (ragdoll := world.get(man, eg.Ragdoll)).activate()
    run(world, 3)
    return man, ragdoll


def test_one_that_has_fallen_on_a_crate_gets_up_on_the_floor_with_no_jump(world):
    world.spawn(eg.shapes.plane(12))
    world.navigation.bake()
    world.spawn(eg.shapes.box((2.5, 0.6, 2.5), mass=200), position=(0, 0.3, 0))
    _, ragdoll = felled(world, 0.65)
    lay_at = ragdoll.position[1]
    ragdoll.deactivate(fade=0.6)
    world.step(DT)
    assert (lay_at > 0.6, ragdoll.position[1]) == (True, pytest.approx(lay_at, abs=0.02))


def test_one_that_lies_off_the_mesh_gets_up_onto_it_with_no_jump(world):
    world.spawn(eg.shapes.box((6, 1, 6)), position=(0, -0.5, 0))
    world.navigation.bake(radius=1)
    man, ragdoll = felled(world)
    world.physics.teleport(man, (2.7, *ragdoll.position[1:]))
    world.step(DT)
    lay_at = world.transforms.read(ragdoll.bones, "world_position")
    ragdoll.deactivate(fade=0.6)
    world.step(DT)
    assert place(world, man)[0] < 2.1 < 2.6 < lay_at[0, 0]
    close(world.transforms.read(ragdoll.bones, "world_position"), lay_at, 0.05)


def test_one_that_lies_on_a_loose_thing_with_no_floor_near_stands_on_that(world):
    world.spawn(eg.shapes.plane(30))
    world.navigation.bake()
    world.spawn(eg.shapes.box((5, 5, 5), mass=2000), position=(0, 2.5, 0))
    man, ragdoll = felled(world, 5.05)
    ragdoll.deactivate()
    close(place(world, man)[1], 5, 0.02)


@pytest.mark.physics("rapier")
def test_a_locked_door_is_a_wall_until_it_is_unlocked(world):
    world.spawn(eg.shapes.box((2, 1, 12)), position=(0, -0.5, 0))
    door = world.spawn(eg.shapes.box((1.9, 2, 0.1), mass=20), eg.Constraint.fixed(), position=(0, 1.05, 0))
    world.navigation.bake()
    guard = world.spawn(load_once(MANNEQUIN), walker := eg.NavAgent(goal=(0, 0, 4)), position=(0, 0, -3))
    run(world, 4)
    assert (walker.unreachable, place(world, guard)[2] < -0.3) == (True, True)
    esper.add_component(door, eg.Constraint.hinge(anchor=(-0.95, 0, 0), axis=(0, 1, 0)))
    run(world, 8)
    assert walker.arrived
