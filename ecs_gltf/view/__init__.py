"""Input, cameras, text, the environment and debug drawing, as game code sees them.

This folder may use `scene/` and the layers below it. Nothing here needs a window or OpenGL.
"""
