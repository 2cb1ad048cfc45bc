"""A crowd finds its way through a gate, around mud, and up a ramp or a ladder to a beacon."""

import math

import esper

import ecs_gltf as eg

STONE = eg.Material(base_color=(0.35, 0.33, 0.3, 1), metallic=0)
WOOD = eg.Material(base_color=(0.35, 0.16, 0.05, 1), metallic=0)
MUD = eg.Material(base_color=(0.08, 0.05, 0.02, 1), metallic=0)
GAITS = eg.BlendSpace("speed", {"Idle": 0, "Walk": 1.2, "Run": 3})
BEACON = (-4, 2, -8)


def build_level(world):
    """Return the gate."""
    world.spawn(eg.shapes.plane(24))
    for x in (-6.5, 6.5):
        world.spawn(eg.shapes.box((11, 2.2, 0.4), material=STONE), position=(x, 1.1, 3))
    world.spawn(eg.shapes.box((5, 0.02, 3), material=MUD), eg.NavArea(cost=5), position=(1.5, 0, -1))
    world.spawn(eg.shapes.box((10, 2, 7), material=STONE), position=(-4, 1, -8))
    slope = eg.quat.from_axis_angle((0, 0, 1), -math.atan2(2, 5))
    world.spawn(eg.shapes.box((5.4, 0.2, 3), material=WOOD), position=(3.46, 0.9, -7), rotation=slope)
    ladder = eg.shapes.box((0.6, 4, 0.05), material=WOOD, solid=False)
    world.spawn(ladder, eg.NavLink(to=(0, 2, -0.6), cost=6), position=(-6, 0, -4.45))
    return world.spawn(eg.shapes.box((2, 2.2, 0.2), material=WOOD), position=(0, 1.1, 3))


def control(dt):
    if world.input.pressed("g"):
        gate.position = (2 - gate.position[0], 1.1, 3)  # The mesh follows by itself.
    world.debug.navigation ^= world.input.pressed("n")
    arrived, lost = (world.agents.read(crowd, field).sum() for field in ("arrived", "unreachable"))
    label.text = f"{arrived} have arrived, and {lost} see no way."


with eg.World() as world:
    gate = world.get(build_level(world), eg.Transform)
    world.navigation.bake()
    starts = [(x, 0, z) for x in range(-5, 5) for z in range(7, 11)]
    agent = eg.NavAgent(speed=3, goal=BEACON, speed_parameter="speed")
    crowd = world.spawn_many(eg.load(eg.bundled.MANNEQUIN), starts, agent)
    for index, member in enumerate(crowd):
        world.get(member, eg.AnimationPlayer).play(GAITS, start=index / len(crowd))
    label = eg.Text("")
    esper.create_entity(label)
    esper.create_entity(eg.OrbitCamera((0, 0, 0), 26, yaw=0.5, pitch=0.8))
    world.debug.navigation = True
    world.add_system(control)
    eg.run(world, title="G opens and shuts the gate, and N shows the mesh")
