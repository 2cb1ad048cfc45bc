"""The `Transform` component, its table, and the tree of parents and children."""
