"""Runs a program, and writes what its world is like to a file before each frame is drawn.

python -m tests.app.probe STATE.json (SCRIPT.py | ecs-gltf) ARGUMENT...
"""

import json
import runpy
import sys
from functools import partial
from pathlib import Path

import esper

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from ecs_gltf.view.controls import KEYS, MOUSE_BUTTONS


def describe(world):
    ragdolls = []
    for root, ragdoll in sorted(esper.get_component(eg.Ragdoll)):
        if esper.entity_exists(root):
            chest = world.get(world.find(root, "chest"), eg.Transform).world_matrix @ (0, 0.1, 0, 1)
            pixel = world.view.project(chest[:3])
            ragdolls.append({"root": root, "limp": ragdoll.active, "height": chest[1], "pixel": pixel})
    players = [player for _, player in sorted(esper.get_component(eg.AnimationPlayer))]
    return {
        "time": world.time,
        "size": world.view.size,
        "camera": world.view.camera,
        "eye": world.view.ray().origin.tolist(),
        "held": [name for name in KEYS + MOUSE_BUTTONS if world.input.held(name) and name != "f12"],
        "mouse": world.input.mouse,
        "ragdolls": ragdolls,
        "player": [players[0].clip, players[0].time, players[0].paused] if players else None,
        "debug": repr(world.debug),
        "text": "\n".join(text.text for _, text in esper.get_component(eg.Text)),
        "meshes": len(esper.get_component(eg.Mesh)),
    }


if __name__ == "__main__":
    state, program, *arguments = sys.argv[1:]
    draw, frames, press, presses = eg.Renderer.draw, [], eg.Input.press, []
    eg.Input.press = lambda keys, name: (presses.append(name), press(keys, name))

    def spy(renderer):
        frames.append(None)
        unfinished = Path(f"{state}.partial")
        unfinished.write_text(
            json.dumps({"frame": len(frames), "marks": presses.count("f12"), **describe(renderer._world)})
        )
        unfinished.replace(state)
        draw(renderer)

    eg.Renderer.draw = spy
    eg.run = partial(eg.run, size=(400, 226))  # Mesa takes a second over the default window.
    if program == "ecs-gltf":
        sys.exit(main(arguments))
    sys.path.insert(0, str(Path(program).parent))
    runpy.run_path(program, run_name="__main__")
