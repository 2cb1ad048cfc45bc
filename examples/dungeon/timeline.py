"""Quick-saves, which go to disk, and rewinding, which goes back through snapshots in memory."""

from collections import deque
from pathlib import Path

import esper
from parts import Round

import ecs_gltf as eg

QUICK_SAVE = Path("dungeon-save.json")
# Seconds between snapshots. One takes several frames, so it is best hidden in the jolt of a killing blow.
SOONEST = 5
LATEST = 15
KEPT = 6


class Timeline:
    def __init__(self, world: eg.World, prefabs: dict, components: list[type]) -> None:
        self.world = world
        self.prefabs = prefabs
        self.components = components
        self.start = world.snapshot()
        self.past = deque([(world.time, self.start)], KEPT)
        self.score = 0
        world.input.bind("rewind", "r", "pad_y")

    def __call__(self, dt: float) -> None:
        for key, act in (("rewind", self.rewind), ("f5", self.save), ("f9", self.load)):
            if self.world.input.pressed(key):
                act()
        ((_, now),) = esper.get_component(Round)
        interval = SOONEST if now.score > self.score else LATEST
        self.score = now.score
        if not self.past or self.world.time >= self.past[-1][0] + interval:
            self.past.append((self.world.time, self.world.snapshot()))

    def rewind(self) -> None:
        """Go back by at least a second, so that each further press goes further."""
        while len(self.past) > 1 and self.past[-1][0] > self.world.time - 1:
            self.past.pop()
        self.world.restore(self.past[-1][1])

    def restart(self) -> None:
        self.world.restore(self.start)
        self.past.clear()

    def save(self) -> None:
        self.world.save(QUICK_SAVE, self.prefabs)

    def load(self) -> None:
        if QUICK_SAVE.exists():
            self.world.load(QUICK_SAVE, self.prefabs, self.components)
            self.past.clear()
