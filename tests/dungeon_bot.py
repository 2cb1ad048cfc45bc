"""Plays the dungeon example with a gamepad.

`python -m tests.dungeon_bot [SECONDS]` plays, saves, loads and rewinds, and prints the memory in use.
`python -m tests.dungeon_bot film` makes the README's picture.
"""

import contextlib
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

import esper
import numpy as np
from PIL import Image

import ecs_gltf as eg

sys.path.insert(0, str(Path(__file__).parents[1] / "examples/dungeon"))
from components import Fallen, Fighter, Hero, Round, Weapon
from figures import load_figure
from game import begin
from kit import PIT_DEPTH, TILE
from level import MAP

__all__ = ["DT", "TILE", "Bot", "Fallen", "Fighter", "Round", "Weapon", "load_figure"]

DT = 1 / 60
# In tiles: to the barricade and the sword; and then a round of the door, the bridge, and the stone crossing.
TO_THE_SWORD = [(9, 14), (11, 14), (14, 14)]
ROUND = [
    (11, 14),
    (5, 13),
    (5, 9),
    (12, 8),
    (16, 8),
    (22, 10),
    (22, 2),
    (17, 3.5),
    (11, 3.5),
    (5, 9),
    (5, 13),
]


class Bot:
    def __init__(self, world, rules):
        self.world = world
        self.menu = begin(world, rules)
        self.pad = world.input.connect_gamepad()
        self.hero = world.single(Hero)[0]
        self.goals = cycle(ROUND)
        self.goal = next(self.goals)
        self.stops = TO_THE_SWORD[:]

    @property
    def place(self):
        return self.world.get(self.hero, eg.Transform).position

    @property
    def fighter(self):
        return self.world.get(self.hero, Fighter)

    def tap(self, button):
        device = self.pad if button.startswith("pad_") else self.world.input
        device.press(button)
        device.release(button)

    def head_for(self, tile):
        """Pushes the stick towards a tile, strikes at what is in the way, and returns whether it is there."""
        goal = np.array([tile[0], 0, tile[1]]) * TILE
        on_bridge = (
            abs(self.place[0] / TILE - 14) < 2.3 and abs(self.place[2] / TILE - 8) < 0.5 and tile[1] == 8
        )
        path = None if on_bridge else self.world.navigation.path(self.place, goal)
        ahead = [] if path is None else [one for one in path if np.linalg.norm(one - self.place) > 0.4]
        way = (ahead[0] if ahead else goal) - self.place
        self.pad.move_stick("left", *way[::2] / max(np.linalg.norm(way[::2]), 1e-9))
        is_blocked = self.world.get(self.hero, eg.CharacterController).speed < 1
        if is_blocked or self.world.tagged("enemy", near=self.place, within=1.6):
            self.tap("pad_x")
        return np.linalg.norm((goal - self.place)[::2]) < 0.7

    def steer(self):
        if self.stops and self.head_for(self.stops[0]):
            self.stops.pop(0)
            self.tap("pad_b")
        elif not self.stops and self.head_for(self.goal):
            self.goal = next(self.goals)

    def check(self):
        """Every body is somewhere, and is in a room, or in the pit and above its lava."""
        bodies = [one for one, _ in esper.get_component(eg.Collider) if esper.entity_exists(one)]
        places = self.world.transforms.read(bodies, "world_position")
        assert np.isfinite(places).all(), f"a body is nowhere at {self.world.time} s"
        low = places[places[:, 1] < -0.15]
        over_lava = abs(low[:, 0] / TILE - 14) < 1.6
        assert (over_lava & (low[:, 1] > -PIT_DEPTH - 0.15)).all(), (
            f"{low[~over_lava]} at {self.world.time} s"
        )
        assert ((places[:, ::2] > -1) & (places[:, ::2] < TILE * np.array([len(MAP[0]), len(MAP)]))).all()


def soak(seconds=3600):
    dice = np.random.default_rng(0)
    done = Counter()
    with eg.World(threads=1) as world, eg.relaxed_gc():
        bot = Bot(world, Round(reserve=1_000_000))
        for frame in range(1, round(float(seconds) / DT) + 1):
            bot.steer()
            if frame % 600 == 0:
                has_fallen = bot.fighter.health <= 0
                key = dice.choice(
                    ["r", "f9", "restart"] if has_fallen else ["f5", "f9", "r", "", "", "", "", "", "", ""]
                )
                done.update([str(key), "falls" * has_fallen])
                if key == "restart":
                    bot.menu.choices["Start again"]()
                    bot.stops = TO_THE_SWORD[:]
                elif key:
                    bot.tap(key)
            world.step(DT)
            if frame % 4 == 0:
                bot.check()
            if frame % round(300 / DT) == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6
                del done[""]
                enemies = len(bot.world.tagged("enemy"))
                print(f"{frame * DT:5.0f} s: {resident:.0f} MB, {enemies} enemies, {dict(done)}", flush=True)


def film(path):
    frames = []
    with eg.World() as world, eg.Renderer(world, size=(720, 404)) as renderer:
        bot = Bot(world, Round())
        for frame in range(round(32 / DT)):
            bot.steer()
            world.step(DT)
            if world.time > 27 and frame % 4 == 0:
                frames.append(Image.fromarray(renderer.capture()))
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=67, loop=0, quality=50)


if __name__ == "__main__" and sys.argv[1:] == ["film"]:
    film(Path(__file__).parents[1] / "docs/dungeon.webp")
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        soak(*sys.argv[1:])
