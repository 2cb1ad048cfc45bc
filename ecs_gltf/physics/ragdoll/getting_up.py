"""Takes a fallen ragdoll back to its animation: moves its root to the body, and blends the pose."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION
from ecs_gltf.scene.transform.table import TransformTable


def facing_of(table: TransformTable, bone: int, rest: Doubles) -> tuple[Doubles, Doubles]:
    """Return the world-space unit vectors along a ragdoll's front (+Z) and top (+Y).

    `bone` is the top bone's row, and `rest` the `(4, 4)` matrix from its space to the model's, at rest.
    """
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
    """Move a ragdoll's root onto the ground under its top bone, upright, without moving any bone.

    `row` is the root's row and `bones` are rows, parents first. `stance` is where the top bone stood, in
    the root's space. `ground_within` returns the ground's distance below that bone, up to a maximum.
    """
    tops = [bone for bone in bones if not any(above in bones for above in table.ancestors(bone))]
    top_matrices = [table.world_of(top).astype(np.float64) for top in tops]
    # On its front it rises towards its head, and on its back towards its feet.
    front, top = facing_of(table, bones[0], rest)
    root = table.world_of(row).astype(np.float64)
    ahead = front - top * (front @ up)
    root[:3, :3] = (
        quat.to_matrix(affine.look_rotation(ahead - up * (ahead @ up), up)) * affine.decompose(root)[2]
    )
    offset = root[:3, :3] @ stance
    height = abs(float(offset @ up))
    root[:3, 3] = top_matrices[0][:3, 3] - offset + up * (height - ground_within(height))
    for moved, matrix in zip([row, *tops], [root, *top_matrices], strict=True):
        table.place(moved, matrix)


@dataclass(eq=False, slots=True)
class _Fade:
    """One skeleton's blend from its fallen pose to its animation."""

    fallen: dict[int, Floats]  # local transforms, by entity
    length: float  # seconds
    elapsed: float = 0


class Recoveries:
    """The blends that take skeletons from their fallen pose to the `animated` pose."""

    def __init__(self, table: TransformTable) -> None:
        self._table = table
        self._fades: list[_Fade] = []

    def start(self, nodes: Iterable[int], seconds: float) -> None:
        """Start to blend `nodes` from their current local transforms, over `seconds`."""
        rows = self._table.rows
        local = self._table.local
        self._fades.append(_Fade({node: local[rows[node]].copy() for node in nodes if node in rows}, seconds))

    def cancel(self, nodes: Collection[int]) -> set[int]:
        """Stop blending `nodes`, and return the nodes that were being blended."""
        return {node for fade in self._fades for node in nodes if fade.fallen.pop(node, None) is not None}

    def before_animation(self) -> None:
        """Restore the animated pose, so that last frame's blend does not feed into this frame's."""
        table = self._table
        for fade in self._fades:
            rows = np.array([table.rows[node] for node in fade.fallen if node in table.rows], np.intp)
            table.local[rows] = table.nodes.animated[rows]
            table.touch_many(rows)

    def after_animation(self, dt: float) -> None:
        """Advance the blends by `dt` seconds, and mix the fallen pose into the animated pose."""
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
