"""Transform propagation, skinning, bounds and inherited appearance. They use only `math`."""
