"""Frames of crowds, of one character, and of a world that stands still."""

from contextlib import closing
from functools import partial

import numpy as np
from peers import Ours, Panda, Three
from report import FRAMES_PER_ROUND, against, in_units

import ecs_gltf as eg

STILL = 100_000


def run(options, ruler):
    man = eg.load(options.model)
    count = options.count
    beside_peers(ruler, f"{count:,} CesiumMan, one thread", options.model, (0,), count, 1)
    beside_peers(
        ruler, f"{count:,} Knight in mid-crossfade", options.knight, ("Walking_A", "Running_A"), count, 5
    )
    for threads, most in ((1, 12), (2, 8)):
        with eg.World(threads=threads) as world:
            alone(
                ruler, f"{10 * count:,} CesiumMan, threads={threads}", Ours(world, man).fill(10 * count), most
            )
    with eg.World() as world:
        alone(ruler, "One character", Ours(world, man).fill(1), 0.1, frames=100)
    with eg.World() as world:
        world.spawn(still_meshes())
        world.step(0)
        alone(ruler, f"{STILL:,} nodes with meshes that do not move", Ours(world, man), 0.3, frames=100)
        alone(ruler, "  and one character that does", Ours(world, man).fill(1), 0.3, frames=100)


def beside_peers(ruler, title, path, clips, count, most):
    with eg.World(threads=1) as world, closing(Three(path, clips)) as three:
        ours = Ours(world, eg.load(path), clips).fill(count)
        panda = Panda(path, clips).fill(count)
        weights = world.get(ours.roots[-1], eg.AnimationPlayer).weights
        if not np.allclose(list(weights.values()), 1 / len(clips), atol=0.01):
            raise SystemExit(f"the clips have weights {weights}")
        turns = [
            partial(ours.frames, FRAMES_PER_ROUND),
            partial(panda.frames, 3),
            partial(three.fill(count).frames, 3),
        ]
        unit, times, *theirs = ruler.beside(*turns)
    in_units(title, times, unit, most)
    for name, peer in zip(("Panda3D", "three.js"), theirs, strict=True):
        against(name, peer, times)


def alone(ruler, title, crowd, most, frames=FRAMES_PER_ROUND):
    unit, times = ruler.beside(partial(crowd.frames, frames))
    in_units(title, times, unit, most)


def still_meshes():
    nodes = [eg.Node(position=(index % 300, 0, index // 300), mesh=0) for index in range(STILL)]
    return eg.Prefab(eg.ModelAsset(nodes=nodes, meshes=eg.shapes.box().asset.meshes))
