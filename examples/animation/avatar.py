"""A VRM avatar watches the camera, and Space changes its face: `python avatar.py AVATAR.vrm [CLIP.vrma]`."""

import sys
from itertools import cycle

import esper

import ecs_gltf as eg

if len(sys.argv) < 2:
    sys.exit(__doc__)
model = eg.load(sys.argv[1])
if len(sys.argv) > 2:
    model = model.with_clips(Show=eg.load(sys.argv[2]))
else:
    model = model.with_clips(Show=eg.retarget(eg.load(eg.bundled.MANNEQUIN), model, "Walk"))


def change_face(dt):
    if world.input.pressed("space") and expressions:
        chosen = next(names)
        for name in expressions:
            expressions[name] = name == chosen


with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    avatar = world.spawn(model)
    world.get(avatar, eg.AnimationPlayer).play("Show")
    world.get(avatar, eg.Gaze).target = esper.create_entity(eg.OrbitCamera((0, 1, 0), 2.2, yaw=0.3))
    expressions = world.get(avatar, eg.Expressions)
    names = cycle(expressions)
    print("Expressions:", ", ".join(expressions))
    print(len(esper.get_component(eg.SpringBone)), "spring bones")
    world.add_system(change_face)
    eg.run(world, title="A VRM avatar")
