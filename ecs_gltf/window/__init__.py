"""The game loop in a pyglet window. It uses `World` and the renderer."""
