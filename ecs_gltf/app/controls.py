"""The keys and the frame-time display that the viewer and the demo share."""

import time
from collections import defaultdict

import esper

import ecs_gltf as eg

VIEWS = ("skeletons", "colliders", "limits", "bounds", "constraints")
PANEL = (0.005, 0.007, 0.012, 0.62)
_AVERAGED = 0.5  # seconds


class Controls(esper.Processor):
    """Toggles the debug views, switches cameras, and shows `keys` and the frame time.

    `keys` has a line for each of the program's own keys: the key, a tab, and what it does.
    """

    def __init__(self, world: eg.World, keys: list[str], cameras: list[int]) -> None:
        self._world = world
        self._keys = keys
        self.cameras = cameras
        self._help = eg.Text(anchor="bottom_right", size=13, background=PANEL)
        self._meter = eg.Text(anchor="top_right", size=14, background=PANEL)
        self._show_help = True
        self._frames = 0
        self._since = time.perf_counter()
        self._show_timings = False
        self._spent = defaultdict[str, float](float)
        for text in (self._help, self._meter):
            esper.create_entity(text)

    def process(self, dt: float) -> None:
        world = self._world
        keys = self._world.input
        for number, view in enumerate(VIEWS, 1):
            setattr(world.debug, view, getattr(world.debug, view) != keys.pressed(str(number)))
        if keys.pressed("c"):
            cameras = [camera for camera in self.cameras if esper.entity_exists(camera)]
            now = cameras.index(world.view.camera) if world.view.camera in cameras else -1
            world.view.camera = cameras[(now + 1) % len(cameras)]
        self._show_help ^= keys.pressed("h")
        self._show_timings ^= keys.pressed("t")
        name = esper.try_component(world.view.camera or 0, eg.Name) or "unnamed"
        lines = [*self._keys, f"1 to 5\t{', '.join(VIEWS).capitalize()}"]
        if len(self.cameras) > 1:
            lines.append(f"C\tCamera: {name}")
        lines += ["T\tTime of each system", "H, Esc\tHide this, quit"]
        self._help.text = "\n".join(lines) if self._show_help else "H\tKeys"

        self._measure()

    def _measure(self) -> None:
        self._frames += 1
        elapsed = time.perf_counter() - self._since
        for name, seconds in self._world.timings.items():
            self._spent[name] += seconds
        if elapsed > _AVERAGED:
            lines = [f"{1e3 * elapsed / self._frames:.1f} ms a frame"]
            if self._show_timings:
                parts = {**self._spent, "Drawing and waiting": elapsed - sum(self._spent.values())}
                lines += [f"{name}\t{1e3 * seconds / self._frames:.2f}" for name, seconds in parts.items()]
            self._meter.text = "\n".join(lines)
            self._frames = 0
            self._since += elapsed
            self._spent.clear()
