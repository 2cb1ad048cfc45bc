"""Snapshots, which record the objects that a world is made of, and put each back as it was."""
