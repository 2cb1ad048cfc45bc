"""A runner's tail swings and keeps out of its legs, while a vane stays aimed at the runner's head."""

import math

import esper

import ecs_gltf as eg

RED = eg.Material(base_color=(0.8, 0.1, 0.1), metallic=0)


def build_tail(hips, links):
    """Returns its bones, which run backwards from the hips."""
    link = eg.shapes.sphere(0.05, material=RED, solid=False)
    bones = [hips]
    for _ in range(links):
        bones.append(esper.create_entity(eg.Transform((0, 0, -0.1), parent=bones[-1])))
        world.spawn(link, parent=bones[-1])
    return bones[1:]


def run_in_a_circle(dt):
    world.get(hero, eg.Transform).face((math.sin(2 * world.time), 0, math.cos(2 * world.time)))


with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    hero = world.spawn(eg.load(eg.bundled.MANNEQUIN), position=(-1.5, 0, 0))
    world.get(hero, eg.AnimationPlayer).play("Run")
    world.get(world.find(hero, "Body"), eg.Skin).dual_quaternion = True

    tail = build_tail(world.find(hero, "hips"), 8)
    legs = [world.find(hero, name) for name in ("thigh_l", "thigh_r", "shin_l", "shin_r")]
    floor = eg.SpringCollider(normal=(0, 1, 0))
    esper.add_component(tail[0], eg.SpringBone(1.5, 0.5, gravity=1, radius=0.05, colliders=[*legs, floor]))

    vane = eg.shapes.capsule(0.04, 0.6, material=RED, solid=False)
    world.spawn(vane, eg.NodeConstraint(world.find(hero, "head"), "aim"), position=(0, 0.5, 0))

    world.add_system(run_in_a_circle)
    esper.create_entity(eg.OrbitCamera((0, 0.8, 0), 5.5))
    eg.run(world, title="Springs")
    base, tip = world.transforms.read([tail[0], tail[-1]], "world_position")
    print(f"The tail droops by {base[1] - tip[1]:.2f} m.")
