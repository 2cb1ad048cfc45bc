"""The `ecs-gltf` command, which parses its arguments and runs a subcommand."""

import argparse
import io
import math
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ecs_gltf as eg
from ecs_gltf.app import converting, pictures
from ecs_gltf.app.blender_zip import write_addon
from ecs_gltf.app.checks import check_files
from ecs_gltf.app.controls import VIEWS
from ecs_gltf.app.demo.modes import run_film, run_headless, run_window
from ecs_gltf.app.inspection import describe
from ecs_gltf.app.rig import write_khr, write_ragdoll
from ecs_gltf.app.viewer import Viewer
from ecs_gltf.errors import printable
from ecs_gltf.render.context import has_display

_WINDOW = (1280, 720)
_FILM = (560, 316)  # With no display there is seldom a GPU, and the time goes by the pixel.
_HEADLESS_SECONDS = 12.0
_FILM_SECONDS = 11.0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments`, or else `sys.argv`, and return its exit status.

    Asset, graphics and file errors are printed and give 1. Arguments that do not parse raise `SystemExit`.
    """
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may be beyond what a Windows console encodes.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                printable(f"warning: {message}"), file=sys.stderr
            )
            return options.command(options) or 0
    except BrokenPipeError:  # as from `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (eg.AssetError, eg.GraphicsError, OSError, _UsageError) as error:
        print("ecs-gltf:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


class _UsageError(Exception):
    # The arguments parsed, but cannot be carried out. `main` prints the message with no traceback.

    pass


def _demo(options: argparse.Namespace) -> None:
    """Run the demo in a window, as a film, or headless.

    Unless `--output` was given, fall back to a film with no display, and to headless with no OpenGL.
    """
    if not options.headless:
        try:
            if options.output or not has_display():
                output = options.output or Path("ragdoll-demo.gif")
                run_film(options.seconds or _FILM_SECONDS, output, options.size or _FILM)
            else:
                run_window(options.seconds, options.size or _WINDOW)
            return
        except eg.GraphicsError as error:
            if options.output:
                raise
            advice = f"Nothing was drawn. {error}"
    run_headless(options.seconds or _HEADLESS_SECONDS)
    if not options.headless:
        print(advice)


def _view(options: argparse.Namespace) -> None:
    """Show a model in a window or write a screenshot, fitting a ragdoll if no joint has a collider."""
    prefab = eg.load(options.file)
    for issue in prefab.report.issues:
        print(printable(f"{issue.severity}: {options.file}: {issue}"), file=sys.stderr)
    if not options.screenshot and not has_display():
        raise _UsageError("there is no display to open a window on: use --screenshot out.png")
    # A window plays the first clip. A screenshot is of the rest pose, unless it is told otherwise.
    playing = options.time is not None or (prefab.asset.clips and not options.screenshot)
    joints = prefab.asset._joints
    if joints and not any(prefab.asset.nodes[joint].collider for joint in joints):
        with suppress(eg.AssetError):
            prefab = eg.auto_ragdoll(prefab)
            print(
                printable(
                    f"No bone of {options.file} has physics tags: its colliders were fitted for viewing."
                )
            )
    with eg.World() as world:
        world.view.size = options.size
        try:
            viewer = Viewer(
                world, prefab, 0 if playing and options.clip is None else options.clip, options.time
            )
        except KeyError as error:
            raise _UsageError(error.args[0]) from None
        for view in options.show:
            setattr(world.debug, view, True)
        if options.screenshot:
            with eg.Renderer(world, size=options.size) as renderer:
                pictures.save(options.screenshot, [renderer.capture()])
            print(f"Wrote {options.screenshot}")
        else:
            viewer.add_controls()
            eg.run(world, title=f"{options.file.name} - ecs-gltf view", size=options.size)


def _inspect(options: argparse.Namespace) -> None:
    """Load a model, and print what it contains."""
    for line in describe(eg.load(options.file)):
        print(printable(line))


def _parser() -> argparse.ArgumentParser:
    """Build the argument parser. Each subcommand sets `command` to a function of the parsed options."""
    parser = argparse.ArgumentParser(prog="ecs-gltf", description="glTF scenes as esper entities.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="knock mannequins down a playground's stairs")
    demo.set_defaults(command=_demo)
    mode = demo.add_mutually_exclusive_group()
    mode.add_argument("--headless", action="store_true", help="draw nothing, and print a summary")
    mode.add_argument(
        "--output",
        type=_output(pictures.ANIMATED),
        metavar="FILE",
        help="write an animated picture (default with no display: ragdoll-demo.gif)",
    )
    demo.add_argument("--seconds", type=_number(0), help="game time to run for")
    demo.add_argument("--size", type=_size, metavar="WxH", help="of the window or the picture")

    view = commands.add_parser("view", help="look at a model and its clips")
    view.set_defaults(command=_view)
    view.add_argument("file", type=Path, metavar="FILE", help="a model, which is reloaded when it changes")
    view.add_argument("--clip", help="a name or a number")
    view.add_argument("--time", type=_number(), metavar="SECONDS", help="pause the clip there")
    view.add_argument("--size", type=_size, default=_WINDOW, metavar="WxH", help="default: 1280x720")
    view.add_argument("--show", choices=VIEWS, action="append", default=[], help="a debug view; repeatable")
    view.add_argument(
        "--screenshot", type=_output(pictures.STILL), metavar="OUT", help="write a picture, with no window"
    )

    ragdoll = commands.add_parser(
        "ragdoll", help="fit a ragdoll to a skinned model, and write it into its extras"
    )
    ragdoll.set_defaults(command=lambda options: write_ragdoll(options.file, options.output))
    ragdoll.add_argument("file", type=Path, metavar="IN", help="a .gltf or .glb file")
    ragdoll.add_argument("-o", "--output", type=Path, metavar="OUT", required=True, help="which may be IN")

    convert = commands.add_parser("convert", help="write a model's physics as KHR_physics_rigid_bodies")
    convert.set_defaults(command=lambda given: write_khr(given.file, given.output, ragdoll=given.ragdoll))
    convert.add_argument("file", type=Path, metavar="IN", help="a .gltf or .glb file")
    convert.add_argument("-o", "--output", type=Path, metavar="OUT", required=True, help="which may be IN")
    convert.add_argument("--ragdoll", action="store_true", help="fit a ragdoll to its skin first")

    check = commands.add_parser("check", help="report what is wrong with models, and with their physics tags")
    check.set_defaults(
        command=lambda given: check_files(given.files, given.options, strict=given.strict, as_json=given.json)
    )
    check.add_argument("files", type=Path, nargs="+", metavar="FILE")
    check.add_argument("--strict", action="store_true", help="fail on warnings too")
    check.add_argument(
        "--options",
        type=_options,
        default={},
        metavar="MODULE:NAME",
        help="the game's dict of arguments for load()",
    )
    check.add_argument("--json", action="store_true", help="print the result as JSON")

    inspect = commands.add_parser("inspect", help="list a model's nodes, clips, skins and physics")
    inspect.set_defaults(command=_inspect)
    inspect.add_argument("file", type=Path, metavar="FILE")

    build = commands.add_parser("build", help="convert a readable mesh to GLB, or a glTF mesh to text")
    build.set_defaults(command=lambda given: converting.convert(given.file, given.output, given.mesh))
    build.add_argument("file", type=Path, metavar="IN", help="a readable mesh, or a .gltf or .glb file")
    build.add_argument(
        "-o",
        "--output",
        type=_output(converting.SUFFIXES),
        metavar="OUT",
        required=True,
        help=".glb, .lua or .json",
    )
    build.add_argument("--mesh", help="a name or a number, if IN has several")

    addon = commands.add_parser("blender-addon", help="write the Blender add-on as a zip to install")
    addon.set_defaults(command=lambda given: write_addon(given.output))
    addon.add_argument(
        "-o",
        "--output",
        type=_output([".zip"]),
        default="ecs_gltf_blender.zip",
        metavar="OUT",
        help="default: %(default)s",
    )
    return parser


def _number(above: float = -math.inf) -> Callable[[str], float]:
    """Return an argparse type that accepts a finite number greater than `above`."""

    def parse(text: str) -> float:
        try:
            if above < float(text) < math.inf:
                return float(text)
        except ValueError:
            pass
        floor = f" above {above:g}" if above > -math.inf else ""
        raise argparse.ArgumentTypeError(f"expected a number{floor}, not {text!r}")

    return parse


def _options(text: str) -> Mapping[str, Any]:
    """Import the dict of `load` keywords named by `MODULE:NAME`, adding the current folder to `sys.path`."""
    sys.path.insert(0, os.getcwd())
    try:
        options = pkgutil.resolve_name(text)
    except (ImportError, AttributeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} cannot be imported: {error}") from None
    known = eg.load.__kwdefaults__ or {}
    if not isinstance(options, Mapping) or not options.keys() <= known.keys():
        raise argparse.ArgumentTypeError(f"{text!r} must be a dict with some of {', '.join(known)}")
    return options


def _size(text: str) -> tuple[int, int]:
    """Parse `WxH` or `W,H` as a width and height in pixels. A single number gives a square."""
    if found := re.fullmatch(r"([1-9]\d{0,5})(?:[xX,]([1-9]\d{0,5}))?", text.strip()):
        return int(found[1]), int(found[2] or found[1])
    raise argparse.ArgumentTypeError(f"expected a width and a height, such as 1280x720, not {text!r}")


def _output(suffixes: Sequence[str]) -> Callable[[str], Path]:
    """Return an argparse type that accepts a path with one of `suffixes`, in a folder that exists."""

    def parse(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(suffixes)}")
        if not Path(text).parent.is_dir():
            raise argparse.ArgumentTypeError(f"there is no folder {Path(text).parent}")
        return Path(text)

    return parse
