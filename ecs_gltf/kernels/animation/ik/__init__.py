"""Inverse kinematics solvers, which adjust bones after clips have posed them. They use `math` and `scene`."""
