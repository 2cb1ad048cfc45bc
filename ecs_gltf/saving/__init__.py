"""Snapshots in memory, checksums, and saved games.

It may use `spawning` and every layer below that.
"""
