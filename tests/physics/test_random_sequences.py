"""Seeded sequences of all that game code can do to bodies. The engine must agree with the scene."""

import random

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import bodies_in_engine
from tests.support import MANNEQUIN, PLAYGROUND, load_once, transform

pytestmark = pytest.mark.physics

KINDS = (eg.Collider, eg.RigidBody, eg.JointLimit, eg.Ragdoll, eg.Joint, eg.Transform, eg.CharacterController)


class Game(esper.Processor):
    def __init__(self, world, seed):
        self.world, self.chance = world, random.Random(seed)

    def pick(self, kind=eg.Transform):
        found = sorted(e for e, _ in esper.get_components(kind, eg.Transform) if esper.entity_exists(e))
        return self.chance.choice(found) if found else None

    def vector(self, reach=3):
        return [self.chance.uniform(-reach, reach) for _ in range(3)]

    def act(self):
        world, chance = self.world, self.chance
        entity, other, body, doll = self.pick(), self.pick(), self.pick(eg.Collider), self.pick(eg.Ragdoll)
        action = chance.randrange(20) if body and doll else chance.randrange(2)
        if action == 0:
            root = world.spawn(
                load_once(MANNEQUIN if chance.random() < 0.8 else PLAYGROUND), position=self.vector()
            )
            if player := esper.try_component(root, eg.AnimationPlayer):
                player.play(chance.randrange(4))
        elif action == 1:
            ball = eg.Collider("sphere", radius=0.2)
            esper.create_entity(
                eg.Transform(self.vector(1), parent=entity),
                ball,
                eg.RigidBody(chance.choice(["static", "dynamic"])),
            )
        elif action == 2:
            world.despawn(entity)
        elif action == 3 and world.get(doll, eg.Ragdoll).bones:
            world.get(doll, eg.Ragdoll).activate()
        elif action == 4:
            world.get(doll, eg.Ragdoll).deactivate(fade=chance.random())
        elif action == 5:
            try:
                world.set_parent(entity, chance.choice([other, None]))
            except ValueError as error:
                if "cycle" not in str(error):
                    raise
        elif action == 6:
            transform(world, entity).position += self.vector(1)
        elif action == 7:
            transform(world, entity).scale = chance.choice([0, 0.5, 1, 1, (-1, 1, 1), (1, 2, 1)])
        elif action == 8:
            esper.try_remove_component(chance.choice([body, doll]), chance.choice(KINDS))
        elif action == 9:
            esper.add_component(
                body,
                chance.choice(
                    [eg.JointLimit("hinge"), eg.JointLimit("ball_socket", swing=1), eg.RigidBody(mass=2)]
                ),
            )
        elif action == 10 and not world.get(body, eg.Collider).trigger:
            world.physics.apply_impulse(body, self.vector(), chance.choice([None, self.vector()]))
        elif action == 11 and (bones := world.get(doll, eg.Ragdoll).bones):
            world.get(doll, eg.Ragdoll).loosen(chance.choice(bones), strength=chance.choice([0, 0.5]))
        elif action == 12 and (bones := world.get(doll, eg.Ragdoll).bones):
            world.get(doll, eg.Ragdoll).flinch(
                chance.choice(bones), self.vector(), recover=chance.random() / 5
            )
        elif action == 13:
            world.get(doll, eg.Ragdoll).power(chance.choice([0, 1]), fade=chance.random())
            world.physics.max_awake_ragdolls = chance.choice([1, 1, 16])
        elif action == 14:
            world.physics.teleport(chance.choice([entity, doll]), self.vector())
        elif action == 15 and not world.get(body, eg.Collider).trigger:
            world.physics.set_velocity(body, self.vector(), self.vector())
            assert np.isfinite(world.physics.velocity(body)).all()
        elif action == 16:
            esper.add_component(chance.choice([entity, doll]), eg.CharacterController(walk=self.vector()))
        elif action == 17:
            hits = [
                *world.physics.overlap(self.vector(), 2),
                world.physics.spherecast(self.vector(), self.vector(), 9, 0.3),
            ]
            assert all(esper.entity_exists(hit.entity) for hit in hits if hit)
            assert all(event.a != event.b for event in world.physics.contacts)
            assert all(event.trigger != event.entity for event in world.physics.triggers)
        elif hit := world.physics.raycast(self.vector(), self.vector(), 20):
            assert esper.entity_exists(hit.entity)
            assert esper.has_component(hit.entity, eg.Transform)

    def process(self, dt):
        if self.chance.random() < 0.3:
            self.act()


@pytest.mark.parametrize("seed", [*range(10), 42, 181])
def test_nothing_breaks_and_nothing_is_left_behind(world, seed):
    world.add_system(Game(world, seed + 1000), list(eg.Stage)[seed % len(eg.Stage)])
    game = Game(world, seed)
    for _ in range(120):
        game.act()
        if game.chance.random() < 0.5:
            world.step(game.chance.choice([0, 1 / 144, 1 / 60, 1 / 25]))
    placed = [entity for entity, _ in esper.get_component(eg.Transform)]
    assert np.isfinite(world.transforms.read(placed, "world_matrix")).all()
    for entity in list(esper.get_entities()):
        world.despawn(entity)
    assert bodies_in_engine(world) == 0
