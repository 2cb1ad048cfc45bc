"""Turns a `Body` into the `BodySettings` that an engine takes."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from ecs_gltf.asset.physics.components import DENSITY, MAX_GROUPS
from ecs_gltf.kernels.physics.bodies import BONE, CHARACTER, FALLEN, GHOST, PROP, SCENERY, STATIC
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION
from ecs_gltf.physics.backend import BodySettings, Shape
from ecs_gltf.physics.body import Articulation, Body
from ecs_gltf.physics.collision.seams import Trimmed
from ecs_gltf.physics.collision.solids import Part, Solid, combine, frames_of, relative
from ecs_gltf.scene.transform.table import TransformTable

# An engine has each group's bit twice. Which of the two a layer has, in its groups and in its mask, keeps
# scenery from colliding with scenery or characters, and characters from colliding with fallen ragdolls.
_LOW = 1
_HIGH = 1 << MAX_GROUPS
_HALVES = {
    PROP: (_LOW | _HIGH, _LOW | _HIGH),
    FALLEN: (_LOW, _LOW | _HIGH),
    SCENERY: (_HIGH, _LOW),
    CHARACTER: (_HIGH, _HIGH),
    GHOST: (0, 0),
}
# Solvers do not converge when a body is far easier to turn than what it moves. So a jointed one has at least
# a share of the inertia of its whole articulation, and a bone, of its load about its own joint.
_OF_WHOLE = 1e-4
_OF_LOAD = 0.1
_CACHE_SIZE = 32  # settings of one solid


def mass_of(body: Body, volume: float) -> float:
    """Return a body's stated kg. With none: 0 if welded and not dynamic, or else `volume` of water."""
    return body.rigid.mass or (0 if body.welded and body.rigid.motion != "dynamic" else DENSITY * volume)


def least_inertias(articulation: Articulation, masses: Mapping[Body, float]) -> dict[Body, float]:
    """Return the smallest moment of inertia (kg·m²) that each body of an articulation may have."""
    loads = articulation.loads(masses)
    least = _OF_WHOLE * loads[articulation.bodies[0]] * articulation.length**2
    floors = dict.fromkeys(articulation.bodies, least if len(articulation.constraints) else 0)
    for body in articulation.jointed:
        if body.traits & BONE and body.solid:
            floors[body] = max(least, _OF_LOAD * loads[body] * math.hypot(*body.solid.center) ** 2)
    return floors


def shape_of(body: Body, part: Part, source: int = 0) -> Shape:
    """Return a part of a body's collider as a `Shape`, with the collider's material and filter."""
    assert body.collider is not None
    groups, mask = _HALVES[body.layer]
    # An untagged floor must not deaden a bouncy ball.
    restitution = body.collider.restitution if body.dynamic else body.collider.restitution or 1
    return Shape(*part, body.collider.friction, restitution, body.groups * groups, body.mask * mask, source)


def weld(
    body: Body, solids: Mapping[Body, Solid], masses: Mapping[Body, float], transforms: TransformTable
) -> tuple[Solid, float, list[Shape]]:
    """Combine a body with the bodies that are welded to it.

    Return its own solid with the mass properties of the whole, the total mass, and the welded bodies' shapes.
    """
    members = [body, *body.welds]
    frames = frames_of(transforms.nodes.world[[member.node for member in members]])
    poses = np.hstack([frames[:, POSITION, :3], frames[:, ROTATION]])
    # A body with no collider of its own spreads its mass over those below.
    weights = [masses[member] if body.collider else solids[member].volume for member in members]
    whole = combine([solids[member] for member in members], relative(poses[0], poses).tolist(), weights)
    mass = sum(weights) if body.collider else mass_of(body, whole.volume)
    parts = iter(whole.parts)
    whole.parts = list(islice(parts, len(solids[body].parts)))
    shapes = [
        shape_of(member, part, source)
        for source, member in enumerate(body.welds, 1)
        for part in islice(parts, len(solids[member].parts))
    ]
    return whole, mass, shapes


def following_settings(body: Body, trimmed: Sequence[Trimmed | None]) -> BodySettings:
    """Return the settings of a static or kinematic body. `trimmed` has each part's exposed faces."""
    shapes = [shape_of(body, part) for part in body.solid.parts] if body.solid else []
    for index, trimmed_part in enumerate(trimmed):
        if trimmed_part:
            shapes[index] = shapes[index]._replace(
                geometry=trimmed_part.geometry, exposed=trimmed_part.exposed
            )
    return BodySettings(
        "static" if body.motion == STATIC else "kinematic", shapes, soft=body.layer == CHARACTER
    )


def dynamic_settings(body: Body, mass: float, least_inertia: float, welded: Sequence[Shape]) -> BodySettings:
    """Return the settings of a dynamic body, which instances share unless it has `welded` shapes."""
    solid = body.solid
    assert solid is not None
    rigid = body.rigid
    key = rigid, mass, least_inertia, body.layer, body.groups, body.mask
    if (settings := solid.settings.get(key)) is None:
        if len(solid.settings) > _CACHE_SIZE:
            solid.settings.clear()
        moments, axes = np.linalg.eigh(mass * solid.inertia)
        inertia = axes * np.maximum(moments, least_inertia) @ axes.T
        shapes = [*(shape_of(body, part) for part in solid.parts), *welded]
        damping = rigid.linear_damping, rigid.angular_damping
        settings = solid.settings[key] = BodySettings(
            "dynamic", shapes, mass, inertia, *damping, rigid.gravity_factor
        )
    return settings
