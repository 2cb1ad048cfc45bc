"""The paths of the models that come with the package, to `load`."""

from pathlib import Path

__all__ = ["MANNEQUIN", "PLAYGROUND"]

_FOLDER = Path(__file__).parent / "app" / "assets"

MANNEQUIN = _FOLDER / "mannequin.glb"
"""A humanoid 1.8 m tall, with ragdoll tags and the clips Idle, Walk, Run and Wave."""
PLAYGROUND = _FOLDER / "playground.glb"
"""A level with stairs, a ramp, a door, props, a sword, lights and a camera."""
