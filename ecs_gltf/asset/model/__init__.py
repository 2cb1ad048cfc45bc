"""Nodes, meshes, materials, cameras and lights, as read-only data."""
