"""Checks each node's collider and rigid body, and fills in what they leave unspecified."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, parents_of, walk
from ecs_gltf.asset.physics.components import MAX_GROUPS, USUAL_GROUPS, Collider, Motion, RigidBody
from ecs_gltf.asset.physics.fit import NodeGeometry, fit_collider, is_fitted, mesh_holders, with_meshes
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.meshes import check_mesh

_STATIC = RigidBody("static")
_ORIGIN = (0.0, 0.0, 0.0)


def check_colliders(asset: ModelAsset, log: IssueLog, given: Sequence[MeshData] = ()) -> list[Node]:
    """Return the nodes with their colliders fitted to their geometry and their motion types resolved.

    `given` are the asset's meshes as they were before repair, which a collider may have too.
    """
    nodes = list(asset.nodes)
    if not any(node.collider or node.joint_limit for node in nodes):
        return nodes
    joints = asset._joints
    animated = {c.node for clip in asset.clips for c in clip.channels if c.target in TRANSFORM_WIDTHS}
    moving = set(walk(nodes, list(joints | animated)))
    names = {node.name: index for index, node in reversed(list(enumerate(nodes)))}
    parents = parents_of(nodes)
    groups = set(USUAL_GROUPS)
    fitter = _Fitter(asset)
    meshes = dict(zip(given or asset.meshes, asset.meshes, strict=True))  # Each is checked once.
    repaired: dict[Collider, Collider] = {}
    with_motion = cache(_with_motion)  # so that equal bodies stay one object
    for index, node in enumerate(asset.nodes):
        pointer = f"/nodes/{index}/extras"
        collider = node.collider
        if collider is None:
            if node.joint_limit:
                log.note("unused-limit", pointer, f"node {node.name!r} has a joint limit but no collider")
            continue
        if any(shape.mesh for shape in collider.parts or [collider]):
            check = partial(_checked_mesh, meshes, f"{pointer}/mesh", log)
            collider = repaired.get(collider) or repaired.setdefault(collider, with_meshes(collider, check))
        collider = _check_groups(collider, groups, node.name, pointer, log)
        _check_parent(nodes, index, index in joints, names, parents, log)
        try:
            collider = fitter.fit(collider, index)
        except ValueError as error:
            log.dropped("bad-collider", pointer, f"node {node.name!r}: {error}; the collider is dropped")
            nodes[index] = replace(node, collider=None, rigid_body=None)
            continue
        body = node.rigid_body
        if body is None or body._motion_is_open or (index in joints and not body.independent):
            body = with_motion(body or _STATIC, "kinematic" if index in moving else "static")
        if node.joint_limit and body.motion != "dynamic" and index not in joints:
            log.note(
                "unused-limit",
                pointer,
                f"node {node.name!r} has a joint limit but no mass, so it will not swing",
            )
        if collider.trigger and body.motion == "dynamic" and not body.independent:
            log.note(
                "unused-mass", pointer, f"node {node.name!r} is a trigger, so its mass will not make it fall"
            )
        nodes[index] = node._with(collider=collider, rigid_body=body)
    return nodes


def _checked_mesh(known: dict[MeshData, MeshData], pointer: str, log: IssueLog, mesh: MeshData) -> MeshData:
    return known.get(mesh) or known.setdefault(mesh, check_mesh(mesh, pointer, log))


def _with_motion(body: RigidBody, motion: Motion) -> RigidBody:
    return replace(body, motion=motion)


class _Fitter:
    """Fits colliders to their nodes. Nodes with the same collider and geometry share the result."""

    def __init__(self, asset: ModelAsset) -> None:
        self._asset = asset
        self._geometry = NodeGeometry(asset)
        # Keyed by `id(collider)`. The collider is stored too, so that its id cannot be reused.
        self._fits: dict[int, tuple[Collider, dict[Hashable, Collider]]] = {}

    def fit(self, collider: Collider, index: int) -> Collider:
        """Return the collider fitted to node `index`. Raise `ValueError` if nothing gives its dimensions."""
        if id(collider) not in self._fits:
            centered = _centered(collider)
            presized: dict[Hashable, Collider] = {None: centered} if is_fitted(centered) else {}
            self._fits[id(collider)] = (collider, presized)
        _, fits = self._fits[id(collider)]
        nodes = self._asset.nodes
        joints = self._asset._joints
        key = self._cache_key(index, is_sized=None in fits)
        if key not in fits:
            children = [nodes[child].position for child in nodes[index].children if child in joints]
            geometry = partial(self._geometry.of, index)
            fits[key] = fit_collider(collider, geometry, children if index in joints else None)
        return fits[key]

    def _cache_key(self, index: int, *, is_sized: bool) -> Hashable:
        """Return a key of everything that a fit takes from the node, or None if it takes nothing."""
        nodes = self._asset.nodes
        if index in self._asset._joints:
            return "joint", None if is_sized else index
        if is_sized:
            return None
        if nodes[index].mesh is not None:
            return nodes[index].mesh
        return tuple(
            (holder.mesh, holder.position, holder.rotation, holder.scale)
            for holder in mesh_holders(nodes, index)
        )


def _centered(collider: Collider) -> Collider:
    """Default a collider's centres to the origin, which fully fits a sized shape that is not on a joint."""
    parts = collider.parts and tuple(map(_centered, collider.parts))
    return collider._with(center=collider.center or _ORIGIN, parts=parts)


def _check_groups(collider: Collider, known: set[str], name: str, pointer: str, log: IssueLog) -> Collider:
    """Add a collider's group and mask names to `known` in place, and return the collider.

    If that would exceed `MAX_GROUPS`, add none, and return a copy with no groups or mask.
    """
    named = set(collider._group_names)
    if len(known | named) <= MAX_GROUPS:
        known |= named
        return collider
    message = f"node {name!r} names more than the {MAX_GROUPS} collision groups that a world can have"
    log.dropped("bad-physics", pointer, f"{message}; its group and mask are dropped")
    return _unfiltered(collider)


def _unfiltered(collider: Collider) -> Collider:
    parts = collider.parts and [*map(_unfiltered, collider.parts)]
    return replace(collider, groups=(), mask=None, exclude=(), parts=parts)


def _check_parent(
    nodes: Sequence[Node],
    index: int,
    is_bone: bool,
    names: Mapping[str, int],
    parents: Mapping[int, int],
    log: IssueLog,
) -> None:
    """Warn if a joint limit's `parent` does not exist, or is not an ancestor of a node that is no bone."""
    node = nodes[index]
    pointer = f"/nodes/{index}/extras"
    if not node.joint_limit or not (parent := node.joint_limit.parent):
        return
    if parent not in names:
        message = f"node {node.name!r}: its parent {parent!r} does not exist. {log.suggest(parent, names)}"
        log.repaired("unknown-parent", pointer, message)
        return
    while index != names[parent] and index in parents:
        index = parents[index]
    if not is_bone and index != names[parent]:
        message = f"node {node.name!r} is not a bone, so it hangs from {parent!r} only if it is below it"
        log.repaired("unknown-parent", pointer, message)
