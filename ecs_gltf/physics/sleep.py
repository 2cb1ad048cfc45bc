"""Decides when ragdolls leave the engine, and when they come back.

An engine's own sleep wakes whatever is touched, so it could not keep to a budget.
"""

from collections.abc import Iterable

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.bodies import CURRENT, SEEN
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Assembly, Sleeper

_STILL, _CALM_FOR = 0.006, 0.6  # No part has gone this share of its length, for this many seconds.
_PATIENCE = 2.0  # seconds of creeping, after which that share has doubled
_TURN = 3.0  # seconds
_LOOK_EVERY = 0.1  # seconds
_DISTURBING = 0.4  # m/s: slower bodies, such as a neighbour that is settling, wake nothing


class Sleep:
    def __init__(self, assemblies: Assemblies, budget: int) -> None:
        self._assemblies, self._table = assemblies, assemblies.table
        self.budget = budget
        self.powered: set[int] = set()  # ragdolls whose motors keep them awake
        self._since_look = 0.0
        self._bones: tuple[int, list[int], Floats] = -1, [], np.zeros((0, 4), np.float32)

    def _awake(self) -> list[Assembly]:
        return [assembly for assembly in self._assemblies.dynamic.values() if assembly.ragdoll is not None]

    def settle(self, seconds: float) -> None:
        """After a frame's steps: puts to sleep those that have been still."""
        self._since_look += seconds
        if self._since_look < _LOOK_EVERY:
            return
        elapsed, self._since_look = self._since_look, 0
        for assembly, poses in self._measure_unrest(self._awake()):
            before = assembly.stirred
            assembly.calm_for += elapsed
            assembly.awake_for += elapsed
            brisk = before is None or (assembly.unrest > _STILL and assembly.calm_for < 1.5 * elapsed)
            assembly.slow_for = 0 if brisk else assembly.slow_for + elapsed
            allowed = _STILL * (1 + assembly.slow_for / _PATIENCE)
            if before is None or assembly.unrest > allowed or assembly.ragdoll in self.powered:
                assembly.stirred, assembly.calm_for = poses, 0
            elif assembly.calm_for >= _CALM_FOR:
                self._assemblies.sleep(assembly, still=True)

    def _measure_unrest(self, awake: list[Assembly]) -> list[tuple[Assembly, Doubles]]:
        """Returns each with its poses."""
        if not awake:
            return []
        rows = [body.row for assembly in awake for body in assembly.bodies if body]
        starts = np.cumsum([0, *(len(assembly.bodies) for assembly in awake[:-1])])
        poses = self._table.read(rows, CURRENT)
        each = [
            poses[start : start + len(one.bodies)] for one, start in zip(awake, starts.tolist(), strict=True)
        ]
        before = np.concatenate(
            [own if one.stirred is None else one.stirred for one, own in zip(awake, each, strict=True)]
        )
        signs = np.sign((poses[:, 3:] * before[:, 3:]).sum(axis=1, keepdims=True))
        turned = 2 * np.linalg.norm(poses[:, 3:] - before[:, 3:] * signs, axis=1)
        moved = (
            np.linalg.norm(poses[:, :3] - before[:, :3], axis=1)
            + turned * self._table.pool.data["reach"][rows]
        )
        for assembly, most in zip(awake, np.maximum.reduceat(moved, starts).tolist(), strict=True):
            if assembly.stirred is not None:
                assembly.unrest = most / assembly.length
        return list(zip(awake, each, strict=True))

    def keep_to_budget(self) -> None:
        """Stops the calmest; of those that are new, the oldest."""
        if len(self._assemblies.dynamic) > self.budget:
            awake = self._awake()
            for assembly in sorted(awake, key=lambda assembly: assembly.unrest)[
                : max(len(awake) - self.budget, 0)
            ]:
                self._assemblies.sleep(assembly, still=False)

    def disturb(self, struck: Iterable[Sleeper], paths: Floats, speeds: Array, dt: float) -> None:
        """Wakes those that are `struck`, and as the budget allows, those that something may move."""
        assemblies, table = self._assemblies, self._table
        rows, spheres = self._sleeping_bones()
        data = table.pool.data
        movers = data["moving"] & (~data["proxy"] | (data["pace"] > _DISTURBING))
        touched = [rows[at] for at in table.near(movers, spheres, dt)[:, 1].tolist()]
        sources = np.vstack([paths[speeds > _DISTURBING], *assemblies.vacated])
        if len(sources):
            touched += table.near(data["proxy"] & data["dynamic"], sources)[:, 0].tolist()
        assemblies.vacated.clear()
        for row in touched:
            if (sleeper := table.by_row[row].sleeper) and sleeper.velocities is None:
                sleeper.velocities = np.zeros((len(sleeper.members), 6))

        urgent = list(dict.fromkeys(struck))
        waiting = [s for s in assemblies.sleepers if s.velocities is not None and s not in urgent]
        # A powered one never sleeps by itself, so it takes turns.
        for assembly in [a for a in self._awake() if a.ragdoll in self.powered and a.awake_for > _TURN][
            : len(waiting)
        ]:
            if len(self._awake()) >= self.budget:
                assemblies.sleep(assembly, still=False)
        for sleeper in urgent + waiting[: max(self.budget - len(self._awake()) - len(urgent), 0)]:
            assemblies.wake(sleeper)

    def _sleeping_bones(self) -> tuple[list[int], Floats]:
        if self._bones[0] != self._assemblies.version:
            rows = [body.row for sleeper in self._assemblies.sleepers for body in sleeper.members]
            spheres = self._table.columns.state[rows, SEEN]
            spheres[:, 3] = self._table.pool.data["reach"][rows]
            self._bones = self._assemblies.version, rows, spheres
        return self._bones[1:]
