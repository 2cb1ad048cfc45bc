"""Kernels over the tables of bodies, shapes and constraints. They use `math` and `scene`."""
