"""`auto_ragdoll`."""

from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, parents_of, rest_matrices
from ecs_gltf.asset.physics.components import DENSITY, RigidBody
from ecs_gltf.asset.report import AssetError, IssueLog
from ecs_gltf.rigging.bodies import fit_body
from ecs_gltf.rigging.bone_vertices import sample_bone_vertices
from ecs_gltf.rigging.bones import Bones
from ecs_gltf.rigging.joint_limits import fit_limit
from ecs_gltf.scene.prefab.prefab import Prefab

# A model's units may be anything, so its weight is kept to what a game's impulses can move.
_LIGHTEST = 5.0
_HEAVIEST = 100.0
# of that: a solver cannot hold a huge head on a tiny body
_LEAST_SHARE = 0.02
_MOST_SHARE = 0.3


def auto_ragdoll(prefab: Prefab) -> Prefab:
    """A copy whose main bones have colliders, masses and limits, fitted to its skin and its clips.

    Fingers, and bones that move no skin, are left out. Tags that it has already are kept. Raises
    `AssetError` if it has no skin.
    """
    if not isinstance(prefab, Prefab):
        raise TypeError(f"auto_ragdoll() takes a Prefab, from load(path), not a {type(prefab).__name__}")
    asset = prefab.asset
    log = IssueLog(prefab.asset.source)
    world = rest_matrices(asset)
    usable = np.isfinite(world).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(world)) != 0)
    flesh = {joint: points for joint, points in sample_bone_vertices(asset, world).items() if usable[joint]}
    if not flesh:
        log.reject("no-skin", "/skins", "there is no skinned surface to fit a ragdoll to")
    tagged = {joint for joint in asset._joints if asset.nodes[joint].collider}
    nodes = list(asset.nodes)
    for joint, node in _fitted(asset, Bones(flesh, parents_of(nodes), world, tagged), world).items():
        nodes[joint] = node
    log.issues += prefab.report.issues
    return prefab._with_nodes(nodes, log)._made_by(_again)


def _again(prefab: Prefab) -> Prefab:
    """For a reload, which must not fail because the skin has gone."""
    try:
        return auto_ragdoll(prefab)
    except AssetError:
        return prefab


def _fitted(asset: ModelAsset, bones: Bones, world: Doubles) -> dict[int, Node]:
    new = [joint for joint in bones.flesh if asset.nodes[joint].collider is None]
    local = {
        joint: affine.map_points(np.linalg.pinv(world[joint]), points)
        for joint, points in bones.flesh.items()
    }
    fits = {joint: fit_body(local[joint]) for joint in new}
    weights = np.array([DENSITY * fits[joint][1] * abs(np.linalg.det(world[joint])) for joint in new])
    shares = np.clip(weights / (weights.sum() or 1), _LEAST_SHARE, _MOST_SHARE)
    whole = np.clip(weights.sum(), _LIGHTEST, _HEAVIEST) if len(new) == len(bones.flesh) else weights.sum()
    masses = dict(zip(new, (shares / (shares.sum() or 1) * whole).tolist(), strict=True))

    nodes = {}
    named = _named_parents(asset, bones, world)
    for joint in bones.flesh:
        node = asset.nodes[joint]
        parent = bones.parent_of(joint)
        if joint in fits:
            body = RigidBody("kinematic", mass=float(f"{masses[joint]:.3g}"))
            node = replace(node, collider=fits[joint][0], rigid_body=body)
        if node.joint_limit is None and (parent is not None or joint in named):
            paired = [other is not None and bones.twin_of(other) is not None for other in (joint, parent)]
            begins_limb = paired == [True, False] and bool(bones.children_of(joint))
            # A bone that is tied by name turns, in clips, from a parent that is not the one it hangs from.
            moved = replace(asset, clips=()) if joint in named else asset
            limit = fit_limit(moved, joint, local[joint].mean(axis=0), begins_limb)
            node = replace(node, joint_limit=replace(limit, parent=named.get(joint)))
        nodes[joint] = node
    return nodes


def _named_parents(asset: ModelAsset, bones: Bones, world: Doubles) -> dict[int, str]:
    """Ties each part that is not below the main one, such as an IK foot, to the body that is nearest."""
    names = {joint: asset.nodes[joint].name for joint in bones.flesh}
    unique = {joint for joint, name in names.items() if name and list(names.values()).count(name) == 1}
    loose = sorted(
        bones.children_of(None), key=lambda top: sum(len(bones.flesh[j]) for j in bones.tree_of(top))
    )
    held = bones.tree_of(loose.pop())
    named = {}
    while loose and (holders := sorted(unique.intersection(held))):
        _, top, holder = min(
            (np.linalg.norm(bones.flesh[joint] - world[top, :3, 3], axis=1).min(), top, joint)
            for top in loose
            for joint in holders
        )
        loose.remove(top)
        named[top], held = names[holder], held + bones.tree_of(top)
    return named
