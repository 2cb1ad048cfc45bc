"""What pyglet does on each platform, played back here as its source has it."""

from importlib.resources import files
from types import SimpleNamespace

import esper
import numpy as np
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

    def play(during, **options):
        class Once(esper.Processor):
            def process(self, dt):
                results.append(during(windows[-1]))
                world.quit()

        world.add_system(Once())
        eg.run(world, size=(64, 64), **options)
        return results[0]

    monkeypatch.setattr(loop, "has_display", lambda: True)
    monkeypatch.setattr(loop, "open_window", hidden)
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


def test_run_is_inside_pyglets_own_loop_and_passes_errors_out(pyglet, play):
    assert play(lambda window: pyglet.app.event_loop.is_running)
    with pytest.raises(ZeroDivisionError):
        play(lambda window: 1 / 0)
    assert not pyglet.app.event_loop.is_running


def test_the_window_shows_progress_until_the_kernels_are_ready(pyglet, play, monkeypatch):
    def warm_up(progress):
        while not bars:
            progress(0.5)

    def spy(window, fraction):
        draw(window, fraction)
        bars.append((fraction, pixels_of(pyglet).max() > 200))

    bars, draw = [], loop.draw_progress
    monkeypatch.setattr(loop, "warm_up", warm_up)
    monkeypatch.setattr(loop, "draw_progress", spy)
    assert play(lambda window: bars[0]) == (0.5, True)


def pixels_of(pyglet):
    image = pyglet.image.get_buffer_manager().get_color_buffer().get_image_data()
    return np.frombuffer(image.get_bytes("RGB", 3 * image.width), np.uint8).reshape(image.height, -1, 3)


def test_an_interface_is_drawn_over_the_frame_and_has_input_first(pyglet, world, play, monkeypatch):
    def interface(window):
        red = pyglet.image.SolidColorImagePattern((255, 0, 0, 255)).create_image(20, 20)
        items.append(button := pyglet.gui.PushButton(0, 0, red, red, batch=pyglet.graphics.Batch()))
        button.set_handler("on_press", clicks.append)
        items.append(pyglet.gui.Slider(0, 44, red, red))
        items.append(SimpleNamespace(on_key_press=lambda symbol, _: symbol == pyglet.window.key.A))
        return items

    def use(window):
        window.dispatch_event("on_draw")
        picture = pixels_of(pyglet)
        window.dispatch_event("on_mouse_press", 10, 10, pyglet.window.mouse.LEFT, 0)
        window.dispatch_event("on_mouse_press", 40, 40, pyglet.window.mouse.RIGHT, 0)
        for symbol in (pyglet.window.key.A, pyglet.window.key.B):
            window.dispatch_event("on_key_press", symbol, 0)
        items.clear()
        window.dispatch_event("on_mouse_press", 10, 10, pyglet.window.mouse.MIDDLE, 0)
        return picture[[10, 54], 10].tolist(), picture[40, 40].tolist() == [255, 0, 0], world.input.presses

    items, clicks = [], []
    assert play(use, interface=interface) == ([[255, 0, 0]] * 2, False, ["mouse_right", "b", "mouse_middle"])
    assert len(clicks) == 1


@pytest.mark.parametrize("returned", ["batch", "button", "listener"])
@pytest.mark.parametrize("framed", [False, True])
def test_a_widget_that_listens_to_the_window_hears_a_click_once_and_keeps_it(
    pyglet, world, play, framed, returned
):
    def interface(window):
        red = pyglet.image.SolidColorImagePattern((255, 0, 0, 255)).create_image(20, 20)
        made["batch"] = pyglet.graphics.Batch()
        made["listener"] = made["button"] = pyglet.gui.PushButton(0, 0, red, red, batch=made["batch"])
        made["button"].set_handler("on_press", clicks.append)
        if framed:
            made["listener"] = pyglet.gui.Frame(window)
            made["listener"].add_widget(made["button"])
        else:
            window.push_handlers(made["button"])
        return made[returned]

    def use(window):
        window.dispatch_event("on_draw")
        window.dispatch_event("on_mouse_press", 10, 10, pyglet.window.mouse.LEFT, 0)
        window.dispatch_event("on_mouse_press", 40, 40, pyglet.window.mouse.RIGHT, 0)
        return pixels_of(pyglet)[10, 10].tolist(), world.input.presses

    made, clicks = {}, []
    assert play(use, interface=interface) == ([255, 0, 0], ["mouse_right"])
    assert len(clicks) == 1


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
