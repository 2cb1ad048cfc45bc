"""One system written twice: plainly, and then with the bulk reads and writes."""

import time
from dataclasses import dataclass

import esper
import numpy as np

import ecs_gltf as eg


@dataclass
class Orbit:
    speed: float  # radians a second, about the world's Y axis


class PlainOrbits(esper.Processor):
    """The way to start: ordinary Python, one entity at a time."""

    def process(self, dt):
        for _, (orbit, transform) in esper.get_components(Orbit, eg.Transform):
            turn = eg.quat.from_axis_angle((0, 1, 0), orbit.speed * dt)
            transform.position = eg.quat.rotate(turn, transform.position)


class VectorizedOrbits(esper.Processor):
    """The way for thousands: one read, array maths, one write."""

    def __init__(self, world):
        self.world = world
        self.query = None

    def process(self, dt):
        query = esper.get_component(Orbit)
        if query is not self.query:  # esper returns the same list until entities come or go.
            self.query = query
            self.entities = [entity for entity, _ in query]
            self.speeds = np.array([orbit.speed for _, orbit in query])
        turns = eg.quat.from_axis_angle((0, 1, 0), self.speeds * dt)
        positions = self.world.transforms.read(self.entities, "position")
        self.world.transforms.write(self.entities, "position", eg.quat.rotate(turns, positions))


def simulate(label, make_system):
    moon = eg.Prefab(eg.ModelAsset(nodes=[eg.Node("moon")]))
    with eg.World() as world:
        moons = world.spawn_many(moon, [(1 + i / 100, 0, 0) for i in range(1000)])
        for i, entity in enumerate(moons):
            esper.add_component(entity, Orbit(speed=1 + i / 1000))
        world.add_system(make_system(world))
        world.step(0)
        start = time.perf_counter()
        for _ in range(30):
            world.step(1 / 60)
        print(f"{label}: {(time.perf_counter() - start) / 30 * 1e3:.2f} ms a frame")
        return world.transforms.read(moons, "world_position")


plain = simulate("plain", lambda world: PlainOrbits())
vectorized = simulate("vectorized", VectorizedOrbits)
print(f"the results differ by at most {abs(plain - vectorized).max():.6f} m")
