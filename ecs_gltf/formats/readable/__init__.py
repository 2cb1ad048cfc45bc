"""Meshes as text that a person can read, diff and fix."""
