"""SIMD vectors, quaternions, matrices and bit sets. They use no other kernels."""
