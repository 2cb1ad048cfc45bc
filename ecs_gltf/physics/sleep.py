"""Decides which bodies may sleep. The engine stops them once all that they touch may too, and wakes them."""

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics.bodies import CURRENT, State
from ecs_gltf.kernels.physics.posing import detect_rest
from ecs_gltf.physics.body import Articulation
from ecs_gltf.physics.physics_world import PhysicsWorld

_RESTING_SPEED = 0.1  # m/s
_DRIFT_SPEED = 1e-4  # m/s and rad/s: a body that touches nothing goes on at any speed above this
# What the budget may stop: a ragdoll that has been falling for a while (s), touches something, and whose top
# bone has gone less than a share of its length between two checks (s). No free fall is as slow (m/s).
_MIN_AWAKE_TIME = 1.0
_CHECK_INTERVAL = 0.2
_LYING_DISTANCE = 0.02
_STOPPING_SPEED = 0.9
_TIME_SLICE = 3.0  # seconds that a powered ragdoll stays awake while others wait


class Sleep:
    """The sleep policy: resting bodies may sleep, and landed ragdolls must while over `budget` are awake."""

    def __init__(self, world: PhysicsWorld, budget: int) -> None:
        self._world = world
        self.budget = budget
        self.has_room = True
        self._clock = self._last_check = 0.0
        self._positions: dict[Articulation, Doubles] = {}  # of awake ragdolls' top bones, at the last check

    def advance(self, seconds: float) -> None:
        """Allow resting bodies to sleep and enforce the budget, after `seconds` of steps."""
        world = self._world
        self._clock += seconds
        awake = world.rows_in(State.AWAKE)
        if len(awake) and len(changes := world.table.listed(detect_rest, awake, seconds)):
            resting: list[int] = []
            stirring: list[int] = []
            for row, at_rest in changes.tolist():
                articulation = world.table.by_row[row].articulation
                if articulation and at_rest and self._is_adrift(articulation):
                    world.table.pool.data["calm_for"][row] = 0
                elif articulation and (at_rest or not articulation.stopped):
                    (resting if at_rest else stirring).append(row)
            world.allow_sleep(np.array(resting, np.int32), _RESTING_SPEED)
            world.allow_sleep(np.array(stirring, np.int32), 0)
        if world.ragdolls and self._clock - self._last_check >= _CHECK_INTERVAL:
            self._last_check = self._clock
            self._keep_to_budget()

    def _is_supported(self, articulation: Articulation) -> bool:
        return any(map(self._world.contacts.is_touching, articulation.members))

    def _is_adrift(self, articulation: Articulation) -> bool:
        """Return whether something that hardly moves must stay awake: a motor, or a drift through space."""
        connections = [one for body in articulation.bodies for one in self._world.connections.get(body, ())]
        if connections:
            return any(connection.is_running for connection in connections)
        if len(articulation.constraints) or self._is_supported(articulation):
            return False
        return bool(abs(self._world.velocities(articulation.rows)).max() > _DRIFT_SPEED)

    def _keep_to_budget(self) -> None:
        """Force the least active landed ragdolls to sleep while over budget, or wake some if under it."""
        world = self._world
        awake = [ragdoll for ragdoll in world.ragdolls if world.state_of(ragdoll.bodies[0]) == State.AWAKE]
        waiting = [
            ragdoll
            for ragdoll in world.ragdolls
            if ragdoll.stopped and world.state_of(ragdoll.bodies[0]) == State.ASLEEP
        ]
        tops = np.array([ragdoll.rows[0] for ragdoll in awake], np.int32)
        before = self._positions
        self._positions = dict(zip(awake, world.table.read(tops, CURRENT)[:, :3], strict=True))
        room = self.budget - len(awake)
        self.has_room = room > 0
        for ragdoll in awake:
            ragdoll.awake_since = ragdoll.awake_since if ragdoll in before else self._clock
        # A powered ragdoll never comes to rest, so it takes turns.
        overdue = [
            ragdoll
            for ragdoll in awake
            if self._clock - ragdoll.awake_since > _TIME_SLICE and self._is_powered(ragdoll)
        ]
        surplus = max(min(len(overdue), len(waiting)) - room, 0)
        moved = {
            ragdoll: float(np.linalg.norm(self._positions[ragdoll] - before[ragdoll])) / ragdoll.length
            for ragdoll in (awake if surplus else ())
            if self._clock - ragdoll.awake_since > _MIN_AWAKE_TIME
            and self._is_supported(ragdoll)
            and not ragdoll.pinned
        }
        lying = [ragdoll for ragdoll in moved if moved[ragdoll] < _LYING_DISTANCE or ragdoll in overdue]
        chosen = sorted(lying, key=lambda ragdoll: (ragdoll not in overdue, moved[ragdoll]))[:surplus]
        world.wake(ragdoll.bodies[0] for ragdoll in awake if ragdoll.stopped and ragdoll not in chosen)
        for ragdoll in chosen:
            ragdoll.stopped = True
            world.allow_sleep(ragdoll.rows, _STOPPING_SPEED)
        waiting.sort(key=lambda ragdoll: ragdoll.awake_since)
        world.wake(ragdoll.bodies[0] for ragdoll in waiting[: max(room, 0)])

    def _is_powered(self, articulation: Articulation) -> bool:
        return bool(self._world.table.pool.data["powered"][articulation.rows].any())
