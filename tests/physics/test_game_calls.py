"""Velocities, forces, queries, events, groups and compounds."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.collision.scaling import make_solid
from tests.physics.test_bodies import BALL, CUBE, floor, prop
from tests.physics.test_ragdoll import Walker
from tests.physics.test_ragdoll_modes import until_asleep
from tests.support import DT, MANNEQUIN, PLAYGROUND, close, load_once, place, run, transform, turn
from tests.systems.test_frame import Call

pytestmark = pytest.mark.physics

CUBE_MESH = eg.shapes.box().asset.meshes[0]


def test_velocities_can_be_set_and_read(space):
    crate = prop((0, 0, 0))
    space.physics.set_velocity(crate, (1, 2, 3))
    space.physics.set_velocity(crate, angular=(0, 0.5, 0))
    close([space.physics.velocity(crate), space.physics.angular_velocity(crate)], [(1, 2, 3), (0, 0.5, 0)])
    run(space, 1)
    close(place(space, crate), (1, 2, 3), 1e-3)


def test_a_bone_has_the_velocity_of_its_animation(space):
    walker = Walker(space)
    world = space
    world.get(walker.root, eg.AnimationPlayer).pause()
    for _ in range(10):
        transform(world, walker.root).position += (2 * DT, 0, 0)
        world.step(DT)
    close(world.physics.velocity(walker["head"]), (2, 0, 0), 1e-3)
    run(world, 0.1)
    close(world.physics.velocity(walker["head"]), 0)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 60, 1 / 300])
@pytest.mark.parametrize("stage", [eg.Stage.UPDATE, eg.Stage.FIXED])
def test_a_force_gives_newtons_law_at_any_frame_rate(space, dt, stage):
    crate = prop((0, 0, 0), mass=4)
    space.add_system(Call(lambda dt: space.physics.apply_force(crate, (8, 0, 0))), stage)
    run(space, 1, dt)
    close(space.physics.velocity(crate), (2, 0, 0), 0.02)


def test_a_teleport_stops_a_body(space):
    crate = prop((0, 0, 0))
    space.physics.set_velocity(crate, (5, 0, 0), (1, 0, 0))
    run(space, 0.1)
    space.physics.teleport(crate, (0, 9, 0), turn((0, 1, 0), 90))
    run(space, 0.5)
    close(transform(space, crate).world_matrix[:3, 2:], [(1, 0), (0, 9), (0, 0)], 1e-4)


SHAPES = {
    "sphere": BALL,
    "capsule": eg.Collider("capsule", radius=0.5, height=1),
    "box": CUBE,
    "convex": eg.Collider("convex", mesh=CUBE_MESH),
    "mesh": eg.Collider("mesh", mesh=CUBE_MESH),
}


@pytest.mark.parametrize("name", SHAPES)
def test_sphere_casts_and_overlaps(world, name):
    target = esper.create_entity(eg.Transform((0, 0, -40)), SHAPES[name])
    hit = world.physics.spherecast((0, 0, 0), (0, 0, -2), 100, 0.2)
    assert hit.entity == target
    close([hit.distance, *hit.point, *hit.normal], (39.3, 0, 0, -39.5, 0, 0, 1), 5e-3)
    assert world.physics.spherecast((0, 0, 0), (0, 0, -1), 39, 0.2) is None
    assert world.physics.spherecast((0.71, 0, 0), (0, 0, -1), 100, 0.2) is None
    assert world.physics.spherecast((0.69, 0, 0), (0, 0, -1), 100, 0.2).entity == target
    assert world.physics.spherecast((0, 0, -39.4), (0, 0, 1), 100, 0.2) is None
    (near,) = world.physics.overlap((0, 0, -39), 0.6)
    close([near.distance, *near.point], (0.5, 0, 0, -39.5), 5e-3)
    assert (
        world.physics.overlap((0, 0, -39), 0.45) == world.physics.overlap((0, 0, -39), 1, ignore=target) == []
    )


def test_queries_name_the_bone_and_its_surface(world):
    world.spawn(load_once(PLAYGROUND))
    walker = Walker(world, position=(0, 0, 6))
    head = (transform(world, walker["head"]).world_matrix @ (0, 0.05, 0, 1))[:3]
    assert world.physics.spherecast(head + np.array((0, 3, 0)), (0, -1, 0), 9, 0.1).entity == walker["head"]
    assert world.physics.overlap(head, 0.6)[0].entity == walker["head"]
    assert len(world.physics.overlap((0, 1, 6), 3, mask="character")) == 15
    assert world.physics.spherecast(head, (0, -1, 0), 9, 0.1, mask=["World"]).surface == "grass"
    assert world.physics.raycast((0, 3, 6), (0, -1, 0), 9, mask="world").surface == "grass"


def heard(world, seconds, kind, dt=DT):
    events = getattr(world.physics, kind)[:0]
    for _ in range(round(seconds / dt)):
        world.step(dt)
        events += getattr(world.physics, kind)
    return events


@pytest.mark.parametrize("dt", [1 / 20, 1 / 200])
def test_a_contact_begins_once_and_ends_once(world, dt):
    ground = esper.create_entity(
        eg.Transform((0, -0.5, 0)), eg.Collider("box", size=(9, 1, 9), surface="stone")
    )
    ball = prop((1, 1.5, 2), eg.Collider("sphere", radius=0.5, surface="iron"), mass=3)
    (landing,) = heard(world, 2, "contacts", dt)
    assert (landing.a, landing.b, landing.began, landing.surface_a, landing.surface_b) == (
        ball,
        ground,
        True,
        "iron",
        "stone",
    )
    close([landing.point, landing.normal], [(1, 0, 2), (0, 1, 0)], 0.04)
    assert landing.impulse == pytest.approx(3 * math.sqrt(2 * 9.81), rel=0.25)
    world.physics.set_velocity(ball, (0, 9, 0))
    assert [(event.a, event.began) for event in heard(world, 0.5, "contacts", dt)] == [(ball, False)]


def test_falling_asleep_is_no_event(world):
    ground = floor()
    walker = Walker(world)
    walker.ragdoll.activate()
    events = heard(world, 2, "contacts")
    assert {event.b for event in events} == {ground}
    assert {event.a for event in events} <= set(walker.ragdoll.bones)
    until_asleep(world, walker.ragdoll)
    assert heard(world, 1.5, "contacts") == []


def test_a_character_enters_and_leaves_a_trigger_once(world):
    door = world.find(world.spawn(load_once(PLAYGROUND)), "door_trigger")
    walker, seen = Walker(world, position=(-2, 0, -2.9), rotation=turn((0, 1, 0), 90)), []
    for _ in range(200):
        transform(world, walker.root).position += (1.2 * DT, 0, 0)
        seen += [(event, place(world, walker.root)[0]) for event in heard(world, DT, "triggers")]
    assert [event for event, _ in seen] == [
        eg.TriggerEvent(door, walker.root, entered) for entered in (True, False)
    ]
    close([x for _, x in seen], (-1.1, 1.1), 0.35)


def test_triggers_follow_scale_and_masks_and_tell_of_despawns(space):
    zone = eg.Collider("sphere", radius=1, trigger=True, mask="props")
    trigger, crate = esper.create_entity(eg.Transform(), zone), prop((2, 0, 0))
    space.spawn(load_once(MANNEQUIN))
    assert heard(space, 0.1, "triggers") == []
    transform(space, trigger).scale = 1.6
    assert heard(space, 0.1, "triggers") == [eg.TriggerEvent(trigger, crate, True)]
    space.despawn(crate)
    assert heard(space, 0.1, "triggers") == [eg.TriggerEvent(trigger, crate, False)]


@pytest.mark.parametrize(
    ("shelf", "ball", "lands"),
    [
        ({"groups": "glass"}, {}, True),
        ({"groups": "glass"}, {"mask": "world"}, False),
        ({"groups": "Glass"}, {"mask": "world, GLASS"}, True),
        ({"mask": "character"}, {}, False),
        ({"mask": ["debris"]}, {"groups": ["debris", "hot"]}, True),
        ({}, {"mask": ()}, False),
    ],
)
def test_both_masks_must_agree(world, shelf, ball, lands):
    esper.create_entity(eg.Collider("box", size=(3, 1, 3), **shelf))
    falling = prop((0, 1.5, 0), eg.Collider("sphere", radius=0.5, **ball))
    run(world, 1)
    assert (place(world, falling)[1] > 0.9) == lands
    assert world.physics.raycast(place(world, falling) + np.array((0, 0, 5)), (0, 0, -1), 9).entity == falling


def test_one_group_too_many_is_refused(world):
    esper.create_entity(eg.Collider("sphere", radius=1, groups=[f"g{n}" for n in range(12)]))
    world.step(0)
    esper.create_entity(eg.Collider("sphere", radius=1, groups="extra"))
    with pytest.raises(ValueError, match="'extra' is one too many"):
        world.step(0)


def test_a_compound_balances_and_collides_as_its_parts_do(world):
    floor()
    top = eg.Collider("box", size=(2, 0.1, 1), center=(0, 0.95, 0))
    legs = [
        eg.Collider("capsule", radius=0.05, height=0.8, center=(x, 0.45, z))
        for x in (-0.9, 0.9)
        for z in (-0.4, 0.4)
    ]
    table = prop((0, 0.05, 0), eg.Collider("compound", parts=[top, *legs]), mass=20, scale=2)
    ball = prop((-3, 0.5, 0), BALL)
    run(world, 1)
    world.physics.set_velocity(ball, (6, 0, 0))
    run(world, 1.5)
    close(place(world, table), 0, 0.01)
    assert place(world, ball)[0] > 2
    assert world.physics.raycast((1, 5, 0), (0, -1, 0), 9).distance == pytest.approx(3, abs=0.01)
    x, _, z, _ = transform(world, table).world_matrix @ (0.9, 0.5, 0.4, 1)  # It may have turned in landing.
    close((x, z), (1.8, 0.8), 0.05)
    close(world.physics.spherecast((x, 1, 5), (0, 0, -1), 9, 0.1).distance, 5 - z - 0.2, 0.01)
    solid = make_solid(
        eg.Collider("compound", parts=[eg.Collider("box", size=(1, 2, 3), center=(x, 0, 0)) for x in (0, 1)]),
        (1, 1, 1),
        concave=False,
    )
    close(solid.center, (0.5, 0, 0))
    close(solid.inertia, np.diag([13, 13, 8]) / 12)  # as one 2 x 2 x 3 box


def test_tags_by_name_and_nearness(world):
    levels = [world.spawn(load_once(PLAYGROUND), position=(x, 0, 0)) for x in (0, 30, 60)]
    covers = [world.find(level, "cover_node") for level in levels]
    assert world.tagged("cover_node") == covers
    assert world.tagged("coverNode", near=(60, 0, 0), within=30) == [covers[2], covers[1]]
    assert world.tagged("cover_node", below=levels[1]) == [covers[1]]
    world.despawn(levels[0])
    own = esper.create_entity(eg.Tags("cover node, loot"))
    assert world.tagged("cover_node", near=(0, 0, 0)) == [own, *covers[1:]]
    assert world.tagged("physics") == world.tagged("surface") == []


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_sword_is_held_by_its_grab_point_falls_with_its_bearer_and_can_be_dropped(world, scale):
    level = world.spawn(load_once(PLAYGROUND))
    sword, grip, walker = (
        world.find(level, "sword"),
        world.find(level, "grab_here"),
        Walker(world, position=(0, 0, 6), scale=scale),
    )
    world.attach(sword, walker["hand_r"])
    for _ in range(3):
        run(world, 0.3)
        hand, held = (transform(world, entity).world_matrix for entity in (walker["hand_r"], grip))
        close(held[:3] * (scale, scale, scale, 1), hand[:3], 1e-4)
    walker.ragdoll.activate()
    until_asleep(world, walker.ragdoll)
    close(place(world, grip), place(world, walker["hand_r"]), 1e-3)
    walker.ragdoll.deactivate()
    run(world, 0.2)
    world.set_parent(sword, None, keep_world=True)
    run(world, 3)
    assert place(world, sword)[1] < 0.1
    with pytest.raises(KeyError, match=r"'crate_1'.*'grab_here'"):
        world.attach(world.find(level, "crate_1"), walker["hand_r"])


def test_a_long_frame_does_not_strengthen_a_force(world):
    crate = prop((0, 0, 0), mass=1)
    for dt in (DT, 0.5, 0.2, DT):
        world.physics.apply_force(crate, (0, 9.81, 0))
        world.step(dt)
    close(world.physics.velocity(crate), 0, 0.01)


def test_a_teleport_forgets_a_blow_from_before_it(space):
    crate = prop((0, 0, 0))
    space.physics.apply_impulse(crate, (9, 0, 0))
    space.physics.teleport(crate, (0, 1, 0))
    run(space, 0.2)
    close(place(space, crate), (0, 1, 0))
