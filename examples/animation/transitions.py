"""A figure runs exactly onto one mark after another, and waves with each hand in turn."""

import math
from itertools import cycle

import esper

import ecs_gltf as eg

MARKS = cycle(
    [((1, 0, 1.8), (1, 0, 0), False), ((0, 0, 0), (0, 0, 1), True)]
)  # spot, heading, and which hand


def perform():
    for spot, heading, mirror in MARKS:
        world.get(mark, eg.Transform).position = spot
        player.play("Run", loop=False, fade=0.15, inertial=True)
        player.warp(spot, facing=heading)
        while not player.finished:
            yield
        print(
            f"Arrived {1e3 * math.dist(world.get(hero, eg.Transform).position, spot):.0f} mm from the mark."
        )
        player.play("Wave", fade=0.3, inertial=True, mirror=mirror)
        while not player.finished:
            yield


with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    mark = world.spawn(
        eg.shapes.cylinder(0.3, 0.02, material=eg.Material(base_color=(0.8, 0.1, 0.1)), solid=False)
    )
    hero = world.spawn(eg.load(eg.bundled.MANNEQUIN))
    player = world.get(hero, eg.AnimationPlayer)
    script = perform()
    world.add_system(lambda dt: next(script))
    esper.create_entity(eg.OrbitCamera((0.5, 0.8, 1), 5, yaw=0.8))
    eg.run(world, title="Transitions")
