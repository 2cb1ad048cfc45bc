"""Blows that wait for the next fixed step."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.bodies import SEEN
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.table import BodyTable


class Blow(NamedTuple):
    bodies: list[Body]
    impulse: Doubles
    point: Doubles | None

    def times(self, factor: float) -> "Blow":
        return self._replace(impulse=self.impulse * factor)

    def shares(self, table: BodyTable) -> dict[Body, Doubles]:
        """Decided only at the step, so that a ragdoll may be activated before or after it is struck."""
        masses = {
            body: body.assembly.links[body.link].mass
            for body in self.bodies
            if body.assembly and body.simulated and not body.sleeper
        }
        if masses and self.point is not None:
            centres = table.read([body.row for body in masses], SEEN)[:, :3]
            return {list(masses)[np.linalg.norm(centres - self.point, axis=1).argmin()]: self.impulse}
        total = sum(masses.values())
        return {
            body: self.impulse * (mass / total if total else 1 / len(masses)) for body, mass in masses.items()
        }
