"""Kernels: numba functions from arrays to arrays, which own nothing, allocate nothing and check nothing.

They may use only `ecs_gltf.arrays`, and `jit.py` also `ecs_gltf.collector`.
"""
