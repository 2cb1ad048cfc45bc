"""Bodies, shapes and poses, as Rapier takes them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.physics.polyhedra import CUBE_CORNERS, THINNEST, sink_creases
from ecs_gltf.marks import shared
from ecs_gltf.physics.backend import BodySettings, Geometry, Shape, Vector
from ecs_gltf.physics.backends.rapier.broad_faces import supports_for
from ecs_gltf.physics.backends.rapier.materials import rules_of

_BUILDERS = {
    "static": rapier.RigidBody.fixed,
    "kinematic": rapier.RigidBody.kinematic_velocity_based,
    "dynamic": rapier.RigidBody.dynamic,
}
# `Isometry3.to_bytes` is the quickest way to read a pose: a header, a quaternion and a position.
_POSE_FLOATS = 9
_POSE_ORDER = (6, 7, 8, 2, 3, 4, 5)
_VAST = 24  # metres
_LOPSIDED = 1e6
_CORE_DEPTH = 0.03  # metres: too deep for a passing body to trip on
_CREASE_DEPTH = 0.003  # metres
_CREASE_MARGIN = 0.03  # metres


@shared
class Template(NamedTuple):
    """A body and its colliders, built once for a `BodySettings`. Rapier copies them as it adds them."""

    body: rapier.RigidBody
    colliders: list[rapier.Collider]
    shapes: list[Shape]  # that each collider is of
    needs_low_ids: bool  # See colliders.py.


_templates = WeakKeyDictionary[BodySettings, Template]()
_shapes = [WeakKeyDictionary[Geometry, list[rapier.SharedShape]]() for _ in ("scenery", "dynamic")]


def isometry(pose: Vector) -> rapier.Isometry3:
    return rapier.Isometry3(pose[:3], pose[3:])  # type: ignore[arg-type]


def poses_of(isometries: Iterable[rapier.Isometry3]) -> Floats:
    # There is no call for many, and these loops at least run in C.
    numbers = np.frombuffer(b"".join(map(rapier.Isometry3.to_bytes, isometries)), "<f4")
    return numbers.reshape(-1, _POSE_FLOATS).take(_POSE_ORDER, axis=1)


def template_of(settings: BodySettings) -> Template:
    if (found := _templates.get(settings)) is None:
        body = _BUILDERS[settings.motion]().allow_fast_rotation(True)
        events = rapier.ActiveEvents.NONE
        if settings.inertia is not None:
            moments, (x, y, z, w) = settings.principal_inertia()
            mass = rapier.MassProperties((0, 0, 0), settings.mass, moments, rapier.Rotation3(w, x, y, z))
            body = body.additional_mass_properties(mass).gravity_scale(settings.gravity_factor)
            body = body.linear_damping(settings.linear_damping).can_sleep(False)
            body = body.locked_axes(rapier.LockedAxes(sum(1 << axis for axis in settings.locked)))
            # Beside a moment that stands for infinity, rounding errors would precess.
            body = body.gyroscopic_forces(max(moments) < _LOPSIDED * min(moments))
            events = rapier.ActiveEvents.COLLISION_EVENTS
        is_dynamic = settings.inertia is not None
        colliders = [
            [one.active_events(events).build() for one in _colliders(shape, is_dynamic)]
            for shape in settings.shapes
        ]
        shapes = [shape for shape, own in zip(settings.shapes, colliders, strict=True) for _ in own]
        has_supports = len(shapes) > len(settings.shapes)
        needs_low_ids = (has_supports and not is_dynamic) or any(
            one.exposed or one.geometry.type == "mesh" or one.geometry.extents.max() > _VAST
            for one in settings.shapes
        )
        found = _templates[settings] = Template(body.build(), [*chain(*colliders)], shapes, needs_low_ids)
    return found


def _colliders(shape: Shape, is_dynamic: bool) -> Iterator[rapier.ColliderBuilder]:
    known = _shapes[is_dynamic]
    key = shape.exposed or shape.geometry
    if key not in known:
        known[key] = _pieces(shape.geometry, shape.exposed, is_dynamic)
    groups = rapier.InteractionGroups(rapier.Group(shape.groups), rapier.Group(shape.mask))
    friction_rule, restitution_rule = rules_of(shape.material)
    for piece in known[key]:
        collider = rapier.Collider.new(piece).position(isometry(shape.pose)).collision_groups(groups)
        collider = collider.friction(shape.material.friction).friction_combine_rule(friction_rule).density(0)
        yield collider.restitution(shape.material.bounce).restitution_combine_rule(restitution_rule)


def _pieces(geometry: Geometry, exposed: Geometry | None, is_dynamic: bool) -> list[rapier.SharedShape]:
    """Return a shape, or its exposed faces. Those are hollow, so a box keeps a core to push things out."""
    if exposed is None:
        whole = _make(geometry)
        return [whole, *supports_for(whole, is_dynamic=is_dynamic)]
    pieces = [_mesh(exposed, two_sided=geometry.type == "mesh")]
    if geometry.type == "box" and min(geometry.sizes) > 2 * _CORE_DEPTH:
        pieces.append(rapier.SharedShape.cuboid(*(half - _CORE_DEPTH for half in geometry.sizes)))
    return pieces


def _make(geometry: Geometry) -> rapier.SharedShape:
    if geometry.type == "sphere":
        return rapier.SharedShape.ball(geometry.sizes[0])
    if geometry.type == "capsule":
        return rapier.SharedShape.capsule_y(geometry.sizes[1] / 2, geometry.sizes[0])
    if geometry.type == "plane":
        return rapier.SharedShape.halfspace((0, 1, 0))
    if geometry.type == "cylinder":
        bottom, height, top = geometry.sizes
        make = {0: rapier.SharedShape.cone, bottom: rapier.SharedShape.cylinder}.get(top)
        return make(height / 2, bottom) if make else _make(geometry.faceted)
    if geometry.points is None:
        return rapier.SharedShape.cuboid(*geometry.sizes)
    if geometry.triangles is not None:
        return _mesh(geometry, two_sided=True)
    with suppress(rapier.MeshConversionError):
        return rapier.SharedShape.convex_hull(np.ascontiguousarray(_with_volume(geometry.points), np.float32))
    return rapier.SharedShape.cuboid(*abs(geometry.points).max(axis=0).tolist())  # It is beyond float32.


def _mesh(geometry: Geometry, *, two_sided: bool) -> rapier.SharedShape:
    """Return a triangle mesh with its internal edges fixed, so that nothing catches on an edge.

    Rapier lets a triangle at a crease push any way, which would trip or kick bodies, so creases are sunk.
    """
    assert geometry.points is not None
    assert geometry.triangles is not None
    corners = sink_creases(geometry.points, geometry.triangles, _CREASE_DEPTH, _CREASE_MARGIN)
    flags = rapier.TriMeshFlags
    return rapier.SharedShape.trimesh(
        np.ascontiguousarray(corners.reshape(-1, 3), np.float32),
        np.arange(3 * len(corners), dtype=np.uint32).reshape(-1, 3),
        flags.FIX_INTERNAL_EDGES_TWO_SIDED if two_sided else flags.FIX_INTERNAL_EDGES,
    )


def _with_volume(points: Array) -> Array:
    """Return points for a hull, thickened if they lie in a plane, for which Rapier has no hull."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if len(points) > 3 and spreads[2] > THINNEST * spreads[0]:
        return points
    return np.reshape(points[:, None] + CUBE_CORNERS * THINNEST * np.ptp(points, axis=0).max(), (-1, 3))
