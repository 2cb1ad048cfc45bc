"""What physics costs in a game, on Rapier and one thread, in the units of `culling.py`.

    pip install -e ".[bench]"
    python benchmarks/physics.py [CesiumMan.glb] [--only WORD]

Each case checks that its work was done. Panda3D's frames are timed between its runs.
"""

import argparse
import base64
import json
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import esper
import numpy as np
from peers import DT, MODEL, Panda, check_work, seconds

import ecs_gltf as eg

MANNEQUIN = eg.load(eg.bundled.MANNEQUIN)
REPEATS = 5


@contextmanager
def new_world(ground=True):
    esper.clear_database()
    with eg.World(physics="rapier", threads=1) as world:
        if ground:
            world.spawn(eg.shapes.plane(400))
        yield world


def grid(count, spacing, height=0):
    side = int(count**0.5)
    return [(spacing * (index % side), height, spacing * (index // side)) for index in range(count)]


@cache
def level_of(count):
    box = eg.shapes.box(1).asset
    nodes = [replace(box.nodes[0], position=place) for place in grid(count, 1, -0.5)]
    return eg.Prefab(eg.ModelAsset(nodes=nodes, meshes=box.meshes, materials=box.materials))


def require(condition, complaint):
    if not condition:
        raise SystemExit(complaint)


def play(world, frames):
    """Return the time of each frame of a game that reads its events."""

    def frame():
        world.step(DT)
        return world.physics.contacts, world.physics.triggers

    return [seconds(frame) for _ in range(frames)]


def resting_props():
    """A frame with 1,000 props at rest, `contacts` read"""
    with new_world() as world:
        crates = world.spawn_many(eg.shapes.box(0.5, mass=10), grid(1000, 1, 0.3))
        play(world, 120)
        frames = play(world, 200)
        heights = world.transforms.read(crates, "world_position")[:, 1]
        require(abs(heights - 0.25).max() < 0.005, "a crate is not on the ground")
    return np.median(frames)


def activating():
    """Activating 50 ragdolls, with the next step"""
    with new_world() as world:
        roots = world.spawn_many(MANNEQUIN, grid(50, 3))
        for index, root in enumerate(roots):
            world.get(root, eg.AnimationPlayer).play("Walk", start=index / 50)
        play(world, 10)
        start = time.perf_counter()
        for root in roots:
            world.get(root, eg.Ragdoll).activate()
        world.step(DT)
        took = time.perf_counter() - start
        play(world, 120)
        require(all(world.get(root, eg.Ragdoll).position[1] < 0.6 for root in roots), "one did not fall")
    return took


def spawning_level():
    """Spawning a level of 5,000 box colliders, with the first step"""
    level = level_of(5000)
    return first_frame(lambda world: world.spawn(level))


def spawning_pieces():
    """The same as 5,000 instances of one box"""
    return first_frame(lambda world: world.spawn_many(eg.shapes.box(1), grid(5000, 1, -0.5)))


def first_frame(spawn):
    with new_world(ground=False) as world:
        start = time.perf_counter()
        spawn(world)
        crate = world.spawn(eg.shapes.box(0.5, mass=10), position=(30, 0.3, 30))
        world.step(DT)
        took = time.perf_counter() - start
        play(world, 60)
        require(world.physics.raycast((30, 5, 30), (0, -1, 0), 4.6), f"crate {crate} fell through")
    return took


def characters_in_trigger():
    """A frame of 100 idling characters that stand in a trigger"""
    with new_world() as world:
        for index, root in enumerate(world.spawn_many(MANNEQUIN, grid(100, 2))):
            world.get(root, eg.AnimationPlayer).play("Idle", start=index / 100)
        esper.create_entity(eg.Collider("box", size=(99, 9, 99), trigger=True))
        world.step(DT)
        require(len(world.physics.triggers) == 100, "one did not enter")
        return np.median(play(world, 200))


def moving_level():
    """Moving the root of 2,000 colliders, with the next step"""
    with new_world(ground=False) as world:
        root = world.spawn(level_of(2000))
        world.spawn(eg.shapes.box(0.5, mass=10), position=(20, 0.3, 20))
        play(world, 5)
        start = time.perf_counter()
        world.get(root, eg.Transform).position = (0, -1, 0)
        world.step(DT)
        took = time.perf_counter() - start
        require(abs(world.physics.raycast((3, 0, 3), (0, -1, 0), 9).distance - 1) < 1e-3, "it did not move")
    return took


def loading(tags):
    box = one_triangle()
    nodes = [{"mesh": 0, "translation": place, "extras": tags(n)} for n, place in enumerate(grid(5000, 1))]
    data = json.dumps(box | {"nodes": nodes, "scenes": [{"nodes": list(range(5000))}]}).encode()
    start = time.perf_counter()
    level = eg.load(data, strict=True)
    took = time.perf_counter() - start
    require(all(bool(node.collider) == bool(tags(0)) for node in level.asset.nodes), "a tag was lost")
    return took


def one_triangle():
    data = base64.b64encode(np.eye(3, dtype="f4").tobytes()).decode()
    bounds = {"min": [0, 0, 0], "max": [1, 1, 1]}
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": 36, "uri": f"data:application/gltf-buffer;base64,{data}"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", **bounds}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    }


def loading_untagged():
    """Loading 5,000 nodes with a mesh"""
    return loading(lambda n: {})


def loading_tagged():
    """The same, each tagged with a box of its own size"""
    return loading(lambda n: {"physics": {"type": "box", "size": [1 + n / 1000, 1, 1]}, "surface": "stone"})


TARGETS = {
    resting_props: 0.5,
    activating: 75,
    spawning_level: 300,
    spawning_pieces: None,
    characters_in_trigger: 1,
    moving_level: None,
    loading_untagged: None,
    loading_tagged: None,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    parser.add_argument("--only", default="", help="a part of the name of the cases to run")
    arguments = parser.parse_args()
    panda = Panda(arguments.model)
    for index in range(1000):
        panda.spawn((index, 0, 0), index / 1000)
    check_work(panda)
    eg.warm_up()
    with eg.relaxed_gc():
        for case, target in TARGETS.items():
            if arguments.only in case.__name__:
                rounds = [(np.median(panda.frames(5)) / 50, case()) for _ in range(REPEATS)]
                unit, took = np.median(rounds, axis=0)
                goal = f" (target {target})" if target else ""
                print(f"{case.__doc__}: {1e3 * took:.2f} ms, {took / unit:.2f} units{goal}")
