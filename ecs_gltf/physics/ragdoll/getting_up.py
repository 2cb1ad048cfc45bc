"""Takes a fallen ragdoll back to its animation: moves its root to the body, and blends the pose."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.asset import affine
from ecs_gltf.kernels.animation.modifiers.recovery import (
    RECOVERY,
    blend_from_fallen,
    measure_places,
    shift_bones,
)
from ecs_gltf.physics.collision.queries import Queries
from ecs_gltf.physics.ragdoll.terrain import UP, Terrain
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.scene.transform.table import TransformTable

_SHIFT_SPEED = 3  # legs' lengths in a whole fade: the fastest that a body is moved off uneven ground


def facing_of(table: TransformTable, bone: int, rest: Doubles) -> tuple[Doubles, Doubles]:
    """Return the world-space unit vectors along a ragdoll's front (+Z) and top (+Y).

    `bone` is the top bone's row, and `rest` the `(4, 4)` matrix from its space to the model's, at rest.
    """
    _, top, front = (table.world_of(bone)[:3, :3] @ np.linalg.pinv(rest[:3, :3])).T
    return front / (np.linalg.norm(front) or 1), top / (np.linalg.norm(top) or 1)


def _tops_of(table: TransformTable, bones: list[int]) -> list[int]:
    return [bone for bone in bones if not any(above in bones for above in table.ancestors(bone))]


def move_under_body(
    table: TransformTable,
    row: int,
    bones: list[int],
    rest: Doubles,
    stance: Doubles,
    up: Doubles,
    ground_within: Callable[[float], float],
    footing: Callable[[Doubles], Doubles] | None,
) -> None:
    """Move a ragdoll's root onto the ground under its top bone, upright, without moving any bone.

    `row` is the root's row and `bones` are rows, parents first. `stance` is where the top bone stood, in
    the root's space. `ground_within` returns the ground's distance below that bone, up to a maximum.
    `footing` moves that place to where the root may stand.
    """
    tops = _tops_of(table, bones)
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
    if footing:
        root[:3, 3] = footing(root[:3, 3])
    for moved, matrix in zip([row, *tops], [root, *top_matrices], strict=True):
        table.place(moved, matrix)


class Riser(NamedTuple):
    """A whole body that is getting up. All its nodes are given as rows."""

    root: int
    bones: Ints
    tops: Ints
    lay_at: Doubles  # the bones' heights when it began, in the root's space
    leg_length: float
    shift: Doubles  # by which uneven ground holds it off, in that space too


class Recoveries:
    """The modifier that blends nodes from their fallen pose to their animation."""

    def __init__(
        self, table: TransformTable, instances: Instances, pose: PoseBuffer, queries: Queries
    ) -> None:
        self._table = table
        self._instances = instances
        self._pose = pose
        self._queries = queries
        self.nodes = np.zeros(0, RECOVERY)
        self.fallen = np.zeros((0, 3, 4), np.float32)  # their local transforms
        self.risers: dict[int, Riser] = {}  # by the root's entity

    def keep_above_ground(self, root: int, bones: Sequence[int], lay_at: Doubles | None = None) -> None:
        """Hold a body up while its bones are blended, since its legs would swing through the floor."""
        table = self._table
        rows = np.array([table.rows[bone] for bone in bones], np.int32)
        tops = np.array(_tops_of(table, rows.tolist()), np.int32)
        lay_at = self._places(rows, table.rows[root])[:, 1].copy() if lay_at is None else lay_at
        leg_length = float(np.linalg.norm(self._instances.rest_matrix(bones[0], root)[:3, 3])) or 1
        self.risers[root] = Riser(table.rows[root], rows, tops, lay_at, leg_length, np.zeros(3))

    def _places(self, bones: Ints, root: int) -> Doubles:
        places = np.empty((len(bones), 3))
        measure_places(bones, root, self._table.nodes, places)
        return places

    def start(self, nodes: Sequence[int], seconds: float) -> None:
        """Start to blend `nodes` from their current local transforms, over `seconds`."""
        added = np.array([(node, self._table.rows[node], seconds, 0) for node in nodes], RECOVERY)
        self.nodes = np.concatenate([self.nodes, added])
        self.fallen = np.concatenate([self.fallen, self._table.local[added["row"]]])
        self._pose.take_from_physics(added["row"])

    def resume(self, node: int, seconds: float, elapsed: float, fallen: Array) -> None:
        """Go on with a blend from a `(3, 4)` local transform."""
        self.nodes = np.append(
            self.nodes, np.array((node, self._table.rows[node], seconds, elapsed), RECOVERY)
        )
        self.fallen = np.concatenate([self.fallen, fallen[None]])

    def cancel(self, nodes: Collection[int]) -> set[int]:
        """Stop blending `nodes`, and return the nodes that were being blended."""
        if not len(self.nodes):
            return set()
        chosen = np.isin(self.nodes["entity"], [*nodes])
        cancelled = set(self.nodes["entity"][chosen].tolist())
        self._drop(chosen)
        return cancelled

    def _drop(self, chosen: Array) -> None:
        if chosen.any():
            self.nodes = self.nodes[~chosen]
            self.fallen = self.fallen[~chosen]
            left = set(self.nodes["row"].tolist())
            self.risers = {
                root: one for root, one in self.risers.items() if left.issuperset(one.bones.tolist())
            }

    def apply(self, dt: float) -> None:
        """Advance the blends by `dt` seconds, and mix the fallen pose into the animated pose."""
        if len(self.nodes):
            self.nodes["elapsed"] += dt
            self._drop(self.nodes["elapsed"] >= self.nodes["length"])
            pose = self._pose.for_editing()
            nodes = self._table.nodes
            risers = self.risers.values()
            soles = [self._places(riser.bones, riser.root)[:, 1].min() for riser in risers]
            blend_from_fallen(self.nodes, self.fallen, pose, nodes)
            for riser, sole in zip(risers, soles, strict=True):
                places = self._places(riser.bones, riser.root)
                lift = UP * max((np.minimum(riser.lay_at, sole) - places[:, 1]).max(), 0)
                self._follow_terrain(riser, places + lift, dt)
                if (shift := lift + riser.shift).any():
                    shift_bones(riser.tops, riser.root, shift, pose, nodes)

    def _follow_terrain(self, riser: Riser, places: Doubles, dt: float) -> None:
        """Bring a body's shift nearer to what frees its bones, and back to nothing by the end of its fade."""
        to_world = self._table.world_of(riser.root).astype(np.float64)
        terrain = Terrain(self._queries, riser.root, to_world, riser.leg_length)
        wanted = terrain.shift_to_free(places, riser.lay_at)
        if wanted.any() or riser.shift.any():
            blend = self.nodes[self.nodes["row"] == riser.bones[0]][0]
            speed = _SHIFT_SPEED * riser.leg_length / blend["length"]
            shift = riser.shift + _shortened(wanted - riser.shift, speed * dt)
            riser.shift[:] = _shortened(shift, speed * (blend["length"] - blend["elapsed"]))


def _shortened(vector: Doubles, most: float) -> Doubles:
    length = float(np.linalg.norm(vector))
    return vector * (most / length) if length > most else vector
