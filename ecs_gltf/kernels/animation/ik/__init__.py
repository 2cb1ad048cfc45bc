"""Inverse kinematics: solvers that turn a few bones each, after clips have posed them."""
