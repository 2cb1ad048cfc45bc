"""The game loop in a pyglet window, and its input. This folder may use `World`, `render/` and pyglet."""
