"""A crowd of mannequins, each at its own time. U switches lower update rates on and off.

python examples/crowd.py [COUNT]
"""

import math
import random
import sys

import esper

import ecs_gltf as eg

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 1000


class Meter(esper.Processor):
    def __init__(self) -> None:
        self.text = eg.Text()
        self.sparing = False
        self.wait = 0.0

    def process(self, dt: float) -> None:
        if world.input.pressed("u"):
            self.sparing = not self.sparing
            for root in crowd:
                if self.sparing:
                    esper.add_component(root, eg.UpdateRate(beyond=15))
                else:
                    esper.remove_component(root, eg.UpdateRate)
        self.wait -= dt
        if self.wait <= 0 and world.timings:
            slowest = sorted(world.timings.items(), key=lambda item: -item[1])[:4]
            lines = [f"{name}\t{1000 * seconds:.2f} ms" for name, seconds in slowest]
            self.text.text = "\n".join([f"U\tLower rates: {self.sparing}", *lines])
            self.wait = 0.5


mannequin = eg.load(eg.bundled.MANNEQUIN)
side = math.ceil(COUNT**0.5)

with eg.World() as world:
    world.spawn(eg.shapes.plane(4 * side, solid=False))
    places = [(1.5 * (n % side - side / 2), 0, -1.5 * (n // side)) for n in range(COUNT)]
    crowd = world.spawn_many(mannequin, places)
    for root in crowd:
        clip = random.choice(["Idle", "Walk", "Run", "Wave"])
        world.get(root, eg.AnimationPlayer).play(clip, loop=True, root_motion=False, start=random.random())
    esper.create_entity(eg.OrbitCamera(target=(0, 1, -4), distance=12, pitch=0.3))
    world.add_system(meter := Meter())
    esper.create_entity(meter.text)
    eg.run(world, title="Crowd")
    print(meter.text.text)
