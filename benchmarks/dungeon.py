"""A dungeon of KayKit pieces with mesh colliders: rooms of 4 by 4 tiles, with a gap in each inner wall."""

import math
from functools import cache
from pathlib import Path

import numpy as np

import ecs_gltf as eg

KIT = Path(__file__).resolve().parents[2] / "shared/outside/dungeon_kit"
TILE = 4  # metres
ROOM = 4  # tiles
FLOOR = 0.05  # the height of the tiles' tops
_ACROSS = eg.quat.from_axis_angle((0, 1, 0), math.pi / 2)


@cache
def piece(name):
    return eg.load(KIT / f"{name}.gltf.glb").with_colliders()


def wall_places(tiles):
    """The middles of the wall pieces that run along X. Those along Z are their mirror image."""
    return np.array(
        [
            ((tile + 0.5) * TILE, 0, line * TILE)
            for line in range(0, tiles + 1, ROOM)
            for tile in range(tiles)
            if line in (0, tiles) or tile % ROOM != 1
        ]
    )


def build(world, tiles=16):
    middles = (np.arange(tiles) + 0.5) * TILE
    world.spawn_many(piece("floor_tile_large"), [(x, 0, z) for x in middles for z in middles])
    world.spawn_many(piece("wall"), wall_places(tiles))
    world.spawn_many(piece("wall"), wall_places(tiles)[:, ::-1], rotations=_ACROSS)


def places(random, count, tiles=16):
    """Points on the floor, clear of the walls."""
    rooms = random.integers(tiles // ROOM, size=(count, 2))
    level = rooms * ROOM * TILE + random.uniform(1.2, ROOM * TILE - 1.2, (count, 2))
    return np.column_stack([level[:, 0], np.full(count, FLOOR), level[:, 1]])
