"""Plays the arena example through its keys.

`python -m tests.arena_bot [SECONDS] [ENGINE]` plays round after round, and prints the memory in use.
"""

import importlib.util
import sys
from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg
from tests.support import REPO

sys.path.insert(0, str(REPO / "examples/arena"))
spec = importlib.util.spec_from_file_location("arena", REPO / "examples/arena/arena.py")
game = importlib.util.module_from_spec(spec)
spec.loader.exec_module(game)
DT = 1 / 30


def hold(world, **wanted):
    for key, down in wanted.items():
        if down != world.input.held(key):
            (world.input.press if down else world.input.release)(key)


def fight(arena):
    """One frame: fetches the sword, and then goes for the nearest enemy that stands."""
    world, here = arena.world, arena.place(arena.round.hero)
    sword = world.tagged("weapon")[0]
    armed = world.find_above(sword, game.Fighter) == arena.round.hero
    upright = game.Mood.HUNTING, game.Mood.HIDING
    standing = [one for one, enemy in esper.get_component(game.Enemy) if enemy.mood in upright]
    ways = [arena.place(one) - here for one in (standing if armed else [sword])]
    x, _, z = way = min(ways, key=np.linalg.norm, default=np.zeros(3))
    if world.time % 6 > 5 and np.linalg.norm(way) > 1.4:  # A step aside, in case a pillar is in the way.
        x, z = z, -x
    near, lean = np.linalg.norm(way) < 1.4, 0.4 * np.linalg.norm(way)
    hold(world, w=z < -lean, s=z > lean, a=x < -lean, d=x > lean, shift=not near)
    hold(world, e=near and not armed, space=near and armed and bool(ways) and not world.input.held("space"))
    world.step(DT)


def all_finite(world):
    entities = [entity for entity, _ in esper.get_component(eg.Transform) if esper.entity_exists(entity)]
    return np.isfinite(world.transforms.read(entities, "world_matrix")).all()


def soak(seconds=3600, engine="auto"):
    with eg.World(physics=engine) as world, eg.relaxed_gc():
        arena, endings = game.Arena(world), []
        for frame in range(1, round(float(seconds) / DT) + 1):
            hold(world, r=bool(arena.round.ending))
            endings += [arena.round.ending] if arena.round.ending else []
            fight(arena)
            assert all_finite(world), f"a transform is not finite at {world.time} s"
            if frame % round(300 / DT) == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6
                won = endings.count("You win")
                print(f"{world.time:5.0f} s: {len(endings)} rounds, {won} won, {resident:.1f} MB")


if __name__ == "__main__":
    soak(*sys.argv[1:])
