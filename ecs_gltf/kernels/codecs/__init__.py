"""Decoders of compressed buffers. They use no other kernels."""
