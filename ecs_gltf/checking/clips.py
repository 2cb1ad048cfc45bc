"""Clips that take a bone past its limit, which a ragdoll would have to snap back from."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.sampling import baking_times, sample_channel
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import stops_of
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.checking.joints import bodies_above

_TOLERANCE = math.radians(2)


def lint_clips(asset: ModelAsset, log: IssueLog) -> None:
    chains = _chains(asset)
    for number, clip in enumerate(asset.clips if chains else ()):
        turned = {one.node: one for one in clip.channels if one.target == "rotation" and one.times.size}
        for chain, limit in chains:
            if not (channels := [turned[node] for node in chain if node in turned]):
                continue
            times = baking_times(clip, channels)
            rest = pose = np.array([0.0, 0, 0, 1])
            for node in chain:
                own = asset.nodes[node].rotation
                rest = quat.multiply(own, rest)
                pose = quat.multiply(sample_channel(turned[node], times) if node in turned else own, pose)
            excess = _excess(limit, quat.multiply(quat.inverse(rest), pose))
            way = max(excess, key=lambda way: excess[way].max())
            if excess[way].max() > _TOLERANCE:
                name = asset.nodes[chain[0]].name
                worst = excess[way].argmax()
                message = (
                    f"clip {clip.name or number!r} turns node {name!r} "
                    f"{math.degrees(excess[way][worst]):.0f} degrees {way}, at {times[worst]:.2f} s"
                )
                log.repaired("clip-exceeds-limit", f"/animations/{number}", message)


def _chains(asset: ModelAsset) -> list[tuple[list[int], JointLimit]]:
    """A limit is between two bodies, so it also bounds the untagged nodes between them."""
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


def _excess(limit: JointLimit, turns: Doubles) -> dict[str, Doubles]:
    """In radians, by the way in which it is passed."""
    axis = limit._unit_axis
    pointing = quat.rotate(turns, axis)
    twist = 2 * np.arctan2(turns[:, :3] @ axis, turns[:, 3])
    swing = np.arccos(np.clip(pointing @ axis, -1, 1))
    least, most = (limit.min, limit.max) if limit.type == "hinge" else limit.twist_range
    beyond = abs((twist - (least + most) / 2 + math.pi) % math.tau - math.pi) - (most - least) / 2
    if limit.type == "hinge":
        return {"past its hinge's range": beyond, "off its hinge's axis": swing}
    swing -= limit.swing
    for *normal, level in stops_of(limit):
        swing = np.maximum(swing, math.asin(level) - np.arcsin(np.clip(pointing @ normal, -1, 1)))
    return {"past its twist limit": beyond, "past its swing limit": swing}
