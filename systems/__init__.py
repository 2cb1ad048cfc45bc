"""The schedule of a frame, and a file for each feature that installs its resources and systems.

It may use `saving` and every layer below that, but not `formats`, `world` or `render`.
"""
