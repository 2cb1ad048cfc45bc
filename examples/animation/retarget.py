"""Plays one file's clip on other models: `python retarget.py SOURCE CLIP [MODEL ...]`."""

import sys

import esper

import ecs_gltf as eg

if len(sys.argv) < 3:
    sys.exit(__doc__)
source = eg.load(sys.argv[1])
clip = sys.argv[2]
models = [source]
for path in sys.argv[3:] or [eg.bundled.MANNEQUIN]:
    model = eg.load(path)
    try:
        models.append(model.with_clips(source))
        print(f"{path} has the same bones.")
    except eg.AssetError:
        models.append(model.with_clips(eg.retarget(source, model, clip)))
        print(f"{path} needs the clip retargeted.")

with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    for index, model in enumerate(models):
        root = world.spawn(model, position=(0, 0, -1.8 * index), scale=2 / model.asset.bounds.size[1])
        world.get(root, eg.AnimationPlayer).play(clip, loop=True, root_motion=False)
    esper.create_entity(eg.OrbitCamera((0, 1, -0.9 * index), 3.5 + index, yaw=1.2, pitch=0.15))
    eg.run(world, title="Retargeting")
