"""KHR_physics_rigid_bodies, with KHR_implicit_shapes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.physics.components import Collider, RigidBody
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extensions.physics.handler import PhysicsExtension, read_dynamics, read_moments
from ecs_gltf.formats.extensions.physics.items import at_least_zero, read_table
from ecs_gltf.formats.extensions.physics.shapes import mesh_shape, read_implicit_shape
from ecs_gltf.formats.gltf.handler import Element

RIGID_BODIES = "KHR_physics_rigid_bodies"
IMPLICIT_SHAPES = "KHR_implicit_shapes"
_IMMOVABLE = 1e9  # kg


class KhrPhysics(PhysicsExtension):
    """Gives nodes the colliders, bodies and constraints of the Khronos draft."""

    extensions = (RIGID_BODIES, IMPLICIT_SHAPES)
    body_extension = joint_extension = RIGID_BODIES
    unstated_rule = "default_average"

    def read_shapes(self, root: Element, meshes: Sequence[MeshData]) -> Sequence[Collider | None]:
        return read_table(root.extension(IMPLICIT_SHAPES), "shapes", "shape", read_implicit_shape)

    def read_geometry(self, owner: Element, node: int) -> Collider | None:
        if "geometry" not in owner and "nodes" in owner:
            return None
        geometry = owner.child("geometry")
        if sum(key in geometry for key in ("shape", "node", "mesh")) != 1:
            geometry.log.reject("bad-physics", geometry.pointer, "it must have one of shape, node and mesh")
        if "shape" in geometry:
            return geometry.lookup("shape", self.shapes, "shape")
        meshes = self.context.parts(MeshData)
        if "mesh" in geometry:
            mesh = geometry.lookup("mesh", meshes, "mesh")
        else:
            # The shape is in the collider's space, so the transform of the node that it names plays no part.
            source = geometry.lookup("node", range(len(self.rest.nodes)), "node")
            plain = self.rest.plain_mesh(source)
            is_plain = plain is not None and in_range(plain, meshes) and not any(meshes[plain].weights)
            mesh = meshes[plain or 0] if is_plain else self.rest.geometry(source, node)
        if not mesh.primitives:
            geometry.log.reject("bad-physics", geometry.pointer, "there is no mesh there")
        return mesh_shape(mesh, is_convex=geometry.flag("convexHull"))

    def read_motion(self, motion: Element) -> RigidBody:
        """Read a motion, in which a mass or a moment of 0 is an infinite one."""
        mass = at_least_zero(motion, "mass", None)
        moments = read_moments(motion)
        center = motion.raw_numbers("centerOfMass", 3)
        body = RigidBody(center_of_mass=center, **read_dynamics(motion))  # type: ignore[arg-type]
        if motion.flag("isKinematic") or (mass == 0 and not any(moments or ())):
            return replace(body, motion="kinematic")
        body = replace(body, inertia=moments and [moment or math.inf for moment in moments])
        return replace(body, mass=_IMMOVABLE, gravity_factor=0) if mass == 0 else replace(body, mass=mass)

    def joint_of(self, node: Element) -> Element | None:
        data = node.extension(RIGID_BODIES)
        return data.child("joint") if "joint" in data else None
