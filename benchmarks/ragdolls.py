"""What physics costs beyond the engine's own work.

    pip install -e ".[bench,bullet]"
    python benchmarks/ragdolls.py [CesiumMan.glb]

A hundred ragdolls are kept tumbling on Rapier, and ten on pybullet, and the whole of `world.step` is set
against the time that it spends inside the engine's own step. Fifty do the same on each engine, apart and in
a pile. Then 1,000 tagged mannequins walk with nothing near them, in the units of `culling.py`, and a ray must
still hit a bone of theirs.
"""

import argparse
from pathlib import Path

import esper
import numpy as np
from peers import DT, MODEL, Panda, check_work, seconds
from report import FRAMES_PER_ROUND, ROUNDS

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld

MANNEQUIN = eg.bundled.MANNEQUIN
MANY = 50
CROWD = 1000


class Timed:
    """Stands in for an engine's object, and times the calls of one of its methods."""

    def __init__(self, inner, method):
        self.inner = inner
        self.times = []
        setattr(self, method, lambda: self.times.append(seconds(getattr(inner, method))))

    def __getattr__(self, name):
        setattr(self, name, found := getattr(self.inner, name))
        return found


def awake_ragdolls(mannequin, engine, count):
    random = np.random.default_rng(0)
    with eg.World(physics=engine) as world:
        world.physics.max_awake_ragdolls = count
        world.spawn(eg.shapes.plane(400))
        roots = world.spawn_many(mannequin, [(3 * (n % 10), 0, 3 * (n // 10)) for n in range(count)])
        activations = [
            seconds(lambda r=root: (world.get(r, eg.Ragdoll).activate(), world.step(0))) for root in roots
        ]
        backend = world._registry[PhysicsWorld].start()
        owner, name, method = (
            (backend, "_client", "stepSimulation")
            if engine == "bullet"
            else (backend._scene, "world", "step")
        )
        timed = Timed(getattr(owner, name), method)
        setattr(owner, name, timed)
        frames = []
        for frame in range(600):
            for root in roots[frame % 50 :: 50]:  # Each is tossed before it can fall asleep.
                world.physics.apply_impulse(root, random.normal((0, 250, 0), 40))
            frames.append(seconds(world.step, DT))
            if any(world.get(root, eg.Ragdoll).asleep for root in roots):
                raise SystemExit("a ragdoll fell asleep")
    print(
        f"{count} tumbling ragdolls on {engine}: {1e3 * np.mean(frames):.1f} ms a frame, "
        f"{sum(frames) / sum(timed.times):.2f} times the engine's own stepping; "
        f"activating one, {1e3 * np.median(activations):.1f} ms"
    )


def many_ragdolls(mannequin, title, places):
    """The two worlds take turns, so that a busy moment costs both."""
    worlds = {}
    frames = {"bullet": [], "rapier": []}
    for engine in frames:
        esper.switch_world(engine)
        world = eg.World(physics=engine)
        world.physics.max_awake_ragdolls = MANY
        world.spawn(eg.shapes.plane(400))
        roots = world.spawn_many(mannequin, places)
        for root in roots:
            world.get(root, eg.Ragdoll).activate()
            world.physics.apply_impulse(root, (40, 100, 40))
        world.step(DT)
        worlds[engine] = world, roots
    for tosses in np.random.default_rng(0).normal((0, 250, 0), 40, (6, MANY, 3)):
        for engine, (world, roots) in worlds.items():
            esper.switch_world(engine)
            for root, toss in zip(roots, tosses, strict=True):  # Each is tossed before it can fall asleep.
                world.physics.apply_impulse(root, toss)
                frames[engine].append(seconds(world.step, DT))
                if any(world.get(other, eg.Ragdoll).asleep for other in roots):
                    raise SystemExit("a ragdoll fell asleep")
    for world, _ in worlds.values():
        world.close()
    esper.switch_world("default")
    bullet, rapier = (1e3 * np.mean(times) for times in frames.values())
    print(f"{MANY} {title}: {bullet:.1f} ms on pybullet, {rapier:.1f} on Rapier, ratio {bullet / rapier:.1f}")


def tagged_crowd(mannequin, model):
    panda = Panda(model)
    for index in range(CROWD):
        panda.spawn((index, 0, 0), index / CROWD)
    check_work(panda)
    with eg.World(threads=1) as world:
        world.spawn(eg.shapes.plane(400))
        world.spawn(eg.shapes.box(mass=10), position=(-20, 0.5, 0))
        roots = world.spawn_many(
            mannequin, [(2 * (index % 40), 0, 2 * (index // 40)) for index in range(CROWD)]
        )
        for index, root in enumerate(roots):
            world.get(root, eg.AnimationPlayer).play("Walk", start=index / CROWD)
        world.step(DT)
        units = []
        frames = []
        for _ in range(ROUNDS):
            units += [seconds(panda.frame) / 50 for _ in range(FRAMES_PER_ROUND)]
            frames += [seconds(world.step, DT) for _ in range(FRAMES_PER_ROUND)]
        for root in roots[::97]:
            shin = world.find(root, "shin_l")
            middle = (world.get(shin, eg.Transform).world_matrix @ (0, 0.22, 0, 1))[:3]
            if world.physics.raycast(middle + np.array((0.3, 0, 0)), (-1, 0, 0), 1).entity != shin:
                raise SystemExit("a ray missed a bone")
    unit = np.median(units)
    frame = np.median(frames)
    print(f"{CROWD} tagged mannequins: {1e3 * frame:.2f} ms, {frame / unit:.2f} units (target 4)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    eg.warm_up()
    with eg.relaxed_gc():
        awake_ragdolls(eg.load(MANNEQUIN), "rapier", 100)
        awake_ragdolls(eg.load(MANNEQUIN), "bullet", 10)
        many_ragdolls(eg.load(MANNEQUIN), "apart", [(3 * (n % 8), 0, 3 * (n // 8)) for n in range(MANY)])
        heap = [(1.5 * (n % 3), 2 * (n // 12), 0.5 * (n // 3 % 4)) for n in range(MANY)]
        many_ragdolls(eg.load(MANNEQUIN), "in a pile", heap)
        tagged_crowd(eg.load(MANNEQUIN), parser.parse_args().model)
