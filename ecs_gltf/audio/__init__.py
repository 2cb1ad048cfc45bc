"""Sound: clips, the components that play them, and the mixer. This folder may use `scene/`."""
