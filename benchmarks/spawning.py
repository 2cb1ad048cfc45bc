"""Spawning: one at a time, a few in every frame, and in waves. A spawn includes starting its clip."""

import gc
import random
import time
from contextlib import contextmanager

import esper
import numpy as np
from peers import Ours, Panda, check_work, seconds
from report import FRAMES_PER_ROUND, against, in_turns, in_units, row

import ecs_gltf as eg

CHURN = 10
WAVE = 300
WAVES = 60


def run(options, ruler):
    man = eg.load(options.model)
    count = options.count
    with eg.World(threads=1) as world:
        ours = Ours(world, man)
        panda = Panda(options.model)
        times, theirs = in_turns(lambda: spawns(ours, count // 20), lambda: spawns(panda, count // 20))
        for side in (ours, panda):
            side.frame()
            check_work(side)
        row("Spawn", times)
        against("Panda3D, by median", theirs, times, 15)
        against("Panda3D, by mean", theirs, times, 15, np.mean)
        unit, times = ruler.beside(lambda: [seconds(churn, ours) for _ in range(FRAMES_PER_ROUND)])
        in_units(f"{CHURN} spawns and {CHURN} despawns a frame among {count:,}", times, unit, 5)
        waves(ruler, ours)
    small_and_large(man, count // 10, 10 * count)


def spawns(crowd, count):
    return [seconds(crowd.spawn, (index, 0, 0), random.random()) for index in range(count)]


def despawn(crowd, count):
    for _ in range(count):
        crowd.world.despawn(crowd.roots.pop(random.randrange(len(crowd.roots))))


def churn(crowd):
    despawn(crowd, CHURN)
    for index in range(CHURN):
        crowd.spawn((index, 0, 0), random.random())
    crowd.frame()


@contextmanager
def collections():
    """The length of each that happens meanwhile, wherever it falls."""
    lengths = []

    def note(phase, info):
        lengths.append(time.perf_counter() - (lengths.pop() if phase == "stop" else 0))

    gc.callbacks.append(note)
    yield lengths
    gc.callbacks.remove(note)


def waves(ruler, crowd):
    coming = []
    going = []

    def wave():
        spawns(crowd, WAVE)
        coming.extend(crowd.frames(5))
        despawn(crowd, WAVE)
        going.extend(crowd.frames(1))
        return []

    with collections() as pauses:
        unit, _ = ruler.beside(wave, rounds=WAVES)
    full = [seconds(gc.collect) for _ in range(5)]
    row(f"{WAVES} waves of {WAVE}: frames", coming, max(coming) / unit, "units at worst", most=16)
    row(
        f"  {len(pauses)} garbage collections",
        pauses or [0],
        max(pauses or [0]) / unit,
        "units at worst",
        most=16,
    )
    in_units("  a full collection, forced", full, unit)
    row(f"  the frame after despawning {WAVE}", going, max(going) / unit, "units at worst", most=16)


def small_and_large(man, *counts):
    crowds = {}
    for count in counts:
        esper.switch_world(str(count))
        crowds[count] = Ours(eg.World(), man).fill(count)

    def turn(count):
        esper.switch_world(str(count))
        times = spawns(crowds[count], 20)
        despawn(crowds[count], 20)
        crowds[count].frame()
        return times

    small, large = in_turns(lambda: turn(counts[0]), lambda: turn(counts[1]), rounds=50)
    for crowd in crowds.values():
        crowd.world.close()
    esper.switch_world("default")
    row(f"Spawn among {counts[0]:,}", small)
    row(f"  among {counts[1]:,}", large, np.median(large) / np.median(small), "times that", most=1.1)
