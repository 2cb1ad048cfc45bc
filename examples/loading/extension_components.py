"""Components come from a file in two ways: a handler reads an extension, and `components=` reads extras."""

from dataclasses import dataclass
from pathlib import Path

import esper

import ecs_gltf as eg


@dataclass
class Spin:
    axis: tuple
    speed: float


@dataclass
class Follow:
    target: eg.Entity  # In the file it is a node's name.
    offset: tuple[float, float, float] = (0, 0, 0)


class GameComponents(eg.Handler):
    extensions = ("EXAMPLE_components",)

    def on_node(self, node, source, data, context):
        for entry in data.children("components") if data else ():
            if entry.text("type") == "spin":
                context.add_component(Spin(entry.numbers("axis", (0, 1, 0)), entry.number("speed", 1)))
            else:
                context.report(f"there is no component {entry.text('type')!r}", at=entry)


def move(dt):
    for _, (spin, transform) in esper.get_components(Spin, eg.Transform):
        transform.rotation = eg.quat.from_axis_angle(spin.axis, spin.speed * world.time)
    for _, (follow, transform) in esper.get_components(Follow, eg.Transform):
        target = world.get(follow.target, eg.Transform)
        transform.position = target.position + eg.quat.rotate(target.rotation, follow.offset)


path = Path(__file__).parent / "models/orbit.gltf"
prefab = eg.load(path, handlers=[GameComponents], components={"follow": Follow}, strict=True)
with eg.World() as world:
    left, right = world.spawn_many(prefab, [(-2, 0, 0), (2, 0, 0)])
    world.get(world.find(right, "planet"), Spin).speed *= -2  # Each instance has its own.
    world.add_system(move)
    esper.create_entity(eg.OrbitCamera(distance=8))
    eg.run(world, title="Components from a file")
    for root in (left, right):
        print("A moon is at", world.get(world.find(root, "moon"), eg.Transform).position.round(2) + 0)
