"""`run`: a window, its input, and the game loop."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import esper

from ecs_gltf.collector import relaxed_gc
from ecs_gltf.errors import GraphicsError
from ecs_gltf.kernels.jit import warm_up
from ecs_gltf.render.context import has_display, open_window
from ecs_gltf.render.renderer import Renderer
from ecs_gltf.scene.values import as_size
from ecs_gltf.window.input_events import feed_input
from ecs_gltf.world import World

_MAX_DT = 0.1  # seconds; keeps the game from jumping ahead after a stall


def run(
    world: World,
    *,
    title: str = "ecs_gltf",
    size: tuple[int, int] = (1280, 720),
    fullscreen: bool = False,
    vsync: bool = True,
    samples: int = 4,
    escape_quits: bool = True,
) -> None:
    """Step and draw `world` in a window, until the window is closed or a system calls `world.quit()`.

    A world with no camera gets an `OrbitCamera` that frames its visible meshes. Raises `GraphicsError`
    if there is no display or no OpenGL.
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
    warm_up()
    size_options = (
        {"fullscreen": True} if fullscreen else {"width": width, "height": height, "resizable": True}
    )
    with (
        _game_window(caption=title, vsync=vsync, **size_options) as window,
        Renderer(world, window, samples=samples) as renderer,
        relaxed_gc(),
    ):
        # Leave Escape to the game: pyglet's own handler would close the window.
        window.push_handlers(on_key_press=lambda *_: True)
        # While the window is dragged, Windows holds up the loop, and pyglet flips on a timer.
        window.push_handlers(on_draw=renderer.draw)
        feed_input(world, window)
        world._quitting = False
        _loop(world, window, renderer, escape_quits)


@contextmanager
def _game_window(**options: Any) -> Iterator[Any]:
    """Open a window that is set up for a loop other than pyglet's own, and close it on exit."""
    import pyglet

    with ExitStack() as cleanup:
        if sys.platform == "darwin":  # Count in points, or on a Retina screen text is half its size.
            cleanup.callback(setattr, pyglet.options, "dpi_scaling", pyglet.options.dpi_scaling)
            pyglet.options.dpi_scaling = "stretch"
        window = cleanup.enter_context(closing(open_window(**options)))
        if sys.platform == "win32":
            # pyglet leaves a window's vsync to the compositor, but with this set may never wait for that.
            window._always_dwm = False
        pyglet.app.platform_event_loop.start()  # On macOS, this finishes the launch and takes the focus.
        cleanup.callback(pyglet.app.platform_event_loop.stop)
        yield window


def _loop(world: World, window: Any, renderer: Renderer, escape_quits: bool) -> None:
    import pyglet

    captured = False
    camera = None
    last_time = None
    try:
        while not (world._quitting or window.has_exit):
            window.dispatch_events()
            pyglet.clock.tick()  # These two keep pyglet's timers and sound going.
            pyglet.app.platform_event_loop.dispatch_posted_events()
            if escape_quits and world.input.pressed("escape"):
                return
            now = time.perf_counter()
            world.step(min(now - (last_time or now), _MAX_DT))
            last_time = now
            if world.view.camera is None and world._storage.meshes.meshes:
                camera = world.view._fallback_camera = world.view.frame()
            if captured != bool(world.input.captured):
                captured = not captured
                window.set_exclusive_mouse(captured)
            renderer.draw()
            window.flip()
    finally:
        if captured:  # On Windows, closing the window does not release the pointer.
            window.set_exclusive_mouse(False)
        for name in world.input._held.copy():
            world.input.release(name)
        world.input._end_step()
        if camera is not None and world._storage.journal.is_current and esper.entity_exists(camera):
            world.despawn(camera)
