"""Colliders, rigid bodies and ragdolls, over an exchangeable engine."""
