"""Which engine a world takes, and that each stands up to the process around it."""

import os
import shutil
import subprocess
import sys

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_bodies import BALL, floor, prop
from tests.support import DT, MANNEQUIN, REPO, close, load_once, place, run


def python(script, **environment):
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, cwd=REPO, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def needs_linux():
    if sys.platform != "linux":
        pytest.skip("needs Linux")


def test_rapier_is_the_default_even_where_pybullet_is_installed(monkeypatch):
    monkeypatch.setattr("ecs_gltf.physics.engines.find_spec", lambda name: True)
    with eg.World() as world:
        assert world.physics.engine == "rapier"


def test_with_no_engine_the_first_collider_says_what_to_install(monkeypatch):
    monkeypatch.setattr("ecs_gltf.physics.engines.find_spec", lambda name: None)
    with eg.World() as world:
        world.spawn(load_once(MANNEQUIN))
        world.step(DT)
        floor()
        with pytest.raises(ImportError, match=r"Intel macOS.*pip install pybullet"):
            world.step(DT)


@pytest.mark.physics
def test_a_body_that_cannot_be_built_costs_the_others_nothing(world, monkeypatch):
    backend = world._registry[PhysicsWorld].start()
    add = backend.add

    def fussy(bodies, *others):
        add(bodies, *others)
        if any(body.settings.mass == 13 for body in bodies):
            raise RuntimeError("unlucky")

    monkeypatch.setattr(backend, "add", fussy)
    floor()
    balls = {mass: prop((2 * mass, 3, 0), BALL, mass) for mass in range(10, 16)}
    with pytest.raises(RuntimeError, match="unlucky") as caught:
        world.step(DT)
    assert f"entity {balls[13]}" in caught.value.__notes__[0]
    run(world, 2)
    for mass, ball in balls.items():
        close(place(world, ball)[1], 3 if mass == 13 else 0.5, 0.01)


FORKING = """
import os, ecs_gltf as eg
with eg.World(physics="rapier", threads=2) as world:
    world.spawn(eg.shapes.plane())
    places = [(2 * (n % 20), 3, 2 * (n // 20)) for n in range(400)]
    crates = world.spawn_many(eg.shapes.box(1, mass=1), places)
    world.step(1 / 60)
    child = os.fork()
    if child:
        assert os.waitpid(child, 0)[1] == 0
    for _ in range(30):
        world.step(1 / 60)
    print(world.get(crates[0], eg.Transform).position[1], flush=True)
"""


@pytest.mark.physics("rapier")
def test_a_world_goes_on_alike_in_a_forked_child():
    needs_linux()
    in_child, in_parent = map(float, python(FORKING).split())
    assert in_child == in_parent == pytest.approx(3 - 9.81 / 2 * (31 / 60) ** 2, abs=0.02)


COMMAS = f"""
import locale, sys, ecs_gltf as eg
def fall():
    with eg.World(physics="bullet") as world:
        world.spawn(eg.load({str(eg.bundled.PLAYGROUND)!r}))
        ragdoll = world.get(world.spawn(eg.load({str(MANNEQUIN)!r}), position=(-4, 1.08, -2.9)), eg.Ragdoll)
        ragdoll.activate()
        for _ in range(60):
            world.step(1 / 60)
        return ragdoll.position.tolist()
usual = fall()
locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
assert locale.localeconv()["decimal_point"] == ","
assert fall() == usual
print(usual[1])
"""


@pytest.mark.physics("bullet")
def test_a_decimal_comma_changes_nothing(tmp_path):
    if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
        pytest.skip("needs localedef and its sources, which are Debian's package locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True)
    assert 0 < float(python(COMMAS, LOCPATH=str(tmp_path))) < 1.8


STREAMING = """
import gc, os, esper, numpy as np, ecs_gltf as eg
def megabytes():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
x, z = np.mgrid[-35:36, -35:36].reshape(2, -1)
corner = np.arange(71 * 71).reshape(71, 71)[:-1, :-1].ravel()
faces = np.column_stack([corner, corner + 1, corner + 71, corner + 1, corner + 72, corner + 71]).ravel()
with eg.World(physics=os.environ["ENGINE"]) as world:
    world.spawn(eg.shapes.box(1), position=(90, -0.5, 0))
    sleeper = world.spawn(eg.shapes.box(0.5, mass=1), position=(90, 0.25, 0))
    for chunk in range(24):
        heights = 0.01 * np.sin(x + chunk)
        mesh = eg.MeshData([eg.Primitive({"POSITION": np.column_stack([x, heights, z]).astype("f4")}, faces)])
        ground = esper.create_entity(eg.Transform(), eg.Collider("mesh", mesh=mesh))
        ball = world.spawn(eg.shapes.sphere(0.5, mass=1), position=(0, 0.6, 0))
        for _ in range(20):
            world.step(1 / 60)
        assert world.get(ball, eg.Transform).position[1] > 0.45
        world.despawn(ground)
        world.despawn(ball)
        print(megabytes())
    world.physics.apply_impulse(sleeper, (0, 1, 0))
    for _ in range(60):
        world.step(1 / 60)
    assert abs(world.get(sleeper, eg.Transform).position[1] - 0.25) < 0.01
"""


@pytest.mark.physics
def test_streamed_mesh_colliders_do_not_pile_up(engine):
    needs_linux()
    sizes = [*map(float, python(STREAMING, ENGINE=engine).split())]
    assert max(sizes[12:]) - max(sizes[:12]) < 5


@pytest.mark.physics
def test_a_hinged_door_and_its_neighbours_outlast_many_others(world):
    """pybullet gives the number of a body that is gone to the next, with the old one's rules of collision."""
    floor()
    post = esper.create_entity(eg.Transform((0, 2, 0)), eg.Collider("box", size=(1, 1, 1)))
    for n in range(220):
        bob = prop((0, 0, 0), eg.Collider("sphere", radius=0.2, center=(0, -0.4, 0)), 1 + n)
        esper.add_component(bob, eg.JointLimit("hinge"))
        world.set_parent(bob, post)
        world.step(0)
        world.despawn(bob)
    rods = eg.Collider(
        "compound", parts=[eg.Collider("box", size=(0.5, 0.02, 0.5), center=(0, y, 0)) for y in (0, 0.1)]
    )
    for n in range(3):
        plate = prop((0, 2.6, 0), rods, 500 + n)
        run(world, 0.5)
        close(place(world, plate)[1], 2.51, 0.01)
        world.despawn(plate)
