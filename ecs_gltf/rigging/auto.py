"""`auto_ragdoll`, which gives a prefab's main bones colliders, masses and joint limits."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.humanoid.bone_vertices import sample_bone_vertices
from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.humanoid.roles import ARM, LEG, SIDES
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, SkinData, parents_of, rest_matrices
from ecs_gltf.asset.physics.components import DENSITY, RigidBody
from ecs_gltf.asset.report import AssetError, IssueLog
from ecs_gltf.rigging.anatomy import folds_of
from ecs_gltf.rigging.bodies import fit_body
from ecs_gltf.rigging.bones import Bones
from ecs_gltf.rigging.joint_limits import fit_limit, motions_of
from ecs_gltf.scene.prefab.prefab import Prefab

# A model's units may be anything, so its mass (kg) is kept to what a game's impulses can move.
_MIN_MASS = 5.0
_MAX_MASS = 100.0
# Each bone's part of that mass. A solver cannot hold a huge head on a tiny body
_MIN_MASS_FRACTION = 0.02
_MAX_MASS_FRACTION = 0.3
_SLACK = 0.012  # of the model's size: how far its skin may stand out of its bodies


def auto_ragdoll(prefab: Prefab) -> Prefab:
    """Return a copy of a prefab whose main bones have colliders, masses and joint limits.

    They are fitted to its skin and its clips. Fingers, and bones that move no skin, are left out. Existing
    tags are kept. Raises `AssetError` if the prefab has no skin and is no humanoid.
    """
    if not isinstance(prefab, Prefab):
        raise TypeError(f"auto_ragdoll() takes a Prefab, from load(path), not a {type(prefab).__name__}")
    if not prefab.asset.skins and (humanoid := prefab.humanoid):  # Its rigid parts need only be joints.
        prefab = prefab._with_asset(replace(prefab.asset, skins=[SkinData([*humanoid.nodes.values()])]))
    asset = prefab.asset
    log = IssueLog(prefab.asset.source)
    world = rest_matrices(asset)
    usable = np.isfinite(world).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(world)) != 0)
    vertices = {
        joint: points
        for joint, points in sample_bone_vertices(asset, world, asset._joints).items()
        if usable[joint]
    }
    if not vertices:
        log.reject("no-skin", "/skins", "there is no skinned surface to fit a ragdoll to")
    tagged = {joint for joint in asset._joints if asset.nodes[joint].collider}
    nodes = list(asset.nodes)
    bones = Bones(vertices, parents_of(nodes), world, tagged, _limbs_of(asset))
    for joint, node in _fit_nodes(asset, bones, world).items():
        nodes[joint] = node
    log.issues += prefab.report.issues
    return prefab._with_nodes(nodes, log)._add_recipe_step(_refit)


def _limbs_of(asset: ModelAsset) -> dict[int, int | None]:
    """Return the upper and lower bones of a humanoid's limbs, each with the bone at its far end."""
    roles = humanoid_of(asset).nodes
    chains = ([roles.get(f"{role}_{side}") for role in limb[:3]] for limb in (ARM, LEG) for side in SIDES)
    return {bone: end for chain in chains for bone, end in pairwise(chain) if bone is not None}


def _refit(prefab: Prefab) -> Prefab:
    """Fit a ragdoll to a reloaded prefab, or return the prefab as it is if its skin has gone."""
    try:
        return auto_ragdoll(prefab)
    except AssetError:
        return prefab


def _fit_nodes(asset: ModelAsset, bones: Bones, world: Doubles) -> dict[int, Node]:
    """Return the chosen bones' nodes, by index, with the colliders, bodies and limits that they lacked."""
    new = [joint for joint in bones.vertices if asset.nodes[joint].collider is None]
    local = {
        joint: affine.map_points(np.linalg.pinv(world[joint]), points)
        for joint, points in bones.vertices.items()
    }
    slack = _SLACK * np.ptp(np.concatenate([*bones.vertices.values()]), axis=0).max()
    fits = {
        joint: fit_body(local[joint], slack / abs(np.linalg.det(world[joint])) ** (1 / 3)) for joint in new
    }
    volumes = [fit_body(local[joint], np.inf).volume * abs(np.linalg.det(world[joint])) for joint in new]
    weights = DENSITY * np.array(volumes)  # What is added around horns and corners is mostly air.
    fractions = np.clip(weights / (weights.sum() or 1), _MIN_MASS_FRACTION, _MAX_MASS_FRACTION)
    total_mass = (
        np.clip(weights.sum(), _MIN_MASS, _MAX_MASS) if len(new) == len(bones.vertices) else weights.sum()
    )
    masses = dict(zip(new, (fractions / (fractions.sum() or 1) * total_mass).tolist(), strict=True))

    nodes = {}
    named = _named_parents(asset, bones, world)
    ties = {joint: above for joint in bones.vertices if (above := bones.parent_of(joint)) is not None} | named
    motions = motions_of(asset, ties)
    pose = RestPose(asset)
    pose.measure()
    folds = folds_of(pose) if humanoid_of(asset)._is_whole and humanoid_of(asset)._is_upright else {}
    for joint in bones.vertices:
        node = asset.nodes[joint]
        parent = bones.parent_of(joint)
        if joint in fits:
            body = RigidBody("kinematic", mass=float(f"{masses[joint]:.3g}"))
            node = replace(node, collider=fits[joint].collider, rigid_body=body)
        if node.joint_limit is None and joint in ties:
            has_twin = bones.twin_of(joint) is not None
            parent_has_twin = parent is not None and bones.twin_of(parent) is not None
            begins_limb = has_twin and not parent_has_twin and bool(bones.children_of(joint))
            limit = fit_limit(motions[joint], local[joint].mean(axis=0), begins_limb, folds.get(joint))
            node = replace(
                node,
                joint_limit=replace(limit, parent=asset.nodes[named[joint]].name if joint in named else None),
            )
        nodes[joint] = node
    return nodes


def _named_parents(asset: ModelAsset, bones: Bones, world: Doubles) -> dict[int, int]:
    """Return the nearest well-named bone for each tree apart from the main tree, such as an IK foot."""
    names = {joint: asset.nodes[joint].name for joint in bones.vertices}
    unique = {joint for joint, name in names.items() if name and list(names.values()).count(name) == 1}
    loose = sorted(
        bones.children_of(None), key=lambda top: sum(len(bones.vertices[j]) for j in bones.tree_of(top))
    )
    attached = bones.tree_of(loose.pop())
    named = {}
    while loose and (candidates := sorted(unique.intersection(attached))):
        _, top, parent = min(
            (np.linalg.norm(bones.vertices[joint] - world[top, :3, 3], axis=1).min(), top, joint)
            for top in loose
            for joint in candidates
        )
        loose.remove(top)
        named[top] = parent
        attached = attached + bones.tree_of(top)
    return named
