"""Snapshots beside Rapier's own, and how saving and loading grow with the number of instances.

    pip install -e ".[bench]"
    python benchmarks/saving.py

Each snapshot follows a step, and each restore goes back one, as in a game with rollback.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import dungeon
import esper
import numpy as np
import rapier3d as rapier
from peers import DT, MODEL, seconds
from physics import MANNEQUIN
from report import Ruler, heading, row

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld

CRATE = eg.shapes.box((0.5, 0.5, 0.5), mass=5)
TURNS = 20


@dataclass
class Health:
    points: float = 10


def snapshots(ruler, title, *, fallen):
    random = np.random.default_rng(0)
    with eg.World(threads=1, physics="rapier") as world:
        dungeon.build(world, 8)
        world.physics.max_awake_ragdolls = 100
        characters = world.spawn_many(MANNEQUIN, dungeon.places(random, 100, 8), Health())
        crates = world.spawn_many(CRATE, np.add(dungeon.places(random, 100, 8), (0, 1, 0)))
        for character in characters:
            world.get(character, eg.AnimationPlayer).play("Walk")
            if fallen:
                world.get(character, eg.Ragdoll).activate()
        for _ in range(30):
            world.step(DT)
        scene = world._registry[PhysicsWorld].start()._scene
        start = world.snapshot()

        def turn(measure):
            world.restore(start)
            for crate in crates:
                world.physics.apply_impulse(crate, (0, 10, 0))
            return [world.step(DT) or measure() for _ in range(TURNS)][TURNS // 2 :]

        def restore():
            snapshot = world.snapshot()
            world.step(DT)
            return seconds(world.restore, snapshot)

        measures = (
            lambda: seconds(world.snapshot),
            lambda: seconds(scene.world.snapshot),
            restore,
            lambda: seconds(rapier.PhysicsWorld.restore, scene.world.snapshot()),
            lambda: seconds(world.checksum),
        )
        unit, *times = ruler.beside(
            *(lambda measure=measure: turn(measure) for measure in measures), rounds=5
        )
    for name, ours, theirs in (("a snapshot", *times[:2]), ("a restore", *times[2:4])):
        allowed = 1.5 * np.median(theirs) + unit
        row(f"{title}: {name}", ours, np.median(ours) / allowed, "of 1.5 times Rapier's and a unit", most=1)
        row("  Rapier's own", theirs, np.median(theirs) / unit, f"units of {1e3 * unit:.2f} ms")
    row(f"{title}: a checksum", times[4])


def files(path):
    prefabs = {"crate": CRATE, "mannequin": MANNEQUIN}
    first = None
    for count in (1000, 10_000):
        with eg.World(threads=1) as world:
            places = np.indices((100, 1, count // 100)).reshape(3, -1).T * 2
            world.spawn_many(CRATE, places[count // 10 :], Health())
            for character in world.spawn_many(MANNEQUIN, places[: count // 10], Health()):
                world.get(character, eg.AnimationPlayer).play("Walk")
            world.step(DT)
            times = [
                [seconds(world.save, path, prefabs), seconds(world.load, path, prefabs, [Health])]
                for _ in range(3)
            ]
            assert len(esper.get_component(Health)) == count
        medians = np.median(times, axis=0)
        first = medians if first is None else first
        for name, median, growth in zip(("Saving", "Loading"), medians, medians / first, strict=True):
            row(
                f"{name} {count:,} instances, {path.stat().st_size / 1e6:.1f} MB",
                [median],
                growth,
                "times 1,000",
                most=12,
            )


if __name__ == "__main__":
    heading()
    ruler = Ruler(MODEL)
    snapshots(ruler, "100 walking, 100 props", fallen=False)
    snapshots(ruler, "100 falling, 100 props", fallen=True)
    with tempfile.TemporaryDirectory() as folder:
        files(Path(folder) / "save.json")
