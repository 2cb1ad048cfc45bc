"""Culling, draw sorting and triangle ordering. They use `math` and `scene`."""
