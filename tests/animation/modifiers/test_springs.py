import copy
import math
import pickle
from dataclasses import replace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, Gltf, close, issues, load_once, place, prefab, run, transform, turn

X, Y, Z = np.eye(3)
LENGTH = 0.2
ROPE = prefab(
    [
        eg.Node(f"b{index}", children=[index + 1] * (index < 3), position=(0, -LENGTH * bool(index), 0))
        for index in range(4)
    ]
)


class Rope:
    """Three bones that hang from the root."""

    def __init__(self, world, spring, **placing):
        self.world, self.root = world, world.spawn(ROPE, **placing)
        self.bones = [world.find(self.root, node=index) for index in range(4)]
        self.transform = transform(world, self.root)
        esper.add_component(self.bones[0], spring)
        world.step(0)

    @property
    def points(self):
        return np.array([place(self.world, bone) for bone in self.bones]) - place(self.world, self.root)

    def shake(self, seconds, rate=60, reach=0.2):
        tips = []
        for frame in range(1, round(seconds * rate) + 1):
            self.transform.position = X * reach * (1 - math.cos(frame / rate * 6))
            self.world.step(1 / rate)
            tips.append(self.points[-1])
        return np.array(tips)


@pytest.mark.parametrize("rate", [5, 20, 60, 61, 144, 1000])
def test_it_hangs_along_the_sum_of_its_pulls_at_any_rate(world, rate):
    rope = Rope(world, eg.SpringBone(4, 0.5, 3, gravity_direction=X))
    run(world, 3, 1 / rate)
    close(rope.points[1], LENGTH * np.array([0.6, -0.8, 0]), 1e-3)
    close(np.linalg.norm(np.diff(rope.points, axis=0), axis=1), LENGTH)


@pytest.mark.parametrize(("rate", "tolerance"), [(10, 0.02), (30, 0.003), (240, 0.04)])
def test_it_swings_alike_at_any_rate(world, rate, tolerance):
    usual, other = (
        Rope(world, eg.SpringBone(1, 0.3)).shake(2, one)[one // 10 - 1 :: one // 10] for one in (60, rate)
    )
    assert abs(usual[:, 0]).max() > 0.2
    close(other, usual, tolerance)


@pytest.mark.parametrize("scale", [0.01, 100, (-1, 1, 1)])
def test_it_swings_alike_at_any_scale(world, scale):
    size = np.ravel(scale)[-1]
    spring = eg.SpringBone(1, 0.3, 0.5, radius=0.02)
    close(
        Rope(world, spring, scale=scale).shake(1, reach=0.2 * size) / size, Rope(world, spring).shake(1), 1e-3
    )


@pytest.mark.parametrize("spring", [eg.SpringBone(0, 0), eg.SpringBone(1e6, 0), eg.SpringBone(1, 1, 1e6)])
def test_no_step_or_jolt_stretches_it(world, spring):
    rope, random = Rope(world, spring), np.random.default_rng(0)
    for dt in random.choice([0, 1e-9, 1e-3, DT, 0.3, 100], 200):
        rope.transform.position = random.normal(size=3) * random.choice([0.01, 1])
        world.step(dt)
        close(np.linalg.norm(np.diff(rope.points, axis=0), axis=1), LENGTH, 1e-4)


@pytest.mark.parametrize("dt", [0, 1 / 240, DT, 0.05])
@pytest.mark.parametrize(
    ("position", "rotation"), [((50, 3, 0), turn(Y, 0)), ((0, 0, 1), turn(Y, 0)), ((0, 0, 0), turn(X, 170))]
)
def test_it_is_calm_after_a_teleport(world, dt, position, rotation):
    rope = Rope(world, eg.SpringBone(0.3, 0.1))
    run(world, 0.1)
    rope.transform.position, rope.transform.rotation = position, rotation
    for step in (dt, DT, DT):
        world.step(step)
        close(rope.points[-1], eg.quat.rotate(rotation, -3 * LENGTH * Y), 1e-3)


def test_it_trails_behind_a_fast_runner_but_not_behind_its_centre(world):
    free, carried = Rope(world, eg.SpringBone()), Rope(world, eg.SpringBone())
    esper.add_component(carried.bones[0], eg.SpringBone(center=carried.root))
    for frame in range(120):
        free.transform.position = carried.transform.position = X * 10 * (frame * DT) ** 2
        world.step(DT)
    assert free.points[-1][0] < -0.55
    close(carried.points[-1], -3 * LENGTH * Y, 1e-3)


def test_a_pause_keeps_the_swing_and_new_settings_do_too(world):
    rope = Rope(world, eg.SpringBone(0.5))
    swung = rope.shake(0.3)[-1]
    esper.add_component(rope.bones[0], eg.SpringBone(0.6))
    for _ in range(5):
        world.step(0)
    assert swung[0] < -0.1
    close(rope.points[-1], swung)
    esper.remove_component(rope.bones[0], eg.SpringBone)
    world.step(0)
    close(rope.points[-1], -3 * LENGTH * Y)


def test_it_returns_to_the_pose_that_it_is_given(world):
    rope = Rope(world, eg.SpringBone(3))
    transform(world, rope.bones[1]).rotation = turn(Z, 90)
    world.step(DT)
    assert rope.points[2][0] < LENGTH / 2
    run(world, 2)
    close(rope.points[-1], (2 * LENGTH, -LENGTH, 0), 1e-3)


SHAPES = {
    "sphere": (
        {"radius": 0.2, "center": (0.25, -0.3, 0)},
        lambda p: np.linalg.norm(p - (0.25, -0.3, 0)) - 0.2,
    ),
    "capsule": (
        {"radius": 0.2, "center": (0.25, -0.3, -9), "end": (0.25, -0.3, 5)},
        lambda p: np.linalg.norm(p[:2] - (0.25, -0.3)) - 0.2,
    ),
    "plane": ({"center": (0.1, 0, 0), "normal": (-2, 0, 0)}, lambda p: 0.1 - p[0]),
    "inside": (
        {"radius": 0.45, "center": (-0.2, -0.3, 0), "inside": True},
        lambda p: 0.45 - np.linalg.norm(p - (-0.2, -0.3, 0)),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_wind_presses_it_against_a_collider(world, shape):
    fields, clearance = SHAPES[shape]
    rope = Rope(
        world,
        eg.SpringBone(1, 0.5, 0.5, gravity_direction=X, radius=0.03, colliders=[eg.SpringCollider(**fields)]),
    )
    run(world, 2)
    close(min(map(clearance, rope.points[1:])), 0.03, 0.004)


def test_an_entity_lends_its_own_collider_while_it_lasts(world):
    post = esper.create_entity(
        eg.Transform((0.1, -0.4, 0), scale=2), eg.Collider("capsule", radius=0.1, height=3, axis=Z)
    )
    rope = Rope(world, eg.SpringBone(colliders=[post]))
    for radius in (0.2, 0.16):
        esper.add_component(post, eg.Collider("capsule", radius=radius / 2, height=3, axis=Z))
        run(world, 1)
        close(np.linalg.norm(rope.points[2] - (0.1, -0.4, 0)), radius, 0.004)
    world.despawn(post)
    run(world, 3)
    close(rope.points[-1], -3 * LENGTH * Y, 1e-3)


def test_a_tail_makes_one_bone_swing_and_a_prop_is_no_part_of_a_chain(world):
    rope = Rope(world, eg.SpringBone(tail=(0, -0.6, 0)))
    rope.shake(0.3)
    close(np.cross(rope.points[1], rope.points[3]), 0)
    esper.add_component(rope.bones[0], eg.SpringBone())
    prop = world.spawn(eg.shapes.box(solid=False), position=X, parent=rope.bones[-1])
    rope.shake(0.3)
    close(transform(world, prop).rotation, (0, 0, 0, 1))


def test_despawned_and_moved_bones_leave_the_rest_working_and_no_rows_behind(world):
    table = world._registry[type(next(s for s in world._storage.stores if eg.SpringBone in s.kinds))]
    for _ in range(3):
        rope = Rope(world, eg.SpringBone())
        world.set_parent(rope.bones[3], None)
        world.despawn(rope.bones[2])
        rope.bones = rope.bones[:2]
        assert rope.shake(0.3)[-1][0] < -0.05
        world.despawn(rope.root)
        plain = world.spawn(ROPE)
        run(world, 0.1)
        close(place(world, world.find(plain, "b3")), -3 * LENGTH * Y)
    assert (len(table._order), table._watchers, table._joints.end) == (0, {}, 6)


def test_a_scale_of_zero_passes(world):
    rope = Rope(world, eg.SpringBone())
    for scale in (0, 1):
        rope.transform.scale = scale
        run(world, 0.1)
    close(rope.points[-1], -3 * LENGTH * Y)


@pytest.mark.physics("rapier")
def test_it_follows_a_ragdoll(world):
    world.spawn(eg.shapes.box((20, 1, 20)), position=-Y / 2)
    root = world.spawn(load_once(MANNEQUIN))
    antenna = esper.create_entity(eg.Transform(Y / 4, parent=world.find(root, "head")))
    esper.add_component(antenna, eg.SpringBone(0, 0.5, 2, tail=Y / 10))
    world.get(root, eg.Ragdoll).activate()
    run(world, 3)
    close(transform(world, antenna).world_matrix[:3, 1], -Y, 0.05)


def test_extras_make_springs_and_report_those_that_cannot_work(world):
    spring = {
        "stiffness": "4",
        "gravity": 3,
        "gravity_direction": "1, 0, 0",
        "colliders": ["ball", {"node": "top", "normal": [0, -1, 0]}],
    }
    nodes = [
        {"name": "top", "children": [1], "extras": {"spring_bone": spring}},
        {"name": "tip", "translation": [0, -1, 0], "extras": {"Spring Bone": {"tail": "top"}}},
        {
            "name": "ball",
            "translation": [9, 0, 0],
            "extras": {"physics": {"type": "sphere", "radius": 1}, "spring_bone.drag": 7},
        },
    ]
    loaded = Gltf(nodes=nodes).load()
    assert [(code, pointer) for _, code, pointer in issues(loaded)] == [
        ("bad-component", "/nodes/2/extras/spring_bone.drag"),
        ("bad-spring", "/nodes/1"),
    ]
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        root = world.spawn(model)
        top = world.find(root, "top")
        assert [one.node for one in world.get(top, eg.SpringBone).colliders] == [
            world.find(root, "ball"),
            top,
        ]
        run(world, 3)
        close(place(world, world.find(root, "tip")), (0.6, -0.8, 0), 1e-3)


def test_a_reload_brings_new_settings_and_lengths(world, tmp_path):
    def save(length, gravity):
        top = {
            "children": [1],
            "extras": {"spring_bone": {"stiffness": 4, "gravity": gravity, "gravity_direction": [1, 0, 0]}},
        }
        (tmp_path / "a.gltf").write_bytes(
            Gltf(nodes=[top, {"name": "tip", "translation": [0, -length, 0]}]).text()
        )

    save(1, 0)
    root = world.spawn(model := eg.load(tmp_path / "a.gltf"))
    run(world, 0.1)
    save(0.5, 3)
    world.reload(model)
    run(world, 3)
    close(place(world, world.find(root, "tip")), (0.3, -0.4, 0), 1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda bones: eg.SpringBone(drag=2), "drag must be from 0 to 1"),
        (lambda bones: eg.SpringBone(math.nan), "stiffness must be a finite"),
        (lambda bones: eg.SpringBone(colliders=["head"]), "SpringColliders or entity ids"),
        (lambda bones: eg.SpringBone(colliders=[eg.SpringCollider()]), "needs a radius or a normal"),
        (lambda bones: eg.SpringBone(colliders=[bones[0]]), "no sphere or capsule Collider"),
        (lambda bones: eg.SpringBone(tail=bones[0]), "is not below it"),
        (lambda bones: eg.SpringBone(tail=(0, 0, 0)), "has no length"),
        (lambda bones: eg.SpringBone(center=999), "does not exist"),
    ],
)
def test_misuse_says_what_is_wrong(world, make, message):
    rope = Rope(world, eg.SpringBone())
    with pytest.raises((ValueError, KeyError), match=message):  # noqa: PT012
        esper.add_component(rope.bones[1], make(rope.bones))
        world.step(DT)
    assert rope.shake(0.3)[-1][0] < -0.1


def test_it_is_a_value():
    spring = eg.SpringBone(2, colliders=[3, eg.SpringCollider(radius=1)])
    assert (
        copy.deepcopy(spring)
        == pickle.loads(pickle.dumps(spring))
        == replace(spring)
        != replace(spring, drag=0)
    )


@pytest.mark.parametrize(("unit", "speed"), [(100, 1), (100, 30), (1, 30)])
def test_it_trails_behind_steady_motion_in_any_units(world, unit, speed):
    nodes = [replace(node, position=np.multiply(node.position, unit).tolist()) for node in ROPE.asset.nodes]
    root = world.spawn(prefab(nodes), scale=1 / unit)
    esper.add_component(world.find(root, "b0"), eg.SpringBone(0.1 * unit))
    for frame in range(90):
        transform(world, root).position = X * speed * frame * DT
        world.step(DT)
    assert (place(world, world.find(root, "b3")) - place(world, root))[0] < -0.4


@pytest.mark.physics("rapier")
def test_a_skins_joint_swings_on_a_ragdoll(world):
    asset = load_once(MANNEQUIN).asset
    nodes = [
        replace(node, collider=None, rigid_body=None) if node.name == "head" else node for node in asset.nodes
    ]
    root = world.spawn(eg.Prefab(replace(asset, nodes=nodes)))
    head = world.find(root, "head")
    esper.add_component(head, eg.SpringBone(0, 0.5, 100, gravity_direction=X, tail=(0, 0.2, 0)))
    world.get(root, eg.Ragdoll).activate()
    run(world, 0.3)
    close(transform(world, head).world_matrix[:3, 1], X, 0.2)
