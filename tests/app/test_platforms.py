"""What pyglet does on each platform, played back here as its source has it."""

from importlib.resources import files
from types import SimpleNamespace

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.render.context import open_window
from ecs_gltf.window import input_events as window_input
from ecs_gltf.window import loop


@pytest.fixture
def pyglet(opengl):
    """Only after `opengl`, which chooses between a display and none."""
    import pyglet

    return pyglet


def pretend(monkeypatch, module, platform):
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))


class FakeWindow:
    def __init__(self, world, size=(400, 300), framebuffer=(400, 300), scale=1):
        self.get_size, self.get_framebuffer_size, self.scale = lambda: size, lambda: framebuffer, scale
        eg.feed_input(world, self)

    def push_handlers(self, **handlers):
        vars(self).update(handlers)


@pytest.mark.parametrize(
    ("platform", "size", "captured", "moved", "dragged", "expected"),
    [
        ("darwin", (400, 300), False, 20, 10, 10),  # in points
        ("darwin", (800, 600), False, 20, 10, 20),  # in pixels
        ("win32", (800, 600), True, 10, 20, 10),
        ("win32", (800, 600), False, 10, 10, 10),
        ("linux", (800, 600), True, 10, 10, 10),
    ],
)
def test_on_a_dense_screen_a_drag_goes_as_far_as_a_motion(
    pyglet, world, monkeypatch, platform, size, captured, moved, dragged, expected
):
    pretend(monkeypatch, window_input, platform)
    window, world.input.captured = FakeWindow(world, size, (800, 600), scale=2), captured
    window.on_mouse_motion(50, 60, moved, moved)
    assert (world.input.mouse, world.input.mouse_motion) == ((50, size[1] - 60), (expected, -expected))
    window.on_mouse_drag(50, 60, dragged, dragged, pyglet.window.mouse.LEFT, 0)
    assert world.input.mouse_motion == (2 * expected, -2 * expected)


def test_no_key_stays_down_after_command(pyglet, world):
    window, key = FakeWindow(world), pyglet.window.key
    for symbol in (key.W, key.LSHIFT, key.LCOMMAND):
        window.on_key_press(symbol, 0)
    window.on_key_release(key.LCOMMAND, 0)
    assert (world.input.held("w"), world.input.held("shift")) == (False, True)


def test_losing_the_focus_lets_go_of_everything(pyglet, world):
    window, key = FakeWindow(world), pyglet.window.key
    window.pressed_keys = {key.W}
    window.on_key_press(key.W, 0)
    window.on_mouse_press(0, 0, pyglet.window.mouse.LEFT, 0)
    window.on_deactivate()
    assert world.input.released("w")
    assert world.input.released("mouse_left")
    assert not window.pressed_keys


@pytest.fixture
def play(pyglet, world, monkeypatch):
    """Has `run` take one step in a hidden window, and returns what `during(window)` did in that step."""
    windows, results = [], []

    def hidden(**options):
        windows.append(open_window(visible=False, **options))
        return windows[-1]

    def play(during):
        class Once(esper.Processor):
            def process(self, dt):
                results.append(during(windows[-1]))
                world.quit()

        world.add_system(Once())
        eg.run(world, size=(8, 8))
        return results[0]

    monkeypatch.setattr(loop, "has_display", lambda: True)
    monkeypatch.setattr(loop, "open_window", hidden)
    monkeypatch.setattr(loop, "warm_up", lambda: None)
    return play


def test_on_macos_run_counts_in_points_while_it_lasts(pyglet, play, monkeypatch):
    pretend(monkeypatch, loop, "darwin")
    monkeypatch.setattr(pyglet.options, "dpi_scaling", "real")
    assert play(lambda window: pyglet.options.dpi_scaling) == "stretch"
    assert pyglet.options.dpi_scaling == "real"


def test_on_windows_run_has_pyglet_wait_for_the_compositor(pyglet, play, monkeypatch):
    """pyglet's code for Windows cannot be imported elsewhere, so this can only look for the name."""
    assert "self._always_dwm" in (files(pyglet) / "window/win32/__init__.py").read_text("utf-8")
    pretend(monkeypatch, loop, "win32")
    assert play(lambda window: window._always_dwm) is False


def test_run_starts_and_stops_the_platforms_loop(pyglet, play, monkeypatch):
    calls = []
    for name in ("start", "stop"):
        monkeypatch.setattr(pyglet.app.platform_event_loop, name, lambda name=name: calls.append(name))
    play(lambda window: calls.append("step"))
    assert (calls[0], *calls[-2:]) == ("start", "step", "stop")


def test_run_draws_when_pyglet_asks(play, monkeypatch):
    draws = []
    monkeypatch.setattr(eg.Renderer, "draw", lambda renderer: draws.append(renderer))

    def redraw(window):
        window._enable_event_queue = False  # as while events are dispatched
        window.draw(0)
        return len(draws)

    assert play(redraw) == 1


def test_run_lets_go_of_the_mouse(world, play):
    calls, world.input.captured = [], True
    play(lambda window: setattr(window, "set_exclusive_mouse", calls.append))
    assert calls[:2] == [True, False]


def test_a_window_that_fails_half_made_is_closed(pyglet, monkeypatch):
    made = []

    def fail(window):
        made.append(window)
        raise RuntimeError("no shaders")

    monkeypatch.setattr(pyglet.window.Window, "_create_projection", fail)
    with pytest.raises(eg.GraphicsError, match="no shaders"):
        open_window(width=1, height=1, visible=False)
    assert [window.context for window in made] == [None, None]
