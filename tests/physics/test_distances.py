"""Against brute force."""

from itertools import combinations

import numpy as np
import pytest

from ecs_gltf.physics.backend import Shape
from ecs_gltf.physics.distances import Distances
from tests.support import close, rotation_matrix, turn

STILL = np.array([0.0, 0, 0, 1])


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
    random, distances, errors = np.random.default_rng(count + 10 * other), Distances(), []
    for _ in range(200):
        a, b = (random.normal(size=(size, 3)) for size in (count, other))
        at, there = (np.append(random.normal(size=3), turn(random.normal(size=3), 100)) for _ in range(2))
        (gap,) = distances.gaps(
            Shape("convex", STILL, points=a), at, Shape("convex", STILL, points=b), there, 99
        )
        a, b = posed(a, at), posed(b, there)
        expected = separations(a, b).max()
        close((a @ gap.normal).min() - (b @ gap.normal).max(), gap.distance, 1e-5)
        close(np.dot(gap.point, gap.normal), (b @ gap.normal).max(), 1e-5)
        assert (gap.distance > 0) == (expected > 0)
        errors.append(expected - gap.distance)
        assert abs(errors[-1]) < 1e-7 or expected < 0
    assert np.quantile(errors, 0.9) < 1e-3  # An overlap's way out is short, if not always the shortest.


@pytest.mark.parametrize("height", [30, 0.2, 0, -0.01])
def test_a_capsule_over_a_vast_tilted_floor(height):
    tilt, floor = turn((1, 0, 2), 25), Shape("box", STILL, (5000, 1, 5000))
    at = np.append(rotation_matrix(tilt) @ (1234, 1 + height, -77), tilt)
    (gap,) = Distances().gaps(Shape("capsule", STILL, (0.3, 2)), at, floor, [0, 0, 0, *tilt], 99)
    close([gap.distance, *gap.normal], [height - 0.3, *rotation_matrix(tilt)[:, 1]], 1e-5)


def test_a_mesh_gives_each_triangle_within_reach():
    random = np.random.default_rng(0)
    corners = random.uniform(-5, 5, (3000, 1, 3)) + random.normal(0, 0.2, (3000, 3, 3))
    mesh = Shape("mesh", STILL, points=corners.reshape(-1, 3), triangles=np.arange(9000).reshape(-1, 3))
    gaps = Distances().gaps(Shape("sphere", STILL, (0.5,)), [1, 2, 0, *STILL], mesh, [0, 0, 0, *STILL], 2)
    expected = np.sort([separations(np.array([[1, 2, 0]]), one).max() - 0.5 for one in corners])
    close(sorted(gap.distance for gap in gaps), expected[expected <= 2])
    assert len(gaps) > 64
