"""Clips whose values can be worked out in the head, and an instance to play them on."""

import pytest

import ecs_gltf as eg
from tests.support import transform


def hold(name, *values, **more):
    return eg.Clip(
        [eg.Channel(node, target, [0], [value]) for node, target, value in values], name=name, **more
    )


def slide(name, start, end, node=0, **more):
    """The node's x is the clip's time."""
    return eg.Clip(
        [eg.Channel(node, "position", [start, end], [(start, 0, 0), (end, 0, 0)])], name=name, **more
    )


class Rig:
    def __init__(self, world, model, *components, **options):
        self.world, self.root = world, world.spawn(model, *components, **options)
        self.player = world.get(self.root, eg.AnimationPlayer)
        self.nodes = [
            transform(world, world.find(self.root, node=index)) for index in range(len(model.asset.nodes))
        ]

    def x_after(self, dt):
        self.world.step(dt)
        return pytest.approx(self.nodes[0].position[0], abs=1e-4)

    def xs_after(self, dt):
        self.world.step(dt)
        return pytest.approx([node.position[0] for node in self.nodes], abs=1e-4)

    def events_after(self, dt):
        self.world.step(dt)
        return [event.name for event in self.player.events]
