"""The spawning of whole prefab instances, and their hot reloading.

It may use `scene` and `animation`. Other features take part through `InstanceHooks`.
"""
