"""Recognizes a ragdoll among a file's bodies and joints, and turns it into bones with joint limits."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.asset.physics.constraint import Constraint, is_open
from ecs_gltf.asset.physics.parts import joined, placed
from ecs_gltf.formats.gltf.rest_pose import RestPose

_ALIGNED = 1e-3  # radians, and the same share of a bone's length
_Range = tuple[float, float]


@dataclass
class Definitions:
    """What an extension gives a file's nodes, by their indices."""

    colliders: dict[int, Collider]
    bodies: dict[int, RigidBody]
    constraints: dict[int, Constraint]
    limits: dict[int, JointLimit]

    def owner_of(self, node: int, rest: RestPose) -> int | None:
        """Return the nearest node with a motion, at or above one."""
        return next((above for above in rest.lineage(node) if above in self.bodies), None)


def make_ragdoll(found: Definitions, joints: Collection[int], is_animated: bool, rest: RestPose) -> bool:
    """Make bones of the dynamic bodies on a skin's `joints`, and return whether that was done.

    It is done if clips move them, since those come first, or if they hang from each other as bones do.
    """
    bones = {node for node, body in found.bodies.items() if node in joints and body.motion == "dynamic"}
    limits = {bone: (holder, limit) for holder, bone, limit in _joint_limits(found, bones, rest)}
    inner = {bone for bone in bones if not bones.isdisjoint(rest.lineage(bone)[1:])}
    if not bones or not (is_animated or (limits and inner <= limits.keys())):
        return False
    for bone, (holder, limit) in limits.items():
        found.limits[bone] = limit
        del found.constraints[holder]
    shapes: dict[int, list[int]] = {}
    for node, collider in found.colliders.items():
        if (owner := found.owner_of(node, rest)) in bones and owner is not None and not collider.trigger:
            shapes.setdefault(owner, []).append(node)
    for bone in bones:
        found.bodies[bone] = replace(found.bodies[bone], independent=False)
        # A shape off its bone's origin is on a child. One with a name or a mesh is a thing that it carries.
        nodes = shapes.get(bone, [])
        own = [node for node in nodes if node == bone or not (rest.nodes[node].name or rest.has_mesh(node))]
        moved = [placed(found.colliders.pop(node), rest.between(node, bone)) for node in own or nodes]
        found.colliders.update({bone: joined(moved)} if moved else {})
    return True


def _joint_limits(
    found: Definitions, bones: set[int], rest: RestPose
) -> Iterator[tuple[int, int, JointLimit]]:
    """Yield (the node that has it, the bone, its limit) for each joint that a `JointLimit` can stand for."""
    for holder, constraint in found.constraints.items():
        assert constraint.body is not None
        first, second = (found.owner_of(end, rest) for end in (holder, constraint.body))
        if first is None or second is None or first == second or not {first, second} <= bones:
            continue
        is_reversed = second in rest.lineage(first)
        parent, bone = (second, first) if is_reversed else (first, second)
        above = next((node for node in rest.lineage(bone)[1:] if node in bones), None)
        frames = [rest.between(end, bone) for end in (holder, constraint.body)]
        axes = [frame[:3, :3] / np.maximum(np.linalg.norm(frame[:3, :3], axis=0), 1e-30) for frame in frames]
        reach = _ALIGNED * (np.linalg.norm(rest.between(parent, bone)[:3, 3]) + _ALIGNED)
        is_at_rest = abs(axes[0] - axes[1]).max() < _ALIGNED and np.linalg.det(axes[1]) > 0.99
        is_at_origin = all(np.linalg.norm(frame[:3, 3]) < reach for frame in frames)
        name = None if above is not None else rest.nodes[parent].name
        is_bones_own = is_at_rest and is_at_origin and (above == parent or name)
        if is_bones_own and (limit := _as_limit(constraint, axes[1], -1 if is_reversed else 1)):
            yield holder, bone, replace(limit, parent=name)


def _as_limit(constraint: Constraint, axes: Doubles, sign: int) -> JointLimit | None:
    """Return a constraint as a `JointLimit`, if it is one. `axes` has its frame's, in the bone's space."""
    is_plain = not (
        constraint.drives or constraint.collide or constraint.break_force or constraint.break_torque
    )
    if not is_plain or not {"x", "y", "z"}.isdisjoint(constraint._free_axes):
        return None
    ranges: dict[int, _Range] = {}
    cones: dict[int, float] = {}  # by the axis that each holds
    for limit in (limit for limit in constraint.limits if limit._is_angular and not is_open(limit)):
        about = [index - 3 for index in limit._indices]
        least = max(limit.min or 0, -math.tau)
        most = min(limit.max or 0, math.tau)
        if limit._is_lock:
            ranges |= dict.fromkeys(about, (0.0, 0.0))
        elif limit.stiffness is None and len(about) == 1 and about[0] not in ranges:
            ranges[about[0]] = _signed((least, most), sign)
        elif limit.stiffness is None and len(about) == 2 and least <= 0 and not cones:
            cones[3 - sum(about)] = most
        else:
            return None
    turning = [axis for axis in range(3) if ranges.get(axis) != (0, 0)] or [1]
    if len(turning) == 1 and not cones:
        least, most = ranges.get(turning[0], (-math.pi, math.pi))
        return JointLimit("hinge", axis=_rounded(axes[:, turning[0]]), min=least, max=most)
    balls = (_as_ball(ranges, axes, twist, cones.get(twist, math.pi)) for twist in cones or (1, 0, 2))
    return next(filter(None, balls), None)


def _as_ball(ranges: dict[int, _Range], axes: Doubles, twist: int, swing: float) -> JointLimit | None:
    """Return a ball and socket about one axis, if the others' ranges lie along the sides that it has."""
    sides = quat.to_matrix(quat.between((0, 1, 0), axes[:, twist])).T @ axes
    swings = {}
    for axis in ranges.keys() - {twist}:
        side = int(abs(sides[:, axis]).argmax())
        if abs(sides[side, axis]) < 1 - _ALIGNED:
            return None
        swings[f"swing_{'xyz'[side]}"] = _signed(ranges[axis], int(np.sign(sides[side, axis])))
    least, most = ranges.get(twist, (-math.pi, math.pi))
    turn = most if least == -most else (least, most)
    return JointLimit("ball_socket", axis=_rounded(axes[:, twist]), swing=swing, twist=turn, **swings)  # type: ignore[arg-type]


def _signed(span: _Range, sign: int) -> _Range:
    return span if sign > 0 else (-span[1], -span[0])


def _rounded(axis: Doubles) -> tuple[float, float, float]:
    x, y, z = (axis.round(12) + 0.0).tolist()
    return x, y, z
