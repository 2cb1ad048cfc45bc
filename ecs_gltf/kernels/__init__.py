"""Kernels: numba functions from arrays to arrays, which own nothing, allocate nothing and check nothing.

They may use only `ecs_gltf.arrays`. `jit.py` has their decorators, and `compiling/` makes their machine code.
"""
