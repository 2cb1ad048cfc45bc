"""Casts rays at bodies where their transforms say that they are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.bodies import CURRENT, SEEN
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.hit import Hit
from ecs_gltf.physics.simulation import Simulation

_UNNOTICED = 1e-3  # metres that the engine may be ahead of a body's transform


class Rays:
    def __init__(self, assemblies: Assemblies, simulation: Simulation) -> None:
        self._assemblies, self._simulation, self._table = assemblies, simulation, assemblies.table

    def cast(self, start: Doubles, unit: Doubles, reach: float, wanted: Callable[[Body], bool]) -> Hit | None:
        self._simulation.prepare_queries()
        ahead, crossed = self._ahead_of_their_nodes(start, unit)

        def counts(body: Body) -> bool:
            return wanted(body) and body.entity not in ahead

        hit = self._first(start, unit, reach, counts)
        # Parked bones go into the engine nearest first, until none can be nearer than the hit.
        for nearest, bone in self._table.along(start, unit, reach, parked=True):
            if nearest > (hit.distance if hit else reach):
                break
            if counts(bone) and self._simulation.proxies.wake(bone):
                hit = self._first(start, unit, reach, counts)
        for body in crossed:
            if wanted(body):
                hit = self._at_moving(body, start, unit, hit.distance if hit else reach) or hit
        return hit

    def _ahead_of_their_nodes(self, start: Doubles, unit: Doubles) -> tuple[set[int], list[Body]]:
        """The entities that are not shown where the engine has them, and those of them near the ray."""
        if not (self._assemblies.lead or self._assemblies.fading) or not self._assemblies.dynamic:
            return set(), []
        table, rows = self._table, self._simulation.simulated_rows
        shown = table.read(rows, SEEN)
        actual = table.read(rows, CURRENT)
        reaches = table.pool.data["reach"][rows]
        turned = 2 * np.linalg.norm(quat.multiply(actual[:, 3:], quat.inverse(shown[:, 3:]))[:, :3], axis=1)
        ahead = np.linalg.norm(actual[:, :3] - shown[:, :3], axis=1) + turned * reaches > _UNNOTICED
        offsets = shown[:, :3] - start
        near = np.linalg.norm(offsets - np.outer(offsets @ unit, unit), axis=1) <= reaches
        entities = {table.by_row[row].entity for row in rows[ahead].tolist()}
        return entities, [table.by_row[row] for row in rows[ahead & near].tolist()]

    def _at_moving(self, body: Body, start: Doubles, unit: Doubles, reach: float) -> Hit | None:
        """Moves the ray along with the body to where the engine has it, and the answer back."""
        (shown,), (actual,) = (self._table.read([body.row], pair) for pair in (SEEN, CURRENT))
        turn = quat.multiply(actual[3:], quat.inverse(shown[3:]))
        moved_start = actual[:3] + quat.rotate(turn, start - shown[:3])
        hit = self._first(moved_start, quat.rotate(turn, unit), reach, lambda other: other is body)
        return hit and replace(
            hit, point=start + unit * hit.distance, normal=quat.rotate(quat.inverse(turn), hit.normal)
        )

    def _first(
        self, start: Doubles, unit: Doubles, reach: float, counts: Callable[[Body], bool]
    ) -> Hit | None:
        by_id = self._assemblies.by_id

        def wanted(assembly: int, link: int) -> bool:
            body = by_id[assembly].bodies[link]
            return body is not None and counts(body)

        hit = (
            self._assemblies.backend.raycast(start, start + unit * reach, wanted) if by_id and reach else None
        )
        if not hit or not (body := by_id[hit.assembly].bodies[hit.link]):
            return None
        distance = reach * hit.fraction
        return Hit(
            body.entity, start + unit * distance, np.array(hit.normal), distance, body.collider.surface
        )
