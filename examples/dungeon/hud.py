"""The text on the screen."""

import esper
from components import Fighter, Hero, Hud, Round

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


def show_hud(world: eg.World, dt: float) -> None:
    _, hud = world.single(Hud)
    _, round_ = world.single(Round)
    hero, _ = world.single(Hero)
    health = max(world.get(hero, Fighter).health, 0)
    left = round_.reserve + len(world.tagged("enemy"))
    hud.status.text = f"Health\t{health:.0f}\nBeaten\t{round_.score}\nLeft\t{left}"
    if not left:
        hud.banner.text = "You win."
    elif not health:
        hud.banner.text = "You have fallen. R rewinds."
    else:
        hud.banner.text = hud.notice if world.time < hud.notice_until else ""


def announce(world: eg.World, notice: str) -> None:
    _, hud = world.single(Hud)
    hud.notice = notice
    hud.notice_until = world.time + 2
