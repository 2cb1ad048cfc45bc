"""The pose modifiers other than IK, each one kernel over all characters."""
