"""The `Transform` component, its table, and the hierarchy of parents and children.

It may use `asset`, `kernels` and the rest of `scene`.
"""
