"""Lets bouncy bodies come to rest.

Where either side is a multibody, Bullet counts the coming step's gravity in the speed that it
gives back. That is too little to see in a high bounce, but it keeps a low one going for ever.
"""

from collections.abc import Sequence

from ecs_gltf.physics.bullet.client import Client

# Speeds, in steps of gravity. Below the first a body is at rest. The second is what a hop with
# a restitution of 0.96 would settle at.
_STILL, _LOW = 0.5, 25


class Bounces:
    def __init__(self, client: Client, gravity: Sequence[float], time_step: float) -> None:
        self._client, self._gain = client, [part * time_step for part in gravity]
        self._gain_squared = sum(part * part for part in self._gain)
        self._bodies: dict[int, tuple[float, float]] = {}  # each one's restitution, and the share in force

    def add(self, body: int, restitution: float) -> None:
        self._bodies[body] = restitution, 1

    def remove(self, body: int) -> None:
        self._bodies.pop(body, None)

    def before_step(self) -> None:
        """Takes from a slowly falling body's restitution as much as gravity is about to add to its speed."""
        (gx, gy, gz), unit = self._gain, self._gain_squared
        for body, (restitution, before) in self._bodies.items():
            x, y, z = self._client.getBaseVelocity(body)[0]
            squared, falling = x * x + y * y + z * z, x * gx + y * gy + z * gz
            share = squared / (squared + falling) if _STILL * unit < falling < _LOW * unit else 1
            if share != before:
                self._client.changeDynamics(body, -1, restitution=restitution * share)
                self._bodies[body] = restitution, share
