"""Has Rapier work harder on what is fast, and on crowds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import rapier3d as rapier

from ecs_gltf.scene.crew import core_count

# A joint parts by about its speed times a substep, so from this speed (m/s) on each 1 m/s adds some.
_BRISK, _SUBSTEPS_A_SPEED, _MOST_SUBSTEPS = 3.0, 3, 16
_KEPT = 0.95  # of its speed after a step: limbs whip on after the trunk has stopped
# Metres: the most of its next step's travel over which a body looks for contacts. Looking far, it is
# turned aside by corners that it would have missed, so a lone body is swept beyond that.
_JOINTED_FORESIGHT, _LONE_FORESIGHT = 4.0, 0.15
# Threads cost more than they save on a few bodies. The results are the same with any number.
_MANY, _THREADS = 16, min(core_count(), 4)


@dataclass(slots=True)
class _Jointed:
    body: rapier.RigidBody
    pace: float = 0
    substeps: int = 0


class Effort:
    """Sweeping stops each body on its own, which tears joints, and can be switched only for all.

    So bodies foresee their contacts instead, and sweeping is on only while a lone body needs it.
    """

    def __init__(self, world: rapier.PhysicsWorld) -> None:
        self._world, self._settings = world, world.integration_parameters
        world.set_num_threads(1)
        self._jointed: dict[int, _Jointed] = {}  # each by assembly
        self._lone: dict[int, tuple[rapier.RigidBody, float]] = {}  # with the speed at which it could tunnel
        self._swept: set[int] = set()

    def add_jointed(self, assembly: int, bodies: Sequence[rapier.RigidBody]) -> None:
        for body in bodies:
            body.soft_ccd_prediction = _JOINTED_FORESIGHT
        self._jointed[assembly] = _Jointed(bodies[0])

    def add_lone(self, assembly: int, body: rapier.RigidBody, thickness: float) -> None:
        body.soft_ccd_prediction = _LONE_FORESIGHT
        self._lone[assembly] = body, (thickness / 2 + _LONE_FORESIGHT) / self._settings.dt

    def remove(self, assembly: int) -> None:
        self._jointed.pop(assembly, None)
        self._lone.pop(assembly, None)

    def before_step(self, gains: Mapping[int, float]) -> None:
        """`gains` has the speed that pushes are about to add, by assembly."""
        if len(self._jointed) >= _MANY and self._world.num_threads < _THREADS:
            self._world.set_num_threads(_THREADS)
        elif len(self._jointed) < _MANY / 2 and self._world.num_threads > 1:
            self._world.set_num_threads(1)
        for key, one in self._jointed.items():
            if (speed := one.body.linvel.norm() + gains.get(key, 0)) < _BRISK and not one.substeps:
                continue
            one.pace = max(speed, one.pace * _KEPT)
            substeps = int(min(max(one.pace - _BRISK, 0) * _SUBSTEPS_A_SPEED, _MOST_SUBSTEPS))
            if substeps != one.substeps:
                one.body.additional_solver_iterations = one.substeps = substeps
        # Two that are swept pass through each other, so only the fast ones are.
        fast = {
            key for key, (body, safe) in self._lone.items() if body.linvel.norm() + gains.get(key, 0) > safe
        }
        for key in sorted((fast ^ self._swept) & self._lone.keys()):
            self._lone[key][0].ccd_enabled = key in fast
        self._swept, self._settings.max_ccd_substeps = fast, int(bool(fast))
