"""Real windows on a virtual X server, driven with real key and mouse events."""

import json
import math
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

from tests.support import MANNEQUIN, REPO, close

PATIENCE = 90  # seconds


@pytest.fixture
def display(opengl):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


class Program:
    """With no window manager, its window is at the screen's top left corner."""

    def __init__(self, display, folder, arguments):
        self.display, self.state, self.log = display, folder / "state.json", folder / "log.txt"
        self.environment = os.environ | {"DISPLAY": display}
        command = [sys.executable, "-m", "tests.app.probe", self.state, *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=REPO, env=self.environment, stdout=log, stderr=log)

    def until(self, condition=lambda state: True):
        deadline, state = time.monotonic() + PATIENCE, None
        while time.monotonic() < deadline and self.process.poll() is None:
            state = json.loads(self.state.read_text()) if self.state.exists() else None
            if state and condition(state):
                return state
            time.sleep(0.01)
        raise AssertionError(f"it never happened; the last state was {state}\n{self.log.read_text()}")

    def do(self, *words):
        """Returns the state once the program has had the events, which F12 marks the end of."""
        marks = self.until()["marks"]
        for events in (words, ["key", "F12"]):
            subprocess.run(["xdotool", *map(str, events)], env=self.environment, check=True)
        frame = self.until(lambda state: state["marks"] > marks)["frame"]
        return self.until(lambda state: state["frame"] > frame + 1)

    def screen(self):
        return np.array(ImageGrab.grab((0, 0, *self.until()["size"]), xdisplay=self.display), int)

    def quit(self, key="Escape"):
        subprocess.run(["xdotool", "key", key], env=self.environment, check=True)
        assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        return self.log.read_text()


@pytest.fixture
def start(display, tmp_path):
    started = []

    def start(*arguments):
        started.append(Program(display, tmp_path, arguments))
        started[-1].until(lambda state: state["frame"] > 1)
        started[-1].do("mousemove", 20, 30)
        return started[-1]

    yield start
    for program in started:
        program.process.kill()
        program.process.wait()


def test_the_viewer(start):
    viewer = start("ecs-gltf", "view", MANNEQUIN, "--size", "480x360")
    state = viewer.until(lambda state: "ms a frame" in state["text"])
    assert state["player"][::2] == ["Idle", False]
    assert all(word in state["text"] for word in ("Run", "Walk", "Wave", "Scrub"))
    assert viewer.do("key", "Down")["player"][0] == "Run"
    viewer.do("key", "space", "key", "h")
    start_time = viewer.do("mousemove", 470, 100, "mousedown", 3, "mousemove", 1, 100, "mouseup", 3)[
        "player"
    ][1]
    close(
        viewer.do("mousedown", 3, "mousemove", 121, 100, "mouseup", 3)["player"][1] - start_time, 1 / 3, 0.01
    )
    assert viewer.do("key", "Right")["player"][1:] > [start_time + 1 / 3 + 0.02, True]

    def tan_pixels():
        return (viewer.screen() @ (1, 0, -1) > 40).sum()

    assert tan_pixels() > 2000
    assert "weights=None" not in viewer.do("key", "w")["debug"]
    assert tan_pixels() == 0  # The first joint moves nothing, so all is blue.
    assert "skeletons=True, colliders=False, limits=True" in viewer.do("key", "w", "1", "3")["debug"]

    before = viewer.until()["eye"]
    after = viewer.do("mousedown", 1, "mousemove", 300, 100, "mouseup", 1)["eye"]
    assert after[0] < 0 < before[0]
    assert math.hypot(*viewer.do("click", 4, "click", 4)["eye"]) < 0.9 * math.hypot(*after)
    assert viewer.do("key", "r")["ragdolls"][0]["limp"]
    viewer.until(lambda state: state["ragdolls"][0]["height"] < 0.5)
    assert viewer.do("search", "--name", "ecs-gltf view", "windowsize", 300, 200)["size"] == [300, 200]
    assert viewer.quit() == ""


def test_the_viewer_reloads(start, tmp_path):
    (path := tmp_path / "model.glb").write_bytes(MANNEQUIN.read_bytes())
    viewer = start("ecs-gltf", "view", path, "--size", "240x180", "--clip", "Walk")
    path.write_bytes(b"glTF")
    assert viewer.until(lambda state: "The old version is kept" in state["text"])["meshes"] == 2
    path.write_bytes(MANNEQUIN.read_bytes().replace(b'"Idle"', b'"Rest"'))
    assert "0  Rest" in viewer.until(lambda state: "Reloaded" in state["text"])["text"]
    assert viewer.do("key", "Down")["player"][0] == "Wave"
    assert "the GLB ends after 4 bytes" in viewer.quit()


def test_the_dungeon(start):
    game = start(REPO / "examples/dungeon/game.py")
    eye = game.do("search", "--name", "Dungeon", "windowsize", 240, 180)["eye"]
    game.do("keydown", "d")
    game.until(lambda state: "Health\t100" in state["text"] and state["eye"][0] > eye[0] + 0.5)
    bright = game.screen().mean()
    paused = game.do("keyup", "d", "key", "Escape")["time"]
    assert (game.do("key", "Up")["time"], game.screen().mean() < 0.8 * bright) == (paused, True)
    assert game.quit("Return") == ""


def test_the_readable_mesh_example(start):
    game = start(REPO / "examples/loading/readable_meshes.py")

    def middle():
        """How far across the picture the quad's magenta corner is."""
        return np.nonzero((game.screen() @ (1, -2, 1)) > 300)[1].mean()

    before = middle()
    game.do("keydown", "Right")
    game.do("keyup", "Right")
    assert middle() > before + 2
    eye = game.until()["eye"]
    game.do("keydown", "e")
    flying = game.do("keyup", "e")["eye"]
    assert flying[1] > eye[1]
    game.do("key", "Return")
    first = game.screen()
    game.do("sleep", 0.3)
    assert abs(game.screen() - first).max() > 10
    close(game.do("key", "space")["eye"], (7, 6, 7), 0.2)
    close(game.do("key", "space")["eye"], flying)
    assert game.quit() == ""


def test_the_demo(start):
    demo = start("ecs-gltf", "demo", "--size", "400x225")
    demo.until(lambda state: state["ragdolls"][0]["limp"] and state["ragdolls"][0]["height"] < 0.6)

    def aim(index):
        """Finds one mannequin in each state, however the others come and go."""
        root = demo.until()["ragdolls"][index]["root"]
        return lambda state: next(ragdoll for ragdoll in state["ragdolls"] if ragdoll["root"] == root)

    demo.do("key", "r")
    victim, state = aim(2), demo.until()
    for _ in range(20):
        state = demo.do("mousemove", *map(round, victim(state)["pixel"]), "click", 1)
        if victim(state)["limp"]:
            break
    assert victim(state)["limp"]
    state = demo.do("key", "r")
    victim = aim(2)
    x, y = map(round, victim(state)["pixel"])
    demo.do("mousemove", x, y, "mousedown", 1)
    demo.do("mousemove", x, 5)
    demo.until(lambda state: victim(state)["limp"] and victim(state)["height"] > 2)
    demo.do("mouseup", 1)
    demo.until(lambda state: victim(state)["height"] < 1.3)

    assert all(ragdoll["limp"] for ragdoll in demo.do("key", "space")["ragdolls"])
    assert "following" in demo.do("key", "c")["text"]
    before = demo.do("key", "c")["eye"]
    assert demo.do("keydown", "w")["eye"][2] < before[2]
    assert "Traceback" not in demo.quit()


def test_run_hears_every_kind_of_key_and_gives_a_camera(start, tmp_path):
    script = tmp_path / "game.py"
    script.write_text(
        "import esper, gc, ecs_gltf as eg\n"
        "with eg.World() as world:\n"
        "    world.spawn(eg.shapes.box(solid=False))\n"
        "    before = gc.get_threshold()\n"
        "    eg.run(world, size=(200, 100))\n"
        "    print(world.view.camera, gc.get_threshold() == before, world.input.pressed('escape'))\n"
    )
    game = start(script)
    assert game.until()["camera"] is not None
    close(game.until()["mouse"], (20, 30), 1)
    keys = {
        "Shift_R": "shift",
        "a": "a",
        "7": "7",
        "comma": ",",
        "slash": "/",
        "F5": "f5",
        "Prior": "page_up",
    }
    keys |= {"Return": "enter", "Left": "left", "space": "space", "bracketleft": "[", "Tab": "tab"}
    assert set(game.do("keydown", *keys, "mousedown", 2)["held"]) == {*keys.values(), "mouse_middle"}
    assert len(game.do("key", "Super_L")["held"]) == len(keys) + 1
    assert game.do("keyup", *keys, "mouseup", 2)["held"] == []  # Shift comes up first.
    assert game.do("keydown", "Shift_R", "7")["held"] == ["7", "shift"]
    game.do("keyup", "7", "Shift_R")
    assert game.quit() == "None True False\n"


def test_the_ragdoll_example(start):
    game = start("examples/ragdoll.py")
    state = game.until(lambda state: state["player"][0] == "Idle")
    assert game.do("mousemove", *map(round, state["ragdolls"][0]["pixel"]), "click", 1)["ragdolls"][0]["limp"]
    game.until(lambda state: state["ragdolls"][0]["height"] < 1)
    assert "Hit on the" in game.quit()


def test_the_own_window_example(start):
    game = start("examples/own_window.py")
    game.do("key", "space")
    game.until(lambda state: state["meshes"] == 3)
    game.do("mousemove", 30, 30)
    screen = game.screen()
    assert (screen[..., 0] > screen[..., 2] + 100).sum() > 200  # The ball's stripes.
    assert (screen[-30:, :160].max(axis=2) < 60).sum() > 100  # pyglet's own label, drawn afterwards.
    assert game.quit() == ""
