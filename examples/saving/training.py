"""A powered ragdoll as a Gymnasium environment, which resets by snapshot. It is shoved, and has to stay up.

    pip install gymnasium
    python examples/saving/training.py

It needs Rapier, on which a seed always gives the same episode.
"""

from functools import partial
from itertools import count

import esper
import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

import ecs_gltf as eg

DT = 1 / 30
STEPS = 60
JOINTS = ("spine", "thigh_l", "thigh_r", "shin_l", "shin_r", "foot_l", "foot_r")
BEND = 0.6  # radians either way
contexts = count()


def make_start():
    """Return a snapshot of a ragdoll that has just taken its own weight."""
    with eg.World(physics="rapier") as world:
        world.spawn(eg.shapes.plane())
        body = eg.load(eg.bundled.MANNEQUIN)
        # A clip for each joint, from bent one way to bent the other. An action says where each stands.
        turns = eg.quat.from_axis_angle((1, 0, 0), [-BEND, BEND])
        bends = {
            joint: eg.Clip([eg.Channel(joint, "rotation", [0, 2], turns)], loop=False) for joint in JOINTS
        }
        root = world.spawn(body.with_clips(**bends))
        player = world.get(root, eg.AnimationPlayer)
        player.play("Idle", speed=0)
        for joint in JOINTS:
            player.add_layer(joint, additive=True, reference=(joint, 1)).play(joint, speed=0, start=1)
        world.step(0)
        world.get(root, eg.Ragdoll).activate(strength=1)
        world.step(0.1)
        return world.snapshot()


class Balance(gym.Env):
    """Actions bend the joints. It sees its bones' places and speeds, and gains by standing tall."""

    def __init__(self, start):
        self.start = start
        self.context = f"balance {next(contexts)}"  # Each has its own, so that several can share a process.
        esper.switch_world(self.context)
        self.world = eg.World(physics="rapier", threads=1)
        self.world.restore(start)
        ((self.root, (self.ragdoll, self.player)),) = esper.get_components(eg.Ragdoll, eg.AnimationPlayer)
        self.bones = self.ragdoll.bones
        self.action_space = gym.spaces.Box(-1, 1, (len(JOINTS),))
        self.observation_space = gym.spaces.Box(-1, 1, (6 * len(self.bones),))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        esper.switch_world(self.context)
        self.world.restore(self.start)
        self.steps = 0
        self.world.physics.apply_impulse(self.root, self.np_random.normal(0, (8, 0, 8)))
        return self.observe(), {}

    def step(self, action):
        esper.switch_world(self.context)
        for joint, bend in zip(JOINTS, action, strict=True):
            self.player.layer(joint).seek(1 + bend)
        self.world.step(DT)
        self.steps += 1
        height = float(self.ragdoll.position[1])
        return self.observe(), height, height < 0.5, self.steps >= STEPS, {}

    def observe(self):
        places = self.world.transforms.read(self.bones, "world_position") - self.ragdoll.position
        return np.tanh([places, self.world.physics.velocities(self.bones) / 4], dtype=np.float32).ravel()

    def close(self):
        esper.switch_world(self.context)
        self.world.close()


def episode(start, seed):
    """Return what standing stiff gains in one episode."""
    with Balance(start) as env:
        env.reset(seed=seed)
        total, is_over = 0, False
        while not is_over:
            _, reward, fell, timed_out, _ = env.step(np.zeros(len(JOINTS)))
            total, is_over = total + reward, fell or timed_out
        return total


def main():
    start = make_start()
    with Balance(start) as env:
        check_env(env, skip_render_check=True)
    print("check_env passed.")

    workers = gym.vector.AsyncVectorEnv([partial(Balance, start)] * 2, context="spawn")
    workers.reset(seed=[0, 1])
    totals, running = np.zeros(2), np.ones(2, bool)
    while running.any():
        _, rewards, fell, timed_out, _ = workers.step(np.zeros((2, len(JOINTS))))
        totals += rewards * running
        running &= ~(fell | timed_out)
    workers.close()
    same = totals.tolist() == [episode(start, seed) for seed in (0, 1)]
    print(f"In 2 workers it gained {totals.round(2)}, and here the same returns: {same}")


if __name__ == "__main__":
    main()
