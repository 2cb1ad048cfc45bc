"""The glTF 2.0 reader, its handler API and the glTF writers.

The reader refuses what it cannot parse, and leaves checking values to `asset.validation`. This package may
use `asset`, `scene`, `formats.extras` and the top-level modules of `formats`.
"""
