"""How kernels become machine code: numba's pipeline, the cache on disk, and the processes that fill it."""
