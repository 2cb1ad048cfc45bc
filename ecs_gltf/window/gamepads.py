"""The forwarding of pyglet's gamepads to `world.input`, as they come and go."""

import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from ecs_gltf.view.controls import PAD_BUTTONS
from ecs_gltf.view.gamepad import Gamepad
from ecs_gltf.view.input import Input

_OUR_NAMES = {name.removeprefix("pad_").replace("_", ""): name for name in PAD_BUTTONS}


@cache
def _manager() -> Any:
    """Return pyglet's one watcher of gamepads, or None where there can be none, as in a container."""
    import pyglet

    if pyglet.options["headless"]:
        return None
    if sys.platform == "linux" and not all(map(os.path.exists, ("/dev/input", "/proc/bus/input/devices"))):
        return None
    try:
        from pyglet.input import ControllerManager

        return ControllerManager()
    except (ImportError, OSError):
        return None


class Gamepads:
    """Each `on_` method handles the pyglet event of the same name."""

    def __init__(self, keys: Input) -> None:
        self._input = keys
        self._pads: dict[Any, Gamepad] = {}  # by pyglet's controller
        if manager := _manager():
            manager.push_handlers(self)
            for controller in manager.get_controllers():
                self.on_connect(controller)

    def close(self) -> None:
        if manager := _manager():
            manager.remove_handlers(self)
        for controller in [*self._pads]:
            self.on_disconnect(controller)

    def on_connect(self, controller: Any) -> None:
        from pyglet.input import DeviceException

        with suppress(DeviceException):  # It has been pulled out again, or another program has it.
            controller.open()
            self._pads[controller] = self._input.connect_gamepad(controller.name or "")
            controller.push_handlers(self)

    def on_disconnect(self, controller: Any) -> None:
        if pad := self._pads.pop(controller, None):
            pad.disconnect()
            controller.remove_handlers(self)
            with suppress(OSError):
                controller.close()

    def on_button_press(self, controller: Any, button: str) -> None:
        if button in _OUR_NAMES:
            self._pads[controller].press(_OUR_NAMES[button])

    def on_button_release(self, controller: Any, button: str) -> None:
        if button in _OUR_NAMES:
            self._pads[controller].release(_OUR_NAMES[button])

    def on_stick_motion(self, controller: Any, stick: str, vector: Any) -> None:
        self._pads[controller].move_stick(stick.removesuffix("stick"), vector.x, -vector.y)

    def on_trigger_motion(self, controller: Any, trigger: str, value: float) -> None:
        # pyglet does not take off an axis's least value, which is not always 0.
        self._pads[controller].pull_trigger(trigger.removesuffix("trigger"), min(max(value, 0), 1))

    def on_dpad_motion(self, controller: Any, vector: Any) -> None:
        pad = self._pads[controller]
        pushes = {"pad_left": -vector.x, "pad_right": vector.x, "pad_up": vector.y, "pad_down": -vector.y}
        for name, push in pushes.items():
            (pad.press if push > 0 else pad.release)(name)
