"""Seeded drops, throws and stair falls, measured from bone transforms alone.

`python -m tests.physics.falls ENGINE` prints the figures.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.support import DT, MANNEQUIN, PLAYGROUND, load_once, rotation_matrix, run, turn

COUNT = 50


class Fall(NamedTuple):
    hinge: float  # degrees beyond a limit, at worst
    swing: float
    twist: float
    resting: float  # of any of the three, at the end
    parted: float  # metres
    stretched: float  # metres between the two sides of a joint in the engine, which the skin does not show
    stretched_at_rest: float
    fastest: float  # m/s, of the hips
    lowest: float  # metres, of any bone's origin
    asleep_at: float
    pose: np.ndarray


def excesses(limits, rests, rotations):
    """Degrees beyond the hinges', the cones' and the twists' limits."""
    hinge, swing, twist = [0], [0], [0]
    for limit, rest, rotation in zip(limits, rests, rotations, strict=True):
        m = rest.T @ rotation_matrix(rotation)
        if limit.type == "hinge":  # The mannequin's are all about X.
            middle = (limit.min + limit.max) / 2
            angle = middle + math.remainder(math.atan2(m[2, 1], m[1, 1]) - middle, math.tau)
            hinge += [limit.min - angle, angle - limit.max, math.acos(min(m[0, 0], 1))]
        else:
            swing.append(math.acos(min(m[1, 1], 1)) - limit.swing)
            twist.append(abs(math.atan2(m[0, 2] - m[2, 0], m[0, 0] + m[2, 2])) - limit.twist)
    return np.degrees([max(hinge), max(swing), max(twist)])


def stretch(world):
    """The widest gap between the two sides of a ragdoll's joint, by the engine's own poses."""
    (ragdoll,) = world._registry[PhysicsWorld].ragdolls
    ends, values = (
        column[ragdoll.constraints] for column in world._registry[PhysicsWorld].constraints.columns
    )
    first, second = (
        placed(world._registry[PhysicsWorld].poses(ends[:, end]), values[:, 2 * end, :3]) for end in (0, 1)
    )
    return np.linalg.norm(first - second, axis=1).max()


def placed(poses, points):
    return poses[:, :3] + eg.quat.rotate(poses[:, 3:], points)


def fall(seed, scale=1, path=MANNEQUIN, physics="auto"):
    random, prefab = np.random.default_rng(seed), load_once(path)
    with eg.World(physics=physics) as world:
        world.spawn(load_once(PLAYGROUND))
        world.spawn(eg.shapes.plane(200), position=(0, -0.2, 0))
        heading, kind = random.uniform(0, math.tau), seed % 3
        if kind == 0:  # dropped, any way up, from up to 3 m
            placing = {
                "position": (0, 1.8 * scale + random.uniform(0, 1.2), 7),
                "rotation": random.normal(size=4),
            }
        elif kind == 1:  # thrown among the props, at up to 8 m/s
            placing = {"position": (0.5, 0.3, 0), "rotation": turn((0, 1, 0), random.uniform(0, 360))}
        else:  # pushed from the top of the stairs
            placing = {
                "position": (random.uniform(-4.4, -3.6), 1.08, -2.95),
                "rotation": turn((0, 1, 0), random.uniform(0, 360)),
            }
        root = world.spawn(prefab, scale=scale, **placing)
        world.get(root, eg.AnimationPlayer).play(
            str(random.choice(["Walk", "Idle", "Wave"])), start=random.random()
        )
        run(world, 0.1)
        ragdoll = world.get(root, eg.Ragdoll)
        ragdoll.activate()
        if kind == 1:
            speed = random.uniform(3, 7)
            world.physics.set_velocity(
                root, (speed * math.cos(heading), 3.5, speed * math.sin(heading)), random.normal(size=3) * 3
            )
        elif kind == 2:
            shove = np.array([random.uniform(-30, 30), 0, random.uniform(120, 220)])
            world.physics.apply_impulse(world.find(root, "chest"), shove * scale**3.5)

        nodes = [node for node in prefab.asset.nodes if node.joint_limit]
        limits, rests = (
            [node.joint_limit for node in nodes],
            [rotation_matrix(node.rotation) for node in nodes],
        )
        jointed, bones = [world.find(root, node.name) for node in nodes], ragdoll.bones
        parents = [world.get(bone, eg.Transform).parent for bone in jointed]

        def pivots():
            """Each joint, in its parent's unscaled frame."""
            above, places = (
                world.transforms.read(parents, "world_matrix"),
                world.transforms.read(jointed, "world_position"),
            )
            axes = above[:, :3, :3] / np.linalg.norm(above[:, :3, :3], axis=1, keepdims=True)
            return np.einsum("nij,ni->nj", axes, places - above[:, :3, 3])

        start, worst, parted, fastest, lowest, last = pivots(), np.zeros(3), 0, 0, math.inf, ragdoll.position
        stretches = []
        while not ragdoll.asleep and world.time < 10.1:
            world.step(DT)
            stretches.append(stretch(world))
            excess = excesses(limits, rests, world.transforms.read(jointed, "rotation"))
            places = world.transforms.read(bones, "world_position")
            worst, parted = (
                np.maximum(worst, excess),
                max(parted, np.linalg.norm(pivots() - start, axis=1).max()),
            )
            fastest, last = max(fastest, np.linalg.norm(places[0] - last) / DT), places[0]
            ground = np.where(abs(places[:, [0, 2]]).max(axis=1) < 9.9, 0, -0.2)
            lowest = min(lowest, (places[:, 1] - ground).min())
        return Fall(
            *worst,
            excess.max(),
            parted,
            max(stretches),
            stretches[-1],
            fastest,
            lowest,
            world.time - 0.1 if ragdoll.asleep else math.inf,
            places,
        )


if __name__ == "__main__":
    falls = [fall(seed, physics=sys.argv[1]) for seed in range(COUNT)]
    for name in Fall._fields[:-1]:
        values = [getattr(one, name) for one in falls]
        print(f"{name:18} least {min(values):8.3f}  median {np.median(values):8.3f}  most {max(values):8.3f}")
    print(f"{sum(one.asleep_at <= 10 for one in falls)} of {COUNT} slept within 10 s")
