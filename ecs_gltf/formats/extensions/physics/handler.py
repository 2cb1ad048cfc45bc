"""What the two families of physics extensions have in common: nodes with a motion, shapes and a joint."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node, Scene, SkinData, walk
from ecs_gltf.asset.physics.components import Collider, Combine, CompoundTrigger, RigidBody, StartsLimp
from ecs_gltf.asset.physics.parts import joined
from ecs_gltf.formats.extensions.physics.items import optional_item, own_extras, read_table, skipping
from ecs_gltf.formats.extensions.physics.joints import read_description
from ecs_gltf.formats.extensions.physics.ragdolls import Definitions, make_ragdoll
from ecs_gltf.formats.extensions.physics.surfaces import Fields, Filters, read_material
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.nodes import Surfaces
from ecs_gltf.formats.gltf.rest_pose import RestPose

BODY_EXTRAS = ("linear_damping", "angular_damping", "lock_position", "lock_rotation")
JOINT_EXTRAS = ("break_force", "break_torque")
_KINEMATIC = RigidBody("kinematic")
_TRANSFORM_PATHS = ("translation", "rotation", "scale")


class PhysicsExtension(Handler):
    """The base of both handlers. Nodes refer to each other, so it reads them all at the first."""

    body_extension: ClassVar[str]
    joint_extension: ClassVar[str]
    unstated_rule: ClassVar[Combine]  # of a material that names none

    def __init__(self) -> None:
        self._found: Definitions | None = None
        self._starts_limp = False

    def read_shapes(self, root: Element, meshes: Sequence[MeshData]) -> Sequence[Collider | None]:
        """Return the document's table of shapes."""
        raise NotImplementedError

    def read_geometry(self, owner: Element, node: int) -> Collider | None:
        """Return the shape of a node's collider or trigger, if it has one."""
        raise NotImplementedError

    def read_motion(self, motion: Element) -> RigidBody:
        raise NotImplementedError

    def joint_of(self, node: Element) -> Element | None:
        raise NotImplementedError

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        if data is None:
            return None
        found = self._found = self._found or self._read_all(context)
        index = source.index
        changes: dict[str, Any] = {}
        if any(key in source.extension(self.body_extension) for key in ("motion", "collider", "trigger")):
            collider = found.colliders.get(index)
            if collider and (
                surface := (node.collider and node.collider.surface) or self._surfaces.of(index)
            ):
                collider = replace(collider, surface=surface)
            changes = {
                "collider": collider,
                "rigid_body": found.bodies.get(index),
                "joint_limit": found.limits.get(index),
            }
        if self.joint_of(source):
            changes["constraint"] = found.constraints.get(index)
        if any(getattr(node, field) for field in changes):
            message = f"node {node.name!r} has other physics too, such as in its extras; this extension wins"
            context.report(message, at=data, code="physics-overridden")
        return replace(node, **changes)

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> Scene | None:
        if self._found is None:
            return None
        if self._starts_limp:
            context.add_component(StartsLimp())
        # A joint may end at a node that is in no scene. It is only a frame there, so a copy will do.
        nodes = self.rest.nodes
        shown = set(walk(nodes, [root for root in scene.nodes if root in range(len(nodes))]))
        frames = []
        for holder, constraint in self._found.constraints.items():
            if holder in shown and constraint.body is not None and constraint.body not in shown:
                position, rotation, _ = affine.decompose(self.rest.matrices[constraint.body])
                frames.append(context.add(Node(position=position.tolist(), rotation=rotation.tolist())))
                context.add_component(replace(constraint, body=frames[-1]), node=holder)
        return replace(scene, nodes=[*scene.nodes, *frames])

    def _read_all(self, context: Context) -> Definitions:
        self.context = context
        self.rest = RestPose(context)
        root = context.gltf
        self._nodes = root.children("nodes")
        self._surfaces = Surfaces(self._nodes, context.parts(MeshData))
        self.shapes = self.read_shapes(root, context.parts(MeshData))
        tables = root.extension(self.body_extension)
        self._materials = read_table(tables, "physicsMaterials", "material", self._read_material)
        self._usual_material = self._read_material(Element({}, "", root.log))
        self._filters = Filters(tables)
        self._descriptions = read_table(
            root.extension(self.joint_extension), "physicsJoints", "joint", self._read_description
        )
        self._colliders: dict[object, Collider] = {}  # Nodes share them, since the simulation caches by them.
        found = Definitions({}, {}, {}, {})
        bodies = {node.index: node.extension(self.body_extension) for node in self._nodes}
        for index, body in bodies.items():
            if "motion" in body:
                with skipping("the motion", body):
                    motion = body.child("motion")
                    rigid = replace(self.read_motion(motion), independent=True)
                    found.bodies[index] = replace(rigid, **own_extras(motion, BODY_EXTRAS))
        compounds = self._read_compound_triggers(bodies)
        for index, body in bodies.items():
            self._read_shapes_of(index, body, compounds.get(index), found)
            with skipping("the joint", body):
                self._read_joint(self._nodes[index], found)
        self._yield_to_clips(found)
        return found

    def _read_material(self, material: Element) -> Fields:
        return read_material(material, self.unstated_rule)

    def _read_description(self, joint: Element) -> Any:
        return read_description(joint, is_omi=self.joint_extension != self.body_extension)

    def _read_compound_triggers(self, bodies: dict[int, Element]) -> dict[int, int]:
        """Mark the members of compound triggers, and return the compound that each one is part of."""
        wholes: dict[int, int] = {}
        for index, body in bodies.items():
            with skipping("the compound trigger", body):
                trigger = body.child("trigger")
                for member in trigger.integers("nodes") or self._implied_members(index, bodies):
                    is_member = "trigger" in bodies.get(member, ()) and index in self.rest.lineage(member)[1:]
                    if is_member:
                        wholes[member] = index
                    else:
                        message = f"node {member} is not a trigger below this one, and is left out of it"
                        body.log.dropped("bad-physics", trigger.at("nodes"), message)
        for member, whole in wholes.items():
            while whole in wholes:
                whole = wholes[whole]
            self.context.add_component(CompoundTrigger(self.context.entity(whole)), node=member)
        return wholes

    def _implied_members(self, index: int, bodies: dict[int, Element]) -> list[int]:
        """Return the children that make up a trigger with no shape or nodes, as Godot writes an area."""
        trigger = bodies[index].child("trigger")
        if "trigger" not in bodies[index] or "shape" in trigger or "geometry" in trigger:
            return []
        return [child for child in self.rest.nodes[index].children if "trigger" in bodies.get(child, ())]

    def _read_shapes_of(self, index: int, body: Element, compound: int | None, found: Definitions) -> None:
        """Give a node its collider, its trigger, or a compound of the two."""
        shapes = []
        owner = found.owner_of(index, self.rest) if body.data else None
        motion = "static" if owner is None else found.bodies[owner].motion
        for key in ("collider", "trigger"):
            with skipping(f"the {key}", body):
                if key in body and (shape := self.read_geometry(source := body.child(key), index)):
                    if key == "trigger" and compound is not None and "collisionFilter" not in source:
                        source = self._nodes[compound].extension(self.body_extension).child(key)
                    shapes.append(self._collider(shape, source, key == "trigger", motion == "dynamic"))
        if shapes:
            found.colliders[index] = joined(shapes)

    def _collider(self, shape: Collider, source: Element, is_trigger: bool, is_dynamic: bool) -> Collider:
        """Return a shape with the material and the filter that a collider or a trigger names."""
        material = (
            optional_item(source, "physicsMaterial", self._materials, "material") or self._usual_material
        )
        fields = (
            optional_item(source, "collisionFilter", self._filters.table, "filter") or self._filters.default
        )
        kind = "concave" if shape.shape == "mesh" and (is_trigger or is_dynamic) else shape.shape
        if kind == "plane" and is_dynamic and not is_trigger:
            raise ValueError("a plane with no end cannot be part of a dynamic body")
        key = shape, id(material), id(fields), kind, is_trigger
        if key not in self._colliders:
            self._colliders[key] = replace(shape, shape=kind, trigger=is_trigger, **material, **fields)
        return self._colliders[key]

    def _read_joint(self, node: Element, found: Definitions) -> None:
        """Give a joint's node its constraint, in which the connected node is measured from it."""
        if not (joint := self.joint_of(node)):
            return
        connected = joint.lookup("connectedNode", self._nodes, "node").index
        if connected == node.index:
            joint.log.reject("bad-physics", joint.at("connectedNode"), "it is the joint's own node")
        if description := joint.lookup("joint", self._descriptions, "joint"):
            found.constraints[node.index] = replace(
                description,
                body=connected,
                other=node.index,
                other_anchor=(0, 0, 0),
                other_rotation=(0, 0, 0, 1),
                collide=joint.flag("enableCollision"),
                **own_extras(joint, JOINT_EXTRAS),
            )

    def _yield_to_clips(self, found: Definitions) -> None:
        """Let clips come before the simulation: an animated body is kinematic, or a bone of a ragdoll."""
        joints = {joint for skin in self.context.parts(SkinData) for joint in skin.joints}
        is_animated = any(node in joints and node in self._animated for node in found.bodies)
        is_ragdoll = make_ragdoll(found, joints, is_animated, self.rest)
        self._starts_limp = is_ragdoll and not is_animated
        for node, body in found.bodies.items():
            if body.independent and body.angular_damping is None:  # The specifications have no drag.
                motion = self._nodes[node].extension(self.body_extension).child("motion")
                body = replace(
                    body, angular_damping=own_extras(motion, BODY_EXTRAS).get("angular_damping", 0)
                )
            if body.independent and node in self._animated:
                body = replace(_KINEMATIC, independent=True)
            found.bodies[node] = body
        owners = {
            node: found.owner_of(node, self.rest) for node in found.colliders if node not in found.bodies
        }
        for node, owner in owners.items():
            if owner is not None and found.bodies[owner].motion == "kinematic":
                found.bodies[node] = _KINEMATIC

    @cached_property
    def _animated(self) -> set[int]:
        """The nodes whose transforms clips move."""
        animated = set()
        for clip in self.context.gltf.children("animations"):
            for target in (channel.child("target") for channel in clip.children("channels")):
                pointer = target.extension("KHR_animation_pointer").text("pointer").split("/")
                if target.text("path") in _TRANSFORM_PATHS:
                    animated.add(target.integer("node", -1))
                elif len(pointer) == 4 and pointer[1] == "nodes" and pointer[2].isdecimal():
                    animated.update([int(pointer[2])] * (pointer[3] in _TRANSFORM_PATHS))
        return animated


def read_dynamics(motion: Element) -> dict[str, Any]:
    """Return the fields of a `RigidBody` that a motion gives in the same way in both families."""
    return {
        "linear_velocity": motion.numbers("linearVelocity", (0, 0, 0)),
        "angular_velocity": motion.numbers("angularVelocity", (0, 0, 0)),
        "inertia_rotation": motion.numbers("inertiaOrientation", (0, 0, 0, 1)),
        "gravity_factor": motion.number("gravityFactor", 1),
    }


def read_moments(motion: Element) -> list[float] | None:
    moments = motion.raw_numbers("inertiaDiagonal", 3)
    if moments and not all(moment >= 0 for moment in moments):
        motion.log.reject(
            "bad-physics", motion.at("inertiaDiagonal"), f"each of {moments} must be at least 0"
        )
    return moments
