"""The text on the screen."""

import esper
from parts import Enemy, Fighter, Hero, Hud, Round

import ecs_gltf as eg

KEYS = """W, A, S, D\tRun (Shift walks)
Space\tStrike
E\tPick up
Right drag\tLook
R\tRewind
F5, F9\tSave, load
Esc\tPause"""


def spawn_hud() -> None:
    hud = Hud(eg.Text(), eg.Text(anchor="center", size=36))
    esper.create_entity(hud, hud.status)
    esper.create_entity(hud.banner)
    esper.create_entity(eg.Text(KEYS, anchor="bottom_right", size=14))


def show_hud(dt: float) -> None:
    ((_, hud),) = esper.get_component(Hud)
    ((_, now),) = esper.get_component(Round)
    ((_, (_, hero)),) = esper.get_components(Hero, Fighter)
    left = now.reserve + len(esper.get_component(Enemy))
    hud.status.text = f"Health\t{max(hero.health, 0):.0f}\nBeaten\t{now.score}\nLeft\t{left}"
    hud.banner.text = "You have fallen. R rewinds." if hero.health <= 0 else "" if left else "You win."
