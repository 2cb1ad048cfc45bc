"""Kernels that find things by where they are. They know boxes and rays, but no bodies or entities."""
