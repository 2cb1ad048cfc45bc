"""Rigid bodies over an exchangeable engine. `PhysicsWorld` alone calls it; the subfolders are its parts."""
