"""numba functions from arrays to arrays. They own nothing, allocate nothing and check nothing."""
