"""From a fallen body back to its animation."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION
from ecs_gltf.scene.transform.table import TransformTable


def facing_of(table: TransformTable, bone: int, rest: Doubles) -> tuple[Doubles, Doubles]:
    """Where a body's front and top point. `rest` takes its top bone's space to the model's, at rest."""
    _, top, front = (table.world_of(bone)[:3, :3] @ np.linalg.pinv(rest[:3, :3])).T
    return front / (np.linalg.norm(front) or 1), top / (np.linalg.norm(top) or 1)


def move_under_body(
    table: TransformTable,
    row: int,
    bones: list[int],
    rest: Doubles,
    stance: Doubles,
    up: Doubles,
    ground_within: Callable[[float], float],
) -> None:
    """Slides a ragdoll's root under its top bone, onto the ground, and stands it up. No bone moves.

    `bones` are rows, parents first. `stance` is where the first of them stood, in the root's space.
    `ground_within` tells how far below that bone the ground is, up to a distance.
    """
    tops = [bone for bone in bones if not any(above in bones for above in table.ancestors(bone))]
    places = [table.world_of(top).astype(np.float64) for top in tops]
    # On its front it rises towards its head, and on its back towards its feet.
    (front, top) = facing_of(table, bones[0], rest)
    root = table.world_of(row).astype(np.float64)
    ahead = front - top * (front @ up)
    root[:3, :3] = quat.to_matrix(affine.facing(ahead - up * (ahead @ up), up)) * affine.decompose(root)[2]
    offset = root[:3, :3] @ stance
    height = abs(float(offset @ up))
    root[:3, 3] = places[0][:3, 3] - offset + up * (height - ground_within(height))
    for moved, matrix in zip([row, *tops], [root, *places], strict=True):
        table.place(moved, matrix)


@dataclass(eq=False, slots=True)
class _Fade:
    fallen: dict[int, Floats]  # local transforms, by entity
    length: float
    elapsed: float = 0


class Recoveries:
    """Blends skeletons from how they lay to the `animated` pose."""

    def __init__(self, table: TransformTable) -> None:
        self._table = table
        self._fades: list[_Fade] = []

    def start(self, nodes: Iterable[int], seconds: float) -> None:
        rows = self._table.rows
        local = self._table.local
        self._fades.append(_Fade({node: local[rows[node]].copy() for node in nodes if node in rows}, seconds))

    def cancel(self, nodes: Collection[int]) -> set[int]:
        """Stops blending `nodes`, and returns those of them that it was."""
        return {node for fade in self._fades for node in nodes if fade.fallen.pop(node, None) is not None}

    def before_animation(self) -> None:
        """Takes last frame's blend off, so that it never feeds on itself."""
        table = self._table
        for fade in self._fades:
            rows = np.array([table.rows[node] for node in fade.fallen if node in table.rows], np.intp)
            table.local[rows] = table.nodes.animated[rows]
            table.touch(rows)

    def after_animation(self, dt: float) -> None:
        table = self._table
        for fade in list(self._fades):
            fade.elapsed += dt
            fallen = {table.rows[node]: local for node, local in fade.fallen.items() if node in table.rows}
            if fade.elapsed >= fade.length or not fallen:
                self._fades.remove(fade)
                continue
            t = fade.elapsed / fade.length
            t = t * t * (3 - 2 * t)
            rows = list(fallen)
            start = np.array(list(fallen.values()))
            end = table.nodes.animated[rows] = table.local[rows]
            table.local[rows, POSITION] = start[:, POSITION] * (1 - t) + end[:, POSITION] * t
            table.local[rows, ROTATION] = quat.slerp(start[:, ROTATION], end[:, ROTATION], t)
