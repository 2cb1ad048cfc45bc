"""A hinged door, a rope bridge and a motor cart. The arrows drive the cart, and X cuts the bridge."""

import math

import esper
import numpy as np

import ecs_gltf as eg

WOOD = eg.Material(base_color=(0.5, 0.3, 0.12), metallic=0)
PAINT = eg.Material(base_color=(0.7, 0.08, 0.05), metallic=0)
RUBBER = eg.Material(base_color=(0.04, 0.04, 0.04), metallic=0)
WATER = eg.Material(base_color=(0.03, 0.15, 0.3), metallic=0)
SPAN = 6  # metres between the banks
PLANKS = 15


def build_banks(world):
    world.spawn(eg.shapes.plane(material=WATER), position=(0, -3, 0))
    for side in (-1, 1):
        world.spawn(eg.shapes.box((8, 3, 5)), position=(side * (SPAN / 2 + 4), -1.5, 0))


def build_door(world, x):
    """Hang a door that a spring closes."""
    for z in (-1.2, 1.2):
        world.spawn(eg.shapes.box((0.2, 2.2, 0.2)), position=(x, 1.1, z))
    closer = eg.Drive("rx", position=0, stiffness=6, damping=6)
    hinge = eg.Constraint.hinge(anchor=(0, 0, -1), axis=(0, 1, 0), min=-1.7, max=1.7, drives=[closer])
    world.spawn(eg.shapes.box((0.06, 2, 2), material=WOOD, mass=5), hinge, position=(x, 1.05, 0))
    return hinge


def build_bridge(world):
    """Tie each plank to the one before by a short rope at either edge, and the last to the far bank."""
    pitch = SPAN / PLANKS
    half = 0.42 * pitch
    plank = eg.shapes.box((2 * half, 0.06, 2.6), material=WOOD, mass=8)
    centres = (np.arange(PLANKS) + 0.5) * pitch - SPAN / 2
    planks = [world.spawn(plank, position=(x, -0.03, 0)) for x in centres]
    ends = [(None, (-SPAN / 2, -0.03)), *((one, (half, 0)) for one in planks)]
    for z in (-1.2, 1.2):
        for one, (before, (x, y)) in zip(planks, ends, strict=False):
            esper.create_entity(eg.Constraint.rope(one, before, anchor=(-half, 0, z), other_anchor=(x, y, z)))
        last = eg.Constraint.rope(planks[-1], anchor=(half, 0, z), other_anchor=(SPAN / 2, -0.03, z))
        esper.create_entity(last)
    return planks


def build_cart(world, x):
    """Return a chassis, and the axles of its four wheels."""
    chassis = world.spawn(eg.shapes.box((2, 0.2, 0.8), material=PAINT, mass=60), position=(x, 0.35, 0))
    wheel = eg.shapes.cylinder(0.3, 0.15, material=RUBBER, mass=3)
    on_its_side = eg.quat.from_axis_angle((1, 0, 0), -math.pi / 2)
    axles = []
    for place in ((x + ahead, 0.3, z) for ahead in (-0.5, 0.5) for z in (-0.5, 0.5)):
        axles.append(eg.Constraint.hinge(other=chassis, axis=(0, 1, 0)))
        world.spawn(wheel, axles[-1], position=place, rotation=on_its_side)
    return chassis, axles


def steer(dt):
    for axle in axles:
        axle.drive(velocity=7 * world.input.axis("left", "right"), max_force=80)
    if world.input.pressed("x") and planks:
        world.despawn(planks[PLANKS // 2])  # Its ropes end with it.
        planks.clear()
    x = world.get(cart, eg.Transform).position[0]
    label.text = (
        f"The cart is at {x:.1f} m, and the door is {abs(math.degrees(door.angle)):.0f} degrees open."
    )


with eg.World() as world:
    build_banks(world)
    door = build_door(world, -5.5)
    planks = build_bridge(world)
    cart, axles = build_cart(world, -8)
    label = eg.Text("")
    esper.create_entity(label)
    esper.create_entity(eg.OrbitCamera((-1.5, -0.3, 0), 11, yaw=0.2))
    world.add_system(steer)
    eg.run(world, title="The arrows drive, and X cuts the bridge")
