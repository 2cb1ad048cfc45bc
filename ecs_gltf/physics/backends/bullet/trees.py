"""Sorts bodies and constraints into the trees that pybullet can simulate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ecs_gltf.physics.backend import (
    NO_TURN,
    ORIGIN,
    WORLD,
    BodySettings,
    Geometry,
    NewBody,
    NewConstraint,
    Pair,
    Shape,
)
from ecs_gltf.physics.poses import composed

# The shapeless base of a tree that hangs from something. It goes wherever that does.
_STAND_IN = NewBody(WORLD, BodySettings("kinematic", ()), ORIGIN, (0,) * 6)


@dataclass(eq=False, slots=True)
class Tree:
    """Bodies, parents first. Its joints and ignored pairs name them by their places in that list."""

    bodies: list[NewBody]
    joints: list[NewConstraint] = field(default_factory=list)  # one for each body but the first
    ignored: list[Pair] = field(default_factory=list)
    anchor: int = WORLD  # the body that it hangs from, if any

    def key(self) -> tuple[object, ...]:
        """Return a key that is equal for trees that can share a pooled model."""
        frames = np.round([(*joint.first_frame, *joint.second_frame) for joint in self.joints], 4) + 0.0
        joints = ((joint.settings, joint.first) for joint in self.joints)
        return *(_key(body.settings) for body in self.bodies), *joints, frames.tobytes(), *self.ignored


def _key(settings: BodySettings) -> tuple[object, ...]:
    shapes = (
        (shape.geometry.type, shape.geometry.sizes or shape.geometry, *shape.pose, *shape[2:])
        for shape in settings.shapes
    )
    inertia = np.asarray(settings.inertia, float).tobytes()
    return settings.motion, settings.mass, inertia, settings.angular_damping, settings.soft, *shapes


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f'pybullet cannot simulate {what}. Rapier can: use World(physics="rapier")')


def _supported(settings: BodySettings) -> BodySettings:
    """Return a body with other shapes in place of those that pybullet lacks."""
    if settings.locked:
        raise unsupported("a body with locked axes")
    if all(shape.geometry.type not in ("plane", "cylinder") for shape in settings.shapes):
        return settings
    return replace(settings, shapes=[*map(_supported_shape, settings.shapes)])


def _supported_shape(shape: Shape) -> Shape:
    sizes = shape.geometry.sizes
    if shape.geometry.type == "plane":
        below = composed(np.array(shape.pose), np.array([0, -sizes[1], 0, *NO_TURN]))
        return shape._replace(geometry=Geometry("box", sizes), pose=below.tolist())
    is_tapered = shape.geometry.type == "cylinder" and sizes[0] != sizes[2]
    return shape._replace(geometry=shape.geometry.faceted) if is_tapered else shape


def find_trees(
    bodies: Sequence[NewBody], constraints: Sequence[NewConstraint], ignored: Sequence[Pair]
) -> list[Tree]:
    """Group bodies, given parents first, into trees. Raise `NotImplementedError` if pybullet cannot."""
    joints = {constraint.second: constraint for constraint in constraints}
    places: dict[int, tuple[Tree, int]] = {}
    for given in bodies:
        body = given._replace(settings=_supported(given.settings))
        tree = Tree([])
        if joint := joints.get(body.id):
            tree, parent = places.get(joint.first) or (Tree([_STAND_IN], anchor=joint.first), 0)
            tree.joints.append(joint._replace(first=parent, second=len(tree.bodies)))
        places[body.id] = tree, len(tree.bodies)
        tree.bodies.append(body)
    for first, second in ignored:
        places[first][0].ignored.append((places[first][1], places[second][1]))
    return list(dict.fromkeys(tree for tree, _ in places.values()))
