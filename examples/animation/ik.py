"""A hand, a head and a crane follow a ball, while two feet stand on different ground."""

import math

import esper

import ecs_gltf as eg

RED = eg.Material(base_color=(0.8, 0.1, 0.1), metallic=0)
STEEL = eg.Material(base_color=(0.3, 0.4, 0.5))


def circle(dt):
    x = 0.25 * math.cos(world.time)
    y = 0.25 * math.sin(world.time)
    world.get(ball, eg.Transform).position = 0.3 + x, 1.4 + y, 0.35


def build_crane(links):
    """Returns its tip. Each joint bends by 50 degrees at the most."""
    link = eg.shapes.capsule(0.04, 0.35, material=STEEL, solid=False)
    joint = None
    for offset in [(1.5, 0, 0), *[(0, 0.4, 0)] * links]:
        if joint:
            world.spawn(link, parent=joint, position=(0, 0.2, 0))
        limit = eg.JointLimit("ball_socket", swing=math.radians(50))
        joint = esper.create_entity(eg.Transform(offset, parent=joint), limit)
    return joint


with eg.World() as world:
    world.spawn(eg.shapes.plane())
    world.spawn(eg.shapes.box((0.5, 0.25, 0.7), material=STEEL), position=(-0.27, 0.125, 0))
    ball = world.spawn(eg.shapes.sphere(0.06, material=RED, solid=False))

    hero = world.spawn(eg.load(eg.bundled.MANNEQUIN), eg.FootIK())
    world.get(hero, eg.AnimationPlayer).play("Idle")
    hand = world.find(hero, "hand_l")
    tip = build_crane(6)
    esper.add_component(hand, eg.TwoBoneIK(ball, pole=(1, 0.5, -1)))
    esper.add_component(world.find(hero, "head"), eg.LookAt(ball, bones=2))
    esper.add_component(tip, eg.ChainIK(ball, bones=6))

    world.add_system(circle)
    esper.create_entity(eg.OrbitCamera((0.5, 1, 0), 3.5, yaw=-0.3))
    eg.run(world, title="Inverse kinematics")
    goal, *ends = world.transforms.read([ball, hand, tip], "world_position")
    print("Millimetres from the ball:", *(round(1e3 * math.dist(goal, end)) for end in ends))
