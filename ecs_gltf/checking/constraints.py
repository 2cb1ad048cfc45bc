"""Finds constraints that hold nothing, or that jerk or break as soon as they are spawned."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of, parents_of, rest_matrices
from ecs_gltf.asset.physics.constraint import AxisLimit, Constraint
from ecs_gltf.asset.physics.rest_frames import rest_frames
from ecs_gltf.asset.report import IssueLog

_GRAVITY = 9.81
_GAP = 0.01  # metres
_SKEW = math.radians(2)


def lint_constraints(asset: ModelAsset, log: IssueLog) -> None:
    """Log what is likely to be a slip in each node's constraint."""
    joined = {index: node.constraint for index, node in enumerate(asset.nodes) if node.constraint}
    parents = parents_of(asset.nodes) if joined else {}
    matrices = rest_matrices(asset) if joined else np.zeros(0)
    ends = {
        index: [_mover(asset, end, parents) for end in (index if one.body is None else one.body, one.other)]
        for index, one in joined.items()
    }
    holds = Counter(body for pair in ends.values() for body in pair)
    for index, constraint in joined.items():
        faults = [
            *_drive_faults(constraint),
            *_start_faults(constraint, rest_frames(index, constraint, matrices)),
        ]
        if ends[index][0] == ends[index][1]:
            cause = "neither end has a mass" if ends[index][0] is None else "both ends are on one body"
            faults = [("idle-constraint", f"{cause}, so it holds nothing")]
        for body in (body for body in ends[index] if body is not None and holds[body] == 1):
            rigid = asset.nodes[body].rigid_body
            weight = _GRAVITY * (rigid.mass or 0) * abs(rigid.gravity_factor) if rigid else 0
            if weight > (constraint.break_force or math.inf):
                faults.append(("weak-constraint", f"it cannot bear the {weight:.3g} N that its body weighs"))
        for code, fault in faults:
            log.repaired(
                code, f"/nodes/{index}", f"the constraint of node {asset.nodes[index].name!r}: {fault}"
            )


def _mover(asset: ModelAsset, end: int | None, parents: dict[int, int]) -> int | None:
    """Return the nearest node at or above an end that physics can move."""
    for index in () if end is None else (end, *ancestors_of(end, parents)):
        node = asset.nodes[index]
        if (node.rigid_body and node.rigid_body.motion == "dynamic") or (
            node.collider and index in asset._joints
        ):
            return index
    return None


def _drive_faults(constraint: Constraint) -> Iterator[tuple[str, str]]:
    for drive in constraint.drives:
        hard = (limit for limit in constraint.limits if limit.axes == drive.axis and limit.stiffness is None)
        if drive.axis not in constraint._free_axes:
            yield "idle-drive", f"it drives {drive.axis}, which is locked"
        elif not (drive.stiffness or drive.damping) and (drive.stiffness, drive.damping) != (None, None):
            yield "idle-drive", f"its drive on {drive.axis} has neither stiffness nor damping"
        elif drive.position is not None and any(_excess(limit, drive.position) > 1e-6 for limit in hard):
            yield "idle-drive", f"the target of its drive on {drive.axis} is beyond the limit"


def _start_faults(constraint: Constraint, frames: tuple[Doubles, Doubles]) -> Iterator[tuple[str, str]]:
    first, second = frames
    offset = quat.rotate(quat.inverse(first[3:]), second[:3] - first[:3])
    turn = quat.multiply(quat.inverse(first[3:]), second[3:])
    for limit in constraint.limits:
        excess = _excess(limit, _measure(limit, offset, turn * math.copysign(1, turn[3])))
        if limit.stiffness is None and excess > (_SKEW if limit._is_angular else _GAP):
            amount = f"{math.degrees(excess):.3g} degrees" if limit._is_angular else f"{excess:.3g} m"
            yield (
                "constraint-violated",
                f"it starts {amount} outside its limit on {limit.axes}, and will jerk",
            )


def _measure(limit: AxisLimit, offset: Doubles, turn: Doubles) -> float:
    axes = [index % 3 for index in limit._indices]
    if not limit._is_angular:
        return float(offset[axes[0]] if len(axes) == 1 else np.linalg.norm(offset[axes]))
    if len(axes) == 1:
        return 2 * math.atan2(turn[axes[0]], turn[3])
    return 2 * math.asin(min(float(np.linalg.norm(turn[axes])), 1))


def _excess(limit: AxisLimit, value: float) -> float:
    """Return how far a value is outside a limit. An end that is left to the start cannot be passed there."""
    least, most = (value if end is None else end for end in (limit.min, limit.max))
    return max(least - value, value - most, 0)
