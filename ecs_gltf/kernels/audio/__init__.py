"""Kernels that mix sound."""
