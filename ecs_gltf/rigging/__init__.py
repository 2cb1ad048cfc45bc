"""Fits a ragdoll to a skinned model that has no tags."""
