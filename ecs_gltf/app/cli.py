"""The `ecs-gltf` command."""

import argparse
import math
from collections.abc import Sequence

from ecs_gltf.app.demo import run_headless


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="ecs-gltf", description="glTF scenes as esper entities.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo = commands.add_parser("demo", help="walk mannequins through a playground and knock them down")
    demo.add_argument("--headless", action="store_true", help="simulate with no window, and print a summary")
    demo.add_argument("--seconds", type=_positive, default=12.0, help="game time to run for (default: 12)")
    options = parser.parse_args(arguments)
    if not options.headless:
        print("This version has no renderer, so the demo runs headless.")
    run_headless(options.seconds)
    return 0


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
