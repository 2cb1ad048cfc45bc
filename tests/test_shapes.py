import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import close, place, run

pytestmark = pytest.mark.physics

SOLIDS = [
    (eg.shapes.box((1, 2, 3)), 6),
    (eg.shapes.sphere(2), 4 / 3 * math.pi * 8),
    (eg.shapes.capsule(0.5, 2), math.pi * 0.25 * (2 + 4 / 3 * 0.5)),
    (eg.shapes.cylinder(0.5, 2), math.pi / 2),
]


@pytest.mark.parametrize(("prefab", "volume"), SOLIDS)
def test_the_mesh_is_closed_faces_outwards_and_lies_on_the_collider(world, prefab, volume):
    surface = prefab.asset.meshes[0].primitives[0]
    a, b, c = surface.positions[surface.triangles.T]
    assert (np.cross(a, b) * c).sum() / 6 == pytest.approx(volume, rel=0.02)
    assert (
        (np.cross(b - a, c - a) * surface.attributes["NORMAL"][surface.triangles[:, 0]]).sum(axis=1) > 0
    ).all()
    world.spawn(prefab)
    for point in ((a + b + c) / 3)[::7]:
        close(world.physics.raycast(point * 3, -point, 20).point, point, 0.03)


def test_shapes_with_a_mass_land_on_the_plane(world):
    world.spawn(eg.shapes.plane(20))
    crate = world.spawn(eg.shapes.box(0.5, mass=5), position=(9, 2, 0))
    ball = world.spawn(eg.shapes.sphere(0.4, mass=1), position=(0, 2, 0))
    ghost = world.spawn(eg.shapes.box(solid=False), position=(0, 0.5, 0))
    run(world, 2)
    heights = [
        place(world, world.find(root, name))[1]
        for root, name in ((crate, "box"), (ball, "sphere"), (ghost, "box"))
    ]
    close(heights, (0.25, 0.4, 0.5), 0.01)


@pytest.mark.parametrize(
    "make",
    [
        lambda: eg.shapes.box((1, 0, 1)),
        lambda: eg.shapes.sphere(-1),
        lambda: eg.shapes.capsule(1, math.nan),
        lambda: eg.shapes.plane((1, 2, 3)),
        lambda: eg.shapes.box(mass=1, solid=False),
        lambda: eg.shapes.box(material=(1, 0, 0)),
    ],
)
def test_impossible_shapes_are_refused(make):
    with pytest.raises(ValueError, match="must be"):
        make()
