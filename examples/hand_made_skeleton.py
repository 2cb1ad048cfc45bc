"""A two-bone arm with no file behind it: skinned, posed, animated, and dropped as a ragdoll."""

import math

import esper
import numpy as np

import ecs_gltf as eg

# A strip two metres tall. Each pair of vertices says how much it follows each of the two joints.
strip = eg.Primitive(
    {
        "POSITION": [(x, y, 0) for y in (0, 1, 2) for x in (-0.1, 0.1)],
        "JOINTS_0": [(0, 1)] * 6,
        "WEIGHTS_0": [(1 - share, share) for share in (0, 0.5, 1) for _ in range(2)],
    },
    mode="triangle_strip",
)


def bend(degrees):
    return eg.quat.from_axis_angle((0, 0, 1), math.radians(degrees))


with eg.World() as world:
    arm = esper.create_entity(eg.Transform())
    shoulder = esper.create_entity(eg.Transform(parent=arm), eg.Joint(0, "shoulder"))
    elbow = esper.create_entity(eg.Transform((0, 1, 0), parent=shoulder), eg.Joint(1, "elbow"))

    # Binding: remember where each joint stood when the mesh had the shape that it is stored in.
    joints = [shoulder, elbow]
    inverse_binds = np.linalg.inv(world.transforms.read(joints, "world_matrix"))
    skin = esper.create_entity(
        eg.Transform(parent=arm), eg.Mesh(eg.MeshData([strip])), eg.Skin(joints, inverse_binds)
    )

    def show(label):
        x, y, z = world.vertices(skin)[-2:].mean(axis=0)
        print(f"{label}: the tip is at ({x:z.2f}, {y:z.2f}, {z:z.2f})")

    show("at rest")

    world.get(elbow, eg.Transform).rotation = bend(-90)
    show("posed")
    world.get(elbow, eg.Transform).rotation = bend(0)

    # A channel's node number counts along the list of entities that the player is given.
    flex = eg.Clip([eg.Channel(1, "rotation", [0, 1], [bend(0), bend(90)])], name="flex")
    esper.add_component(arm, eg.AnimationPlayer([flex], joints))
    for joint in joints:
        esper.add_component(joint, eg.Collider("capsule", radius=0.1, height=1))
    esper.add_component(elbow, eg.JointLimit("hinge", axis=(0, 0, 1), min=0, max=math.radians(120)))
    esper.add_component(arm, eg.Ragdoll())
    esper.create_entity(eg.Transform((0, -0.6, 0)), eg.Collider("box", size=(20, 1, 20)))

    world.get(arm, eg.AnimationPlayer).play("flex", loop=False)
    for _ in range(30):
        world.step(1 / 60)
    show("halfway through the clip")

    world.get(arm, eg.Ragdoll).activate()
    world.physics.apply_impulse(elbow, (0, 0, 20))
    for _ in range(240):
        world.step(1 / 60)
    show("fallen")
