"""From a fallen body back to its animation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION
from ecs_gltf.physics.backend import Backend
from ecs_gltf.scene.transform_table import TransformTable


def move_under_body(
    table: TransformTable, row: int, bones: list[int], stance: Doubles, up: Doubles, ground: Backend
) -> None:
    """Slides a ragdoll's root under its top bone and onto the ground there. No bone moves.

    `bones` are rows, parents first. `stance` is where the first of them stood, in the root's space.
    """
    tops = [bone for bone in bones if not any(above in bones for above in table.ancestors(bone))]
    places = [table.world_of(top)[:3, 3].astype(np.float64) for top in tops]
    offset = table.world_of(row)[:3, :3] @ stance
    drop = up * abs(offset @ up)
    hit = ground.raycast(places[0], places[0] - drop) if drop.any() else None
    origin = places[0] - offset + (drop * (1 - hit.fraction) if hit else 0)
    for moved, position in zip([row, *tops], [origin, *places], strict=True):
        parent_to_world = table.world_above(moved).astype(np.float64)
        table.local[moved, POSITION, :3] = affine.map_points(np.linalg.pinv(parent_to_world), position)
        table.touch(moved)


@dataclass(slots=True)
class _Fade:
    fallen: dict[int, Floats]  # local transforms, by entity
    length: float
    elapsed: float = 0


class Recoveries:
    """Blends skeletons from how they lay to the `animated` pose."""

    def __init__(self, table: TransformTable) -> None:
        self._table = table
        self._fades: dict[int, _Fade] = {}  # by the ragdoll's entity

    def start(self, ragdoll: int, nodes: Iterable[int], seconds: float) -> None:
        rows, local = self._table.rows, self._table.local
        self._fades[ragdoll] = _Fade(
            {node: local[rows[node]].copy() for node in nodes if node in rows}, seconds
        )

    def cancel(self, ragdoll: int) -> Collection[int]:
        """Returns the nodes that it was blending, if it was getting up."""
        fade = self._fades.pop(ragdoll, None)
        return fade.fallen.keys() if fade else ()

    def before_animation(self) -> None:
        """Takes last frame's blend off, so that it never feeds on itself."""
        table = self._table
        for fade in self._fades.values():
            rows = np.array([table.rows[node] for node in fade.fallen if node in table.rows], np.intp)
            table.local[rows] = table.nodes.animated[rows]
            table.touch(rows)

    def after_animation(self, dt: float) -> None:
        table = self._table
        for ragdoll, fade in list(self._fades.items()):
            fade.elapsed += dt
            fallen = {table.rows[node]: local for node, local in fade.fallen.items() if node in table.rows}
            if fade.elapsed >= fade.length or not fallen:
                del self._fades[ragdoll]
                continue
            t = fade.elapsed / fade.length
            t, rows, start = t * t * (3 - 2 * t), list(fallen), np.array(list(fallen.values()))
            end = table.nodes.animated[rows] = table.local[rows]
            table.local[rows, POSITION] = start[:, POSITION] * (1 - t) + end[:, POSITION] * t
            table.local[rows, ROTATION] = quat.slerp(start[:, ROTATION], end[:, ROTATION], t)
