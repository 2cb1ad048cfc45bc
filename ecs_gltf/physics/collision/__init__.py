"""Collision shapes and queries. They use the kernels and never an engine, so every engine agrees."""
