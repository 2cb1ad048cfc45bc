"""Players, their layers, and the tables that play them in each frame. They may use `baking` and `scene`."""
