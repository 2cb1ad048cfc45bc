"""Lays the kit's pieces out by a map, and keeps the torches burning."""

from dataclasses import dataclass

import numpy as np
from kit import FLAME, KIT, TILE
from sounds import SOUNDS

import ecs_gltf as eg

MAP = [
    "#############################",
    "#.g..t...b.t#~~~#t..t..g..t.#",
    "#...........#~~~#...........#",
    "#t..#...#...........#...#...#",
    "#...........................#",
    "#.......c...#~~~#.......c..t#",
    "#g..#...#..t#~~~#t..#...#...#",
    "#...........#~~~#...........#",
    "#t...........~=~...........b#",
    "#...#...#...#~~~#...#...#...#",
    "#..........t#~~~#t.........t#",
    "#####D#######~~~#####...#####",
    "#t.......t#t....t#t.........#",
    "#.c.......#......#..........#",
    "#....@....X...S..#...#...#..#",
    "#.cc......#......#..........#",
    "#....t....#......#g...t.....#",
    "#############################",
]
LEGEND = {
    "#": ["wall"],
    "~": ["pit"],
    "=": ["pit", "bridge"],
    ".": ["floor"],
    "@": ["floor", "start"],
    "t": ["floor", "torch"],
    "c": ["floor", "crate"],
    "g": ["floor", "scouts"],
    "b": ["floor", "brutes"],
    "D": ["floor", "door"],
    "X": ["floor", "barricade"],
    "S": ["floor", "dais", "sword"],
}
AGAINST_A_WALL = {"torch", "scouts", "brutes", "door", "barricade"}


def facing(column: int, row: int) -> tuple[int, int, int]:
    """Return a direction from a tile that is open, and if possible, one with a wall behind it."""
    ways = [(x, 0, z) for x, z in ((0, 1), (1, 0), (0, -1), (-1, 0)) if MAP[row + z][column + x] != "#"]
    backed = [(x, 0, z) for x, _, z in ways if MAP[row - z][column - x] == "#"]
    return (backed or ways)[0]


def spawn_level(world: eg.World) -> None:
    for row, line in enumerate(MAP):
        for column, sign in enumerate(line):
            for name in LEGEND[sign]:
                piece = world.spawn(KIT, scene=name, position=(column * TILE, 0, row * TILE))
                if name in AGAINST_A_WALL:
                    world.get(piece, eg.Transform).face(facing(column, row))
                elif name == "bridge":
                    world.get(piece, eg.Transform).face((1, 0, 0))
    for lamp in world.tagged("flame"):
        world.spawn(
            FLAME, eg.Tags("flickers"), eg.Sound(SOUNDS["fire"], loop=True, near=1, far=8), parent=lamp
        )
    world.navigation.bake()

    night = world.environment
    night.sun_color = night.background = (0, 0, 0)
    night.sky = (0.2, 0.2, 0.28)
    night.horizon = night.ground = (0.06, 0.04, 0.03)
    night.exposure = 1


@dataclass
class Torches:
    world: eg.World

    def __call__(self, dt: float) -> None:
        flames = self.world.tagged("flickers")
        beat = self.world.time * 11 + np.arange(len(flames))[:, None]
        self.world.transforms.write(flames, "scale", 1 + 0.12 * np.sin(beat * (0.7, 1.3, 0.7)))
