"""Creates the pybullet body of a tree, with its materials and its rules of collision."""

from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import FREE, NO_TURN, TIME_STEP, BodySettings, Shape, Vector
from ecs_gltf.physics.backends.bullet.client import Client, bullet
from ecs_gltf.physics.backends.bullet.materials import friction_factor
from ecs_gltf.physics.backends.bullet.trees import Tree
from ecs_gltf.physics.backends.bullet.urdf import Z_ALONG_X, Z_ALONG_Y, shapes_by_link, write_obj, write_urdf

Links = list[dict[int, list[Shape]]]  # for each body: its links by Bullet's index, and their shapes
# On a multibody the drag grows with the square of the speed, and on a rigid body in proportion.
# A jointed body needs more, or a fast spin feeds itself.
_SPIN_DAMPING = 0.04
_JOINTED_SPIN_DAMPING = 0.5
_ALONG_Z = {"capsule": bullet.GEOM_CAPSULE, "cylinder": bullet.GEOM_CYLINDER}
_FASTEST = 2000  # m/s. A multibody's own cap is 100, which only joints need.
_UNYIELDING = 1e12  # A hinge's limit gives way at 100 N·m·s by default, which a giant's knee exceeds.
# Bullet adds the push that undoes penetration to a bounce, and takes away the braking before contact.
# This makes the first tiny, and turns the second off.
_BOUNCY = {"contactStiffness": 5e6 / TIME_STEP, "contactDamping": 1e9, "contactProcessingThreshold": 0}
# N/m and N·s/m. An unyielding arm that presses a body onto its straight joints makes it blow up.
_SOFT = {"contactStiffness": 2e4, "contactDamping": 300}
# The second keeps bodies from catching on inner edges. It works from the front, and only on a multibody.
_SMOOTH_MESH = bullet.GEOM_FORCE_CONCAVE_TRIMESH | bullet.GEOM_CONCAVE_INTERNAL_EDGE


def _only_shape(settings: BodySettings) -> Shape | None:
    """Return a body's shape if it has just one, whose centre and axes are those of its mass."""
    if len(settings.shapes) != 1 or any((shape := settings.shapes[0]).pose[:3]):
        return None
    if settings.inertia is None or shape.geometry.points is not None:
        return shape
    axes = quat.to_matrix(shape.pose[3:])
    inertia = axes.T @ settings.inertia @ axes
    return shape if abs(np.triu(inertia, 1)).max() <= 1e-6 * np.diag(inertia).min() else None


def is_rigid(tree: Tree) -> bool:
    """Return whether a tree can be a rigid body: cheaper than a multibody, but it needs mass to move."""
    settings = tree.bodies[0].settings
    shape = None if tree.joints or settings.motion == "kinematic" else _only_shape(settings)
    return shape is not None and (bool(settings.mass) or shape.geometry.points is None)


def inertial_axes(tree: Tree) -> Doubles:
    """Return the `(N, 4)` rotations from each body's frame to Bullet's, which has its principal axes."""
    axes = np.array([_principal_axes(body.settings) for body in tree.bodies])
    for joint in tree.joints:
        if joint.settings.swing:  # Bullet measures a ball and socket in that frame too.
            axes[joint.second] = quat.multiply(joint.second_frame[3:], Z_ALONG_X[3:])
    return axes


def _principal_axes(settings: BodySettings) -> Vector | Doubles:
    shape = _only_shape(settings)
    if shape and shape.geometry.points is None:
        return quat.multiply(shape.pose[3:], Z_ALONG_Y[3:] if shape.geometry.type in _ALONG_Z else NO_TURN)
    return NO_TURN if settings.inertia is None else settings.principal_inertia()[1]


def load(client: Client, tree: Tree, axes: Doubles) -> tuple[int, Links]:
    """Create a tree's body, given its `inertial_axes`, and return Bullet's id for it and its links."""
    all_settings = [body.settings for body in tree.bodies]
    first = all_settings[0]
    inertias = np.array([np.zeros((3, 3)) if one.inertia is None else one.inertia for one in all_settings])
    moments = np.einsum("nji,njk,nki->ni", matrices := quat.to_matrix(axes), inertias, matrices)
    shape = None if tree.joints else _only_shape(first)
    with TemporaryDirectory() as folder:
        if shape:
            made = _create_shape(client, shape, axes[0], Path(folder))
            body = client.createMultiBody(first.mass, made, useMaximalCoordinates=is_rigid(tree))
        else:
            flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES
            flags |= bullet.URDF_USE_IMPLICIT_CYLINDER
            flags |= bullet.URDF_USE_SELF_COLLISION if tree.joints else 0
            path = write_urdf(tree, axes, moments, Path(folder))
            body = client.loadURDF(path, flags=flags, useFixedBase=not first.mass)
    if shape and first.mass:
        client.changeDynamics(body, -1, mass=first.mass, localInertiaDiagonal=moments[0].tolist())
    if shape and first.mass and not shape.material.bounce:  # A sweep would stop a bouncy ball dead.
        client.changeDynamics(body, -1, ccdSweptSphereRadius=shape.geometry.thickness / 2)
    usual = all(one.angular_damping is None for one in all_settings)
    drag = _JOINTED_SPIN_DAMPING if len(tree.joints) > 1 else _SPIN_DAMPING * usual
    fastest = 100 if tree.joints else _FASTEST
    client.changeDynamics(body, -1, linearDamping=0, angularDamping=drag, maxJointVelocity=fastest)

    # Bullet reorders links.
    named = {client.getJointInfo(body, n)[12].decode(): n for n in range(client.getNumJoints(body))}
    named["0/0"] = -1
    links = [
        {named[f"{place}/{n}"]: shapes for n, shapes in enumerate(shapes_by_link(settings))}
        for place, settings in enumerate(all_settings)
    ]
    for settings, own in zip(all_settings, links, strict=True):
        for index, shapes in own.items() if settings.shapes else ():
            client.changeDynamics(body, index, **_material(settings, shapes[0]))
    if tree.joints:
        _set_rules(client, body, tree, links, named)
    return body, links


def _create_shape(client: Client, shape: Shape, axes: Doubles, folder: Path) -> int:
    """Create a collision shape and return its id. A flush box stays whole, since that slides best here."""
    geometry = shape.geometry if shape.geometry.points is None else shape.exposed or shape.geometry
    create = client.createCollisionShape
    sizes = geometry.sizes
    if geometry.points is not None:
        points = quat.rotate(quat.multiply(quat.inverse(axes), shape.pose[3:]), geometry.points)
        path = write_obj(points, geometry.triangles, folder / "shape.obj")
        return int(create(bullet.GEOM_MESH, fileName=path, flags=_SMOOTH_MESH * (geometry.type == "mesh")))
    if geometry.type == "box":
        return int(create(bullet.GEOM_BOX, halfExtents=sizes))
    return int(
        create(_ALONG_Z.get(geometry.type, bullet.GEOM_SPHERE), radius=sizes[0], height=sum(sizes[1:2]))
    )


def _material(settings: BodySettings, shape: Shape) -> dict[str, float]:
    material = {"lateralFriction": friction_factor(shape.material), "restitution": shape.material.bounce}
    if shape.exposed:  # Or a body is braked by the next piece's edge before it gets there.
        material["contactProcessingThreshold"] = 0
    return material | (_SOFT if settings.soft else _BOUNCY if settings.mass and shape.material.bounce else {})


def _set_rules(client: Client, body: int, tree: Tree, links: Links, named: dict[str, int]) -> None:
    """Set the limits of hinges, and which links of a tree collide. Such a rule overrides the filter bits."""
    apart = [pair for own in links for pair in combinations(own, 2)]
    apart += [pair for first, second in tree.ignored for pair in product(links[first], links[second])]
    for _, settings, first, second, *_ in tree.joints:
        apart += [*product(links[first], links[second])][1:]  # Bullet knows of the first.
        if not settings.swing and settings.twist != FREE:
            least, most = settings.twist
            limits = {"jointLowerLimit": least, "jointUpperLimit": most, "jointLimitForce": _UNYIELDING}
            client.changeDynamics(body, named[f"{second}/0"], **limits)
        if helpers := [named[name] for name in (f"{second}/tip", f"{second}/stop") if name in named]:
            for helper in helpers:
                client.setCollisionFilterGroupMask(body, helper, 0, 0)
                client.changeDynamics(body, helper, lateralFriction=0)
            client.setCollisionFilterPair(body, body, *helpers, 1)
    for pair in apart:
        client.setCollisionFilterPair(body, body, *pair, 0)
