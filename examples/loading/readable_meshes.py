"""Meshes from text files. Edit one in models/ while this runs, and save it."""

from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg

MODELS = Path(__file__).parent / "models"
KEYS = """Arrows\tMove the object
W, A, S, D, Q, E\tMove the camera
Enter\tSwap its mesh and material
Space\tThe fixed camera
Esc\tQuit"""
PLAIN = eg.Material(unlit=True, double_sided=True)
PULSING = eg.Material(
    unlit=True,
    double_sided=True,
    shader=eg.Shader(
        fragment="void fragment(inout Surface s) { s.color.rgb *= .5 + .5 * sin(2 * TIME + vec3(0, 2, 4)); }"
    ),
)


class Play(esper.Processor):
    swapped = False

    def process(self, dt):
        keys = world.input
        step = np.array([keys.axis("left", "right"), keys.axis("down", "up"), 0]) * 2 * dt
        world.get(thing, eg.Transform).position += step
        if keys.pressed("enter"):
            self.swapped = not self.swapped
            world.get(thing, eg.Appearance).material = PULSING if self.swapped else PLAIN
        if keys.pressed("space"):
            world.view.camera = fixed if world.view.camera == flying else flying
        wanted = (pyramid if self.swapped else quad).asset.meshes[0]  # A reload changes it too.
        if world.get(thing, eg.Mesh).data is not wanted:
            esper.add_component(thing, eg.Mesh(wanted))


quad, pyramid, ground = (eg.load(MODELS / name) for name in ("quad.lua", "pyramid.json", "ground.lua"))
with eg.World() as world:
    for prefab in (quad, pyramid, ground):
        world.watch(prefab)
    world.spawn(ground)
    thing = esper.create_entity(
        eg.Transform((0, 2, 0)), eg.Mesh(quad.asset.meshes[0]), eg.Appearance(material=PLAIN)
    )
    flying = world.view.camera = esper.create_entity(eg.Transform((0, 2, 9)), eg.FlyCamera())
    fixed = esper.create_entity(eg.Transform((7, 6, 7)), eg.Camera())
    world.get(fixed, eg.Transform).look_at((0, 1, 0))
    esper.create_entity(eg.Text(KEYS))
    world.add_system(Play())
    eg.run(world, title="Readable meshes")
