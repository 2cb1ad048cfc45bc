"""What physics costs beyond the engine's own work.

    pip install -e ".[bench]"
    python benchmarks/ragdolls.py [CesiumMan.glb]

Ten ragdolls are kept tumbling, and the whole of `world.step` is set against the time that it spends
inside the engine's step. Then 1,000 tagged mannequins walk with nothing near them, in the units of
`culling.py`, and a ray must still hit a bone of theirs.
"""

import argparse
from pathlib import Path

import numpy as np
from crowd import DT, FRAMES_PER_ROUND, MODEL, ROUNDS, Panda, check_work, seconds

import ecs_gltf as eg

MANNEQUIN = Path(eg.__file__).parent / "app/assets/mannequin.glb"
RAGDOLLS, CROWD = 10, 1000


def awake_ragdolls(mannequin):
    random = np.random.default_rng(0)
    with eg.World() as world:
        world.spawn(eg.shapes.plane(400))
        roots = world.spawn_many(mannequin, [(3 * index, 0, 0) for index in range(RAGDOLLS)])
        activations = [
            seconds(lambda r=root: (world.get(r, eg.Ragdoll).activate(), world.step(0))) for root in roots
        ]
        client, inside = world._assemblies.backend._client, []
        step = client.stepSimulation
        client.stepSimulation = lambda: inside.append(seconds(step))
        frames, engine = [], []
        for frame in range(600):
            if frame % 6 == 0:  # Each is tossed before it can fall asleep.
                world.physics.apply_impulse(roots[frame // 6 % RAGDOLLS], random.normal((0, 250, 0), 40))
            inside.clear()
            frames.append(seconds(world.step, DT))
            engine.append(sum(inside))
            if any(world.get(root, eg.Ragdoll).asleep for root in roots):
                raise SystemExit("a ragdoll fell asleep")
        for root in roots:
            world.despawn(root)
        roots = world.spawn_many(mannequin, [(3 * index, 0, 0) for index in range(RAGDOLLS)])
        again = [
            seconds(lambda r=root: (world.get(r, eg.Ragdoll).activate(), world.step(0))) for root in roots
        ]
    print(
        f"{RAGDOLLS} awake ragdolls: {1e3 * np.mean(frames):.2f} ms a frame, "
        f"{1e3 * np.mean(engine):.2f} ms in the engine, ratio {sum(frames) / sum(engine):.2f} (target 1.25)"
    )
    print(
        f"activating: {1e3 * np.median(activations):.1f} ms, or {1e3 * np.median(again):.1f} ms from the pool"
    )


def tagged_crowd(mannequin, model):
    panda = Panda(model)
    for index in range(CROWD):
        panda.spawn((index, 0, 0), index / CROWD)
    check_work(panda)
    with eg.World() as world:
        world.spawn(eg.shapes.plane(400))
        world.spawn(eg.shapes.box(mass=10), position=(-20, 0.5, 0))
        roots = world.spawn_many(
            mannequin, [(2 * (index % 40), 0, 2 * (index // 40)) for index in range(CROWD)]
        )
        for index, root in enumerate(roots):
            world.get(root, eg.AnimationPlayer).play("Walk", start=index / CROWD)
        world.step(DT)
        units, frames = [], []
        for _ in range(ROUNDS):
            units += [seconds(panda.frame) / 50 for _ in range(FRAMES_PER_ROUND)]
            frames += [seconds(world.step, DT) for _ in range(FRAMES_PER_ROUND)]
        for root in roots[::97]:
            shin = world.find(root, "shin_l")
            middle = (world.get(shin, eg.Transform).world_matrix @ (0, 0.22, 0, 1))[:3]
            if world.physics.raycast(middle + np.array((0.3, 0, 0)), (-1, 0, 0), 1).entity != shin:
                raise SystemExit("a ray missed a bone")
    unit, frame = np.median(units), np.median(frames)
    print(f"{CROWD} tagged mannequins: {1e3 * frame:.2f} ms, {frame / unit:.2f} units (target 4)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    with eg.relaxed_gc():
        awake_ragdolls(eg.load(MANNEQUIN))
        tagged_crowd(eg.load(MANNEQUIN), parser.parse_args().model)
