"""The figures that a ragdoll is held to."""

import subprocess
import sys

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.kernels.physics.constraints import REST, SECOND_FRAME
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.falls import COUNT, fall
from tests.physics.test_bodies import floor
from tests.support import MANNEQUIN, REPO, close, load_once, run, shared

pytestmark = pytest.mark.physics


# Degrees beyond a hinge's, a cone's and a twist's limit: the median fall's worst, and the worst of all.
# They are the manual's figures with room for another processor, on which each fall goes differently.
EXCESSES = {"rapier": [(2, 1, 2), (10, 6, 8)], "bullet": [(7, 8, 18), (45, 25, 55)]}


@pytest.mark.parametrize("count", [15, pytest.param(COUNT, marks=pytest.mark.soak)])
def test_drops_throws_and_stair_falls(engine, count):
    falls = [fall(seed) for seed in range(count)]
    for seed, one in enumerate(falls):
        assert one.fastest < 10, seed  # A throw starts at up to 8 m/s, and a drop of 3 m ends at 7.7.
        assert one.lowest > -0.05, seed
        assert one.parted < 0.005, seed
        assert (one.stretched < 0.02, one.stretched_at_rest < 0.005) == (True, True), seed
        assert one.resting < 2, seed
    excesses = [(one.hinge, one.swing, one.twist) for one in falls]
    np.testing.assert_array_less([np.median(excesses, axis=0), np.max(excesses, axis=0)], EXCESSES[engine])
    assert sum(one.asleep_at <= 10 for one in falls) >= 0.96 * count
    for seed in (1, 2):
        close(fall(seed).pose, falls[seed].pose, 0)


@pytest.mark.parametrize("scale", [0.25, 4])
@pytest.mark.parametrize("seed", [0, 4, 7])
def test_small_and_large_ones_come_to_rest(seed, scale):
    one = fall(seed, scale)
    assert one.asleep_at <= 10
    assert one.resting < 2
    assert one.lowest > -0.05 * max(scale, 1)


@pytest.mark.parametrize("name", ["strings", "cm", "tutorial", "chapter"])
def test_the_tagged_mannequins_give_the_same_ragdoll(name):
    def build(path):
        with eg.World() as world:
            floor()
            root = world.spawn(load_once(path))
            world.get(root, eg.Ragdoll).activate()
            world.step(0)
            (ragdoll,) = world._registry[PhysicsWorld].ragdolls
            bodies = [next(reversed(body.solid.settings.values())) for body in ragdoll.bodies]
            joints = world._registry[PhysicsWorld].constraints.columns.values[ragdoll.constraints]
            run(world, 0.2)
            return bodies, joints, world.transforms.read(world.get(root, eg.Ragdoll).bones, "world_position")

    plain, plain_joints, plain_pose = build(shared("authored/mannequin.glb"))
    other, other_joints, other_pose = build(shared(f"authored/mannequin_{name}.glb"))
    for a, b in zip(plain[1:], other[1:], strict=True):
        close(b.shapes[0].geometry.sizes, a.shapes[0].geometry.sizes)
    close(other_joints[:, SECOND_FRAME:REST], plain_joints[:, SECOND_FRAME:REST], 1e-4)
    if name in ("strings", "cm"):
        close(other_pose, plain_pose, 2e-3)
    else:  # These state their masses and groups, and one has a box for its hips.
        assert sum(body.mass for body in other) == pytest.approx(74)
        assert other[0].shapes[0].geometry.type == ("box" if name == "chapter" else "capsule")


CYCLES = f"""
import ctypes, gc, os, sys, numpy as np, ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
def megabytes():
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # glibc keeps a varying part of what has been freed.
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
prefab, random = eg.load({str(MANNEQUIN)!r}), np.random.default_rng(0)
with eg.World(physics=sys.argv[1]) as world:
    world.spawn(eg.shapes.plane())
    for cycle in range(5 + int(sys.argv[2])):
        if cycle == 5:
            before = megabytes()
        root = world.spawn(prefab, rotation=eg.quat.from_axis_angle((0, 1, 0), random.random()))
        world.get(root, eg.AnimationPlayer).play(int(random.integers(4)), start=random.random())
        world.step(1 / 120)
        world.get(root, eg.Ragdoll).activate()
        world.step(1 / 120)
        world.despawn(root)
    world.step(0)
    bodies = world._registry[PhysicsWorld]
    backend = bodies.start()
    inside = len(backend._world.rigid_bodies) - 1 if backend.is_exact else len(backend._bodies)
    print(megabytes() - before, len(bodies.table.by_entity), inside, len(getattr(backend, "_pool", ())))
"""


@pytest.mark.parametrize("cycles", [200, pytest.param(2000, marks=pytest.mark.soak)])
def test_cycles_of_spawning_and_falling_leave_no_body_and_little_memory(engine, cycles):
    if sys.platform != "linux":
        pytest.skip("needs Linux, to read the memory in use")
    command = [sys.executable, "-c", CYCLES, engine, str(cycles)]
    done = subprocess.run(command, cwd=REPO, capture_output=True, text=True, check=True)
    grown, bodies, in_engine, pooled = np.array(done.stdout.split(), float)
    assert grown < 10
    assert (bodies, in_engine) == (1, 1)  # the ground
    assert pooled <= 8
