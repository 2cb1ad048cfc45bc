"""Writes an asset's physics into its document, as KHR_physics_rigid_bodies and KHR_implicit_shapes."""

import math
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of, parents_of, rest_matrices, walk
from ecs_gltf.asset.physics.components import (
    DENSITY,
    USUAL_GROUPS,
    Collider,
    CompoundTrigger,
    JointLimit,
    RigidBody,
)
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.asset.physics.parts import properties_of, surface_of
from ecs_gltf.asset.physics.rest_frames import local_frame, rest_frames
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.formats.extensions.physics.encoding import (
    as_constraint,
    drive_json,
    extras_json,
    limit_json,
    material_json,
    shape_json,
)
from ecs_gltf.formats.extensions.physics.handler import BODY_EXTRAS, JOINT_EXTRAS
from ecs_gltf.formats.extensions.physics.output import Json, Output
from ecs_gltf.physics.collision.scaling import make_solid
from ecs_gltf.physics.collision.solid import Solid

_STATIC = RigidBody("static")


def write_physics(asset: ModelAsset, data: Json, log: IssueLog) -> None:
    """Replace the physics of the document that `asset` was loaded from. Raise if it cannot be written."""
    added = asset.nodes[len(data["nodes"]) :]  # by the load
    if any(node.collider for node in added):
        log.reject("not-gltf", "/nodes", "the colliders of an instanced mesh cannot be written")
    data["nodes"] += [{"translation": list(node.position), "rotation": list(node.rotation)} for node in added]
    _Writer(asset, Output(data)).write()


class _Writer:
    """The state of one conversion."""

    def __init__(self, asset: ModelAsset, output: Output) -> None:
        self._asset = asset
        self._nodes = asset.nodes
        self._output = output
        self._parents = parents_of(asset.nodes)
        self._matrices = rest_matrices(asset)
        self._mesh_indices = {mesh: index for index, mesh in enumerate(asset.meshes)}
        self._is_filtered = any(node.collider and _has_filter(node.collider) for node in asset.nodes)
        self._dynamic = set(filter(self._is_dynamic, range(len(self._nodes))))

    def write(self) -> None:
        output = self._output
        output.ensure_scene(self._asset.scenes[0].nodes)
        if self._is_filtered:  # It tells this package's reader that the masks leave these out on purpose.
            output.index_of("collisionFilters", {"collisionSystems": list(USUAL_GROUPS)})
        for index, node in enumerate(self._nodes):
            if motion := self._motion(index):
                output.extension(output.nodes[index])["motion"] = motion
            if node.collider:
                self._write_collider(index, node.collider)
            if tie := self._tie(index):
                self._write_joint(index, tie)
            if node.constraint:
                self._write_joint(index, node.constraint)

    def _above(self, index: int) -> list[int]:
        return ancestors_of(index, self._parents)

    def _is_bone(self, index: int) -> bool:
        node = self._nodes[index]
        is_solid = node.collider is not None and not node.collider.trigger
        return is_solid and index in self._asset._joints and not (node.rigid_body or _STATIC).independent

    def _is_dynamic(self, index: int) -> bool:
        """Return whether a node is a body of its own when all is simulated, and not carried by a bone."""
        node = self._nodes[index]
        rigid = node.rigid_body or _STATIC
        if self._is_bone(index) or (rigid.independent and rigid.motion == "dynamic"):
            return True
        is_held = not node.joint_limit and not self._asset._joints.isdisjoint(self._above(index))
        return rigid.motion == "dynamic" and not is_held and not (node.collider and node.collider.trigger)

    def _owner(self, index: int) -> int | None:
        return next((node for node in (index, *self._above(index)) if node in self._dynamic), None)

    def _motion(self, index: int) -> Json | None:
        rigid = self._nodes[index].rigid_body or _STATIC
        motion: Json = {"linearVelocity": rigid.linear_velocity, "angularVelocity": rigid.angular_velocity}
        motion = {key: list(value) for key, value in motion.items() if any(value)}
        if rigid.center_of_mass:
            motion["centerOfMass"] = list(rigid.center_of_mass)
        if index not in self._dynamic:
            is_moved = rigid.motion == "kinematic" and self._owner(index) is None
            return {"isKinematic": True, **motion} if is_moved else None
        motion = self._mass_properties(index, rigid) | motion
        if rigid.gravity_factor != 1:
            motion["gravityFactor"] = rigid.gravity_factor
        own = {key: value for key in BODY_EXTRAS if (value := getattr(rigid, key)) or value is None}
        return motion | extras_json(own)

    def _mass_properties(self, index: int, rigid: RigidBody) -> Json:
        """Return a body's mass, and its centre and inertia wherever another engine would find others."""
        members = [node for node in walk(self._nodes, [index]) if self._owner(node) == index]
        solids = {node: solid for node in members if (solid := self._solid(node))}
        own = None if rigid.independent else solids.get(index)
        volume = own.volume if own else sum(solid.volume for solid in solids.values())
        mass = rigid.mass or DENSITY * volume or 1
        result: Json = {"mass": mass}
        moments: list[float | None] = [None] * 3
        if own and len(solids) > 1:  # What is welded on weighs nothing here, and would there.
            values, axes = np.linalg.eigh(mass * own.inertia)
            moments = values.tolist()
            result["centerOfMass"] = np.divide(
                own.center, affine.decompose(self._matrices[index])[2]
            ).tolist()
            result["inertiaOrientation"] = quat.from_matrix(axes * np.sign(np.linalg.det(axes))).tolist()
        if rigid.inertia:
            moments = list(rigid.inertia)
            result["inertiaOrientation"] = list(rigid.inertia_rotation)
        if None not in moments:
            result["inertiaDiagonal"] = [0 if moment == math.inf else moment for moment in moments]
        return result

    def _solid(self, index: int) -> Solid | None:
        collider = self._nodes[index].collider
        scale = tuple(float(f"{factor:.5g}") for factor in affine.decompose(self._matrices[index])[2])
        is_solid = collider and not collider.trigger and all(scale)
        return make_solid(collider, scale, concave=True) if collider and is_solid else None

    def _write_collider(self, index: int, collider: Collider) -> None:
        """Write each part on the node itself if it is centred there, or else on a new child."""
        output = self._output
        node = self._nodes[index]
        parts = [replace(part, **properties_of(part, collider)) for part in collider.parts or [collider]]
        triggers = []
        for part in parts:
            key = "trigger" if part.trigger else "collider"
            turn = quat.between((0, 1, 0), part.axis).tolist()
            is_own = len(parts) == 1 and not any(part.center or ()) and not any(turn[:3])
            holder = index if is_own else output.add_node(index, part.center or (0, 0, 0), turn)
            written: Json = {"geometry": self._geometry(index, part)}
            if not part.trigger:
                written["physicsMaterial"] = output.index_of("physicsMaterials", material_json(part))
            if self._is_filtered:
                written["collisionFilter"] = output.index_of("collisionFilters", self._filter(index, part))
            output.extension(output.nodes[holder])[key] = written
            if part.surface:
                _set_surface(output.nodes[holder], part.surface)
            triggers += [holder] * part.trigger
        whole = next((one.whole for one in node.components if isinstance(one, CompoundTrigger)), index)
        if members := [holder for holder in triggers if holder != whole]:
            output.extension(output.nodes[whole]).setdefault("trigger", {}).setdefault("nodes", []).extend(
                members
            )
        if node.collision_only:
            for key in ("mesh", "skin", "weights"):
                output.nodes[index].pop(key, None)

    def _geometry(self, index: int, part: Collider) -> Json:
        output = self._output
        if not (surface := surface_of(part)):
            return {"shape": output.index_of("shapes", shape_json(part))}
        mesh = self._mesh_indices.get(part.mesh) if part.mesh and not any(part.mesh.weights) else None
        node = output.mesh_node(output.add_mesh(*surface) if mesh is None else mesh)
        is_hull = part.shape == "convex" or (
            part.shape == "mesh" and (part.trigger or self._owner(index) is not None)
        )
        return {"node": node, "convexHull": is_hull}

    def _filter(self, index: int, part: Collider) -> Json:
        usual = (
            ["character"]
            if self._is_bone(index)
            else ["world", *["props"] * (self._owner(index) is not None)]
        )
        written: Json = {"collisionSystems": list(part.groups or usual)}
        if part.mask is not None:  # The list may not be empty.
            written["collideWithSystems"] = [name for name in part.mask if name not in part.exclude] or [
                "nothing"
            ]
        elif part.exclude:
            written["notCollideWithSystems"] = list(part.exclude)
        return written

    def _tie(self, index: int) -> Constraint | None:
        """Return the constraint that ties a bone, or a body with a joint limit, to what it hangs from."""
        limit = self._nodes[index].joint_limit
        if index not in self._dynamic:
            return None
        if not self._is_bone(index):
            holders = (node for node in self._above(index) if node in self._dynamic or self._solid(node))
            return as_constraint(limit, next(holders, None)) if limit else None
        named = (
            at for at, node in enumerate(self._nodes) if limit and limit.parent == node.name and at != index
        )
        parent = next(filter(self._is_bone, (*self._above(index), *named)), None)
        return None if parent is None else as_constraint(limit or JointLimit("ball_socket"), parent)

    def _write_joint(self, holder: int, constraint: Constraint) -> None:
        output = self._output
        body = holder if constraint.body is None else constraint.body
        first, second = rest_frames(holder, constraint, self._matrices)
        connected = output.add_node(body, constraint.anchor, constraint.rotation)
        space = np.eye(4) if constraint.other is None else self._matrices[constraint.other]
        joint = output.add_node(constraint.other, *local_frame(first, space))
        if constraint.other is None:
            output.add_to_scenes(joint, (body, *self._above(body))[-1])
        span = math.dist(first[:3], second[:3])
        description = {"limits": [limit_json(limit, span) for limit in constraint.limits]}
        description["drives"] = [*map(drive_json, constraint.drives)]
        written = {
            "joint": output.index_of("physicsJoints", {key: one for key, one in description.items() if one})
        }
        written |= {"connectedNode": connected, **({"enableCollision": True} if constraint.collide else {})}
        own = {key: value for key in JOINT_EXTRAS if (value := getattr(constraint, key))}
        output.extension(output.nodes[joint])["joint"] = written | extras_json(own)


def _has_filter(collider: Collider) -> bool:
    return bool(collider._group_names) or any(
        part.mask is not None for part in (collider, *(collider.parts or ()))
    )


def _set_surface(node: Json, surface: str) -> None:
    if isinstance(extras := node.setdefault("extras", {}), dict):
        extras["surface"] = surface
