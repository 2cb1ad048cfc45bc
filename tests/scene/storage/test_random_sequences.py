"""Seeded sequences of spawns, despawns, reparentings and writes, against a naive model."""

import random
from dataclasses import dataclass

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import TRIANGLE, matrix, prefab, triangle_mesh

TREES = [[[]], [[1, 2], [], []], [[], [0], [1, 3], [], []]]
PREFABS = [
    prefab(
        [eg.Node(children=c, position=(i, 1, 0), mesh=0 if i % 2 else None) for i, c in enumerate(tree)],
        meshes=[triangle_mesh()],
    )
    for tree in TREES
]


@dataclass
class Naive:
    parent: int | None
    position: tuple
    rotation: tuple = (0, 0, 0, 1)
    scale: float = 1
    handle: eg.Transform = None


class Game:
    def __init__(self, world, seed):
        self.world, self.chance = world, random.Random(seed)
        self.nodes, self.dead = {}, []  # The order of `nodes` is the order of attachment.

    def pick(self, *more):
        return self.chance.choice([*self.nodes, *more])

    def pick_known(self):
        """A transform that comes and goes before the world has seen it never gets a row to lose."""
        entity = self.pick()
        assert self.nodes[entity].handle.parent == self.nodes[entity].parent
        return entity

    def vector(self, size=3):
        return tuple(self.chance.uniform(-1, 1) for _ in range(size))

    def world_matrix(self, entity):
        node = self.nodes.get(entity)
        return (
            self.world_matrix(node.parent) @ matrix(node.position, node.rotation, node.scale)
            if node
            else np.eye(4)
        )

    def children(self, entity):
        return [other for other, node in self.nodes.items() if node.parent == entity]

    def subtree(self, entity):
        return [entity, *(below for child in self.children(entity) for below in self.subtree(child))]

    def add(self, entity, node):
        node.handle, self.nodes[entity] = esper.component_for_entity(entity, eg.Transform), node

    def spawn(self):
        kind, parent, position = self.chance.randrange(len(TREES)), self.pick(None), self.vector()
        root = self.world.spawn(PREFABS[kind], position=position, parent=parent)
        self.add(root, Naive(parent, position))
        entities = [self.world.find(root, node=index) for index in range(len(TREES[kind]))]
        parents = {child: entities[index] for index, children in enumerate(TREES[kind]) for child in children}
        for index, entity in enumerate(entities):
            self.add(entity, Naive(parents.get(index, root), (index, 1, 0)))

    def create(self):
        parent, position = self.pick(None), self.vector()
        self.add(esper.create_entity(eg.Transform(position, parent=parent)), Naive(parent, position))

    def despawn(self):
        entity, way = self.pick_known(), self.chance.randrange(3)
        self.dead += [(gone, self.nodes.pop(gone).handle) for gone in self.subtree(entity)]
        if way == 0:
            self.world.despawn(entity)
        else:
            esper.delete_entity(entity, immediate=way == 1)
            self.step()

    def reparent(self):
        child, parent, keep = self.pick(), self.pick(None), self.chance.random() < 0.5
        if parent in self.subtree(child):
            with pytest.raises(ValueError, match="cycle"):
                self.world.set_parent(child, parent, keep_world=keep)
            return
        before = self.world_matrix(child)
        self.world.set_parent(child, parent, keep_world=keep)
        node = self.nodes[child] = self.nodes.pop(child)
        node.parent = parent
        if keep:  # Its new local values are right if they give the old world matrix.
            node.position, node.rotation, node.scale = (
                node.handle.position,
                node.handle.rotation,
                node.handle.scale,
            )
            np.testing.assert_allclose(self.world_matrix(child), before, atol=1e-3)

    def write(self):
        entity, field = self.pick(), self.chance.choice(["position", "rotation", "scale"])
        value = {
            "position": self.vector(),
            "rotation": self.vector(4),
            "scale": self.chance.uniform(0.8, 1.2),
        }[field]
        setattr(self.nodes[entity], field, value)
        if self.chance.random() < 0.5:
            setattr(self.nodes[entity].handle, field, value)
        else:
            self.world.transforms.write([entity], field, value)

    def replace(self):
        entity, position = self.pick_known(), self.vector()
        esper.add_component(entity, eg.Transform(position))
        self.add(entity, Naive(self.nodes[entity].parent, position))

    def step(self):
        self.world.step(0.01)
        assert set(esper.get_entities()) == set(self.nodes)
        for _, handle in self.dead:
            with pytest.raises(eg.DespawnedError):
                handle.position = (1e6, 0, 0)
        self.dead = self.dead[-20:]

    def check_one(self):
        entity = self.pick()
        node, expected = self.nodes[entity], self.world_matrix(entity)
        np.testing.assert_allclose(node.handle.world_matrix, expected, atol=1e-3)
        assert (node.handle.parent, list(node.handle.children)) == (node.parent, self.children(entity))
        if mesh := esper.try_component(entity, eg.Mesh):
            vertices = TRIANGLE @ expected[:3, :3].T + expected[:3, 3]
            np.testing.assert_allclose(self.world.vertices(entity), vertices, atol=1e-3)
            assert (mesh.bounds.min - 1e-3 <= vertices).all()
            assert (vertices <= mesh.bounds.max + 1e-3).all()

    def check_all(self):
        expected = [self.world_matrix(entity) for entity in self.nodes]
        np.testing.assert_allclose(
            self.world.transforms.read(list(self.nodes), "world_matrix"), expected, atol=1e-3
        )
        assert not any(esper.entity_exists(entity) for entity, _ in self.dead)


@pytest.mark.parametrize("seed", range(20))
def test_the_tables_agree_with_a_naive_model(world, seed):
    game = Game(world, seed)
    actions = {
        game.spawn: 3,
        game.create: 2,
        game.despawn: 2,
        game.reparent: 4,
        game.write: 6,
        game.replace: 1,
    }
    actions |= {game.step: 2, game.check_one: 5, game.check_all: 1}
    for _ in range(500):
        (game.chance.choices(list(actions), list(actions.values()))[0] if game.nodes else game.spawn)()
    game.spawn()
    game.check_all()
