"""OMI_physics_body, with OMI_physics_shape and OMI_physics_joint."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.physics.components import Collider, Motion, RigidBody
from ecs_gltf.formats.extensions.physics.handler import PhysicsExtension, read_dynamics, read_moments
from ecs_gltf.formats.extensions.physics.items import at_least_zero, read_table
from ecs_gltf.formats.extensions.physics.shapes import read_omi_shape
from ecs_gltf.formats.gltf.handler import Context, Element

_BODY = "OMI_physics_body"
_SHAPE = "OMI_physics_shape"
_JOINT = "OMI_physics_joint"


class OmiPhysics(PhysicsExtension):
    """Gives nodes the colliders, bodies and constraints that Godot writes."""

    extensions = (_BODY, _SHAPE, _JOINT)
    body_extension = _BODY
    joint_extension = _JOINT
    unstated_rule = "average"

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        if data and ("type" in source.extension(_BODY) or source.extension(_SHAPE).data):
            message = "this is the layout of an early draft, which is not read: export the file again"
            context.report(message, "error", at=data, code="bad-physics")
        return super().on_node(node, source, data, context)

    def read_shapes(self, root: Element, meshes: Sequence[MeshData]) -> Sequence[Collider | None]:
        return read_table(root.extension(_SHAPE), "shapes", "shape", partial(read_omi_shape, meshes=meshes))

    def read_geometry(self, owner: Element, node: int) -> Collider | None:
        return None if owner.integer("shape", -1) == -1 else owner.lookup("shape", self.shapes, "shape")

    def read_motion(self, motion: Element) -> RigidBody:
        """Read a motion, in which a moment of 0 is left to the engine, and the centre is the origin."""
        kind = motion.choice("type", {name: name for name in get_args(Motion)}, "dynamic")
        if kind == "static":
            return RigidBody("static")
        moments = read_moments(motion) or ()
        return RigidBody(
            kind,
            mass=at_least_zero(motion, "mass", 1, above=True) if kind == "dynamic" else None,
            center_of_mass=motion.numbers("centerOfMass", (0, 0, 0)),
            inertia=[moment or None for moment in moments] if any(moments) else None,
            **read_dynamics(motion),
        )

    def joint_of(self, node: Element) -> Element | None:
        return node.extension(_JOINT) if _JOINT in node.child("extensions") else None
