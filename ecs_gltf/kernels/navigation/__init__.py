"""Kernels that bake a navigation mesh, search it, and move agents over it. Up is +Y."""
