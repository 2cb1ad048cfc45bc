"""Packages the dungeon, and plays it as a player would get it. It takes minutes, and needs Linux and Xvfb.

python -m tests.shipping
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import REPO

GAME = Path(__file__).with_name("played.py")
DUNGEON = REPO / "examples/dungeon"


def play(command, **options):
    """Returns the seconds to the first frame."""
    began = time.time()
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert (done.returncode, "compiling" in done.stderr) == (0, False), done.stderr
    start, end = map(json.loads, done.stdout.splitlines())
    assert end["paused"]
    assert end["loudest"] > 0.01
    return start["first frame"] - began


def main(folder, display):
    build = [sys.executable, "-m", "PyInstaller", "--log-level", "WARN", "--paths", DUNGEON, GAME]
    subprocess.run(build, cwd=folder, check=True)
    subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
    files = [file for file in (folder / "dist").rglob("*") if file.is_file() and not file.is_symlink()]
    stranger = {"user": 65534} if os.getuid() == 0 else {}  # root could write anyway
    subprocess.run([sys.executable, "-c", "import ecs_gltf; ecs_gltf.warm_up()"], check=True)
    source = os.environ | display | {"PYTHONPATH": str(DUNGEON)}
    times = [
        (
            play([folder / "dist/played/played"], cwd="/", env=display, **stranger),
            play([sys.executable, GAME], env=source),
        )
        for _ in range(3)
    ]
    frozen, warm = map(statistics.median, zip(*times, strict=True))
    size = sum(file.stat().st_size for file in files) / 1e6
    print(f"{size:.0f} MB. First frame after {frozen:.1f} s, and from source after {warm:.1f} s.")
    assert frozen < 3 * warm


xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x720x24"]
with (
    tempfile.TemporaryDirectory() as scratch,
    subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as server,
):
    try:
        main(Path(scratch), {"DISPLAY": f":{server.stdout.readline().strip()}"})
    finally:
        server.terminate()
