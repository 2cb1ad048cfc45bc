"""Kernels that move agents. A frame runs `tracking`, `planning`, `surroundings` and then `advance`."""
