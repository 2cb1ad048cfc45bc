"""Other people's KHR and OMI physics scenes, against what their own numbers say."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, close, load_once, place, run, shared, transform

G = 9.81
MATRIX = [number for number in range(36) if number not in (2, 7, 12, 17, 22, 27, 32)]
on_rapier = pytest.mark.physics("rapier")


class Scene:
    """A spawned file, whose nodes go by index or name."""

    def __init__(self, world, path):
        self.prefab = load_once(shared(f"outside/{path}"))
        assert not self.prefab.report.issues
        self.world = world
        self.root = world.spawn(self.prefab)

    def __getitem__(self, node):
        return self.world.find(self.root, **{"node" if isinstance(node, int) else "name": node})

    def at(self, node):
        return place(self.world, self[node])

    def axes(self, node):
        axes = transform(self.world, self[node]).world_matrix[:3, :3]
        return axes / np.linalg.norm(axes, axis=0)

    def frames(self, seconds):
        for _ in range(round(seconds / DT)):
            self.world.step(DT)
            yield

    @property
    def dynamic(self):
        bodies = [node.rigid_body for node in self.prefab.asset.nodes]
        return [index for index, body in enumerate(bodies) if body and body.motion == "dynamic"]


def khr(world, name):
    return Scene(world, f"khr_physics/tests/RigidBodies_{name}.gltf")


def sample(world, name):
    return Scene(world, f"khr_physics/samples/{name}.glb")


def omi(world, name):
    return Scene(world, f"omi_physics/{name}.gltf")


@pytest.mark.physics
@pytest.mark.parametrize("number", MATRIX)
def test_every_kind_of_shape_lands_on_every_other(world, number):
    # Sphere, box, capsule, cylinder, and two of meshes that stand on their origins.
    top = (1, -0.5, 1, 1, 0, 0)[number // 6]
    half_height = (1, 0.5, 0.75, 0.5, 0, 0)[number % 6]
    scene = khr(world, f"ColliderTypeMatrix_{number:02}")
    run(world, 2.5)
    assert scene.at(scene.dynamic[0])[1] == pytest.approx(top + half_height, abs=0.03)


@pytest.mark.physics
def test_a_filter_lets_a_ball_through_the_floor(world):
    scene = khr(world, "CollisionFilter_00")
    run(world, 1.5)
    close([scene.at(0)[1], scene.at(1)[1]], [1, 5 - G / 2 * 1.5**2], 0.07)


@pytest.mark.physics
def test_each_part_has_its_own_filter(world):
    scene = khr(world, "CollisionFilter_02")
    run(world, 2)
    close([scene.at(0)[1], scene.at(3)[1]], [1.5, -0.5], 0.01)


@on_rapier
def test_a_fixed_joint_holds(world):
    scene = khr(world, "Joint_00")
    run(world, 1)
    close(scene.at(3), (0, -1, 0), 1e-3)
    close(scene.axes(3), np.eye(3), 1e-3)


@on_rapier
@pytest.mark.parametrize(("number", "axis"), [(1, (1, 0, -1)), (2, (1, 0, 0)), (4, (0, 0, 1))])
def test_a_box_swings_from_its_corner(world, number, axis):
    scene = khr(world, f"Joint_{number:02}")
    lowest = 0
    for _ in scene.frames(2):
        close(scene.at(1), scene.at(2), 2e-3)
        close(scene.axes(3) @ axis, axis, 0.01)
        lowest = min(lowest, scene.at(3)[1])
    assert lowest == pytest.approx(-0.5 - math.sqrt(0.75 if number == 1 else 0.5), abs=0.005)


@on_rapier
def test_a_slider_passes_through_its_partner_and_stops(world):
    scene = khr(world, "Joint_05")
    run(world, 2)
    close(scene.at(3), (math.sqrt(2), -math.sqrt(2), 0), 0.005)
    close(scene.axes(3), scene.axes(0), 1e-3)


@on_rapier
def test_a_rope_is_never_longer_than_it_is(world):
    scene = khr(world, "Joint_07")
    lengths = [math.dist(scene.at(1), scene.at(2)) for _ in scene.frames(3)]
    assert lengths[0] < 0.75
    assert max(lengths) == pytest.approx(1, abs=0.01)


@on_rapier
def test_a_motor_spins_up_at_the_rate_of_its_damping(world):
    scene = khr(world, "Joint_09")
    for second in range(1, 6):
        run(world, 1)
        close(world.physics.angular_velocity(scene[3]), (math.pi / 2 * (1 - math.exp(-second)), 0, 0), 0.01)
    close(scene.at(3), (1, 0, 0), 1e-3)


@on_rapier
def test_restitution_takes_the_maximum(world):
    scene = khr(world, "Materials_00")
    run(world, 1)
    peaks = np.max([(scene.at(0)[1], scene.at(1)[1]) for _ in scene.frames(1.2)], axis=0)
    close(np.sqrt((peaks - 1) / 4), (0.5, 1), 0.02)


@pytest.mark.physics
def test_friction_takes_the_average(world):
    scene = khr(world, "Materials_02")
    start = scene.at(1)
    run(world, 1)
    speed = np.linalg.norm(world.physics.velocity(scene[0]))
    assert speed == pytest.approx(G * math.sqrt(0.5) * (1 - 0.3), 0.03)
    close(scene.at(1), start, 0.01)


@pytest.mark.physics
@pytest.mark.parametrize(("number", "travel", "angle"), [(0, 0, 0), (1, 2, 0), (2, 0, 2)])
def test_a_weightless_body_keeps_the_velocity_that_it_starts_with(world, number, travel, angle):
    scene = khr(world, f"MotionProperties_{number:02}")
    run(world, 2)
    close(scene.at(0), (travel, 0, 0), 1e-3)
    close(scene.axes(0)[:, 1], (0, math.cos(angle), math.sin(angle)), 1e-3)


@pytest.mark.physics
def test_a_kinematic_body_neither_falls_nor_is_pushed_out(world):
    scene = khr(world, "MotionProperties_05")
    run(world, 1)
    close(scene.at(1), (0, 0.5, 0))


@pytest.mark.physics
def test_a_collision_keeps_momentum(world):
    scene = khr(world, "MotionProperties_06")
    run(world, 1)
    light, heavy, first, second = (world.physics.velocity(scene[node])[0] for node in range(4))
    assert (light + first, 100 * heavy + second) == pytest.approx((5, 500), 1e-3)
    assert (light, first, second) == pytest.approx((2.5, 2.5, 500 / 101), 0.02)


@pytest.mark.physics("bullet")
@pytest.mark.parametrize("name", ["Materials_00", *(f"Joint_{n:02}" for n in (0, 1, 2, 4, 5, 7, 9))])
def test_what_pybullet_cannot_do_names_rapier(world, name):
    def play():
        khr(world, name)
        run(world, 2)

    with pytest.raises(NotImplementedError, match="Rapier"):
        play()


@pytest.mark.physics
def test_the_filtering_sample(world):
    scene = sample(world, "Filtering")
    run(world, 2.5)
    on_ground = 0.304 / 2 + 0.5
    heights = [scene.at(name)[1] for name in ("DynamicBlue", "DynamicGreen", "DynamicGreen.001")]
    close(heights, (on_ground, 2.204 + 1, on_ground), 0.01)
    assert scene.at("DynamicChildGreen")[1] == pytest.approx(2.204 + 1, abs=0.05)


@pytest.mark.physics
def test_the_friction_sample(world):
    scene = sample(world, "Materials_Friction")
    normal = scene.axes("SlopedFloor")[:, 1]
    slope = math.acos(normal[1])
    downhill = normal * normal[1] - (0, 1, 0)
    run(world, 0.6)
    before = [world.physics.velocity(scene[node]) for node in (3, 4)]
    run(world, 0.5)
    for node, velocity, friction in zip((3, 4), before, (0.547 / 2, 0.024 / 2), strict=True):
        gain = (world.physics.velocity(scene[node]) - velocity) @ downhill / np.linalg.norm(downhill)
        assert gain / 0.5 == pytest.approx(G * (math.sin(slope) - friction * math.cos(slope)), abs=0.1)


@pytest.mark.physics
def test_every_shape_of_the_sample_lands_on_its_mesh(world):
    scene = sample(world, "ShapeTypes")
    landed = {contact.a for _ in scene.frames(1.5) for contact in world.physics.contacts}
    assert len(scene.dynamic) == 9
    assert len(landed) >= 9
    assert min(scene.at(node)[1] for node in scene.dynamic) > 0.9  # Free fall would end at -6.


@on_rapier
def test_the_joints_sample(world):
    scene = sample(world, "JointTypes")
    pivots = [(2, 0), (4, 3), (12, 10), (14, 13), (31, 29), (38, 37), (42, 34), (45, 44)]
    slides = []
    lifts = []
    for _ in scene.frames(4):
        for a, b in pivots:
            close(scene.at(a), scene.at(b), 0.01)
        close(scene.axes(12)[:, 2], scene.axes(10)[:, 2], 0.01)
        close((scene.at(24) - scene.at(26)) @ scene.axes(26), 0, 0.27)
        assert scene.axes(42)[:, 0] @ scene.axes(34)[:, 0] > math.cos(math.radians(48))
        slides.append((scene.at(21) - scene.at(19)) @ scene.axes(21))
        lifts.append(scene.at(49)[1] - scene.at(51)[1])
    close([np.min(slides, axis=0), np.max(slides, axis=0)], [(0, -0.5, 0), (0, 0.5, 0)], 0.02)
    close(world.physics.angular_velocity(scene[20]), (0, 0, -math.pi / 2), 0.01)
    close(world.physics.angular_velocity(scene[47]), (0, 0, -1.57 * (1 - math.exp(-4))), 0.03)
    # The spring swings about where it bears the weight, and loses a little to its damper.
    assert max(lifts) == pytest.approx((1.2 - G / 10) * (1 + math.exp(-0.05 * math.pi / 10**0.5)), 0.02)


@on_rapier
def test_the_robot_sample_walks_on_its_motor(world):
    prefab = load_once(shared("outside/khr_physics/samples/Robot_skinned/Robot_skinned.gltf"))
    # The textures were not copied with it.
    assert {issue.pointer.split("/")[1] for issue in prefab.report.issues} <= {"images", "extensionsUsed"}
    body = transform(world, world.find(world.spawn(prefab), node=39))
    run(world, 1)
    start = np.array(body.world_position)
    run(world, 2)
    assert math.dist(start[::2], np.array(body.world_position)[::2]) > 0.015
    assert body.world_position[1] == pytest.approx(start[1], abs=0.02)
    for _, constraint in esper.get_component(eg.Constraint):
        assert constraint.active
        assert "x" in constraint._free_axes or np.linalg.norm(constraint.offset) < 0.002


@pytest.mark.physics
@pytest.mark.parametrize(
    ("make", "name", "triggers"),
    [(sample, "Triggers", ["ChildA", "ChildB", "Standalone"]), (omi, "triggers", ["Triggers", "Standalone"])],
)
def test_a_cube_falls_through_triggers_that_each_tell_once(world, make, name, triggers):
    scene = make(world, name)
    events = [event for _ in scene.frames(1.5) for event in world.physics.triggers]
    assert sorted(event.trigger for event in events if event.entered) == sorted(
        map(scene.__getitem__, triggers)
    )
    assert {event.entity for event in events} == {scene["Cube"]}
    assert scene.at("Cube")[1] == pytest.approx(0.13, abs=0.01)


def reach(world, direction, through=(0, 0, 0)):
    """How far the solid things extend from a point, or None."""
    hit = world.physics.raycast(np.multiply(direction, 9) + through, np.negative(direction), 18)
    return hit and 9 - hit.distance


@pytest.mark.physics
@pytest.mark.parametrize(
    ("name", "half_sizes"),
    [
        ("box_collider", (0.5, 0.5, 0.5)),
        ("default_box", (0.5, 0.5, 0.5)),
        ("sphere_collider", (0.5, 0.5, 0.5)),
        ("capsule_collider", (0.5, 1, 0.5)),
        ("cylinder_collider", (0.5, 1, 0.5)),
        ("static_body_motion", (0.5, 1, 1.5)),
        ("static_compound_collider", (0.5, 1, 1.5)),
        ("static_with_trigger", (0.5, 0.5, 0.5)),
        ("two_boxes", (-0.5, None, None)),
        ("trigger_box", (None, None, None)),
        ("compound_trigger", (None, None, None)),
    ],
)
def test_an_omi_shape_stands_still_at_its_size(world, name, half_sizes):
    omi(world, name)
    run(world, 0.2)
    assert [reach(world, axis) for axis in np.eye(3)] == pytest.approx(half_sizes, abs=2e-3)


@pytest.mark.physics
@pytest.mark.parametrize(
    "name", ["convex_hull", "convex_hull_only", "concave_trimesh", "concave_trimesh_only"]
)
def test_an_omi_mesh_shape_reaches_as_far_as_its_mesh(world, name):
    corners = omi(world, name).prefab.asset.meshes[0].primitives[0].attributes["POSITION"]
    for axis in np.eye(3):
        (nearest, *_) = world.physics.overlap(axis * 100, 101)
        assert nearest.point @ axis == pytest.approx((corners @ axis).max(), abs=0.02)


@pytest.mark.physics
def test_an_omi_box_falls_and_weighs_a_kilogram(world):
    scene = omi(world, "dynamic_box")
    world.physics.apply_impulse(scene[0], (2, 0, 0))
    run(world, 1)
    close(world.physics.velocity(scene[0]), (2, -G, 0), 0.01)


@pytest.mark.physics
@pytest.mark.parametrize(
    ("name", "column", "trigger"),
    [
        ("trigger_box", (0, 0), "TriggerBox"),
        ("two_boxes", (1, 0), "TriggerBody"),
        ("static_with_trigger", (1.2, 0), "TriggerShape"),
        ("compound_trigger", (0, 0), "CompoundTriggerL"),
        ("compound_trigger", (0, 4), "SeparateTrigger"),
    ],
)
def test_a_ball_enters_and_leaves_an_omi_trigger_once(world, name, column, trigger):
    scene = omi(world, name)
    start = eg.Transform((column[0], 4, column[1]))
    esper.create_entity(start, eg.Collider("sphere", radius=0.1), eg.RigidBody())
    events = [(event.trigger, event.entered) for _ in scene.frames(1.3) for event in world.physics.triggers]
    assert events == [(scene[trigger], True), (scene[trigger], False)]
