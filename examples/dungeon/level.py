"""Lays the kit's pieces out by a map, and keeps the torches burning."""

import math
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
PIECES = {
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
WAYS = [(0, 1), (1, 0), (0, -1), (-1, 0)]  # that a piece may face, as x and z


def facing(column: int, row: int) -> np.ndarray:
    """Return the rotation that has a piece face a floor, with its back to a wall if there is one."""
    around = [(MAP[row + z][column + x], MAP[row - z][column - x], x, z) for x, z in WAYS]
    _, _, x, z = max(around, key=lambda way: (way[0] != "#", way[1] == "#"))
    return eg.quat.from_axis_angle((0, 1, 0), math.atan2(x, z))


def spawn_level(world: eg.World) -> None:
    for row, line in enumerate(MAP):
        for column, sign in enumerate(line):
            turn = eg.quat.from_axis_angle((0, 1, 0), math.pi / 2 * (sign == "="))
            turn = facing(column, row) if sign in "tgbDX" else turn
            for piece in PIECES[sign]:
                world.spawn(KIT, scene=piece, position=(column * TILE, 0, row * TILE), rotation=turn)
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
