"""Culling a crowd and preparing its draws, in units of Panda3D's frame in the same run.

    pip install -e ".[bench]"
    python benchmarks/culling.py [MODEL.glb]

A unit is a fiftieth of the time that Panda3D takes to animate 1,000 characters, as in `crowd.py`.
What is timed is all that a frame does before its first OpenGL call, so it needs no GPU.
"""

import argparse
from pathlib import Path

import numpy as np
from peers import DT, MODEL, Panda, check_work, seconds
from render import SIZE, spawn_crowd
from report import FRAMES_PER_ROUND, ROUNDS

import ecs_gltf as eg
from ecs_gltf.render.frame import FrameExtractor

COUNT = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL)
    model = parser.parse_args().model
    panda = Panda(model)
    for index in range(COUNT):
        panda.spawn((index, 0, 0), index / COUNT)
    check_work(panda)

    with eg.World() as world, eg.relaxed_gc():
        spawn_crowd(world, eg.load(model), COUNT)
        extractor = FrameExtractor(world, on_gpu=True)
        units = []
        ours = {False: [], True: []}
        if extractor.extract(SIZE).draw_list.draws[0, -1] != COUNT:
            raise SystemExit("the crowd is not all in view")
        for _ in range(ROUNDS):
            units += [seconds(panda.frame) / 50 for _ in range(FRAMES_PER_ROUND)]
            for world.environment.shadows, times in ours.items():
                for _ in range(FRAMES_PER_ROUND):
                    world.step(DT)
                    times.append(seconds(extractor.extract, SIZE))

    unit = np.median(units)
    print(f"{COUNT} x {model.name}; a unit is {1e3 * unit:.3f} ms")
    for shadows, times in ours.items():
        note = "shadows on " if shadows else "shadows off"
        print(f"{note}: {1e3 * np.median(times):.3f} ms, {np.median(times) / unit:.2f} units (target 1)")


if __name__ == "__main__":
    main()
