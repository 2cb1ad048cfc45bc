"""Quick-saves, which go to disk, and rewinding, which goes back through snapshots in memory."""

from collections import deque
from pathlib import Path

from components import Fighter, Hero, Round
from hud import announce

import ecs_gltf as eg

QUICK_SAVE = Path("dungeon-save.json")
# Seconds between snapshots. One takes several frames, so it is best hidden in the jolt of a killing blow.
SOONEST = 5
LATEST = 15
LEAST_REWIND = 2
KEPT = 6


class Timeline:
    def __init__(self, world: eg.World, assets: dict, components: list[type]) -> None:
        self.world = world
        self.assets = assets
        self.components = components
        self.start = world.snapshot()
        self.past = deque([(world.time, self.start)], KEPT)
        self.score = 0
        world.input.bind("rewind", "r", "pad_y")

    def __call__(self, dt: float) -> None:
        for key, act in (("rewind", self.rewind), ("f5", self.save), ("f9", self.load)):
            if self.world.input.pressed(key):
                act()
        _, round_ = self.world.single(Round)
        interval = SOONEST if round_.score > self.score else LATEST
        self.score = round_.score
        if self.world.time >= self.past[-1][0] + interval and self.is_safe:
            self.remember()

    @property
    def is_safe(self) -> bool:
        """Whether this is a moment worth coming back to: the hero is alive, and is not falling."""
        hero, _ = self.world.single(Hero)
        is_alive = self.world.get(hero, Fighter).health > 0
        return is_alive and self.world.get(hero, eg.CharacterController).velocity[1] > -1

    def remember(self) -> None:
        self.past.append((self.world.time, self.world.snapshot()))

    def rewind(self) -> None:
        """Go back by at least `LEAST_REWIND`, so that each further press goes further."""
        while len(self.past) > 1 and self.past[-1][0] > self.world.time - LEAST_REWIND:
            self.past.pop()
        self.world.restore(self.past[-1][1])

    def restart(self) -> None:
        self.world.restore(self.start)
        self.past.clear()
        self.remember()

    def save(self) -> None:
        if self.is_safe:
            self.world.save(QUICK_SAVE, self.assets)
            announce(self.world, "Saved.")

    def load(self) -> None:
        try:
            report = self.world.load(QUICK_SAVE, self.assets, self.components)
        except (eg.AssetError, OSError) as error:  # The world is as it was.
            print(error)
            announce(self.world, "There is no saved game that can be loaded.")
            return
        if report.issues:
            print(report)
        self.past.clear()
        self.remember()
