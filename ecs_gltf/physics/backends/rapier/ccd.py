"""Keeps fast bodies from passing through things, fast joints from parting, and slow ones from creeping."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ecs_gltf.physics.backend import TIME_STEP
from ecs_gltf.physics.backends.rapier.scene import Scene

SUBSTEPS = 3  # of every step
# A joint parts by about its speed times a substep, so from this speed (m/s) on each 1 m/s adds some.
_FAST_SPEED = 3.0
_SUBSTEPS_PER_SPEED = 3
_MAX_SUBSTEPS = 16
# With few substeps a heap of limbs can tremble and creep for ever. So one that has been slower than this
# (m/s) for this many steps, and is still awake, gets more.
_CREEP_SPEED = 0.15
_CREEP_STEPS = 60
_SETTLING_SUBSTEPS = 9
# A box that lands flat from this speed (m/s) is kicked aside, unless its contacts get more relaxing passes.
# Those are for the whole world, and so are given only while they are cheap.
_LANDING_SPEED = 2.0
_LANDING_PASSES = 6
_LANDING_STEPS = 4
_FEW_BODIES = 100
_SPEED_DECAY = 0.95  # of its speed after a step: limbs whip on after the trunk has stopped
# Metres: the most of its next step's travel over which a body looks for contacts. Looking far, it is
# turned aside by corners that it would have missed, so a lone body is swept beyond that.
JOINTED_PREDICTION = 4.0
LONE_PREDICTION = 0.15


class Effort(NamedTuple):
    """What the constraints of a group ask of the solver, whatever its speed."""

    substeps: int = 0  # in all
    passes: int = 0  # more than the usual, if it has only the usual substeps
    is_breakable: bool = False


@dataclass(slots=True)
class _Jointed:
    """The substep state of one group of jointed bodies."""

    recent_speed: float = 0
    substeps: int = 0
    slow_steps: int = 0
    least_substeps: int = 0
    most_substeps: int = _MAX_SUBSTEPS


class FastBodies:
    """Chooses substeps and continuous collision detection (CCD) for bodies by their speed.

    Rapier's sweep stops each body on its own, which tears joints, and can be switched only for the whole
    world. So bodies use predictive contacts instead, and sweeping is on only while a lone body needs it.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._jointed: dict[int, _Jointed] = {}  # by the first body of each group
        self._lone: dict[int, float] = {}  # the speed at which it could tunnel
        self._connected: dict[int, float] = {}  # lone but for their constraints
        self._swept: set[int] = set()
        self._usual_passes = scene.settings.num_internal_stabilization_iterations
        self._landing_steps = 0
        self._efforts: Mapping[int, Effort] = {}

    def add_jointed(self, number: int) -> None:
        self._jointed[number] = _Jointed()

    def add_lone(self, number: int, thickness: float) -> None:
        self._lone[number] = (thickness / 2 + LONE_PREDICTION) / TIME_STEP

    def remove(self, number: int) -> None:
        self._jointed.pop(number, None)
        self._lone.pop(number, None)
        self._connected.pop(number, None)
        self._swept.discard(number)

    def set_efforts(self, efforts: Mapping[int, Effort]) -> None:
        """Treat the groups that have constraints as jointed, and those that have lost them as before."""
        bodies = self._scene.bodies
        for number in self._efforts.keys() | efforts.keys():
            if number in efforts and number in self._lone:
                self._connected[number] = self._lone.pop(number)
                self._swept.discard(number)
                self.add_jointed(number)
                bodies[number].ccd_enabled = False
                bodies[number].soft_ccd_prediction = JOINTED_PREDICTION
            if group := self._jointed.get(number):
                substeps, passes, is_breakable = efforts.get(number, Effort())
                group.least_substeps = min(max(substeps - SUBSTEPS, 0), _MAX_SUBSTEPS)
                bodies[number].additional_pgs_iterations = (
                    passes * SUBSTEPS // (SUBSTEPS + group.least_substeps)
                )
                # Only the last substep of a call can be read, so more of them would hide a sudden load.
                group.most_substeps = group.least_substeps if is_breakable else _MAX_SUBSTEPS
            if number not in efforts and number in self._connected:
                del self._jointed[number]
                self._lone[number] = self._connected.pop(number)
                bodies[number].additional_solver_iterations = 0
                bodies[number].soft_ccd_prediction = LONE_PREDICTION
        self._efforts = efforts

    def extra_substeps(self) -> dict[int, int]:
        """Return the substeps that groups have asked for in each call of the engine, besides the usual."""
        return {number: group.substeps for number, group in self._jointed.items() if group.substeps}

    def before_step(self, awake: Collection[int], gains: Mapping[int, float], splits: int) -> None:
        """Set substeps and CCD, for a step that is taken in `splits` calls of the engine.

        `gains` has the m/s that impulses will add, by each group's first body.
        """
        settings = self._scene.settings
        bodies = self._scene.bodies
        settings.dt = TIME_STEP / splits
        settings.num_solver_iterations = SUBSTEPS // splits
        for number, group in self._jointed.items():
            if number not in awake and not (group.substeps or group.least_substeps or group.slow_steps):
                continue
            speed = bodies[number].linvel.norm() + gains.get(number, 0) if number in awake else 0
            group.slow_steps = group.slow_steps + 1 if 0 < speed < _CREEP_SPEED else 0
            is_creeping = group.slow_steps > _CREEP_STEPS
            if speed < _FAST_SPEED and not (group.substeps or group.least_substeps or is_creeping):
                continue
            group.recent_speed = max(speed, group.recent_speed * _SPEED_DECAY)
            substeps = int(min(max(group.recent_speed - _FAST_SPEED, 0) * _SUBSTEPS_PER_SPEED, _MAX_SUBSTEPS))
            substeps = _SETTLING_SUBSTEPS if is_creeping else substeps
            substeps = -(-min(max(substeps, group.least_substeps), group.most_substeps) // splits)
            if substeps != group.substeps:
                bodies[number].additional_solver_iterations = group.substeps = substeps
        # Two that are swept pass through each other, so only the fast ones are.
        speeds = {
            number: bodies[number].linvel.norm() + gains.get(number, 0)
            for number in self._lone.keys() & awake
        }
        fast = {number for number, speed in speeds.items() if speed > self._lone[number]}
        for number in sorted(fast ^ self._swept):
            bodies[number].ccd_enabled = number in fast
        self._swept = fast
        settings.max_ccd_substeps = int(bool(fast))
        may_land = len(awake) <= _FEW_BODIES and max(speeds.values(), default=0) > _LANDING_SPEED
        self._landing_steps = _LANDING_STEPS if may_land else max(self._landing_steps - 1, 0)
        passes = _LANDING_PASSES if self._landing_steps else self._usual_passes
        settings.num_internal_stabilization_iterations = passes
