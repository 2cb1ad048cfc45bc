"""The pose buffer, which keeps what modifiers were given, so that none feeds on its own output.

A modifier calls `begin_edit`, writes a node's local position and rotation, and calls `end_edit`.
"""

from typing import NamedTuple

from ecs_gltf.kernels.array_types import Bools1, Floats3
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.bitsets import next_flagged
from ecs_gltf.kernels.math.simd import Vec4, differs, load, store, unsigned
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, Nodes


class Pose(NamedTuple):
    """The columns of the pose buffer, by transform row."""

    given: Floats3  # (N, 2, 4) the position and rotation that clips and the game gave an edited node
    written: Floats3  # (N, 2, 4) what the last modifier left
    edited: Bools1


@inline
def begin_edit(pose: Pose, nodes: Nodes, row: int) -> None:
    """Save a node's pose, except where it is the output of an earlier modifier."""
    for field in (POSITION, ROTATION):
        value = load(nodes.local, 3 * row + field)
        if not pose.edited[unsigned(row)] or differs(value, load(pose.written, 2 * row + field)):
            store(pose.given, 2 * row + field, value)
            store(pose.written, 2 * row + field, value)
    pose.edited[unsigned(row)] = True


@inline
def end_edit(pose: Pose, nodes: Nodes, row: int) -> None:
    for field in (POSITION, ROTATION):
        store(pose.written, 2 * row + field, load(nodes.local, 3 * row + field))
    nodes.dirty[unsigned(row)] = True


@inline
def edit_rotation(pose: Pose, nodes: Nodes, row: int, rotation: Vec4) -> None:
    """Give a node a local rotation for this frame."""
    begin_edit(pose, nodes, row)
    store(nodes.local, 3 * row + ROTATION, rotation)
    end_edit(pose, nodes, row)


@table_kernel
def restore(pose: Pose, nodes: Nodes, end: int) -> int:
    """Undo the edits in the first `end` rows, but for values overwritten since. Return their count."""
    count = 0
    row = next_flagged(pose.edited, 0, end)
    while row < end:
        at = unsigned(row)
        pose.edited[at] = False
        local = nodes.animated if nodes.simulated[at] else nodes.local
        for field in (POSITION, ROTATION):
            if not differs(load(local, 3 * row + field), load(pose.written, 2 * row + field)):
                store(local, 3 * row + field, load(pose.given, 2 * row + field))
                nodes.dirty[at] |= not nodes.simulated[at]
        count += 1
        row = next_flagged(pose.edited, row + 1, end)
    return count
