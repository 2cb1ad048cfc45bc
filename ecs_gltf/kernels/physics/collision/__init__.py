"""Kernels of the collision world: the broad phase, distances and casts, and the queries made of them."""
