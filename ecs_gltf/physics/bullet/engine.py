"""`Backend` on pybullet."""

import hashlib
import math
import shutil
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Link, RayHit, Shape
from ecs_gltf.physics.bullet import articulation
from ecs_gltf.physics.bullet.articulation import Pair
from ecs_gltf.physics.bullet.client import Client, bullet
from ecs_gltf.physics.bullet.urdf import write_obj

# Collision groups. Rays are in the first, and miss any body whose mask leaves it out.
_RAYS, _DYNAMIC, _FIXED, _GHOST = 1, 2, 4, 8
# Bullet's grows with the square of the speed. A jointed body needs more, or a fast spin feeds itself.
_SPIN_DAMPING, _JOINTED_SPIN_DAMPING = 0.04, 0.5
_BOUNCY_ERP, _RIGID = 0.005, 1e9


class _Built(NamedTuple):
    links: Sequence[Link]
    indices: list[int]  # Bullet's, for each link


class BulletBackend:
    def __init__(self, gravity: Sequence[float], time_step: float) -> None:
        self._client, self._time_step = Client(), time_step
        self._built: dict[int, _Built] = {}
        self._shapes: dict[object, int] = {}  # Bullet never frees a shape, so equal ones are shared.
        self._rules: dict[int, set[Pair]] = {}  # by body number, which they outlive
        # Rays go by bounding boxes, which Bullet updates before it moves bodies and not after.
        self._boxes_stale = False
        self._cleanup: Callable[[], object] = lambda: None
        self._client.resetSimulation(bullet.RESET_USE_DISCRETE_DYNAMICS_WORLD)
        self._client.setGravity(*gravity)
        self._client.setPhysicsEngineParameter(
            fixedTimeStep=time_step,
            numSolverIterations=20,
            useSplitImpulse=0,  # or a hinge that is past its limit stays there
            erp=0.8,
            contactERP=0.2,
            collisionFilterMode=0,  # both masks must agree; the default is either
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
        )

    def add(self, links: Sequence[Link], poses: Doubles, velocities: Doubles) -> int:
        client = self._client
        if len(links) == 1:
            body, indices, rules = self._add_single(links[0], poses[0]), [-1], dict[Pair, bool]()
        else:
            body, indices, rules = articulation.load(client, links, poses)
            rules |= articulation.overlapping(client, body, indices)
        self._built[body] = _Built(links, indices)
        swings = sum(bool(link.constraint and link.constraint.type != "fixed") for link in links) > 1
        damping = _JOINTED_SPIN_DAMPING if swings else _SPIN_DAMPING
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=damping)
        for index, link in zip(indices, links, strict=True):
            self._set_material(body, index, link)
        self.place(body, poses, velocities)
        if len(links) > 1:
            self._set_rules(body, rules | articulation.overlapping(client, body, indices))
        return body

    def _add_single(self, link: Link, pose: Doubles) -> int:
        assert link.shape is not None
        # Only a multibody moves at a given velocity without mass; plain bodies are cheaper otherwise.
        body: int = self._client.createMultiBody(
            link.mass,
            self._shape(link.shape),
            basePosition=pose[:3].tolist(),
            baseOrientation=pose[3:].tolist(),
            useMaximalCoordinates=link.motion != "kinematic",
        )
        if link.mass:
            self._client.changeDynamics(body, -1, mass=link.mass, localInertiaDiagonal=link.inertia)
        return body

    def _shape(self, shape: Shape) -> int:
        arrays = [array.tobytes() for array in (shape.points, shape.triangles) if array is not None]
        key = (
            shape.type,
            tuple(f"{size:.4e}" for size in shape.sizes),
            hashlib.sha256(b"".join(arrays)).digest(),
        )
        if key not in self._shapes:
            self._shapes[key] = self._make_shape(shape)
        return self._shapes[key]

    def _make_shape(self, shape: Shape) -> int:
        create = self._client.createCollisionShape
        if shape.type == "sphere":
            return int(create(bullet.GEOM_SPHERE, radius=shape.sizes[0]))
        if shape.type == "capsule":
            return int(create(bullet.GEOM_CAPSULE, radius=shape.sizes[0], height=shape.sizes[1]))
        if shape.type == "box":
            return int(create(bullet.GEOM_BOX, halfExtents=shape.sizes))
        flags = bullet.GEOM_FORCE_CONCAVE_TRIMESH if shape.type == "mesh" else 0
        path = write_obj(shape, self._folder / f"{len(self._shapes)}.obj")
        return int(create(bullet.GEOM_MESH, fileName=path, flags=flags))

    @cached_property
    def _folder(self) -> Path:
        """Bullet reopens a shape's file for each body that uses it, so the files last until `close`."""
        folder = mkdtemp(prefix="ecs_gltf-")
        self._cleanup = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _set_material(self, body: int, index: int, link: Link) -> None:
        dynamic = link.motion == "dynamic"
        # Bullet multiplies a pair's values. This makes friction their geometric mean, and keeps
        # an untagged floor from deadening a bouncy ball.
        restitution = link.restitution if dynamic else link.restitution or 1
        self._client.changeDynamics(
            body, index, lateralFriction=math.sqrt(link.friction), restitution=restitution
        )
        if dynamic and link.restitution:
            # Bullet adds the push that undoes penetration to a bounce, and takes away the braking
            # before contact. This makes the first tiny, and turns the second off.
            self._client.changeDynamics(
                body,
                index,
                contactStiffness=_BOUNCY_ERP * _RIGID / self._time_step,
                contactDamping=_RIGID,
                contactProcessingThreshold=0,
            )
        if not link.solid:
            group, mask = _GHOST, _RAYS
        else:
            group, mask = (_DYNAMIC, _RAYS | _DYNAMIC | _FIXED) if dynamic else (_FIXED, _RAYS | _DYNAMIC)
        self._client.setCollisionFilterGroupMask(body, index, group, mask)

    def _set_rules(self, body: int, rules: dict[Pair, bool]) -> None:
        """Rules cannot be deleted, so those of this number's earlier bodies are overwritten."""
        built = self._built[body]
        solid = {index for index, link in zip(built.indices, built.links, strict=True) if link.solid}
        known = self._rules.setdefault(body, set())
        known.update(rules)
        for a, b in sorted(known):
            self._client.setCollisionFilterPair(
                body, body, a, b, int(rules.get((a, b), a in solid and b in solid))
            )

    def remove(self, assembly: int) -> None:
        self._client.removeBody(assembly)
        del self._built[assembly]

    def place(self, assembly: int, poses: Doubles, velocities: Doubles) -> None:
        self.drive([assembly], poses[:1], velocities[:1])
        links, indices = self._built[assembly]
        articulation.set_joints(self._client, assembly, indices, links, poses, velocities)

    def drive(self, assemblies: Sequence[int], poses: Doubles, velocities: Doubles) -> None:
        put, launch = self._client.resetBasePositionAndOrientation, self._client.resetBaseVelocity
        for body, pose, velocity in zip(assemblies, poses.tolist(), velocities.tolist(), strict=True):
            put(body, pose[:3], pose[3:])  # first, because it zeroes the velocity
            launch(body, velocity[:3], velocity[3:])
            self._boxes_stale |= len(self._built[body].links) > 1

    def push(self, assembly: int, link: int, impulse: Doubles, point: Doubles) -> None:
        force = (impulse / self._time_step).tolist()  # which Bullet clears after one step
        self._client.applyExternalForce(
            assembly, self._built[assembly].indices[link], force, point.tolist(), bullet.WORLD_FRAME
        )

    def step(self) -> None:
        self._client.stepSimulation()
        self._boxes_stale = True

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

    def raycast(self, start: Doubles, end: Doubles) -> RayHit | None:
        if self._boxes_stale:
            self._client.performCollisionDetection()
            self._boxes_stale = False
        body, index, fraction, _, normal = self._client.rayTest(start.tolist(), end.tolist())[0]
        return None if body < 0 else RayHit(body, self._built[body].indices.index(index), fraction, normal)

    def close(self) -> None:
        self._client.disconnect()
        self._cleanup()
