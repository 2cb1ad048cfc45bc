"""Readers that turn files into `ModelAsset`s and prefabs, and writers of meshes.

This package may use `asset`, `kernels` and `scene`.
"""
