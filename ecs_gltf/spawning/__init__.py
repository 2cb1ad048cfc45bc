"""Makes whole instances of prefabs, and keeps them up with their files."""
