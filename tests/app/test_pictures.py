"""The command line with no display."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ecs_gltf.app.cli import main
from tests.support import MANNEQUIN, REPO, shared


def command(folder, *arguments, prelude="", **environment):
    if sys.platform != "linux":
        pytest.skip("needs Linux, where a display can be taken away")
    script = f"import sys\n{prelude}\nfrom ecs_gltf.app.cli import main\nsys.exit(main(sys.argv[1:]))"
    environment = os.environ | {"DISPLAY": "", "PYTHONPATH": str(REPO)} | environment
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )


def test_screenshots_of_a_clip_by_name_or_number(opengl, tmp_path):
    def shoot(*options):
        out = tmp_path / "shot.png"
        assert main(["view", str(MANNEQUIN), "--screenshot", str(out), "--size", "90x120", *options]) == 0
        with Image.open(out) as picture:
            assert picture.size == (90, 120)
            return np.array(picture, int)

    walking = shoot("--clip", "Walk", "--time", "0.25")
    assert (walking == shoot("--clip", "2", "--time", "0.25")).all()
    for other in (
        shoot(),
        shoot("--clip", "Walk", "--time", "0.8"),
        shoot("--clip", "2", "--time", "0.25", "--show", "bounds"),
    ):
        assert (abs(other - walking) > 30).mean() > 0.01


def test_the_viewer_says_when_the_colliders_are_not_the_files(opengl, tmp_path, capsys):
    for model, fitted in ((MANNEQUIN, False), (shared("assets/CesiumMan/CesiumMan.glb"), True)):
        assert main(["view", str(model), "--screenshot", str(tmp_path / "shot.png"), "--size", "30x30"]) == 0
        assert ("colliders were fitted" in capsys.readouterr().out) == fitted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([str(MANNEQUIN), "--clip", "Wlak"], "Did you mean 'Walk'"),
        ([str(MANNEQUIN), "--clip", "9"], "9"),
        (["no.glb"], "no.glb"),
    ],
)
def test_a_failed_screenshot_says_why_and_keeps_the_old_file(tmp_path, capsys, arguments, message):
    out = tmp_path / "shot.png"
    out.write_text("old")
    assert main(["view", *arguments, "--screenshot", str(out)]) == 1
    assert message in capsys.readouterr().err
    assert out.read_text() == "old"


def test_with_no_display_the_demo_writes_an_animated_picture(opengl, tmp_path):
    done = command(tmp_path, "demo", "--seconds", "0.5", "--size", "160x90")
    assert (done.returncode, done.stderr) == (0, "")
    assert str(tmp_path / "ragdoll-demo.gif") in done.stdout
    with Image.open(tmp_path / "ragdoll-demo.gif") as film:
        assert (film.size, film.n_frames) == ((160, 90), 10)


NO_LIBRARIES = """
import pyglet.lib
def refuse(*names, **options): raise ImportError(f'Library "{names[0]}" not found.')
pyglet.lib.load_library = refuse
"""


@pytest.mark.parametrize("missing", [{"prelude": NO_LIBRARIES}, {"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}])
def test_with_no_opengl_the_demo_simulates_and_names_the_packages(tmp_path, missing):
    done = command(tmp_path, "demo", "--seconds", "1.5", **missing)
    assert (done.returncode, done.stderr) == (0, "")
    assert "1 of 5 fell" in done.stdout
    assert "libegl1" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_with_no_display_the_viewer_suggests_a_screenshot(tmp_path):
    done = command(tmp_path, "view", str(MANNEQUIN))
    assert done.returncode == 1
    assert "--screenshot" in done.stderr
