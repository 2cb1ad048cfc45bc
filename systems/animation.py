"""The ANIMATION stage."""

import esper
import numpy as np

from ecs_gltf.animation.ik.table import SolverTable
from ecs_gltf.animation.table import PlayerTable
from ecs_gltf.arrays import Floats
from ecs_gltf.physics.ragdoll.getting_up import Recoveries
from ecs_gltf.scene.storage import Storage
from ecs_gltf.view.eye import planes_of
from ecs_gltf.view.view import View


class AnimationSystem(esper.Processor):
    """Plays every player, and blends ragdolls that are getting up into the result."""

    def __init__(
        self, storage: Storage, players: PlayerTable, solvers: SolverTable, recoveries: Recoveries, view: View
    ) -> None:
        self._storage, self._players, self._solvers, self._recoveries = storage, players, solvers, recoveries
        self._view = view

    def process(self, dt: float) -> None:
        self._storage.sync()
        if self._players.pacer.rates:
            self._players.pacer.choose(self._eye(), float(dt))
        self._solvers.restore()
        self._recoveries.before_animation()
        self._players.advance(float(dt))
        self._recoveries.after_animation(dt)

    def _eye(self) -> Floats:
        """Its place, and the four sides of its view."""
        if self._view.camera is None:
            return np.zeros((0, 4), np.float32)
        eye = self._view._eye()
        sides = planes_of(eye.to_clip)[[0, 1, 3, 4]]
        sides /= np.linalg.norm(sides[:, :3], axis=1, keepdims=True)
        return np.vstack([[*eye.position, 1], sides], dtype=np.float32)
