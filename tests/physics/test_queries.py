"""Rays, casts and overlaps in seeded random scenes, against brute force and against Rapier's own rays."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_distances import separations
from tests.support import MANNEQUIN, close, load_once, place, rotation_matrix, run, transform

CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
DOWN = (0, -1, 0)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def mesh_of(points, **options):
    return eg.MeshData([eg.Primitive({"POSITION": np.reshape(points, (-1, 3))}, **options)])


def posed(world, entity, points):
    matrix = transform(world, entity).world_matrix.astype(float)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def scatter(random, collider, motion="static"):
    placed = eg.Transform(random.uniform(-6, 6, 3), random.normal(size=4))
    return esper.create_entity(placed, collider, eg.RigidBody(motion))


def random_rays(random, count):
    origins = random.uniform(-9, 9, (count, 3))
    return origins, unit(random.uniform(-5, 5, (count, 3)) - origins)


def test_rays_agree_with_rapiers_on_every_kind_of_shape(world):
    rapier = pytest.importorskip("rapier3d")
    shapes = rapier.SharedShape
    random = np.random.default_rng(0)
    theirs = rapier.PhysicsWorld()
    entities = {}
    for number in range(90):
        r, h = random.uniform(0.2, 0.9, 2)
        points = random.normal(0, 0.6, (12, 3)).astype("f4")
        ours, shape = [
            (eg.Collider("sphere", radius=r), shapes.ball(r)),
            (eg.Collider("capsule", radius=r, height=2 * h), shapes.capsule_y(h, r)),
            (eg.Collider("box", size=(2 * r, 2 * h, 1)), shapes.cuboid(r, h, 0.5)),
            (eg.Collider("cylinder", radius=r, height=2 * h), shapes.cylinder(h, r)),
            (eg.Collider("convex", mesh=mesh_of(points)), shapes.convex_hull(points)),
            (
                eg.Collider("mesh", mesh=mesh_of(points)),
                shapes.trimesh(points, np.arange(12, dtype="u4").reshape(4, 3)),
            ),
        ][number % 6]
        entity = scatter(random, ours, "kinematic" if number % 5 == 0 else "static")
        pose = rapier.Isometry3(place(world, entity).tolist(), transform(world, entity).rotation.tolist())
        entities[theirs.add_collider(rapier.Collider.new(shape).position(pose))] = entity
    theirs.step()
    origins, directions = random_rays(random, 1500)
    hits = world.physics.raycast_many(origins, directions, 20)
    compared = grazes = 0
    for at, (origin, direction) in enumerate(zip(origins.tolist(), directions.tolist(), strict=True)):
        found = theirs.query_pipeline.cast_ray(rapier.Ray(origin, direction), 20, True)
        if found is None:
            assert hits[at] is None
        elif found[1] > 0:  # It did not start inside a shape, which only Rapier counts as a hit.
            if hits.entity[at] == entities[found[0]] and abs(hits.distance[at] - found[1]) < 2e-3:
                compared += 1
            else:  # In float32, Rapier takes a near miss of a curved shape for a hit.
                assert world.physics.spherecast(origin, direction, 20, 1e-3).entity == entities[found[0]]
                grazes += 1
    assert grazes <= 2
    assert compared > 700


def ray_distances(origins, directions, corners):
    """From each ray to each triangle, by Cramer's rule."""
    a, b, c = corners.swapaxes(0, 1)
    matrices = np.stack(np.broadcast_arrays(-directions[:, None], b - a, c - a), axis=-1)
    t, u, v = np.moveaxis(np.linalg.solve(matrices, (origins[:, None] - a)[..., None])[..., 0], -1, 0)
    return np.where((t > 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


def test_rays_agree_with_brute_force_while_things_come_move_and_go(world):
    random = np.random.default_rng(1)
    corners = random.normal(0, 0.8, (3, 3, 3)).astype("f4")
    soup = eg.Collider("mesh", mesh=mesh_of(corners))
    living = [scatter(random, soup) for _ in range(60)]
    for round_ in range(45):
        for _ in range((1, 1, 40)[round_ % 3]):
            action = random.integers(4)
            entity = living[random.integers(len(living))]
            if action == 0:
                living.append(scatter(random, soup, random.choice(["static", "kinematic"])))
            elif action == 1 and not transform(world, entity).children:
                living.remove(entity)
                world.despawn(entity)
            elif action == 2 and entity != living[0] and transform(world, living[0]).parent is None:
                world.set_parent(entity, living[0], keep_world=True)
            else:
                transform(world, entity).position = random.uniform(-6, 6, 3)
        if round_ % 7 == 0:
            world.step(0.01)
        origins, directions = random_rays(random, 40)
        every = np.concatenate([posed(world, entity, corners) for entity in living])
        expected = ray_distances(origins, directions, every)
        hits = world.physics.raycast_many(origins, directions, math.inf)
        close(hits.distance, expected.min(axis=1), 2e-3)
        assert hits.entity[hits.hit].tolist() == [living[at // 3] for at in expected.argmin(axis=1)[hits.hit]]


@pytest.mark.parametrize("form", ["box", "capsule", "sphere"])
def test_casts_and_overlaps_agree_with_brute_force(world, form):
    random = np.random.default_rng(2)
    solids = {}
    for number in range(24):
        points = random.normal(0, 1.3, (4 - number % 2, 3)).astype("f4")
        collider = eg.Collider("mesh" if number % 2 else "convex", mesh=mesh_of(points, mode="triangle_fan"))
        entity = scatter(random, collider)
        solids[entity] = posed(world, entity, points)
    physics = world.physics
    core, radius, sizes, cast, overlap = {
        "box": (CORNERS * (1, 2, 0.5), 0, [(1, 2, 0.5)], physics.boxcast, physics.overlap_box),
        "capsule": (
            np.array([(0, -1, 0), (0, 1, 0)]),
            0.4,
            [0.4, 2],
            physics.capsulecast,
            physics.overlap_capsule,
        ),
        "sphere": (np.zeros((1, 3)), 0.7, [0.7], physics.spherecast, physics.overlap),
    }[form]

    def gap(entity, centre, turned):
        if np.linalg.norm(solids[entity] - centre, axis=1).min() > 5:
            return 1.0
        return separations(turned + centre, solids[entity]).max() - radius

    met = 0
    for origin, direction in zip(*random_rays(random, 6 if form == "box" else 14), strict=True):
        turn = {} if form == "sphere" else {"rotation": random.normal(size=4)}
        turned = core @ rotation_matrix(turn.get("rotation", (0, 0, 0, 1))).T
        if overlap(origin, *sizes, **turn) or not (hit := cast(origin, direction, 25, *sizes, **turn)):
            continue
        met += 1
        end = origin + direction * hit.distance
        close(gap(hit.entity, end, turned), 0, 1e-4)
        close(separations(hit.point[None], solids[hit.entity]).max(), 0, 1e-4)
        assert not any(
            overlap(origin + direction * along, *sizes, **turn)
            for along in np.arange(0, hit.distance - 1e-3, 0.1)
        )
        inside = end + direction * 0.5
        found = overlap(inside, *sizes, **turn)
        assert {one.entity for one in found} == {
            entity for entity in solids if gap(entity, inside, turned) < 0
        }
        close(
            [one.distance for one in found],
            [max(separations(inside[None], solids[one.entity]).max(), 0) for one in found],
            1e-4,
        )
    assert met >= 3


def test_many_rays_are_single_rays_on_any_number_of_threads():
    results = []
    for threads in (1, 2):
        with eg.World(threads=threads) as world:
            world.spawn(eg.shapes.plane(), eg.Tags("floor"))
            random = np.random.default_rng(3)
            roots = world.spawn_many(load_once(MANNEQUIN), random.uniform(-4, 4, (40, 3)) * (1, 0, 1))
            for root in roots:
                world.get(root, eg.AnimationPlayer).play("Run")
            run(world, 0.2)
            casters = roots * 25
            origins = world.transforms.read(casters, "position") + np.array([0, 1.2, 0])
            directions = random.normal(size=(1000, 3)) * (1, 0.2, 1)
            hits = world.physics.raycast_many(origins, directions, 9, casters=casters, ignore=roots[0])
            for at in range(0, 1000, 7):
                one = world.physics.raycast(origins[at], directions[at], 9, ignore=[casters[at], roots[0]])
                assert (one and one.entity) == (hits[at] and hits[at].entity)
                assert one is None or world.find_above(one.entity, eg.Ragdoll) not in (casters[at], roots[0])
                close(one.point if one else 0, hits.point[at], 1e-9)
            results.append(hits.distance)
    assert 200 < np.isfinite(results[0]).sum() < 1000
    assert np.array_equal(*results)


def test_a_character_that_moves_between_rays_is_found_where_it_is(world):
    roots = world.spawn_many(load_once(MANNEQUIN), [(x, 0, 0) for x in range(9)])
    for step in range(1, 30):
        root = roots[step % 9]
        before = np.add(place(world, root), (0, 5, 0))
        transform(world, root).position += (0, 0, 3)
        assert world.physics.raycast(before, DOWN, 9) is None
        assert world.physics.raycast(np.add(before, (0, 0, 3)), DOWN, 9).entity == world.find(root, "head")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([(0, 0, 0)] * 2, [DOWN, (0, 0, 0)], 1), r"\(0, 0, 0\), as number 1"),
        (([(0, 0, 0), (0, math.nan, 0)], DOWN, 1), "origins must be finite, but number 1"),
        (([(0, 0, 0)] * 2, [DOWN] * 3, 1), r"directions must have shape \(2, 3\).* not \(3, 3\)"),
        (([(0, 0, 0)] * 2, DOWN, [1, 2, 3]), r"max_distance must have shape \(2,\)"),
        (([(0, 0, 0)] * 2, DOWN, [1, -2]), "at least 0, but number 1"),
        (([(0, 0, 0)] * 2, DOWN, math.nan), "max_distance must be finite"),
    ],
)
def test_bad_rays_are_refused(world, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        world.physics.raycast_many(*arguments)


def test_no_rays_and_no_colliders(world):
    assert len(world.physics.raycast_many([], DOWN, 1)) == 0
    assert world.physics.raycast_many((0, 0, 0), [DOWN] * 2, 1).hit.tolist() == [False, False]
