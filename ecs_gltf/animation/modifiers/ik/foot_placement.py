"""Measures the legs of a `FootIK`, and fits all feet to the ground in each frame."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ecs_gltf.animation.modifiers.ik.bone_chains import BoneChains
from ecs_gltf.animation.modifiers.ik.components import FootIK
from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.animation.ik.bones import Solvers
from ecs_gltf.kernels.animation.ik.feet import aim_feet, fit_feet
from ecs_gltf.kernels.spatial.rays import IGNORED, MASK, RAY_COLUMNS
from ecs_gltf.scene.transform.table import TransformTable

NODES_A_SOLVER = 60  # The thread pool counts work in nodes.
_TOE = 0.17  # of a leg's length: from ankle to toe


class Ground(Protocol):
    """What feet ask of physics."""

    def find_airborne(self, nodes: Ints) -> Array:
        """Return whether the character at or above each of some transform rows is in the air."""

    def mask_of(self, groups: Sequence[str] | None) -> int:
        """Return the bits of some collision groups."""

    def cast(self, rays: Doubles) -> Doubles:
        """Return the hits of rays, which pass through characters."""


class Legs(NamedTuple):
    """A character's legs at rest, in the space of its model."""

    model: int  # the entity whose origin is on the ground, and whose +Y is up
    length: float
    soles: Doubles  # (F, 4) from each ankle to its toe in the foot's own space, and the ankle's height


def measure_legs(chains: BoneChains, entity: int, bones: Sequence[int]) -> Legs:
    """Measure the legs of an entity's `FootIK`. `bones` are the pelvis, then each thigh, shin and foot."""
    model = chains.model_of(bones[0])
    model = model if entity in chains.above(model) else entity
    rests = np.array([chains.at_rest(bone, model) for bone in bones[1:]]).reshape(-1, 3, 4, 4)
    length = float(np.linalg.norm(np.diff(rests[:, :, :3, 3], axis=1), axis=2).sum(axis=1).mean())
    toes = np.linalg.pinv(rests[:, 2, :3, :3]) @ (0, 0, _TOE * length)
    return Legs(model, length, np.column_stack([toes, rests[:, 2, 1, 3].clip(min=0)]))


class FootSolver(NamedTuple):
    """One `FootIK` that can run."""

    row: int
    node: int  # its entity's row in the transform table
    foot_count: int
    component: FootIK


class FootPlacement:
    """The rays of some foot solvers. Make a new one when they, or their masks, change."""

    def __init__(self, transforms: TransformTable, solvers: Sequence[FootSolver]) -> None:
        self._transforms = transforms
        self._order = np.array([solver.row for solver in solvers], np.int32)
        self._nodes = np.array([solver.node for solver in solvers], np.int32)
        counts = np.array([2 * solver.foot_count for solver in solvers], np.int32)
        self._starts = counts.cumsum(dtype=np.int32) - counts
        self._rays = np.zeros((counts.sum(), RAY_COLUMNS))
        self._rays[:, IGNORED] = self._nodes.repeat(counts)
        masks: dict[Sequence[str] | None, int] = {}
        indices = [masks.setdefault(solver.component.mask, len(masks)) for solver in solvers]
        self._masks = list(masks)
        self._mask_indices = np.array(indices, np.intp).repeat(counts)

    def fit(self, tables: Solvers, ground: Ground, dt: float) -> None:
        """Write this frame's world-space offsets of each pelvis and foot, and the feet's tilts."""
        if not (count := len(self._order)):
            return
        airborne = ground.find_airborne(self._nodes)
        self._transforms.propagate()
        share = self._transforms.thread_pool.share
        arguments = tables, self._order, self._starts, self._transforms.nodes, airborne, self._rays
        share(aim_feet, arguments, count, NODES_A_SOLVER * count)
        self._rays[:, MASK] = np.take([*map(ground.mask_of, self._masks)], self._mask_indices)
        share(fit_feet, (*arguments, ground.cast(self._rays), dt), count, NODES_A_SOLVER * count)
