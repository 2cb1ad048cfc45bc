"""Mends what an engine leaves wrong at joints, where the skin would show it: gaps, and hinges bent backwards.

Most bones take only a rotation from their bodies. One that is not below its parent takes a position too.
"""

from collections.abc import Iterable

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.hinges import cap_hinges
from ecs_gltf.physics.body import Assembly

_GIVE = np.radians(15)  # how far past its limit a hinge is shown, at the most


class Seams:
    def __init__(self, assemblies: Iterable[Assembly]) -> None:
        """For the rows of `Backend.poses` of these."""
        rows, pivots, hinged, hinges, start = [], [], [], [], 0
        for assembly in assemblies:
            if any(body and body.apart is not None for body in assembly.bodies):
                depths = [0]
                for index, joint in enumerate(link.constraint for link in assembly.links):
                    if joint:
                        depths.append(depths[joint.parent] + 1)
                        rows.append((start + index, start + joint.parent, depths[-1]))
                        pivots.append(
                            (joint.pivot, joint.rest[:3] + quat.rotate(joint.rest[3:], joint.pivot))
                        )
            for index, joint in enumerate(link.constraint for link in assembly.links):
                if joint and joint.type == "hinge":
                    hinged.append((start + index, start + joint.parent))
                    span = (joint.min + joint.max) / 2, (joint.max - joint.min) / 2 + _GIVE
                    hinges.append((*joint.rest[3:], *joint.axis, 0, *span, 0, 0))
            start += len(assembly.links)
        self._rows, self._pivots = np.array(rows, np.intp).reshape(-1, 3), np.array(pivots)
        self._hinges = (
            np.array(hinged, np.int32).reshape(-1, 2),
            np.array(hinges, np.float32).reshape(-1, 3, 4),
        )
        self._levels = [np.flatnonzero(self._rows[:, 2] == depth) for depth in np.unique(self._rows[:, 2])]

    def close(self, poses: Doubles) -> None:
        cap_hinges(poses, *self._hinges)
        if self._levels:
            arms = quat.rotate(poses[self._rows[:, :2], 3:], self._pivots)
            for level in self._levels:
                links, parents, _ = self._rows[level].T
                poses[links, :3] = poses[parents, :3] + arms[level, 1] - arms[level, 0]
