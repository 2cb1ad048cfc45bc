import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, close, load_once, place, run


def test_systems_get_game_time_and_can_ask_for_the_real(world):
    seen = []
    world.add_system(lambda dt: seen.append((dt, world.real_dt)))
    for world.time_scale in (0.25, 0, 2):
        world.step(0.1)
    close(seen, [(0.025, 0.1), (0, 0.1), (0.2, 0.1)])
    close(world.time, 0.225)
    with pytest.raises(ValueError, match="time_scale"):
        world.time_scale = -1


@pytest.mark.physics
def test_slow_motion_is_smooth_between_the_engines_steps(world):
    world.physics.gravity = (0, 0, 0)
    ball = world.spawn(
        eg.shapes.sphere(0.1, mass=1), eg.RigidBody(linear_velocity=(3, 0, 0), linear_damping=0)
    )
    run(world, 0.1)
    world.time_scale = 0.07
    places = [world.step(DT) or place(world, ball)[0] for _ in range(60)]
    close(np.diff(places) / (0.07 * DT), [3] * 59, 0.01)


@pytest.mark.physics
def test_a_pause_changes_nothing_but_the_camera(world):
    def play(pause):
        world.spawn(eg.shapes.plane())
        walker = world.spawn(load_once(MANNEQUIN), eg.CharacterController(walk=(0, 0, 1)), eg.FootIK())
        doll = world.spawn(load_once(MANNEQUIN), position=(3, 0, 0))
        crate = world.spawn(eg.shapes.box(mass=1), position=(-3, 2, 0))
        world.get(walker, eg.AnimationPlayer).play("Walk")
        world.get(doll, eg.Ragdoll).activate()
        entities = sorted(entity for entity, _ in esper.get_component(eg.Transform))
        esper.create_entity(camera := eg.FollowCamera(walker, yaw=0))
        for world.time_scale in [1] * 10 + [0] * pause + [1] * 10:
            world.physics.apply_force(crate, (2, 0, 0))
            world.step(DT)
        poses = world.transforms.read(entities, "world_matrix")
        esper.clear_database()
        return poses, camera.yaw

    world.input.connect_gamepad().move_stick("right", 1, 0)
    (poses, yaw), (paused_poses, paused_yaw) = play(0), play(20)
    close(paused_poses, poses, 2e-3)
    close(paused_yaw / yaw, 2)
