"""The settings of springs, node constraints and expressions, as files and games give them.

This package uses only the rest of `asset` and the base modules.
"""
