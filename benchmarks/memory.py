"""Resident memory, in a process of its own so that nothing freed earlier hides it. It needs Linux's /proc."""

import multiprocessing
import os
import random
from pathlib import Path

from peers import Ours
from report import row

import ecs_gltf as eg

FRAMES = 100_000
AMONG = 100
STATUS = Path("/proc/self/statm")


def run(options, ruler):
    if not STATUS.exists():
        print("Memory is measured only on Linux")
        return
    context = multiprocessing.get_context("spawn")
    for work in (each_character, over_time):
        process = context.Process(target=work, args=(options.model, options.count))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{work.__name__} failed")


def resident():
    return int(STATUS.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def each_character(model, count):
    with eg.World(threads=1) as world:
        crowd = Ours(world, eg.load(model)).fill(2)
        before = resident()
        for total in (count, 10 * count):
            while len(crowd.roots) < total:
                crowd.spawn((0, 0, 0), random.random())
            crowd.frame()
            row(f"Memory, among {total:,}", None, (resident() - before) / total / 1000, "KB each", most=25)


def over_time(model, count):
    with eg.World() as world, eg.relaxed_gc():
        crowd = Ours(world, eg.load(model)).fill(AMONG)
        sizes = []
        for frame in range(FRAMES + 1):
            world.despawn(crowd.roots.pop(random.randrange(AMONG)))
            crowd.spawn((0, 0, 0), random.random())
            crowd.frame()
            if frame and frame % (FRAMES // 20) == 0:
                sizes.append(resident())
    title = f"  growth from frame {FRAMES // 20:,} to {FRAMES:,} of churn"
    row(title, None, (max(sizes) - sizes[0]) / 1e6, f"MB, of {sizes[0] / 1e6:.0f}", most=1)
