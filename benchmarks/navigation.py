"""The whole game's frame for 1,000 enemies in a dungeon, on one thread, and navigation beside Recast.

    pip install -e ".[bench]"
    python benchmarks/navigation.py [CesiumMan.glb] [--only WORD]

The enemies are animated mannequins with their colliders, and each runs to a random goal of its own.
"""

import argparse
from contextlib import contextmanager
from pathlib import Path

import dungeon
import esper
import numpy as np
from gameplay import GAITS, NOTHING
from peers import DT, MODEL, NodeScript, seconds
from physics import MANNEQUIN, require
from report import Ruler, against, heading, in_turns, in_units, row

import ecs_gltf as eg

RECAST = "recast-navigation@0.44.0"
COUNT = 1000
SPEED = 3


class Game:
    """A dungeon and its enemies, in an esper context of its own so that two can take turns."""

    def __init__(self, count=COUNT, tiles=16, prefab=MANNEQUIN):
        self.context = f"{count} in {tiles}"
        self.tiles = tiles
        self.random = np.random.default_rng(0)
        esper.switch_world(self.context)
        self.world = world = eg.World(threads=1)
        dungeon.build(world, tiles)
        world.navigation.bake(on_progress=lambda share: None)
        self.starts = dungeon.places(self.random, count, tiles)
        agent = eg.NavAgent(speed=SPEED, speed_parameter="speed")
        self.enemies = world.spawn_many(prefab, self.starts, agent, eg.Tags("enemy"))
        for index, enemy in enumerate(self.enemies if prefab is MANNEQUIN else ()):
            world.get(enemy, eg.AnimationPlayer).play(GAITS, start=index / count)
        world.step(DT)
        self.send_off()

    def send_off(self):
        esper.switch_world(self.context)
        self.goals = dungeon.places(self.random, len(self.enemies), self.tiles)
        self.world.agents.write(self.enemies, "goal", self.goals)

    def frames(self, count=30):
        esper.switch_world(self.context)
        return [seconds(self.world.step, DT) for _ in range(count)]

    def places(self):
        esper.switch_world(self.context)
        return self.world.transforms.read(self.enemies, "position")

    def close(self):
        esper.switch_world(self.context)
        self.world.close()
        esper.switch_world("default")
        esper.delete_world(self.context)


@contextmanager
def playing(*arguments, **options):
    game = Game(*arguments, **options)
    yield game
    game.close()


def whole_frame(ruler):
    with playing() as game:

        def new_goals():
            return [seconds(lambda: (game.send_off(), game.frames(1)))]

        unit, first, rest = ruler.beside(new_goals, lambda: game.frames(120), rounds=15)
        in_units("The whole frame of 1,000 enemies", first + rest, unit, 12)
        row("  at the 99th percentile", figure=np.percentile(first + rest, 99) / unit, what="units", most=16)
        in_units("  the frame in which all get new goals", first, unit, 16)
        speeds = np.linalg.norm(game.world.agents.read(game.enemies, "velocity"), axis=1)
        require(speeds.mean() > SPEED / 2, "the enemies are not running")
        for name, spent in game.world.timings.items():
            if spent > unit / 5:
                row(f"  {name}", figure=spent / unit, what="units, in the last frame")


def arrival(ruler):
    with playing() as game:
        walls = dungeon.wall_places(game.tiles)[:, ::2]
        frames = 0
        while frames < 120 / DT and not game.world.agents.read(game.enemies, "arrived").all():
            frames += len(game.frames(1))
            flat = game.places()[:, None, ::2]
            for places in (flat, flat[..., ::-1]):
                require((abs(places - walls) > (2, 0.5)).any(axis=2).all(), "an enemy is inside a wall")
        is_there = np.linalg.norm(game.places() - game.goals, axis=1) < 1
        row(
            f"Within a metre of their goals after {frames * DT:.0f} s",
            figure=100 * is_there.mean(),
            what="%",
            least=98,
        )


def tenfold(ruler):
    """The dungeon is of whole rooms, so the floor is 10.6 times as large."""
    with playing() as small, playing(10 * COUNT, 52) as large:
        for game in (small, large):
            game.frames(420)
        ours, theirs = in_turns(small.frames, large.frames, rounds=10)
        require(
            np.median(np.linalg.norm(large.places() - large.starts, axis=1)) > 5, "the enemies stand still"
        )
        row(
            "Ten times the enemies on ten times the floor",
            theirs,
            np.median(theirs) / np.median(ours),
            "times",
            most=12,
        )


def triangles_of(world):
    return [
        world.vertices(entity, index)[primitive.triangles]
        for entity, mesh in esper.get_component(eg.Mesh)
        for index, primitive in enumerate(mesh.primitives)
    ]


def length_of(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def beside_recast(ruler):
    recast = NodeScript("recast.mjs", RECAST)
    with playing(prefab=NOTHING) as game:
        navigation = game.world.navigation
        recast.ask("level", np.concatenate(triangles_of(game.world)).ravel().tolist())
        ours, theirs = in_turns(lambda: [seconds(navigation.bake)], lambda: recast.ask("bake"), rounds=3)
        row("Baking the dungeon", ours, np.median(ours), "s", most=1)
        against("Recast", theirs, ours, 1)

        pairs = np.stack([game.starts, game.goals], axis=1)[:300].tolist()
        ours, theirs = in_turns(
            lambda: [seconds(navigation.path, *pair) for pair in pairs],
            lambda: recast.ask("paths", pairs)[0],
            rounds=5,
        )
        row("A path between random points", ours)
        against("Detour", theirs, ours, 1)
        lengths = [length_of(navigation.path(*pair)) for pair in pairs]
        ratios = np.divide([*map(length_of, recast.ask("paths", pairs)[1])], lengths)
        row("  its paths, on average", figure=ratios.mean(), what="times as long as ours")

        recast.ask("crowd", game.starts.tolist(), game.goals.tolist())
        ours, theirs = in_turns(game.frames, lambda: recast.ask("frames", 30), rounds=20)
        row("A step of 1,000 agents with no models", ours)
        against("DetourCrowd", theirs, ours, 1)
        for name, places in (("ours", game.places()), ("DetourCrowd's", recast.ask("places"))):
            row(
                f"  {name} have come",
                figure=np.linalg.norm(places - game.starts, axis=1).mean(),
                what="m in those 10 s",
            )
    recast.close()


def door(ruler):
    with playing() as game:
        gate = game.world.spawn(dungeon.piece("wall"), position=(6, 0, 16))
        placed = game.world.get(gate, eg.Transform)

        def toggle():
            placed.position = (6, 10 - placed.position[1], 16)
            return [max(game.frames(30))]

        unit, worst = ruler.beside(toggle, rounds=10)
        in_units("The worst frame after a door opens or shuts", worst, unit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    parser.add_argument("--only", default="", help="a part of the name of the cases to run")
    arguments = parser.parse_args()
    panda = Ruler(arguments.model)
    eg.warm_up()
    heading()
    with eg.relaxed_gc():
        for case in (whole_frame, door, arrival, tenfold, beside_recast):
            if arguments.only in case.__name__:
                case(panda)
