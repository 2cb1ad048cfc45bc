"""Kernels of the character controller, which moves by collision queries alone."""
