"""`spawn` returns the root, so the root of an instance that is one prop goes with it."""

import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import CUBE
from tests.support import close, matrix, place, prefab, run, transform, turn

pytestmark = pytest.mark.physics

OFFSET, TILT, TURN = (0, 0.5, 0), turn((1, 0, 0), 30), turn((0, 1, 0), 90)


def crate(**more):
    return eg.Node(name="crate", collider=CUBE, rigid_body=eg.RigidBody(mass=1), **more)


def tumbled(world, nodes, **placing):
    root = world.spawn(prefab(nodes), position=(2, 5, 0), **placing)
    body = world.find(root, "crate")
    world.physics.set_velocity(body, (3, -4, 0), (1, 0.5, 1))
    run(world, 1)
    return root, body


@pytest.mark.parametrize("scale", [1, 2, (-1, 1, 1), (2, 1, 1)], ids=str)
def test_a_teleport_with_a_rotation_puts_it_as_if_spawned_there(space, scale):
    root, body = tumbled(space, [crate(position=OFFSET, rotation=TILT)], scale=scale)
    space.physics.teleport(root, (0, 1, 0), TURN)
    run(space, 0.2)
    close(transform(space, body).world_matrix, matrix((0, 1, 0), TURN, scale) @ matrix(OFFSET, TILT), 1e-3)


def test_a_teleport_without_one_leaves_it_turned_as_it_is(space):
    root, body = tumbled(space, [crate(position=OFFSET)])
    before = np.array(transform(space, body).world_matrix[:3, :3])
    space.physics.teleport(root, (0, 1, 0))
    run(space, 0.2)
    close([place(space, root), place(space, body)], [(0, 1, 0), (0, 1, 0) + before @ OFFSET], 1e-4)
    close(transform(space, body).world_matrix[:3, :3], before, 1e-4)


def test_a_teleported_level_keeps_its_props_where_they_lie(space):
    root, body = tumbled(space, [crate(), eg.Node(position=(0, 9, 0), collider=CUBE)])
    before = place(space, body)
    space.physics.teleport(root, (12, 5, 0))
    close(place(space, body) - before, (10, 0, 0), 1e-4)


def test_a_teleported_parent_does_not_fetch_a_prop_from_another_file(space):
    parent = space.spawn(prefab([eg.Node()]))
    _, body = tumbled(space, [crate()], parent=parent)
    before = place(space, body)
    space.physics.teleport(parent, (10, 0, 0))
    close(place(space, body) - before, (10, 0, 0), 1e-4)


@pytest.mark.parametrize(
    ("grab", "children", "height"),
    [(None, [], 0.5), ("grab_here", [], 0.3), ("grab_here", [1], -0.2)],
    ids=["by its origin", "by a grip beside it", "by a grip on it"],
)
def test_it_is_held_as_its_file_has_it(space, grab, children, height):
    grip = eg.Node(position=(0, 0.2, 0), components=[eg.Tags("grab_here")])
    root, body = tumbled(space, [crate(position=OFFSET, children=children), grip])
    hand = space.spawn(prefab([eg.Node()]), position=(7, 1, 0), rotation=TILT)
    space.attach(root, hand, grab=grab)
    run(space, 0.2)
    close(transform(space, body).world_matrix, matrix((7, 1, 0), TILT) @ matrix((0, height, 0)), 1e-4)


def test_a_refused_attach_leaves_it_where_it_lies(space):
    root, body = tumbled(space, [crate()])
    before = place(space, body)
    with pytest.raises(ValueError, match=r"below|cycle"):
        space.attach(root, body, grab=None)
    close(place(space, body), before)
