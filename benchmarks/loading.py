"""Loading a file, and starting a program."""

import gc
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import panda_model, seconds
from report import against, in_turns, row

import ecs_gltf as eg

ONE_KERNEL = """
import numba, numpy
@numba.njit(cache=True)
def first(values):
    return values[0] + 1
first(numpy.zeros(2))
print(flush=True)
"""
FIRST_FRAME = """
import sys, ecs_gltf as eg
world = eg.World()
world.get(world.spawn(eg.load(sys.argv[1])), eg.AnimationPlayer).play(0)
world.step(1 / 60)
print(flush=True)
"""


def run(options, ruler):
    ours, theirs = in_turns(
        lambda: loads(options.knight, 3), lambda: loads(options.knight, 1, panda_model), rounds=5
    )
    row("Load Knight.glb", ours)
    against("panda3d-gltf", theirs, ours, 10)

    small = tree(2_000)
    large = tree(20_000)
    few, many = in_turns(lambda: loads(small, 3), lambda: loads(large, 1), rounds=7)
    row("Load 2,000 nodes", few)
    row("  20,000", many, np.median(many) / np.median(few), "times that", most=12)

    with tempfile.TemporaryDirectory() as folder:
        scripts = [Path(folder, f"{name}.py") for name in ("one_kernel", "first_frame")]
        for script, text in zip(scripts, (ONE_KERNEL, FIRST_FRAME), strict=True):
            script.write_text(text)
            start(script, options.model)
        least, ours = in_turns(
            *(lambda script=script: start(script, options.model) for script in scripts), rounds=9
        )
    row("Start a script that calls one cached kernel", least)
    row("  start to first frame", ours, np.median(ours) / np.median(least), "times that", most=1.5)


def loads(source, count, load=eg.load):
    gc.collect()
    kept = []  # Freeing a model is no part of loading it.
    return [seconds(lambda: kept.append(load(source))) for _ in range(count)]


def tree(count):
    children = (range(4 * index + 1, min(4 * index + 5, count)) for index in range(count))
    nodes = [
        {"name": f"n{i}", "translation": [i, 0, 0], "children": [*own]} for i, own in enumerate(children)
    ]
    return json.dumps({"asset": {"version": "2.0"}, "nodes": nodes, "scenes": [{"nodes": [0]}]}).encode()


def start(script, model):
    """Until it prints. Bytecode is cached, as it is after an install."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with subprocess.Popen([sys.executable, script, model], stdout=subprocess.PIPE, env=environment) as child:
        took = seconds(child.stdout.readline)
    if child.returncode:
        raise SystemExit(f"{script.name} failed")
    return [took]
