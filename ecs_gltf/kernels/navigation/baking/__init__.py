"""Kernels that turn the triangles of a tile into polygons, and join the polygons of all tiles."""
