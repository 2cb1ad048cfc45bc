"""The headline benchmarks, with Panda3D and three.js doing the same work in the same run.

    pip install -e ".[bench]"
    python benchmarks/crowd.py [CesiumMan.glb] [--knight Knight.glb] [--only frames spawning ...]

It needs Node and npm, and fetches three.js. docs/performance.md says what each row measures.
"""

import argparse
import contextlib
import os
import platform
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy, as a peer, has one thread as we do.

import frames
import loading
import memory
import skinning
import spawning
from peers import KNIGHT, MODEL
from report import Ruler, heading

import ecs_gltf as eg

PARTS = {part.__name__: part for part in (spawning, frames, skinning, loading, memory)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL)
    parser.add_argument("--knight", type=Path, default=KNIGHT)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--count", type=int, default=1000, help="of characters; the targets are for 1,000")
    parser.add_argument("--default-gc", action="store_true", help="run without eg.relaxed_gc()")
    options = parser.parse_args()
    for path, source in (
        (options.model, "Khronos' glTF-Sample-Assets"),
        (options.knight, "KayKit's Adventurers"),
    ):
        if not path.is_file():
            parser.error(f"there is no {path}: it is in {source}")

    eg.warm_up()
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    ruler = Ruler(options.model)
    heading()
    for name in options.only:
        with contextlib.nullcontext() if options.default_gc else eg.relaxed_gc():
            PARTS[name].run(options, ruler)


if __name__ == "__main__":
    main()
