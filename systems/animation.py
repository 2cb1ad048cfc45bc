"""The ANIMATION stage."""

import esper

from ecs_gltf.animation.ik.table import SolverTable
from ecs_gltf.animation.table import PlayerTable
from ecs_gltf.physics.getting_up import Recoveries
from ecs_gltf.scene.storage import Storage


class AnimationSystem(esper.Processor):
    """Plays every player, and blends ragdolls that are getting up into the result."""

    def __init__(
        self, storage: Storage, players: PlayerTable, solvers: SolverTable, recoveries: Recoveries
    ) -> None:
        self._storage, self._players, self._solvers, self._recoveries = storage, players, solvers, recoveries

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._solvers.restore()
        self._recoveries.before_animation()
        self._players.advance(float(dt))
        self._recoveries.after_animation(dt)
