"""Nodes, meshes, materials, cameras and lights, as read-only data.

This package uses only the rest of `asset` and the base modules.
"""
