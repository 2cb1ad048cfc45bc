"""`ModelAsset` and its parts: read-only data that is independent of any file format.

This package uses only the base modules, such as `arrays`, `errors` and `quat`.
"""
