"""A line of gaits, and over it a plane of poses that leans the upper body. The arrow keys move both."""

import esper

import ecs_gltf as eg

LEANS = {"Upright": (0, 0), "Left": (1, 0), "Right": (-1, 0), "Forward": (0, 1), "Back": (0, -1)}


def lean(x, z):
    turn = eg.quat.between((0, 1, 0), (x / 2, 1, z / 2))
    return eg.Clip([eg.Channel("spine", "rotation", [0], [turn])])


def steer(dt):
    for name, keys in (("x", ("left", "right")), ("z", ("down", "up"))):
        player.parameters[name] += (world.input.axis(*keys) - player.parameters[name]) * min(3 * dt, 1)
    player.parameters["speed"] = 1 + 2 * player.parameters["z"]
    weights = player.weights | player.layer("lean").weights
    caption.text = "\n".join(f"{clip}\t{weight:.2f}" for clip, weight in weights.items())


mannequin = eg.load(eg.bundled.MANNEQUIN)
mannequin = mannequin.with_clips(**{name: lean(*point) for name, point in LEANS.items()})

with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    player = world.get(world.spawn(mannequin), eg.AnimationPlayer)
    caption = eg.Text()
    player.play(eg.BlendSpace("speed", {"Idle": 0, "Walk": 1, "Run": 3}), root_motion=False)
    player.add_layer("lean", additive=True, reference="Upright").play(eg.BlendSpace(("x", "z"), LEANS))
    world.add_system(steer)
    esper.create_entity(caption, eg.OrbitCamera((0, 1, 0), 3.5))
    eg.run(world, title="Blend spaces")
    print(caption.text)
