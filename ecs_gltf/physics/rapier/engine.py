"""`Backend` on Rapier."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Link, RayHit, Touch
from ecs_gltf.physics.distances import Distances
from ecs_gltf.physics.groups import ALL
from ecs_gltf.physics.rapier.effort import Effort
from ecs_gltf.physics.rapier.joints import Joint
from ecs_gltf.physics.rapier.rays import Rays
from ecs_gltf.physics.rapier.shapes import isometry, offset_of, overlapping, shared

_SUBSTEPS, _PASSES = 3, 2
_SPIN_DAMPING, _JOINTED_SPIN_DAMPING = 0.05, 1.0
_BUILDERS = {
    "static": rapier.RigidBody.fixed,
    "kinematic": rapier.RigidBody.kinematic_velocity_based,
    "dynamic": rapier.RigidBody.dynamic,
}
_HERE = rapier.Isometry3.identity()


class _Part(NamedTuple):
    """A link. One that is welded shares its parent's rigid body, and has an `offset` in it."""

    handle: rapier.RigidBodyHandle
    body: rapier.RigidBody
    offset: rapier.Isometry3 | None


@dataclass(slots=True)
class _Built:
    links: Sequence[Link]
    parts: list[_Part] = field(default_factory=list)
    joints: dict[int, Joint] = field(default_factory=dict)  # by link
    colliders: list[list[rapier.ColliderHandle]] = field(default_factory=list)  # by link


class RapierBackend:
    capacity = 480  # Longer chains stretch.

    def __init__(self, gravity: Sequence[float], time_step: float) -> None:
        self._world, self._built, self._numbers = (
            rapier.PhysicsWorld(gravity=[*gravity]),
            dict[int, _Built](),
            count(),
        )
        self._owners: dict[rapier.ColliderHandle, tuple[int, int]] = {}  # assembly and link
        self._distances, self._rays = Distances(), Rays(self._world)
        self._pushed, self._gains = list[rapier.RigidBody](), defaultdict[int, float](float)
        settings = self._world.integration_parameters
        settings.dt, settings.normalized_allowed_linear_error = time_step, 0.001
        settings.num_solver_iterations, settings.num_internal_pgs_iterations = _SUBSTEPS, _PASSES
        # It also caps how fast an angle is put right, and at the default of 3 a shoulder's twist escapes.
        settings.normalized_max_corrective_velocity = 200
        settings.normalized_max_linear_velocity = 2000
        settings.contact_clustering = False  # or contacts with a mesh have no impulses to tell of
        settings.contact_recycling = False  # or a crate creeps off a turntable, and contacts flicker
        self._effort = Effort(self._world)

    def add(self, links: Sequence[Link], poses: Doubles, velocities: Doubles) -> int:
        world, assembly, built = self._world, next(self._numbers), _Built(links)
        swings = sum(bool(link.constraint and link.constraint.type != "fixed") for link in links)
        rests = [_HERE]
        for index, link in enumerate(links):
            joint = link.constraint
            if joint:
                above, rest = built.parts[joint.parent], isometry(joint.rest.tolist())
                rests.append(rests[joint.parent] * rest)
                rest = (above.offset or _HERE) * rest
            if joint and joint.type == "fixed":
                part = above._replace(offset=rest)
            else:
                builder = _BUILDERS[link.motion]().can_sleep(False).position(isometry(poses[index].tolist()))
                builder = builder.angular_damping(_JOINTED_SPIN_DAMPING if swings > 1 else _SPIN_DAMPING)
                handle = world.add_body(builder.allow_fast_rotation(True), [])
                part = _Part(handle, world.rigid_bodies[handle], None)
                if joint:
                    built.joints[index] = Joint(world.impulse_joints, (above.handle, handle), rest, joint)
            built.parts.append(part)
            built.colliders.append(
                [world.add_collider(one, part.handle) for one in _colliders(link, part.offset or _HERE)]
            )
            if any(shape.type == "mesh" for shape in link.shapes):
                self._rays.meshes.update(built.colliders[-1])
            self._owners |= dict.fromkeys(built.colliders[-1], (assembly, index))
        self._built[assembly] = built
        if swings:
            self._effort.add_jointed(assembly, [part.body for part in built.parts])
        elif links[0].motion == "dynamic":
            thickness = min(shape.thickness for link in links for shape in link.shapes)
            self._effort.add_lone(assembly, built.parts[0].body, thickness)
        if swings > 1:
            self._keep_apart(built, [rests, [isometry(pose) for pose in poses.tolist()]])
        self.place(assembly, poses, velocities)
        return assembly

    def _keep_apart(self, built: _Built, postures: list[list[rapier.Isometry3]]) -> None:
        """A joint that holds nothing is the way to have two bodies pass through each other."""
        parts, joints = built.parts, [link.constraint for link in built.links]
        pairs = {pair for posture in postures for pair in overlapping(built.links, posture, self._distances)}
        apart = [
            (a, b)
            for a, b in sorted(pairs)
            if parts[a].handle != parts[b].handle and not ((joint := joints[b]) and joint.parent == a)
        ]
        loose = rapier.GenericJoint.builder(rapier.JointAxesMask.empty()).contacts_enabled(False).build()
        for a, b in apart:
            self._world.impulse_joints.insert(built.parts[a].handle, built.parts[b].handle, loose, True)

    def remove(self, assembly: int) -> None:
        built = self._built.pop(assembly)
        self._effort.remove(assembly)
        for part, colliders in zip(built.parts, built.colliders, strict=True):
            for collider in colliders:
                del self._owners[collider]
                self._rays.meshes.discard(collider)
            if part.offset is None:
                self._world.remove_body(part.handle)

    def place(self, assembly: int, poses: Doubles, velocities: Doubles) -> None:
        built = self._built[assembly]
        for part, pose, velocity in zip(built.parts, poses.tolist(), velocities.tolist(), strict=True):
            if part.offset is None:
                _put(part.body, pose, velocity)
        self._rays.stale = True

    def drive(self, assemblies: Sequence[int], poses: Doubles, velocities: Doubles) -> None:
        for assembly, pose, velocity in zip(assemblies, poses.tolist(), velocities.tolist(), strict=True):
            _put(self._built[assembly].parts[0].body, pose, velocity)
        self._rays.stale = True

    def push(self, assembly: int, link: int, impulse: Doubles, point: Doubles) -> None:
        # Spread over the substeps as gravity is, or what holds a body up would lift it.
        self._pushed.append(body := self._built[assembly].parts[link].body)
        dt = self._world.integration_parameters.dt
        body.add_force_at_point((impulse / dt).tolist(), point.tolist(), True)
        self._gains[assembly] = max(
            self._gains[assembly], body.user_force.norm() * dt / (body.mass or math.inf)
        )

    def power(self, assembly: int, turns: Doubles, torques: Sequence[float]) -> None:
        for index, joint in self._built[assembly].joints.items():
            joint.power(turns[index].tolist(), torques[index])

    def step(self) -> None:
        self._effort.before_step(self._gains)
        self._world.step()
        self._gains.clear()
        while self._pushed:
            (body := self._pushed.pop()).reset_forces(False)
            body.reset_torques(False)
        self._rays.stale = False

    def poses(self, assemblies: Sequence[int]) -> Doubles:
        places = [
            body if offset is None else body.position * offset
            for assembly in assemblies
            for _, body, offset in self._built[assembly].parts
        ]
        # There is no call for many bodies, and these loops at least run in C.
        positions = map(rapier.Vec3.to_tuple, map(attrgetter("translation"), places))
        rotations = map(rapier.Rotation3.to_tuple, map(attrgetter("rotation"), places))
        numbers = chain.from_iterable(map(add, positions, rotations))
        return np.fromiter(numbers, np.float64, 7 * len(places)).reshape(-1, 7)

    def velocities(self, assembly: int) -> Doubles:
        rows = []
        for _, body, offset in self._built[assembly].parts:
            at = (body if offset is None else body.position * offset).translation.to_tuple()
            rows.append(body.velocity_at_point(at).to_tuple() + body.angvel.to_tuple())
        return np.array(rows)

    def raycast(self, start: Doubles, end: Doubles, counts: Callable[[int, int], bool]) -> RayHit | None:
        hit = self._rays.cast(start, end, lambda collider: counts(*self._owners[collider]))
        return RayHit(*self._owners[hit.collider], hit.fraction, hit.normal) if hit else None

    def touches(self) -> Iterator[Touch]:
        for pair in self._world.narrow_phase.contact_pairs():
            if not pair.has_any_active_contact:
                continue
            first, second = self._owners[pair.collider1], self._owners[pair.collider2]
            if first[0] != second[0]:
                place = self._world.colliders[pair.collider2].position
                for manifold in pair.manifolds:
                    normal = (-manifold.data.normal).to_tuple()
                    for point in manifold.points:
                        at = place.transform_point(point.local_p2).to_tuple()
                        yield Touch(first, second, at, normal, point.dist, point.impulse)

    def close(self) -> None:
        self._built.clear()
        self._world.clear()


def _colliders(link: Link, offset: rapier.Isometry3) -> Iterator[rapier.ColliderBuilder]:
    """The first has all the link's mass."""
    mask, rules = link.mask & ALL if link.solid else 0, rapier.CoefficientCombineRule
    groups = rapier.InteractionGroups(rapier.Group(link.groups & ALL), rapier.Group(mask))
    for number, shape in enumerate(link.shapes):
        place = offset_of(shape)
        collider = rapier.Collider.new(shared(shape)).position(offset * place).collision_groups(groups)
        collider = collider.friction(link.friction).friction_combine_rule(rules.GEOMETRIC_MEAN)
        collider = collider.restitution(link.bounce).restitution_combine_rule(rules.MULTIPLY)
        if link.mass and not number:
            mass = rapier.MassProperties((0, 0, 0), link.mass, [*link.inertia], rapier.Rotation3.identity())
            yield collider.mass_properties(mass.transform_by(place.inverse()))
        else:
            yield collider.density(0)


def _put(body: rapier.RigidBody, pose: list[float], velocity: list[float]) -> None:
    """`velocity` is of the frame, which welded links may have taken the centre of mass away from."""
    body.position, body.angvel, body.linvel = (
        isometry(pose),
        rapier.Vec3(*velocity[3:]),
        rapier.Vec3(*velocity[:3]),
    )
    if body.is_dynamic:
        body.linvel = body.linvel + body.angvel.cross(
            body.rotation.transform_vector(body.local_center_of_mass.to_tuple())
        )
