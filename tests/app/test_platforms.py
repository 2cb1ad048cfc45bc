"""What pyglet does on each platform, played back here as its source has it."""

from types import SimpleNamespace

import pytest

import ecs_gltf as eg
from ecs_gltf.app import window_input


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
