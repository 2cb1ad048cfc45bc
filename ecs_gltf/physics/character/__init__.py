"""Character controllers. They move by collision queries, and the engine sees only kinematic bodies."""
