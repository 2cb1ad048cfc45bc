"""The inverse kinematics components and their table. They may use `scene`, `kernels` and `asset`."""
