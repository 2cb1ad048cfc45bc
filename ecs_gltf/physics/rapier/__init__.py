"""The Rapier back end."""
