"""Constraints: the table of all of them, and the `Constraint` components that join any two bodies."""
