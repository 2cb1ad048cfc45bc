"""SIMD vectors, quaternions, matrices, joint limits and bit sets. They use no other kernels."""
