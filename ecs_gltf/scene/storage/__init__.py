"""Growable tables, the journal that keeps them in step with esper's components, and the thread pool.

It may use `asset`, `kernels` and the rest of `scene`.
"""
