"""A state machine runs a character by root motion, and its footsteps name what they fall on."""

from dataclasses import replace

import esper

import ecs_gltf as eg

mannequin = eg.load(eg.bundled.MANNEQUIN)
run = mannequin.clip("Run")
mannequin = mannequin.with_clips(replace(run, events=[(run.duration * at, "step") for at in (0.25, 0.75)]))
machine = eg.StateMachine(
    mannequin,
    {"idle": "Idle", "run": eg.State("Run", speed="pace"), "wave": eg.State("Wave", loop=False)},
    [
        eg.Transition("*", "wave", "greet"),
        eg.Transition("idle", "run", "moving"),
        eg.Transition("run", "idle", "not moving"),
        eg.Transition("wave", "idle", at_end=True),
    ],
    parameters={"moving": False, "pace": 1},
    triggers=["greet"],
)


def steer(dt):
    keys = world.input
    player.parameters["moving"] = keys.held("w")
    player.parameters["pace"] = 1 + keys.held("shift") / 2
    if keys.pressed("space"):
        player.trigger("greet")
    turn = eg.quat.from_axis_angle((0, 1, 0), 3 * keys.axis("d", "a") * dt)
    transform.rotation = eg.quat.multiply(turn, transform.rotation)
    for event in player.events:
        if event.name == "step" and event.weight > 0.5 and controller.ground:
            print(f"A step on {controller.ground.surface}, {transform.position[1]:.1f} m up.")


with eg.World() as world:
    world.spawn(eg.load(eg.bundled.PLAYGROUND))
    controller = eg.CharacterController()
    hero = world.spawn(mannequin, controller, eg.FootIK(), position=(-4, 0, 0.6), rotation=(0, 1, 0, 0))
    player = world.get(hero, eg.AnimationPlayer)
    transform = world.get(hero, eg.Transform)
    player.play(machine)
    world.add_system(steer)
    esper.create_entity(eg.FollowCamera(hero, yaw=0.9))
    esper.create_entity(eg.Text("W runs, Shift hurries, A and D turn, and Space waves."))
    eg.run(world, title="State machine")
