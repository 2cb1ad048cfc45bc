"""The `Mesh`, `Skin` and `Appearance` components, and their tables.

It may use `asset`, `kernels` and the rest of `scene`.
"""
