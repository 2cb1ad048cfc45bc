"""Fits a ragdoll to a skinned model that has no physics tags. It uses `scene` and below, not `physics`."""
