import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, close, load_once, matrix, rotation_matrix, transform, turn

X, Y, Z = np.eye(3)
SHARES = np.linspace(0, 1, 5)
POINTS = np.array([(0.3, 1.2, 0.1)] * 5)
ELBOW = Y


def arm(bend, **placing):
    """One point five times, with ever more of its weight on a forearm that has turned."""
    upper = esper.create_entity(eg.Transform(**placing))
    lower = esper.create_entity(eg.Transform(ELBOW, bend, parent=upper))
    weights = np.column_stack([1 - SHARES, SHARES, 0 * SHARES, 0 * SHARES])
    attributes = {"POSITION": POINTS, "NORMAL": [X] * 5, "JOINTS_0": [(0, 1, 0, 0)] * 5, "WEIGHTS_0": weights}
    mesh = eg.Mesh(eg.MeshData([eg.Primitive(attributes, mode="points")]))
    return esper.create_entity(
        mesh, eg.Skin([upper, lower], [np.eye(4), matrix(-ELBOW)], dual_quaternion=True)
    )


@pytest.mark.parametrize(("axis", "degrees"), [(Y, 170), (Y, -170), (Z, 120), ((1, 2, 3), 60)])
@pytest.mark.parametrize("scale", [1, 0.01, (-2, 2, 2)])
def test_a_vertex_goes_round_its_joint_and_keeps_its_distance(world, axis, degrees, scale):
    placing = {"position": (3, 2, 1), "rotation": turn((1, 0, 1), 200), "scale": scale}
    entity, to_world = arm(turn(axis, degrees), **placing), matrix(**placing)
    turns = [rotation_matrix(turn(axis, 0) * (1 - share) + turn(axis, degrees) * share) for share in SHARES]
    expected = np.array([to_world[:3, :3] @ (one @ (POINTS[0] - ELBOW) + ELBOW) for one in turns])
    close(world.vertices(entity), expected + to_world[:3, 3])
    close(world.normals(entity), [to_world[:3, :3] @ one @ X / abs(np.ravel(scale)[0]) for one in turns])


def test_it_can_be_switched_and_bounds_and_reloads_go_along(world):
    model = eg.load(MANNEQUIN)
    root, plain = world.spawn(model), world.spawn(load_once(MANNEQUIN))
    body, random = world.find(root, "Body"), np.random.default_rng(0)
    world.get(body, eg.Skin).dual_quaternion = True
    world.reload(model)
    assert world.get(body, eg.Skin).dual_quaternion
    for _ in range(10):
        for joint in world.get(body, eg.Skin).joints:
            rotation = turn(random.normal(size=3), random.uniform(0, 170))
            for own in (joint, world.find(plain, world.get(joint, eg.Name))):
                transform(world, own).rotation = rotation
        points, box = world.vertices(body), world.bounds(root)
        assert ((box.min <= points) & (points <= box.max)).all()
    linear = world.vertices(world.find(plain, "Body"))
    assert abs(points - linear).max() > 0.01
    world.get(body, eg.Skin).dual_quaternion = False
    close([world.vertices(body)[:2], world.bounds(root)], [linear[:2], world.bounds(plain)])
