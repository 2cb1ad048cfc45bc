"""Three ways to mix clips: by weight, through a mask, and by adding one to another."""

import esper

import ecs_gltf as eg

mannequin = eg.load(eg.bundled.MANNEQUIN)
stoop = eg.Clip([eg.Channel("spine", "rotation", [0], [eg.quat.from_axis_angle((1, 0, 0), 0.7)])])
mannequin = mannequin.with_clips(Stoop=stoop)

with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    roots = world.spawn_many(mannequin, [(0, 0, 1.5), (0, 0, 0), (0, 0, -1.5)])
    jogger, waver, stooper = (world.get(root, eg.AnimationPlayer) for root in roots)

    jogger.play(eg.Blend({"Walk": 0.4, "Run": 0.6}, sync=True), root_motion=False)

    waver.play("Walk")
    waver.add_layer("arm", mask="shoulder_r").play("Wave", loop=True, fade=0.3)

    stooper.play("Walk")
    stooper.add_layer("burden", additive=True, reference="rest", weight=0).play("Stoop")
    stooper.layer("burden").fade_to(1, seconds=2)

    esper.create_entity(eg.OrbitCamera((0, 1, 0), 4, yaw=1.2, pitch=0.15))
    eg.run(world, title="Layers")
    hand = world.get(world.find(roots[1], "hand_r"), eg.Transform)
    print(f"The waving hand is {hand.world_position[1]:.1f} m up.")
