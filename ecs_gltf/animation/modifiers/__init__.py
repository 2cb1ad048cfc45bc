"""Modifiers, which edit a pose after clips have made it. They may use `scene`, `kernels` and `asset`."""
