"""A whole game: break out, take the sword, and outlast the horde.

    python examples/dungeon/game.py

All that changes is in the components of `parts.py`, and so a saved game or a rewind holds the whole game.
"""

import esper
from combat import Combat
from figures import CLOAK, FIGURE
from hero import HeroControl, spawn_hero
from horde import Horde
from hud import show_hud, spawn_hud
from kit import FLAME, KIT
from level import Torches, spawn_level
from menu import PauseMenu
from parts import Enemy, Fallen, Fighter, Hero, Hud, Round
from sounds import SOUNDS
from timeline import Timeline

import ecs_gltf as eg


def begin(world: eg.World, rules: Round) -> PauseMenu:
    """Fill an empty world with the game, and return its menu."""
    spawn_level(world)
    spawn_hero(world)
    spawn_hud()
    esper.create_entity(rules)

    prefabs = {"kit": KIT, "flame": FLAME, "figure": FIGURE, "cloak": CLOAK, **SOUNDS}
    timeline = Timeline(world, prefabs, [Round, Hero, Fighter, Enemy, Fallen, Hud])
    for system in (HeroControl(world), Horde(world), Combat(world), Torches(world)):
        world.add_system(system)
    for system in (timeline, show_hud):
        world.add_system(system, eg.Stage.LATE)
    return PauseMenu(world, {"Save": timeline.save, "Load": timeline.load, "Start again": timeline.restart})


def play(world: eg.World) -> None:
    menu = begin(world, Round())
    eg.run(world, title="Dungeon", escape_quits=False, interface=menu.attach)


if __name__ == "__main__":
    with eg.World() as world:
        play(world)
