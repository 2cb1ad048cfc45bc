"""The pybullet back end."""
