"""Finds clips that take a bone past its limit, which a ragdoll would have to snap back from."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.sampling import baking_times, sample_channel
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import stops_of, swing_angles, twist_angles
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.checking.joints import bodies_above

_TOLERANCE = math.radians(2)


def lint_clips(asset: ModelAsset, log: IssueLog) -> None:
    """Log each clip that turns a node past its joint limit, with the worst angle and its time."""
    chains = _chains(asset)
    for number, clip in enumerate(asset.clips if chains else ()):
        turned = {
            channel.node: channel
            for channel in clip.channels
            if channel.target == "rotation" and channel.times.size
        }
        for chain, limit in chains:
            if not (channels := [turned[node] for node in chain if node in turned]):
                continue
            times = baking_times(clip, channels)
            rest = pose = np.array([0.0, 0, 0, 1])
            for node in chain:
                rest_rotation = asset.nodes[node].rotation
                rest = quat.multiply(rest_rotation, rest)
                pose = quat.multiply(
                    sample_channel(turned[node], times) if node in turned else rest_rotation, pose
                )
            excess = _excess(limit, quat.multiply(quat.inverse(rest), pose))
            fault = max(excess, key=lambda fault: excess[fault].max())
            if excess[fault].max() > _TOLERANCE:
                name = asset.nodes[chain[0]].name
                worst = excess[fault].argmax()
                message = (
                    f"clip {clip.name or number!r} turns node {name!r} "
                    f"{math.degrees(excess[fault][worst]):.0f} degrees {fault}, at {times[worst]:.2f} s"
                )
                log.repaired("clip-exceeds-limit", f"/animations/{number}", message)


def _chains(asset: ModelAsset) -> list[tuple[list[int], JointLimit]]:
    """Return each joint limit with the nodes that it bounds: its own, then any below the body above it."""
    parents = parents_of(asset.nodes)
    above = bodies_above(asset)
    chains = []
    for index, node in enumerate(asset.nodes):
        if node.joint_limit:
            chain = [index]
            while node.collider and above[index] not in (None, parents.get(chain[-1])):
                chain.append(parents[chain[-1]])
            chains.append((chain, node.joint_limit))
    return chains


def _excess(limit: JointLimit, rotations: Doubles) -> dict[str, Doubles]:
    """Return how many radians `(N, 4)` rotations from rest exceed a limit by, for each kind of fault."""
    axis = limit._unit_axis
    twist = twist_angles(rotations, axis)
    swing = swing_angles(rotations, axis)
    least, most = (limit.min, limit.max) if limit.type == "hinge" else limit.twist_range
    from_middle = (twist - (least + most) / 2 + math.pi) % math.tau - math.pi  # in the nearest revolution
    beyond = abs(from_middle) - (most - least) / 2
    if limit.type == "hinge":
        return {"past its hinge's range": beyond, "off its hinge's axis": swing}
    swing -= limit.swing
    pointing = quat.rotate(rotations, axis)
    for *normal, level in stops_of(limit):
        swing = np.maximum(swing, math.asin(level) - np.arcsin(np.clip(pointing @ normal, -1, 1)))
    return {"past its twist limit": beyond, "past its swing limit": swing}
