"""Against brute force."""

from itertools import combinations

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.kernels.physics.collision.distance import Convex, Pair, signed_gap
from ecs_gltf.kernels.physics.collision.points import ZERO, frame_of
from tests.support import close, rotation_matrix, turn


def posed(points, pose):
    return points @ rotation_matrix(pose[3:]).T + pose[:3]


def separations(a, b):
    """Along every direction that can be the best for two hulls: each way between corners and edges."""
    edges = [np.array([p - q for p, q in combinations(points, 2)]).reshape(-1, 3) for points in (a, b)]
    every, across = np.vstack(edges), (a[:, None] - b).reshape(-1, 3)
    ways = [
        across,
        np.cross(every[:, None], every),
        np.cross(every[:, None], np.cross(every[:, None], across)),
    ]
    ways = np.vstack([way.reshape(-1, 3) for way in ways])
    ways = ways[np.linalg.norm(ways, axis=1) > 1e-9]
    ways = np.vstack([ways, -ways]) / np.linalg.norm(np.vstack([ways, -ways]), axis=1, keepdims=True)
    return (ways @ a.T).min(axis=1) - (ways @ b.T).max(axis=1)


@pytest.mark.parametrize(("count", "other"), [(1, 3), (1, 6), (2, 2), (2, 3), (2, 6), (5, 3), (5, 6)])
def test_hulls(count, other):
    random = np.random.default_rng(count + 10 * other)
    errors = []
    for _ in range(100):
        a, b = (random.normal(size=(size, 3)) for size in (count, other))
        at = np.append(random.normal(size=3), turn(random.normal(size=3), 100))
        frame = frame_of(tuple(at[:3]), tuple(at[3:6]), at[6])
        pair = Pair(Convex(a, 0, count, ZERO), frame, ZERO, Convex(b, 0, other, ZERO))
        distance, point, normal = signed_gap(pair)
        a = posed(a, at)
        expected = separations(a, b).max()
        close((a @ normal).min() - (b @ normal).max(), distance, 1e-5)
        close(np.dot(point, normal), (b @ normal).max(), 1e-5)
        assert (distance > 0) == (expected > 0)
        errors.append(expected - distance)
        assert abs(errors[-1]) < 1e-7 or expected < 0
    assert np.quantile(errors, 0.9) < 1e-3  # An overlap's way out is short, if not always the shortest.


@pytest.mark.parametrize("height", [30, 0.2, 0.01])
def test_a_ball_over_a_vast_tilted_floor(world, height):
    tilt = turn((1, 0, 2), 25)
    esper.create_entity(eg.Transform(rotation=tilt), eg.Collider("box", size=(1e4, 2, 1e4)))
    (hit,) = world.physics.overlap(rotation_matrix(tilt) @ (1234, 1 + height, -77), 99)
    close(hit.distance, height, 1234 * 2**-22)  # The floor's rotation is in float32.
    close(hit.normal, rotation_matrix(tilt)[:, 1])


def test_a_mesh_gives_its_nearest_triangle(world):
    random = np.random.default_rng(0)
    corners = (random.uniform(-5, 5, (300, 1, 3)) + random.normal(0, 0.2, (300, 3, 3))).astype("f4")
    mesh = eg.MeshData([eg.Primitive({"POSITION": corners.reshape(-1, 3)})])
    esper.create_entity(eg.Collider("mesh", mesh=mesh))
    for point in random.uniform(-6, 6, (8, 1, 3)):
        (hit,) = world.physics.overlap(point[0], 9)
        close(hit.distance, min(separations(point, one).max() for one in corners))
