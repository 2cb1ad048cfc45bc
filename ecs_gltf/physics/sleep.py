"""Decides which bodies may sleep. The engine stops them once all that they touch may too, and wakes them."""

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics.bodies import CURRENT, State
from ecs_gltf.kernels.physics.posing import watch_rest
from ecs_gltf.physics.body import Articulation
from ecs_gltf.physics.physics_world import PhysicsWorld

_RESTING_SPEED = 0.1  # m/s
_ADRIFT = 1e-4  # m/s and rad/s: a body that touches nothing goes on at any speed above this
# What the budget may stop: a ragdoll that has been falling for a while (s), touches something, and whose top
# bone has gone less than a share of its length between two looks (s). No free fall is as slow (m/s).
_SETTLING = 1.0
_LOOK_EVERY = 0.2
_LYING = 0.02
_STOPPING_SPEED = 0.9
_TURN = 3.0  # seconds that a powered ragdoll stays awake while others wait


class Sleep:
    def __init__(self, world: PhysicsWorld, budget: int) -> None:
        self._world = world
        self.budget = budget
        self.has_room = True
        self._clock = self._looked = 0.0
        self._places: dict[Articulation, Doubles] = {}  # of the awake ragdolls' top bones, at the last look

    def advance(self, seconds: float) -> None:
        """Look at the awake bodies after a frame's steps."""
        world = self._world
        self._clock += seconds
        awake = world.rows_in(State.AWAKE)
        if len(awake) and len(changes := world.table.listed(watch_rest, awake, seconds)):
            resting: list[int] = []
            stirring: list[int] = []
            for row, at_rest in changes.tolist():
                one = world.table.by_row[row].articulation
                if one and at_rest and self._is_adrift(one):
                    world.table.pool.data["calm_for"][row] = 0
                elif one and (at_rest or not one.stopped):
                    (resting if at_rest else stirring).append(row)
            world.allow_sleep(np.array(resting, np.int32), _RESTING_SPEED)
            world.allow_sleep(np.array(stirring, np.int32), 0)
        if world.ragdolls and self._clock - self._looked >= _LOOK_EVERY:
            self._looked = self._clock
            self._keep_to_budget()

    def _is_supported(self, one: Articulation) -> bool:
        return any(map(self._world.contacts.is_touching, one.members))

    def _is_adrift(self, one: Articulation) -> bool:
        if len(one.constraints) or self._is_supported(one):
            return False
        return bool(abs(self._world.velocities(one.rows)).max() > _ADRIFT)

    def _keep_to_budget(self) -> None:
        """Stop the stillest ragdolls until the rest fit the budget, or wake some if there is room."""
        world = self._world
        awake = [one for one in world.ragdolls if world.state_of(one.bodies[0]) == State.AWAKE]
        waiting = [
            one for one in world.ragdolls if one.stopped and world.state_of(one.bodies[0]) == State.ASLEEP
        ]
        tops = np.array([one.rows[0] for one in awake], np.int32)
        before = self._places
        self._places = dict(zip(awake, world.table.read(tops, CURRENT)[:, :3], strict=True))
        room = self.budget - len(awake)
        self.has_room = room > 0
        for one in awake:
            one.awake_since = one.awake_since if one in before else self._clock
        # A powered one never comes to rest, so it takes turns.
        overdue = [one for one in awake if self._clock - one.awake_since > _TURN and self._is_powered(one)]
        surplus = max(min(len(overdue), len(waiting)) - room, 0)
        moved = {
            one: float(np.linalg.norm(self._places[one] - before[one])) / one.length
            for one in (awake if surplus else ())
            if self._clock - one.awake_since > _SETTLING and self._is_supported(one)
        }
        lying = [one for one in moved if moved[one] < _LYING or one in overdue]
        chosen = sorted(lying, key=lambda one: (one not in overdue, moved[one]))[:surplus]
        world.wake(one.bodies[0] for one in awake if one.stopped and one not in chosen)
        for one in chosen:
            one.stopped = True
            world.allow_sleep(one.rows, _STOPPING_SPEED)
        waiting.sort(key=lambda one: one.awake_since)
        world.wake(one.bodies[0] for one in waiting[: max(room, 0)])

    def _is_powered(self, one: Articulation) -> bool:
        return bool(self._world.table.pool.data["powered"][one.rows].any())
