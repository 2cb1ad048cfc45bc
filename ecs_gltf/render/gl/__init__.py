"""The render passes, GPU resources and shaders: all the code that calls OpenGL.

This folder may use pyglet, the rest of `render/` and the layers below. Importing its modules needs a
driver, so open a context with `render/context.py` first.
"""
