"""Prefabs, the layouts that make them quick to spawn, and the record of their instances.

It may use `asset`, `kernels` and the rest of `scene`.
"""
