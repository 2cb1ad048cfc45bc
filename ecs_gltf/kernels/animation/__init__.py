"""State machines, sampling, blending, root motion and IK. They use `math` and `scene`."""
