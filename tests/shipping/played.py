"""The dungeon, played by a simulated gamepad. It prints what happened, as JSON."""

import json
import time

import game

import ecs_gltf as eg


def story(world):
    """Goes on by one frame at each `yield`."""

    def tap(button):
        pad.press(button)
        pad.release(button)

    yield
    print(json.dumps({"first frame": time.time()}), flush=True)
    pad = world.input.connect_gamepad("simulated")
    pad.move_stick("left", 0, -1)
    loudest = 0
    world.audio.stop()  # Its samples are wanted here.
    while loudest < 0.01 and world.time < 2:
        loudest = max(loudest, abs(world.audio.mix(world.real_dt)).max(initial=0))
        yield
    world.audio.start()
    pad.move_stick("left", 0, 0)
    tap("pad_start")
    yield
    paused_at = world.time
    tap("pad_up")
    yield
    print(json.dumps({"loudest": float(loudest), "paused": world.time == paused_at}))
    tap("pad_a")  # on Quit
    yield
    yield
    raise SystemExit("the menu did not quit")


with eg.World() as world:
    steps = story(world)
    world.add_system(lambda dt: next(steps))
    game.play(world)
