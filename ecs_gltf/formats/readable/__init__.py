"""The readable mesh format: a Lua table or JSON that a person can read, diff and fix.

This package uses `asset` and the top-level modules of `formats`, but not the glTF reader.
"""
