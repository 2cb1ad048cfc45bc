"""Paths and reachability on seeded random levels, against a visibility graph, Recast and controllers."""

import itertools
import json

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.navigation.levels import NOTHING, box, ground, length_of, points_along, wall
from tests.support import close, node, run, turn

RADIUS = 0.3
CELL = 0.1
SIDE = 6  # plots
PLOT = 3  # metres

RECAST = """
(async () => {
  const from = name => import(`${process.env.NODE_PATH}/recast-navigation/${name}.mjs`);
  const {init, NavMeshQuery} = await from("index"), {generateSoloNavMesh} = await from("generators");
  await init();
  const {corners, points} = JSON.parse(require("fs").readFileSync(0));
  const settings = {cs: 0.1, ch: 0.02, walkableRadius: 3, walkableHeight: 90, walkableClimb: 15};
  const indices = Array.from({length: corners.length / 3}, (_, index) => index);
  const query = new NavMeshQuery(generateSoloNavMesh(corners, indices, settings).navMesh);
  const ends = points.map(([x, y, z]) => ({x, y, z}));
  const reaches = (a, b) => {
    const last = query.computePath(a, b, {halfExtents: {x: 0.2, y: 0.2, z: 0.2}}).path.at(-1);
    return Math.hypot(last.x - b.x, last.z - b.z) < 0.1;
  };
  console.log(JSON.stringify(ends.map(a => ends.map(b => reaches(a, b)))));
})();
"""


def distances_to(points, slabs):
    """From each of (N, 2) points to each rectangle, given as complex middle, half size and direction."""
    middles, halves, directions = np.array(slabs).T
    local = (points[..., None] - middles) / directions
    return np.hypot((abs(local.real) - halves.real).clip(0), (abs(local.imag) - halves.imag).clip(0))


def outline(slab, grown, count):
    middle, half, direction = slab
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, count)) * np.pi / 2
    corners = np.array([half, -half.conjugate(), -half, half.conjugate()])[:, None]
    return (middle + direction * (corners + grown * np.exp(1j * angles))).ravel()


def scatter_slabs(random):
    """Walls at any angle, with gaps that are clearly wide enough."""
    slabs = []
    for _ in range(150):
        slab = (
            complex(*random.uniform(-10, 10, 2)),
            complex(random.uniform(0.3, 4), 0.25),
            np.exp(1j * random.uniform(0, 7)),
        )
        corners = outline(slab, 0, 1)
        edge = np.linspace(corners, np.roll(corners, 1), 40)
        if not slabs or distances_to(edge, slabs).min() > 1.2:
            slabs.append(slab)
            placed = eg.Transform(
                (slab[0].real, 1, slab[0].imag), turn((0, 1, 0), -np.angle(slab[2], deg=True))
            )
            esper.create_entity(placed, eg.Collider("box", size=(2 * slab[1].real, 3, 0.5)))
    return slabs


def shortest_distances(slabs, ends, radius):
    """Between all pairs of ends, for a disc. Chords cut its corners, so these are if anything too short."""
    places = np.concatenate([ends, *(outline(slab, radius, 3) for slab in slabs)])
    lengths = abs(places - places[:, None])
    for middle, half, direction in slabs:
        a = ((places - middle) / direction)[:, None]
        step = a.T - a + 1e-12 * (1 + 1j)
        for x, z in np.array([(0.92, 0), (0, 0.92), (0.7, 0.7)]) * radius:
            across = np.sort([(side * (half.real + x) - a.real) / step.real for side in (-1, 1)], axis=0)
            along = np.sort([(side * (half.imag + z) - a.imag) / step.imag for side in (-1, 1)], axis=0)
            lengths[
                np.maximum(across[0], along[0]).clip(0) < np.minimum(across[1], along[1]).clip(None, 1)
            ] = np.inf
    for via in range(len(places)):
        lengths = np.minimum(lengths, lengths[:, via, None] + lengths[via])
    return lengths[: len(ends), : len(ends)]


@pytest.mark.parametrize("seed", range(3))
def test_paths_keep_their_radius_and_are_within_a_twentieth_of_the_shortest(world, seed):
    random = np.random.default_rng(seed)
    ground(16)
    slabs = scatter_slabs(random)
    world.navigation.bake(radius=RADIUS)
    ends = random.uniform(-11, 11, (24, 2)) @ (1, 1j)
    ends = ends[distances_to(ends, slabs).min(axis=1) > 0.55]
    shortest = shortest_distances(slabs, ends, RADIUS)
    # The mesh keeps up to a cell more from walls, which a short way around the end of one would show.
    shortest_on_cells = shortest_distances(slabs, ends, RADIUS + CELL)
    ratios = []
    for a, b in itertools.combinations(range(len(ends)), 2):
        path = world.navigation.path(*[(end.real, 0, end.imag) for end in ends[[a, b]]])
        close(path[[0, -1]] @ (1, 0, 1j), ends[[a, b]])
        assert distances_to(points_along(path, 0.1) @ (1, 0, 1j), slabs).min() > RADIUS - 1e-3
        assert shortest[a, b] - 1e-6 <= length_of(path) <= 1.05 * shortest_on_cells[a, b]
        ratios.append(length_of(path) / shortest[a, b])
    assert np.percentile(ratios, 98) < 1.05


def build_plots(random):
    """Square plots at random heights, some with a wall between. Return the boxes, and each plot's middle."""
    heights = random.choice([0, 0.2, 0.4, 0.6, 1.2], (SIDE, SIDE), p=[0.3, 0.3, 0.2, 0.1, 0.1])
    boxes = []
    for (x, z), height in np.ndenumerate(heights):
        least = np.array([x * PLOT, -1, z * PLOT])
        boxes.append((least, np.add(least, (PLOT, 1 + height, PLOT))))
        for size in ((PLOT, 5, 0.3), (0.3, 5, PLOT)):
            if random.random() < 0.25:  # It may leave a gap, which is too narrow or is wide enough.
                gap = random.choice([0, 0.4, 1.5])
                boxes.append((least, least + size - np.equal(size, PLOT) * gap))
    for least, most in boxes:
        box(least, most)
    return boxes, np.array([((x + 0.5) * PLOT, y, (z + 0.5) * PLOT) for (x, z), y in np.ndenumerate(heights)])


@pytest.mark.parametrize("seed", range(2))
def test_reachability_is_that_of_recast_and_of_controllers(world, seed):
    boxes, middles = build_plots(np.random.default_rng(seed))
    world.navigation.bake()
    reached = np.array([[world.navigation.path(a, b) is not None for b in middles] for a in middles])
    assert 0.1 < reached.mean() < 0.9

    cube = eg.shapes.box(1).asset.meshes[0].primitives[0]
    corners = [least + (cube.positions[cube.triangles] + 0.5) * (most - least) for least, most in boxes]
    given = {"corners": np.ravel(corners).tolist(), "points": middles.tolist()}
    assert reached.tolist() == json.loads(node(RECAST, data=json.dumps(given).encode()))

    # Controllers try each border both ways, along the lane in which any gap is. They ignore each other.
    borders = np.argwhere(np.linalg.norm((middles - middles[:, None])[..., ::2], axis=2) == PLOT)
    starts, goals = middles[borders.T] + np.array([0.8, 0, 0.8])
    walkers = world.spawn_many(NOTHING, starts, eg.CharacterController(mask=["world"]))
    world.controllers.write(walkers, "walk", goals - starts)
    run(world, 1)
    walked = np.eye(len(middles), dtype=bool)
    walked[tuple(borders.T)] = (
        np.linalg.norm(world.transforms.read(walkers, "position") - goals, axis=1) < 0.3
    )
    assert reached.tolist() == np.linalg.matrix_power(walked & walked.T, len(middles)).tolist()


def test_points_stand_for_the_floor_near_them_but_not_for_floor_far_off(world):
    ground()
    wall(2)
    world.navigation.bake()
    navigation = world.navigation
    close(navigation.path((5, 1.5, -5), (5, 0, -0.21)), [(5, 0, -5), (5, 0, -0.5)], 1e-4)
    close(navigation.path((5, 0, 5), (5, 0, 5)), [(5, 0, 5)] * 2)
    assert navigation.path((5, 0, 5), (12, 0, 5)) is None
    assert navigation.path((5, 0, 5), (5, 9, 5)) is None
    close(navigation.nearest((500, 30, 5)), (9.6, 0, 5), 0.11)
    assert navigation.nearest((12, 0, 5), within=2) is None
    assert navigation.is_clear((0, 0, -5), (0.5, 0, 5))
    assert not navigation.is_clear((0, 0, -5), (1.8, 0, 5))


def test_random_points_are_reachable_and_even(world):
    ground()
    box((-10, 0, 2), (10, 3, 3))
    world.navigation.bake()
    points = np.array([world.navigation.random_point((0, 0, 0)) for _ in range(400)])
    assert points[:, 2].max() <= 1.7
    close(points.mean(axis=0), (0, 0, -4), 0.7)
    close(points.std(axis=0), np.array([19.3, 0, 11.3]) / 12**0.5, 0.4)
    near = np.array([world.navigation.random_point((0, 0, 0), 1) for _ in range(200)])
    close(np.linalg.norm(near, axis=1).mean(), 2 / 3, 0.05)
    assert world.navigation.random_point((50, 0, 0)) is None
