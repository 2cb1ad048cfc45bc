"""The frame of the dungeon example with 300 enemies, on one thread, while a bot fights its way round.

pip install -e ".[bench]"
python benchmarks/whole_game.py [CesiumMan.glb]
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import esper
import numpy as np
from peers import MODEL, seconds
from report import Ruler, heading, in_units, row

import ecs_gltf as eg

sys.path.append(str(Path(__file__).parents[1]))
from tests.dungeon_bot import DT, Bot, Round


def measure(ruler, bot):
    spent = defaultdict(list)
    fallen = []

    def play(count=120):
        times = []
        for _ in range(count):
            while bot.fighter.health <= 0:  # He has been pushed into the lava.
                bot.tap("rewind")
                bot.world.step(DT)
            bot.fighter.health = 100
            bot.steer()
            times.append(seconds(bot.world.step, DT))
            fallen.append(sum(ragdoll.active for _, ragdoll in esper.get_component(eg.Ragdoll)))
            for name, took in bot.world.timings.items():
                spent[name].append(took)
        return times

    while len(bot.world.tagged("enemy")) < 300:
        play()
    spent.clear()
    fallen.clear()
    unit, times = ruler.beside(play, rounds=60)
    in_units(f"The frame, with {np.mean(fallen):.1f} ragdolls on average", times, unit, 8)
    row("  at the 99th percentile", figure=np.percentile(times, 99) / unit, what="units", most=16)
    in_units("  the worst, which takes a snapshot", [max(times)], unit)
    in_units("  those with no ragdoll", np.compress(np.equal(fallen, 0), times), unit)
    for name, took in spent.items():
        if np.median(took) > unit / 5:
            in_units(f"  {name}", took, unit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    panda = Ruler(parser.parse_args().model)
    eg.warm_up()
    heading()
    with eg.World(threads=1) as world, eg.relaxed_gc():
        measure(panda, Bot(world, Round(reserve=1_000_000)))
