"""`run`: a window, its input, and the game loop."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import esper

from ecs_gltf.background import in_background
from ecs_gltf.collector import relaxed_gc
from ecs_gltf.errors import GraphicsError
from ecs_gltf.kernels.compiling.loader import warm_up
from ecs_gltf.render.context import has_display, open_window
from ecs_gltf.render.renderer import Renderer
from ecs_gltf.scene.values import as_size
from ecs_gltf.window.input_events import feed_input
from ecs_gltf.window.interface import Interface
from ecs_gltf.window.progress import draw_progress
from ecs_gltf.world import World

_MAX_DT = 0.1  # seconds; keeps the game from jumping ahead after a stall
_PROGRESS_FRAME = 0.05  # seconds


def run(
    world: World,
    *,
    title: str = "ecs_gltf",
    size: tuple[int, int] = (1280, 720),
    fullscreen: bool = False,
    vsync: bool = True,
    samples: int = 4,
    escape_quits: bool = True,
    interface: Callable[[Any], Any] | None = None,
) -> None:
    """Step and draw `world` in a window, until the window is closed or a system calls `world.quit()`.

    A world with no camera gets an `OrbitCamera` that frames its visible meshes. Raises `GraphicsError`
    if there is no display or no OpenGL.

    `interface` is called once with the pyglet window. It returns a batch, a widget or anything with a `draw`
    method, or a list of them that you may go on changing. They are drawn over the frame, and get input first.
    """
    if not isinstance(world, World):
        raise TypeError(f"run() takes a World, not a {type(world).__name__}: spawn prefabs into one first")
    world._storage.check_open()
    width, height = as_size(size)
    if not has_display():
        raise GraphicsError(
            "there is no display to open a window on. Without one, call world.step(dt) in a loop, "
            "and Renderer(world).capture() for pictures"
        )
    size_options = (
        {"fullscreen": True} if fullscreen else {"width": width, "height": height, "resizable": True}
    )
    with _game_window(caption=title, vsync=vsync, **size_options) as window:
        # Leave Escape to the game, and closing to this function: pyglet's handlers would close it at once.
        window.push_handlers(on_key_press=lambda *_: True, on_close=partial(_note_closing, window))
        if not _warm_up_in(window):
            return
        with Renderer(world, window, samples=samples) as renderer, relaxed_gc():
            feed_input(world, window)
            overlay = Interface(window, interface) if interface else None
            with closing(_Game(world, window, renderer, overlay, escape_quits)) as game:
                _run_frames(window, game.frame)


def _note_closing(window: Any) -> bool:
    window.has_exit = True
    return True


def _warm_up_in(window: Any) -> bool:
    """Have the kernels ready, and show how far that is. Return False if the window is closed first."""

    def work(advance: Callable[[float], None]) -> None:
        def report(fraction: float) -> None:
            if window.has_exit:
                raise InterruptedError
            advance(max(fraction, 1e-9))

        warm_up(report)

    def frame() -> bool:
        if futures.wait([loading], timeout=_PROGRESS_FRAME).done:
            return False
        if loading.progress:  # If there is nothing to compile, no bar flashes by.
            draw_progress(window, loading.progress)
            window.flip()
        return True

    loading = in_background(work)
    _run_frames(window, frame)
    return not window.has_exit and loading.result() is None


def _run_frames(window: Any, frame: Callable[[], bool]) -> None:
    """Call `frame` from pyglet's own loop until it returns False. No other loop works on Apple silicon."""
    import pyglet

    errors = []

    def tick(_: float) -> None:
        try:
            if not window.has_exit and frame():
                return
        except BaseException as error:  # On macOS this is called from native code, which would swallow it.
            errors.append(error)
        pyglet.clock.unschedule(tick)
        pyglet.app.exit()

    if pyglet.compat_platform == "darwin":  # Its usual loop there takes one event a frame, and fails on ARM.
        from pyglet.app.cocoa import CocoaAlternateEventLoop

        pyglet.app.event_loop = CocoaAlternateEventLoop()
    pyglet.clock.schedule(tick)
    try:
        pyglet.app.run(None)
    finally:
        pyglet.clock.unschedule(tick)
        pyglet.app.event_loop.is_running = False
    if errors:
        raise errors[0]


@contextmanager
def _game_window(**options: Any) -> Iterator[Any]:
    """Open a game's window, and close it on exit."""
    import pyglet

    with ExitStack() as cleanup:
        if sys.platform == "darwin":  # Count in points, or on a Retina screen text is half its size.
            cleanup.callback(setattr, pyglet.options, "dpi_scaling", pyglet.options.dpi_scaling)
            pyglet.options.dpi_scaling = "stretch"
        window = cleanup.enter_context(closing(open_window(**options)))
        if sys.platform == "win32":
            # pyglet leaves a window's vsync to the compositor, but with this set may never wait for that.
            window._always_dwm = False
        # pyglet's loop switches this off for good, but a later window may be driven by hand.
        kind = pyglet.window.Window
        cleanup.callback(setattr, kind, "_enable_event_queue", kind._enable_event_queue)
        yield window


class _Game:
    """A world that is being played in a window."""

    def __init__(
        self, world: World, window: Any, renderer: Renderer, interface: Interface | None, escape_quits: bool
    ) -> None:
        self._world = world
        self._window = window
        self._renderer = renderer
        self._interface = interface
        self._escape_quits = escape_quits
        self._captured = False
        self._camera: int | None = None  # made here, for a world that has none
        self._last_time: float | None = None
        world._quitting = False
        world.audio.start()
        window.push_handlers(on_draw=self._draw)  # While the window is dragged, Windows asks for frames.

    def frame(self) -> bool:
        """Step and draw once. Return whether the game goes on."""
        world = self._world
        if self._escape_quits and world.input.pressed("escape"):
            return False
        now = time.perf_counter()
        world.step(min(now - (self._last_time or now), _MAX_DT))
        self._last_time = now
        if world.view.camera is None and world._storage.meshes.meshes:
            self._camera = world.view._fallback_camera = world.view.frame()
        if self._captured != bool(world.input.captured):
            self._captured = not self._captured
            self._window.set_exclusive_mouse(self._captured)
        self._draw()
        self._window.flip()
        return not world._quitting

    def _draw(self) -> None:
        self._renderer.draw()
        if self._interface:
            self._interface.draw()

    def close(self) -> None:
        world = self._world
        world.audio.stop()
        if self._captured:  # On Windows, closing the window does not release the pointer.
            self._window.set_exclusive_mouse(False)
        self._window.dispatch_event("on_close")  # which lets go of the gamepads
        world.input._release_all()
        world.input._end_step()
        if (
            self._camera is not None
            and world._storage.journal.is_current
            and esper.entity_exists(self._camera)
        ):
            world.despawn(self._camera)
