"""A pause menu of pyglet's own shapes and labels, for the mouse, the keyboard or a gamepad."""

import pyglet

import ecs_gltf as eg

LINE = 48  # pixels


class PauseMenu:
    """Give `PauseMenu(world, choices).attach` to `run` as its `interface`."""

    def __init__(self, world: eg.World, choices: dict) -> None:
        self.world = world
        self.choices = {"Resume": lambda: None, **choices, "Quit": world.quit}
        self.chosen = 0
        self.is_open = False
        world.input.bind("pause", "escape", "pad_start")
        world.input.bind("menu_up", "up", "pad_up", "left_stick_up")
        world.input.bind("menu_down", "down", "pad_down", "left_stick_down")
        world.input.bind("menu_accept", "enter", "pad_a")
        world.add_system(self.control, eg.Stage.LATE)

    def control(self, dt: float) -> None:
        keys = self.world.input
        if keys.pressed("pause"):
            self.show(not self.is_open)
        elif self.is_open:
            move = keys.pressed("menu_down") - keys.pressed("menu_up")
            self.chosen = (self.chosen + move) % len(self.choices)
            if keys.pressed("menu_accept"):
                self.accept()

    def show(self, is_open: bool) -> None:
        self.is_open = is_open
        self.world.time_scale = 0 if is_open else 1
        self.chosen = 0

    def accept(self) -> None:
        action = [*self.choices.values()][self.chosen]
        self.show(False)
        action()

    def attach(self, window: "pyglet.window.Window") -> "PauseMenu":
        self.window = window
        self.shade = pyglet.shapes.Rectangle(0, 0, 10_000, 10_000, (0, 0, 0, 170))
        self.labels = [
            pyglet.text.Label(name, font_size=22, anchor_x="center", anchor_y="center")
            for name in self.choices
        ]
        return self

    def draw(self) -> None:
        if self.is_open:
            self.shade.draw()
            for line, label in enumerate(self.labels):
                height = self.window.height / 2 + LINE * (len(self.labels) / 2 - line - 0.5)
                label.position = self.window.width / 2, height, 0
                label.color = (255, 200, 80) if line == self.chosen else (200, 200, 200)
                label.draw()

    def on_mouse_motion(self, x: float, y: float, *_: float) -> bool:
        """Choose the line that the pointer is on, and return whether there is one."""
        lines = [
            line for line, label in enumerate(self.labels) if self.is_open and abs(label.y - y) < LINE / 2
        ]
        self.chosen = lines[0] if lines else self.chosen
        return bool(lines)

    def on_mouse_press(self, x: float, y: float, *_: int) -> bool:
        was_open = self.is_open
        if self.on_mouse_motion(x, y):
            self.accept()
        return was_open
