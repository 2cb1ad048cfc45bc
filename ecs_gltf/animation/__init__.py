"""Players, and clips in the form that the kernels play."""
