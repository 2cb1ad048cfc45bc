"""Writes a tree as URDF, which is the only way to pybullet's limits on a ball and socket.

Body `i` is the link `i/0`. Each further material or source of its shapes is a link `i/n` fixed to that.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.physics.backend import FREE, ORIGIN, BodySettings, ConstraintSettings, Geometry, Shape, Vector
from ecs_gltf.physics.backends.bullet.trees import Tree, unsupported
from ecs_gltf.physics.poses import composed, relative

Z_ALONG_X = np.array([0, 0, 0, 0.5, 0.5, 0.5, 0.5])  # Bullet twists about Z,
Z_ALONG_Y = np.array([0, 0, 0, -0.5, -0.5, -0.5, 0.5])  # and lays capsules and cylinders along it.
_CAPACITY = 120  # pybullet has room for 128 coordinates or links, and the base takes 7.
_UNLIMITED = 4.0  # radians
# Below this a cone's contact has no leverage, and the corners of Bullet's own limit do not matter.
_NARROWEST_CONE = math.radians(10)
# The cone's lever and ball, as shares of the tree's reach. A large ball makes contact early.
_LEVER = 0.45
_BALL = 1.45


def shapes_by_link(settings: BodySettings) -> list[list[Shape]]:
    links: dict[object, list[Shape]] = {}
    for shape in settings.shapes:
        key = shape.source, shape.material, shape.groups, shape.mask
        links.setdefault(key, []).append(shape)
    return list(links.values()) or [[]]


def write_urdf(tree: Tree, axes: Doubles, moments: Doubles, folder: Path) -> str:
    """Write a tree, given the principal axes and moments of inertia of its bodies, and return the path."""
    frames = np.array([ORIGIN, *(joint.second_frame for joint in tree.joints)])
    frames[1:] = composed(frames[1:], Z_ALONG_X)
    centres = relative(frames, np.pad(axes, ((0, 0), (3, 0))))
    # On a fixed base Bullet takes all that is welded to its first joint for static, though that joint may
    # move. So the first joint is a spare.
    links = [] if tree.bodies[0].settings.mass else [_fixed("spare", 0, "", ORIGIN)]
    for index, body in enumerate(tree.bodies):
        by_link = enumerate(shapes_by_link(body.settings))
        own, *others = (_collisions(shapes, frames[index], folder / f"{index}-{n}") for n, shapes in by_link)
        links.append(_link(f"{index}/0", own, body.settings.mass, moments[index], centres[index]))
        links += [_fixed(f"{index}/{n}", index, other, ORIGIN) for n, other in enumerate(others, 1)]
    reaches = [0.0]
    for _, _, first, _, outer, inner in tree.joints:
        lever = math.hypot(*outer[:3]) if tree.bodies[first].settings.mass else 0
        reaches.append(reaches[first] + lever + math.hypot(*inner[:3]))
    effort = 15 * sum(body.settings.mass for body in tree.bodies)  # an impulse, and more than a hit needs
    joints = []
    for _, settings, first, second, outer, _ in tree.joints:
        base = relative(frames[first], np.array(outer))
        half = settings.twist_middle / 2 * bool(settings.swing)
        rest = composed(base, composed(np.array([0, 0, 0, math.sin(half), 0, 0, math.cos(half)]), Z_ALONG_X))
        kind, limits = _limits(settings, effort)
        joints.append(_joint(f"{second}/0", kind, first, _origin(rest) + limits))
        links += _stops(settings, first, second, base, max(reaches) or 1)
    if max(len(links), sum(4 if joint.settings.swing else 1 for joint in tree.joints)) > _CAPACITY:
        raise unsupported(f"more than {_CAPACITY // 4} balls and sockets, or {_CAPACITY} parts, in one piece")
    path = folder / "tree.urdf"
    # pybullet reads no line of more than 8,192 characters.
    path.write_text("".join(['<robot name="tree">', *links, *joints, "</robot>"]).replace("><", ">\n<"))
    return str(path)


def write_obj(points: Array, triangles: Array | None, path: Path) -> str:
    """Write a mesh or a hull to a file, because pybullet takes only small ones as arrays."""
    # The importer keeps only vertices that some face uses, so a hull's get arbitrary ones.
    count = len(points)
    faces = np.arange(count + -count % 3).reshape(-1, 3) % count if triangles is None else triangles
    lines = [f"v {_numbers(point)}\n" for point in points.tolist()]
    path.write_text("".join(lines + [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]))
    return str(path)


def _limits(settings: ConstraintSettings, effort: float) -> tuple[str, str]:
    least, most = settings.twist
    swing = settings.swing
    axis = '<axis xyz="0 0 1"/>'
    if not settings.swing and (least, most) == FREE:
        return "continuous", axis
    limits = {"lower": least, "upper": most, "effort": 0}
    if settings.swing:
        swing = max(swing * math.sqrt(0.5), 1e-4) if swing < _NARROWEST_CONE else _UNLIMITED
        twist = min(max((most - least) / 2, 1e-4), _UNLIMITED)
        limits = {"lower": swing, "upper": swing, "twist": twist, "effort": effort}
    values = " ".join(f'{name}="{_numbers([value])}"' for name, value in limits.items())
    return "spherical" if settings.swing else "revolute", f'{axis}<limit {values} velocity="100"/>'


def _stops(settings: ConstraintSettings, first: int, second: int, base: Doubles, reach: float) -> list[str]:
    """Return the massless links `i/tip` and `i/stop` that bound a swing, if it needs them.

    Bullet's swing limit is a box. An exact cone is made by contact: a ball on the second body's axis rests on
    a slab that is fixed to the first, and the two collide with nothing else.
    """
    swing = settings.swing
    planes = [*settings.stops, *([(1, 0, 0, math.cos(swing))] if _NARROWEST_CONE <= swing < math.pi else [])]
    lever = _LEVER * reach
    ball = _BALL * reach
    slabs = ""
    for *normal, level in planes:
        origin = _origin([*np.multiply(normal, lever * level - 1.5 * ball), *quat.between((1, 0, 0), normal)])
        slabs += f'<collision>{origin}<geometry><box size="{_numbers([ball] * 3)}"/></geometry></collision>'
    tip = f'<collision><geometry><sphere radius="{_numbers([ball])}"/></geometry></collision>'
    pair = (
        _fixed(f"{second}/tip", second, tip, (0, 0, lever, 0, 0, 0, 1)),
        _fixed(f"{second}/stop", first, slabs, base),
    )
    return [*pair] if planes else []


def _collisions(shapes: list[Shape], frame: Doubles, stem: Path) -> str:
    text = ""
    for number, (geometry, place, *_) in enumerate(shapes):
        pose = relative(frame, np.array(place))
        origin = _origin(composed(pose, Z_ALONG_Y) if geometry.type in ("capsule", "cylinder") else pose)
        concave = ' concave="yes"' if geometry.type == "mesh" else ""
        inner = _geometry(geometry, stem.with_suffix(f".{number}.obj"))
        text += f"<collision{concave}>{origin}<geometry>{inner}</geometry></collision>"
    return text


def _geometry(geometry: Geometry, obj: Path) -> str:
    if geometry.points is not None:
        write_obj(geometry.points, geometry.triangles, obj)
        return f'<mesh filename="{obj.name}"/>'
    if geometry.type == "box":
        return f'<box size="{_numbers(2 * half for half in geometry.sizes)}"/>'
    radius = _numbers(geometry.sizes[:1])
    length = _numbers(geometry.sizes[1:2])
    return (
        f'<{geometry.type} radius="{radius}" length="{length}"/>'
        if length
        else f'<sphere radius="{radius}"/>'
    )


def _link(name: str, collision: str, mass: float, moments: Iterable[float], centre: Vector | Doubles) -> str:
    xx, yy, zz = _numbers(moments).split()
    return (
        f'<link name="{name}"><inertial>{_origin(centre)}<mass value="{_numbers([mass])}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>{collision}</link>'
    )


def _joint(child: str, kind: str, parent: int, content: str) -> str:
    ends = f'<parent link="{parent}/0"/><child link="{child}"/>'
    return f'<joint name="{child}" type="{kind}">{ends}{content}</joint>'


def _fixed(name: str, parent: int, collision: str, pose: Vector | Doubles) -> str:
    return _link(name, collision, 0, (0, 0, 0), ORIGIN) + _joint(name, "fixed", parent, _origin(pose))


def _origin(pose: Sequence[float] | Doubles) -> str:
    """Return a pose as an `<origin>`, exact even at the 90° pitch where pybullet's conversion rounds."""
    *position, x, y, z, w = pose
    total = math.atan2(z + x, w - y)
    difference = math.atan2(z - x, w + y)
    pitch = 2 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - math.pi / 2
    angles = total - difference, pitch, total + difference
    return f'<origin xyz="{_numbers(position)}" rpy="{_numbers(angles)}"/>'


def _numbers(values: Iterable[float]) -> str:
    """Format numbers as `<integer>e-18`, since pybullet's decimal separator depends on the locale."""
    return " ".join(f"{round(value * 1e18)}e-18" for value in values)
