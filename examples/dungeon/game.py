"""A whole game: break out, take the sword, and outlast the horde.

    python examples/dungeon/game.py

All that changes is in components, and so a saved game or a rewind holds the whole game.
"""

from functools import partial

import esper
from combat import Combat
from components import Fallen, Fighter, Hero, Hud, Round
from figures import CLOAK, FIGURE
from hero import HeroControl, spawn_hero
from horde import Horde
from hud import show_hud, spawn_hud
from kit import FLAME, KIT
from level import Torches, spawn_level
from menu import PauseMenu
from sounds import SOUNDS
from timeline import Timeline

import ecs_gltf as eg


def begin(world: eg.World, round_: Round) -> PauseMenu:
    """Fill an empty world with the game, and return its menu."""
    spawn_level(world)
    spawn_hero(world)
    spawn_hud()
    esper.create_entity(round_)

    assets = {"kit": KIT, "flame": FLAME, "figure": FIGURE, "cloak": CLOAK, **SOUNDS}
    timeline = Timeline(world, assets, [Round, Hero, Fighter, Fallen, Hud])
    for system in (HeroControl(world), Horde(world), Combat(world), Torches(world)):
        world.add_system(system)
    for system in (timeline, partial(show_hud, world)):
        world.add_system(system, eg.Stage.LATE)
    return PauseMenu(world, {"Save": timeline.save, "Load": timeline.load, "Start again": timeline.restart})


def play(world: eg.World) -> None:
    menu = begin(world, Round())
    eg.run(world, title="Dungeon", escape_quits=False, interface=menu.attach)


if __name__ == "__main__":
    with eg.World() as world:
        play(world)
