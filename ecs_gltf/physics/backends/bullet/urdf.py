"""Writes an assembly as URDF, the only way into pybullet's spherical joint limits.

Link `i` is named `i`. Its URDF frame has the link's orientation, with the origin at the pivot.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Constraint, Link, Shape

_UNLIMITED = 4.0  # radians
# Below this a cone's contact has no leverage, and the corners of Bullet's own limit do not matter.
_NARROWEST_CONE = math.radians(10)
# The cone's lever and ball, as shares of the assembly's size. A large ball makes contact early.
_LEVER, _BALL = 0.2, 0.65


def stops_of(link: Link) -> list[Sequence[float]]:
    """The planes that bound its swing. With any, it has the massless helpers `i.tip` and `i.stop`.

    Bullet's swing limit is a box. An exact cone is made by contact: a ball on the link's axis
    rests on a slab fixed to the parent, and the two collide with nothing else.
    """
    joint = link.constraint
    if joint is None or joint.type != "ball_socket":
        return []
    return [*joint.stops, *[(0, 0, 1, math.cos(joint.swing))] * (_NARROWEST_CONE <= joint.swing < math.pi)]


def write_urdf(links: Sequence[Link], size: float, folder: Path) -> Path:
    """`size` is the assembly's length, in metres."""
    pivots = [link.constraint.pivot if link.constraint else np.zeros(3) for link in links]
    effort = 15 * sum(link.mass for link in links)  # to Bullet an impulse, and more than a blow needs
    parts = []
    if links[0].motion != "dynamic":
        # On a fixed base Bullet takes all that is welded to its first joint for static, though
        # that joint may move. So the first joint is a spare.
        parts += [_link("spare", ""), _joint("spare", "fixed", 0, "")]
    for index, link in enumerate(links):
        collision = ""
        for number, shape in enumerate(link.shapes):
            concave = ' concave="yes"' if shape.type == "mesh" else ""
            geometry = _geometry(shape, folder / f"{index}-{number}.obj")
            origin = _origin(shape.position - pivots[index], shape.rotation)
            collision += f"<collision{concave}>{origin}<geometry>{geometry}</geometry></collision>"
        parts.append(_link(str(index), collision, link.mass, link.inertia, -pivots[index]))
        if joint := link.constraint:
            at = joint.rest[:3] + quat.rotate(joint.rest[3:], joint.pivot) - pivots[joint.parent]
            kind, limits = _limits(link, joint, effort)
            parts.append(_joint(str(index), kind, joint.parent, _origin(at, joint.rest[3:]) + limits))
            if stops := stops_of(link):
                parts += _helpers(index, joint, stops, at, size)
    path = folder / "assembly.urdf"
    # pybullet reads no line of more than 8,192 characters.
    path.write_text("".join(['<robot name="assembly">', *parts, "</robot>"]).replace("><", ">\n<"))
    return path


def write_obj(shape: Shape, path: Path) -> str:
    """A file, because pybullet takes only small meshes as arrays."""
    assert shape.points is not None
    count = len(shape.points)
    # The importer keeps only vertices that some face uses, so a hull's get arbitrary ones.
    faces = (
        np.arange(count + -count % 3).reshape(-1, 3) % count if shape.triangles is None else shape.triangles
    )
    lines = [f"v {x:.9g} {y:.9g} {z:.9g}" for x, y, z in shape.points.tolist()]
    lines += [f"f {a} {b} {c}" for a, b, c in (faces + 1).tolist()]
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def _limits(link: Link, joint: Constraint, effort: float) -> tuple[str, str]:
    if joint.type == "fixed":
        return "fixed", ""
    if joint.type == "hinge":
        axis = f'<axis xyz="{_numbers(joint.axis)}"/>'
        if joint.max - joint.min >= math.tau - 1e-6:
            return "continuous", axis
        return (
            "revolute",
            f'{axis}<limit lower="{joint.min}" upper="{joint.max}" effort="0" velocity="100"/>',
        )
    swing = max(joint.swing * math.sqrt(0.5), 1e-4) if joint.swing < _NARROWEST_CONE else _UNLIMITED
    twist = max(joint.twist, 1e-4) if joint.twist < math.pi else _UNLIMITED
    return (
        "spherical",
        f'<axis xyz="0 0 1"/><limit lower="{swing}" upper="{swing}" twist="{twist}" '
        f'effort="{effort}" velocity="100"/>',
    )


def _helpers(
    index: int, joint: Constraint, stops: list[Sequence[float]], at: Doubles, size: float
) -> list[str]:
    lever, ball, slabs = _LEVER * size, _BALL * size, ""
    for *normal, level in stops:
        origin = _origin(np.multiply(normal, lever * level - 1.5 * ball), quat.between((0, 0, 1), normal))
        slabs += f'<collision>{origin}<geometry><box size="{_numbers([ball] * 3)}"/></geometry></collision>'
    return [
        _link(f"{index}.tip", f'<collision><geometry><sphere radius="{ball}"/></geometry></collision>'),
        _joint(f"{index}.tip", "fixed", index, _origin((0, 0, lever))),
        _link(f"{index}.stop", slabs),
        _joint(f"{index}.stop", "fixed", joint.parent, _origin(at, joint.rest[3:])),
    ]


def _geometry(shape: Shape, obj: Path) -> str:
    if shape.type == "sphere":
        return f'<sphere radius="{shape.sizes[0]}"/>'
    if shape.type == "capsule":
        return f'<capsule radius="{shape.sizes[0]}" length="{shape.sizes[1]}"/>'
    if shape.type == "box":
        return f'<box size="{_numbers(2 * half for half in shape.sizes)}"/>'
    write_obj(shape, obj)
    return f'<mesh filename="{obj.name}"/>'


def _link(
    name: str,
    collision: str,
    mass: float = 0,
    inertia: Sequence[float] = (0, 0, 0),
    center: Iterable[float] = (0, 0, 0),
) -> str:
    xx, yy, zz = inertia
    return (
        f'<link name="{name}"><inertial>{_origin(center)}<mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>{collision}</link>'
    )


def _joint(child: str, kind: str, parent: int, content: str) -> str:
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{child}" type="{kind}">{ends}{content}</joint>'


def _origin(position: Iterable[float], rotation: Doubles | None = None) -> str:
    angles = (0, 0, 0) if rotation is None else _roll_pitch_yaw(rotation)
    return f'<origin xyz="{_numbers(position)}" rpy="{_numbers(angles)}"/>'


def _roll_pitch_yaw(rotation: Doubles) -> tuple[float, float, float]:
    """Exact also at a pitch of 90 degrees, where bones often are and pybullet's conversion rounds."""
    x, y, z, w = rotation.tolist()
    total, difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    pitch = 2 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - math.pi / 2
    return total - difference, pitch, total + difference


def _numbers(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)
