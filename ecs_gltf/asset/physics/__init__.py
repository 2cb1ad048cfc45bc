"""The physics components, and the geometry that fits and weighs them. No engine is used here."""
