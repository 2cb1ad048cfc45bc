"""The calls that do to many entities what others do to one."""

import math
from dataclasses import dataclass, field

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, close, load_once, matrix, run, transform

BOX = eg.shapes.box(solid=False)


@dataclass
class Bag:
    items: list = field(default_factory=list)


def test_spawn_many_takes_all_that_spawn_does(world):
    random = np.random.default_rng(0)
    positions, rotations, scales = random.normal(size=(3, 3)), random.normal(size=(3, 4)), [[1], [2], [3]]
    parent = world.spawn(BOX, position=(5, 0, 0))
    roots = world.spawn_many(BOX, positions, Bag(["key"]), rotations=rotations, scales=scales, parent=parent)
    expected = [
        matrix((5, 0, 0)) @ matrix(*local) for local in zip(positions, rotations, scales, strict=True)
    ]
    close(world.transforms.read(roots, "world_matrix"), expected)
    world.get(roots[0], Bag).items.clear()
    assert [world.get(root, Bag).items for root in roots] == [[], ["key"], ["key"]]


@pytest.mark.parametrize(
    "options",
    [{"rotations": [(0, 0, 0, 1), (0, 0, 0, 0)]}, {"scales": [1, 2]}, {"rotations": np.ones((3, 4))}],
)
def test_a_bad_batch_spawns_nothing(world, options):
    with pytest.raises(ValueError, match=r"rotation|scales"):
        world.spawn_many(BOX, np.zeros((2, 3)), **options)
    assert not esper.get_component(eg.Transform)


@pytest.mark.physics
def test_every_ragdoll_of_a_batch_falls_as_the_first(world):
    roots = world.spawn_many(load_once(MANNEQUIN), [(3 * x, 0, 0) for x in range(3)])
    for root in roots:
        world.get(root, eg.Ragdoll).activate()
        world.physics.apply_impulse(world.find(root, "foot_l"), (0, 0, 9))
    run(world, 0.2)
    feet = world.transforms.read([world.find(root, "foot_l") for root in roots], "world_position")
    assert feet[0, 2] > 0.1
    close(feet - feet[0], [(0, 0, 0), (3, 0, 0), (6, 0, 0)], 0.01)


def test_a_large_wave_is_gone_after_a_step_and_its_rows_are_used_again(world):
    sizes = []
    for _ in range(3):
        roots = world.spawn_many(load_once(MANNEQUIN), np.zeros((120, 3)), eg.CharacterController())
        handles = [world.get(roots[-1], kind) for kind in (eg.Transform, eg.AnimationPlayer)]
        world.despawn_many([*roots, roots[0], world.find(roots[1], "head")])
        assert not any(map(esper.entity_exists, roots))
        world.step(DT)
        assert not esper.get_component(eg.Transform)
        for use in (lambda: handles[0].position, lambda: handles[1].play("Walk")):  # noqa: B023
            with pytest.raises(eg.DespawnedError):
                use()
        run(world, 0.1)
        sizes.append(world._storage.transforms.end)
    assert len(set(sizes)) == 1


def test_facing_many_is_facing_each(world):
    random = np.random.default_rng(1)
    parent = world.spawn(BOX, rotation=random.normal(size=4), scale=(-2, 2, 2))
    many, each = (world.spawn_many(BOX, np.zeros((5, 3)), parent=parent) for _ in range(2))
    directions, limits = random.normal(size=(5, 3)), [0, 0.2, 0.5, 4, 4]
    world.transforms.face(many, directions, limits)
    for entity, direction, limit in zip(each, directions, limits, strict=True):
        transform(world, entity).face(direction, limit)
    fronts = world.transforms.read(many, "front")
    close(fronts, [transform(world, entity).front for entity in each])
    close(np.arctan2(fronts[3:, 0], fronts[3:, 2]), np.arctan2(directions[3:, 0], directions[3:, 2]))


@pytest.mark.parametrize("radius", [0, 1.5, 30])
def test_pairs_within_a_radius_are_those_of_brute_force(world, radius):
    points = np.random.default_rng(2).integers(0, 8, (70, 3))
    roots = world.spawn_many(BOX, points)
    near = np.linalg.norm(points[:, None] - points, axis=2) <= radius
    for others, expected in ((None, near & ~np.eye(70, dtype=bool)), (roots[:9], near[:, :9])):
        found = np.transpose(world.transforms.pairs_within(roots, radius, others))
        assert sorted(found.tolist()) == np.argwhere(expected).tolist()


def test_walks_and_parameters_are_those_of_the_components(world):
    world.spawn(eg.shapes.plane())
    roots = world.spawn_many(load_once(MANNEQUIN), [(0, 0, 0), (5, 9, 0)], eg.CharacterController())
    players = [world.get(root, eg.AnimationPlayer) for root in roots]
    players[1].play(eg.BlendSpace("other", {"Idle": 0, "Walk": 1}))
    for player in players:
        player.play(eg.BlendSpace("speed", {"Idle": 0, "Walk": 1}))
    world.controllers.write(roots, "walk", [(0, 0, 0.1), (3, 0, 4)])
    run(world, 0.1)
    world.parameters.write(roots, "speed", world.controllers.read(roots, "speed"))
    close([player.parameters["speed"] for player in players], (0.1, 5), 1e-4)
    assert world.controllers.read(roots, "grounded").tolist() == [True, False]
    controllers = [world.get(root, eg.CharacterController) for root in roots]
    assert controllers[0].walk == (0, 0, 0.1)
    close(world.controllers.read(roots, "velocity"), [controller.velocity for controller in controllers])
    esper.add_component(roots[0], eg.CharacterController(walk=(1, 0, 0)))
    close(world.controllers.read(roots[::-1], "walk"), [(3, 0, 4), (1, 0, 0)])
    with pytest.raises(ValueError, match="number 1"):
        world.parameters.write(roots, "speed", [7, math.nan])
    close(world.parameters.read(roots, "speed"), (0.1, 5), 1e-4)
    with pytest.raises(KeyError, match="sped"):
        world.parameters.read(roots, "sped")
    esper.remove_component(roots[1], eg.CharacterController)
    with pytest.raises(KeyError, match="has no CharacterController"):
        world.controllers.read(roots, "walk")


@pytest.mark.physics
def test_velocities_are_each_entitys_velocity(world):
    entities = [world.spawn(eg.shapes.box(mass=1)), world.spawn(eg.shapes.box(), position=(5, 0, 0))]
    entities += world.spawn_many(
        load_once(MANNEQUIN), [(9, 0, 0), (12, 0, 0)], eg.CharacterController(walk=(0, 0, 1))
    )
    for _ in range(2):
        run(world, 0.2)
        velocities = world.physics.velocities(entities)
        close(velocities, [*map(world.physics.velocity, entities)])
        assert velocities.any(axis=1).tolist() == [True, False, True, True]
        world.get(entities[-1], eg.Ragdoll).activate()
