"""The physics components, and the geometry that fits and weighs them. It uses only `asset` and below."""
