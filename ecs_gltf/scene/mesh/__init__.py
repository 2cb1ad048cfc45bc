"""The `Mesh`, `Skin` and `Appearance` components, and their tables."""
