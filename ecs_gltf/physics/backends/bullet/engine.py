"""`Backend` on pybullet."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Link, RayHit, Touch
from ecs_gltf.physics.bullet import articulation
from ecs_gltf.physics.bullet.bounces import Bounces
from ecs_gltf.physics.bullet.client import Client, bullet
from ecs_gltf.physics.bullet.pool import Built, Pool, is_plain, kind_of, needs_multibody
from ecs_gltf.physics.bullet.shapes import Shapes
from ecs_gltf.physics.bullet.surfaces import Surfaces
from ecs_gltf.physics.joints import coast

# On a multibody the drag grows with the square of the speed, and on a rigid body in proportion.
# A jointed body needs more, or a fast spin feeds itself.
_SPIN_DAMPING, _JOINTED_SPIN_DAMPING = 0.04, 0.5
_SKIN = 0.005  # metres inside a shape at which a ray still starts on its surface
_PUT_TO_SLEEP = (
    bullet.ACTIVATION_STATE_ENABLE_SLEEPING | bullet.ACTIVATION_STATE_DISABLE_WAKEUP,
    bullet.ACTIVATION_STATE_SLEEP,
)
_WAKE = (
    bullet.ACTIVATION_STATE_ENABLE_WAKEUP | bullet.ACTIVATION_STATE_WAKE_UP,
    bullet.ACTIVATION_STATE_DISABLE_SLEEPING,
)


class _Drowsy(NamedTuple):
    """What a multibody from the pool misses: it sits out the step in which it wakes, and loses its speed."""

    poses: Doubles
    velocities: Doubles
    pushes: list[tuple[int, Doubles, Doubles]]


class BulletBackend:
    capacity = 120  # pybullet has room for 128 coordinates, of which the base takes 7.

    def __init__(self, gravity: Sequence[float], time_step: float) -> None:
        self._client, self._time_step = Client(), time_step
        self._built: dict[int, Built] = {}
        self._gravity, self._drowsy = np.array(gravity), dict[int, _Drowsy]()
        self._shapes, self._pool = Shapes(self._client), Pool()
        self._bounces = Bounces(self._client, gravity, time_step)
        self._surfaces = Surfaces(self._client, time_step)
        # Rays go by bounding boxes, which Bullet updates before it moves bodies and not after.
        self._boxes_stale = False
        # Plain bodies placed since the last step. Only a step updates their inertia in world space.
        self._just_placed: set[int] = set()
        self._client.resetSimulation(bullet.RESET_USE_DISCRETE_DYNAMICS_WORLD)
        self._client.setGravity(*gravity)
        self._client.setPhysicsEngineParameter(
            fixedTimeStep=time_step,
            numSolverIterations=20,
            useSplitImpulse=0,  # or a hinge that is past its limit stays there
            erp=0.8,  # It also scales a ball joint's motor gain, and makes a joint rebound from its limit.
            contactERP=0.2,
            collisionFilterMode=0,  # both masks must agree; the default is either
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
        )

    def add(self, links: Sequence[Link], poses: Doubles, velocities: Doubles) -> int:
        client, kind = self._client, kind_of(links)
        pooled = self._pool.take(kind, links)
        built = pooled or self._create(links, poses[0], kind)
        body = built.id
        if built.role == "scenery":  # It is as solid asleep, and a step skips it.
            self._set_states(body, _PUT_TO_SLEEP)
        elif pooled:
            self._set_states(body, _WAKE)
            if built.is_multibody:
                self._drowsy[body] = _Drowsy(poses.copy(), velocities.copy(), [])
        self._built[body] = built
        for index, link in zip(built.indices, links, strict=True):
            self._surfaces.set_material(body, index, link)
        if links[0].motion == "dynamic" and links[0].restitution:
            self._bounces.add(body, links[0].bounce)
        if len(links) > 1:
            articulation.set_motors(client, body, built.indices, links, _at_rest(links), [0] * len(links))
        self.place(body, poses, velocities)
        if len(links) > 1:
            self._surfaces.set_rules(built, links)
        return body

    def _create(self, links: Sequence[Link], pose: Doubles, kind: object) -> Built:
        client, first = self._client, links[0]
        if is_plain(links):
            body = client.createMultiBody(
                first.mass,
                self._shapes.id_of(first.shapes[0]),
                basePosition=pose[:3].tolist(),
                baseOrientation=pose[3:].tolist(),
                useMaximalCoordinates=not needs_multibody(links),
            )
            built = Built(body, links, [-1], [], kind)
            if first.mass:
                client.changeDynamics(body, -1, mass=first.mass, localInertiaDiagonal=first.inertia)
            if first.mass and not first.restitution:  # A sweep would stop a bouncy ball dead.
                client.changeDynamics(body, -1, ccdSweptSphereRadius=first.shapes[0].thickness / 2)
        else:
            body, indices, helpers = articulation.load(client, links)
            built = Built(body, links, indices, helpers, kind)
            built.overlapping = articulation.overlapping(client, body, indices)
        swings = sum(bool(link.constraint and link.constraint.type != "fixed") for link in links) > 1
        damping = _JOINTED_SPIN_DAMPING if swings else _SPIN_DAMPING
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=damping)
        return built

    def remove(self, assembly: int) -> None:
        client, built = self._client, self._built.pop(assembly)
        self._drowsy.pop(assembly, None)
        self._just_placed.discard(assembly)
        self._bounces.remove(assembly)
        for index in built.indices:
            client.setCollisionFilterGroupMask(assembly, index, 0, 0)
        client.resetBaseVelocity(assembly, (0, 0, 0), (0, 0, 0))
        self._set_states(assembly, _PUT_TO_SLEEP)
        if surplus := self._pool.keep(built):
            client.removeBody(surplus.id)

    def _set_states(self, body: int, states: Sequence[int]) -> None:
        for state in states:
            self._client.changeDynamics(body, -1, activationState=state)

    def place(self, assembly: int, poses: Doubles, velocities: Doubles) -> None:
        self.drive([assembly], poses[:1], velocities[:1])
        built = self._built[assembly]
        if not built.is_multibody:
            self._just_placed.add(assembly)
        if drowsy := self._drowsy.get(assembly):
            drowsy.poses[:], drowsy.velocities[:] = poses, velocities
        articulation.set_joints(self._client, assembly, built.indices, built.links, poses, velocities)

    def drive(self, assemblies: Sequence[int], poses: Doubles, velocities: Doubles) -> None:
        put, launch = self._client.resetBasePositionAndOrientation, self._client.resetBaseVelocity
        for body, pose, velocity in zip(assemblies, poses.tolist(), velocities.tolist(), strict=True):
            put(body, pose[:3], pose[3:])  # first, because it zeroes the velocity
            launch(body, velocity[:3], velocity[3:])
            if drowsy := self._drowsy.get(body):
                drowsy.poses[0], drowsy.velocities[0] = pose, velocity
            self._boxes_stale |= (
                len(self._built[body].links) > 1 or len(self._built[body].links[0].shapes) > 1
            )

    def push(self, assembly: int, link: int, impulse: Doubles, point: Doubles) -> None:
        if drowsy := self._drowsy.get(assembly):
            drowsy.pushes.append((link, impulse, point))
            return
        if assembly in self._just_placed:
            point = self._spin_up(assembly, impulse, point)
        force = (impulse / self._time_step).tolist()  # which Bullet clears after one step
        self._client.applyExternalForce(
            assembly, self._built[assembly].indices[link], force, point.tolist(), bullet.WORLD_FRAME
        )

    def _spin_up(self, body: int, impulse: Doubles, point: Doubles) -> Doubles:
        """Gives a plain body an impulse's spin, and returns its centre, where the rest is to act."""
        centre, rotation = map(np.array, self._client.getBasePositionAndOrientation(body))
        axes, inertia = quat.to_matrix(rotation), self._built[body].links[0].inertia
        gain = axes @ (np.cross(point - centre, impulse) @ axes / inertia)
        linear, angular = self._client.getBaseVelocity(body)
        self._client.resetBaseVelocity(body, linear, (gain + angular).tolist())
        return centre

    def power(self, assembly: int, turns: Doubles, torques: Sequence[float]) -> None:
        built = self._built[assembly]
        articulation.set_motors(self._client, assembly, built.indices, built.links, turns, torques)

    def step(self) -> None:
        self._bounces.before_step()
        self._client.stepSimulation()
        self._boxes_stale = True
        self._just_placed.clear()
        while self._drowsy:
            body, (poses, velocities, pushes) = self._drowsy.popitem()
            if self._built[body].links[0].motion == "dynamic":
                velocities[:, :3] += self._gravity * self._time_step
            self.place(body, coast(poses, velocities, self._time_step), velocities)
            for push in pushes:
                self.push(body, *push)

    def poses(self, assemblies: Sequence[int]) -> Doubles:
        rows = []
        for body in assemblies:
            position, rotation = self._client.getBasePositionAndOrientation(body)
            rows.append(position + rotation)
            if indices := self._built[body].indices[1:]:
                states = self._client.getLinkStates(body, indices, computeForwardKinematics=1)
                rows += [state[0] + state[1] for state in states]
        return np.array(rows)

    def velocities(self, assembly: int) -> Doubles:
        linear, angular = self._client.getBaseVelocity(assembly)
        rows = [linear + angular]
        if indices := self._built[assembly].indices[1:]:
            states = self._client.getLinkStates(
                assembly, indices, computeLinkVelocity=1, computeForwardKinematics=1
            )
            rows += [state[6] + state[7] for state in states]
        return np.where(np.isfinite(rows), rows, 0.0)

    def raycast(self, start: Doubles, end: Doubles, counts: Callable[[int, int], bool]) -> RayHit | None:
        if self._boxes_stale:
            self._client.performCollisionDetection()
            self._boxes_stale = False
        nearest, inside = self._hit(start.tolist(), end.tolist()), set[tuple[int, int]]()
        if not nearest or (nearest.fraction and counts(*nearest[:2])):
            return nearest
        hits = self._hits(start, end)
        if not all(hit.fraction for hit in hits):  # Some shapes are hit at once from within.
            earlier = start - (end - start) * _SKIN / math.dist(start, end)
            inside = {hit[:2] for hit in self._hits(earlier, end) if not hit.fraction}
        hits = [hit for hit in hits if hit[:2] not in inside and counts(*hit[:2])]
        return min(hits, key=lambda hit: hit.fraction, default=None)

    def _hits(self, start: Doubles, end: Doubles) -> list[RayHit]:
        """pybullet tells of them one at a time, and in no order."""
        hits = (self._hit(start.tolist(), end.tolist(), reportHitNumber=number) for number in count())
        return [hit for hit in takewhile(bool, hits) if hit]

    def _hit(self, start: list[float], end: list[float], **which: int) -> RayHit | None:
        body, index, fraction, _, normal = self._client.rayTest(start, end, **which)[0]
        return None if body < 0 else RayHit(body, self._built[body].indices.index(index), fraction, normal)

    def touches(self) -> Iterator[Touch]:
        for _, a, b, link_a, link_b, _, point, normal, distance, force, *_ in self._client.getContactPoints():
            if a != b and a in self._built and b in self._built:
                first, second = (
                    (a, self._built[a].indices.index(link_a)),
                    (b, self._built[b].indices.index(link_b)),
                )
                yield Touch(first, second, point, normal, distance, force * self._time_step)

    def close(self) -> None:
        self._client.disconnect()
        self._shapes.close()


def _at_rest(links: Sequence[Link]) -> Doubles:
    return np.tile([0.0, 0.0, 0.0, 1.0], (len(links), 1))
