"""The Rapier back end, which alone may import `rapier3d`."""
