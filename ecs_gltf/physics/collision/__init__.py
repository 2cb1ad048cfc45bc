"""Shapes and queries, which are the same on every engine since none is asked."""
