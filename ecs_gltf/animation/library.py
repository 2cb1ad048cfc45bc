"""The rigs and clips that a world's players use, in the kernels' tables."""

from dataclasses import dataclass, field

import numpy as np

from ecs_gltf.animation.rig import Rig
from ecs_gltf.kernels.blend import Scratch
from ecs_gltf.kernels.sample import CHANNEL, CLIP, GROUP, Clips
from ecs_gltf.scene.pool import VEC4, Pool


@dataclass(slots=True)
class _Resident:
    rest: int
    users: int = 0
    clips: dict[int, int] = field(default_factory=dict)  # the row of each that has been played


class Library:
    """A rig's rows stay for as long as some player has it."""

    def __init__(self) -> None:
        self.rest = Pool(VEC4)
        self.scratch = _make_scratch(1)
        self._clips = Pool(CLIP)
        self._parts = {
            "groups": Pool(GROUP),
            "channels": Pool(CHANNEL),
            "times": Pool("f4"),
            "values": Pool(VEC4),
        }
        self._residents: dict[Rig, _Resident] = {}

    @property
    def columns(self) -> Clips:
        return Clips(self._clips.data, *(pool.data for pool in self._parts.values()))

    def acquire(self, rig: Rig) -> int:
        """Where the rig's rest pose begins."""
        if rig not in self._residents:
            self._residents[rig] = _Resident(self.rest.add(rig.rest))
            if len(rig.rest) > len(self.scratch.pose):
                self.scratch = _make_scratch(len(rig.rest))
        self._residents[rig].users += 1
        return self._residents[rig].rest

    def release(self, rig: Rig) -> None:
        resident = self._residents[rig]
        resident.users -= 1
        if resident.users:
            return
        for index, row in resident.clips.items():
            for name, pool in self._parts.items():
                pool.free(int(self._clips.data[row][name]), len(getattr(rig.packed(index), name)))
            self._clips.free(row)
        self.rest.free(resident.rest, len(rig.rest))
        del self._residents[rig]

    def row_of(self, rig: Rig, index: int) -> int:
        """The row of one of an acquired rig's clips."""
        rows = self._residents[rig].clips
        if index not in rows:
            packed, rows[index] = rig.packed(index), self._clips.allocate()
            starts = [pool.add(getattr(packed, name)) for name, pool in self._parts.items()]
            self._clips.data[rows[index]] = (
                packed.start,
                packed.end,
                *starts,
                len(packed.groups),
                len(packed.channels),
            )
        return rows[index]


def _make_scratch(slots: int) -> Scratch:
    pose, layer_pose, track_pose = np.zeros((3, slots, 4), np.float32)
    return Scratch(pose, layer_pose, track_pose, np.zeros(slots, CHANNEL), np.zeros(slots, bool))
