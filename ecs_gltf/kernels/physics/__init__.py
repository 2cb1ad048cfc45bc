"""Kernels over the tables of bodies, shapes and constraints. They may use the kernels above this folder."""
