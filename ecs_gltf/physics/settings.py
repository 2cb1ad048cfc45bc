"""Turns a `Body` into the `BodySettings` that an engine takes."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import DENSITY, MAX_GROUPS, RigidBody
from ecs_gltf.kernels.physics.bodies import BONE, CHARACTER, FALLEN, GHOST, PROP, SCENERY, STATIC
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION
from ecs_gltf.physics.backend import BodySettings, Shape
from ecs_gltf.physics.body import Articulation, Body
from ecs_gltf.physics.collision.seams import Trimmed
from ecs_gltf.physics.collision.solid import Part, Solid, combine
from ecs_gltf.physics.materials import Material
from ecs_gltf.physics.poses import frames_of, relative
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
_UNTURNABLE = 1e8  # m²: the inertia of a kilogram that stands for infinity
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
    collider = body.collider
    assert collider is not None
    groups, mask = _HALVES[body.layer]
    rules = collider.friction_combine, collider.restitution_combine
    material = Material(collider.friction, collider.restitution, *rules, not body.dynamic)
    return Shape(*part, material, body.groups * groups, body.mask * mask, source)


def weld(body: Body, solids: Mapping[Body, Solid], transforms: TransformTable) -> tuple[Solid, float]:
    """Return the solid and the mass of a body together with those that are welded to it, in that order."""
    members = [body, *body.welds]
    frames = frames_of(transforms.nodes.world[[member.node for member in members]])
    poses = np.hstack([frames[:, POSITION, :3], frames[:, ROTATION]])
    # The body's own mass is spread over its satellites, or if it has no collider, over all that is below.
    is_even = body.rigid.independent or not body.collider
    shares = [solids[one].volume * (is_even or one.entity == body.entity) for one in members]
    own = mass_of(body, sum(shares))
    weights = [
        own * share / sum(shares) if share or is_even else mass_of(member, solids[member].volume)
        for member, share in zip(members, shares, strict=True)
    ]
    whole = combine([solids[member] for member in members], relative(poses[0], poses).tolist(), weights)
    return whole, own if is_even else sum(weights)


def take_welded_shapes(body: Body, whole: Solid, solids: Mapping[Body, Solid]) -> list[Shape]:
    """Leave only a body's own parts in the solid that `weld` made, and return the others as shapes."""
    count = len(whole.parts) - sum(len(solids[member].parts) for member in body.welds)
    parts = iter(whole.parts)
    whole.parts = list(islice(parts, count))
    return [
        shape_of(member, part, source)
        for source, member in enumerate(body.welds, 1)
        for part in islice(parts, len(solids[member].parts))
    ]


def following_settings(body: Body, trimmed: Sequence[Trimmed | None]) -> BodySettings:
    """Return the settings of a static or kinematic body. `trimmed` has each part's exposed faces."""
    # The bones of a crowd come and go all the time.
    known = body.solid.settings if body.solid and body.layer == CHARACTER else {}
    key = body.motion, body.layer, body.groups, body.mask
    if (settings := known.get(key)) is None:
        if len(known) > _CACHE_SIZE:
            known.clear()
        shapes = [shape_of(body, part) for part in body.solid.parts] if body.solid else []
        for index, part in enumerate(trimmed):
            if part:
                shapes[index] = shapes[index]._replace(geometry=part.geometry, exposed=part.exposed)
        motion: Literal["static", "kinematic"] = "static" if body.motion == STATIC else "kinematic"
        settings = known[key] = BodySettings(motion, shapes, soft=body.layer == CHARACTER)
    return settings


def dynamic_settings(body: Body, mass: float, least_inertia: float, welded: Sequence[Shape]) -> BodySettings:
    """Return the settings of a dynamic body, which instances share unless it has `welded` shapes."""
    solid = body.solid
    assert solid is not None
    rigid = body.rigid
    key = rigid, mass, least_inertia, body.layer, body.groups, body.mask
    if (settings := solid.settings.get(key)) is None:
        if len(solid.settings) > _CACHE_SIZE:
            solid.settings.clear()
        moments, axes = _principal_inertia(rigid, mass, solid)
        inertia = axes * np.maximum(moments, least_inertia) @ axes.T
        shapes = [*(shape_of(body, part) for part in solid.parts), *welded]
        shapes = [shape._replace(geometry=shape.geometry.thickened or shape.geometry) for shape in shapes]
        damping = rigid.linear_damping, rigid.angular_damping
        locked = *map("xyz".index, rigid.lock_position), *(3 + "xyz".index(a) for a in rigid.lock_rotation)
        settings = solid.settings[key] = BodySettings(
            "dynamic", shapes, mass, inertia, *damping, rigid.gravity_factor, locked=locked
        )
    return settings


def _principal_inertia(rigid: RigidBody, mass: float, solid: Solid) -> tuple[Doubles, Doubles]:
    """Return a body's three moments of inertia, and their axes as columns."""
    if rigid.inertia is None:
        return np.linalg.eigh(mass * solid.inertia)
    axes = quat.to_matrix(rigid.inertia_rotation)
    derived = np.diag(axes.T @ solid.inertia @ axes) * mass
    moments = [own if given is None else given for given, own in zip(rigid.inertia, derived, strict=True)]
    return np.minimum(moments, mass * _UNTURNABLE), axes
