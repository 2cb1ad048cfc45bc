"""Rigid-body physics. It uses `scene` and below, and only `PhysicsWorld` calls the engine."""
