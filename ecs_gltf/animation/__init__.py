"""Animation: clip baking, playback and inverse kinematics. It may use `scene`, `kernels` and `asset`."""
