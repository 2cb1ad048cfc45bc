"""The renderer: it extracts a `Frame` from a `World`, and `gl/` draws that frame.

This folder may use `World` and the layers below it. Only `gl/` and `context.py` import pyglet.
"""
