"""Ragdolls, which hand bones to `PhysicsWorld` and take them back."""
