"""Reads and sets how bodies move, and where they are."""

from collections.abc import Sequence

import esper
import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.kernels.bodies import RAW_VELOCITY, VELOCITY
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.controller import CharacterController, Momentum
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.scene.storage import Storage


def velocity_of(assemblies: Assemblies, bodies: list[Body]) -> Doubles:
    """Of the awake, simulated ones together; with none, of the first."""
    moving = [
        (body, body.assembly) for body in bodies if body.assembly and body.simulated and not body.sleeper
    ]
    if not moving:
        present = [body.row for body in bodies if body.present]
        return assemblies.table.read(present, VELOCITY)[0] if present else np.zeros(6)
    by_assembly = {
        assembly: assemblies.backend.velocities(assembly.id) for assembly in {a for _, a in moving}
    }
    each = np.array([by_assembly[assembly][body.link] for body, assembly in moving])
    masses = [assembly.links[body.link].mass + 1e-12 for body, assembly in moving]
    return np.concatenate([np.average(each[:, :3], 0, masses), each[0, 3:]])


def set_velocity(
    assemblies: Assemblies, bodies: list[Body], linear: Doubles | None, angular: Doubles | None
) -> None:
    for body in bodies:
        if body.sleeper:
            assemblies.wake(body.sleeper)
    assemblies.rebuild()
    for assembly in dict.fromkeys(body.assembly for body in bodies if body.assembly and body.simulated):
        poses = assemblies.backend.poses([assembly.id])
        velocities = assemblies.backend.velocities(assembly.id)
        moving = [link.motion == "dynamic" for link in assembly.links]
        masses = np.array([link.mass + 1e-12 for link in assembly.links])[moving]
        mean, places = np.average(velocities[moving, :3], 0, masses), poses[moving, :3]
        if angular is not None:
            velocities[moving, :3] = mean + np.cross(angular, places - np.average(places, 0, masses))
            velocities[moving, 3:] = angular
        if linear is not None:
            velocities[moving, :3] += linear - mean
        assemblies.backend.place(assembly.id, poses, velocities)
        rows = [body.row for body, moves in zip(assembly.bodies, moving, strict=True) if body and moves]
        assemblies.table.write(rows, VELOCITY, velocities[moving])
        assembly.stirred = None


def teleport(
    storage: Storage, assemblies: Assemblies, entity: int, position: Doubles, rotation: Sequence[float] | None
) -> set[Body]:
    """Returns the bodies, which are built anew."""
    transforms, table = storage.transforms, assemblies.table
    row, ragdoll = transforms.rows[entity], esper.try_component(entity, Ragdoll)
    matrix = transforms.world_of(row).astype(np.float64)
    anchor = ragdoll.position if ragdoll and ragdoll.active else matrix[:3, 3].copy()
    turn = (
        np.eye(3)
        if rotation is None
        else quat.to_matrix(rotation) @ quat.to_matrix(affine.decompose(matrix)[1]).T
    )
    matrix[:3, :3], matrix[:3, 3] = turn @ matrix[:3, :3], position + turn @ (matrix[:3, 3] - anchor)
    transforms.place(row, matrix)
    below = transforms.subtree(row)
    bodies = [table.by_entity[other] for other in below if other in table.by_entity]
    for body in bodies:
        assemblies.vacate(body)
        assemblies.take_apart(body)
    for body in bodies:
        body.falling = False
        for pair in (VELOCITY, RAW_VELOCITY):
            table.write([body.row], pair, np.zeros((1, 6)))
    assemblies.mark_stale([entity])
    for other in below:
        if controller := esper.try_component(other, CharacterController):
            controller._momentum = Momentum()
    transforms.propagate()
    assemblies.rebuild()
    return set(bodies)
