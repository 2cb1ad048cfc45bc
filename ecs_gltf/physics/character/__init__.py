"""Character controllers, which move by queries and are kinematic bodies to the engine."""
