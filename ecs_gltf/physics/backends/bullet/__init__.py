"""The pybullet back end, which alone may import `pybullet`."""
