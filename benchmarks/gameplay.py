"""What a game's own code costs for 1,000 enemies in a dungeon, on one thread.

    pip install -e ".[bench]"
    python benchmarks/gameplay.py [CesiumMan.glb] [--only WORD]

*Plain* is an esper system that adds a velocity to a position in two dataclasses. Each case checks that its
work was done.
"""

import argparse
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dungeon
import esper
import numpy as np
from peers import DT, MODEL, seconds
from physics import MANNEQUIN, require
from report import Ruler, heading, in_turns, in_units, row

import ecs_gltf as eg

COUNT = 1000
ROUNDS = 10
NOTHING = eg.Prefab(eg.ModelAsset(nodes=[]))
GAITS = eg.BlendSpace("speed", {"Idle": 0, "Walk": 1.2, "Run": 3})


@dataclass
class Position:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@dataclass
class Velocity:
    x: float = 1.0
    y: float = 0.0
    z: float = 1.0


@dataclass
class Spin:
    speed: float = 1


def plain(dt):
    for _, (position, velocity) in esper.get_components(Position, Velocity):
        position.x += velocity.x * dt
        position.y += velocity.y * dt
        position.z += velocity.z * dt


@contextmanager
def enemies_in_dungeon(prefab, *components):
    esper.clear_database()
    with eg.World(threads=1) as world:
        dungeon.build(world)
        roots = world.spawn_many(prefab, dungeon.places(np.random.default_rng(0), COUNT), *components)
        for index, root in enumerate(roots if prefab is MANNEQUIN else ()):
            world.get(root, eg.AnimationPlayer).play("Walk", start=index / COUNT)
        world.step(DT)
        yield world, roots


def times(action, *arguments, count=10):
    return lambda: [seconds(action, *arguments) for _ in range(count)]


def headings(random):
    angles = random.uniform(0, 2 * np.pi, COUNT)
    return np.column_stack([np.sin(angles), np.zeros(COUNT), np.cos(angles)])


def controllers(ruler):
    for title, prefab in (("Walking controllers, a frame", NOTHING), ("  as animated mannequins", MANNEQUIN)):
        with enemies_in_dungeon(prefab, eg.CharacterController()) as (world, roots):
            random = np.random.default_rng(1)
            start = world.transforms.read(roots, "position")

            def wander(world=world, roots=roots, random=random):
                world.controllers.write(roots, "walk", 3 * headings(random))
                return times(world.step, DT, count=60)()

            unit, frames = ruler.beside(wander, rounds=ROUNDS)
            in_units(title, frames, unit, 20)
            end = world.transforms.read(roots, "position")
            require(np.median(np.linalg.norm(end - start, axis=1)) > 3, "they did not walk")
            require(
                end[:, 1].min() > 0 and end[:, 1].max() < 0.3, "one is not on the floor or a wall's plinth"
            )


def rays(ruler):
    with enemies_in_dungeon(MANNEQUIN) as (world, roots):
        random = np.random.default_rng(2)
        eyes = world.transforms.read(roots, "position") + np.array([0, 1.5, 0])
        directions = headings(random) + random.uniform(-0.2, 0.1, (COUNT, 1)) * (0, 1, 0)
        each = list(zip(roots, map(tuple, eyes.tolist()), map(tuple, directions.tolist()), strict=True))

        def singly():
            return [world.physics.raycast(eye, direction, 30, ignore=root) for root, eye, direction in each]

        def together():
            return world.physics.raycast_many(eyes, directions, 30, casters=roots)

        def after_steps(action):
            return lambda: [(world.step(DT), seconds(action))[1] for _ in range(5)]

        unit, single, many = ruler.beside(after_steps(singly), after_steps(together), rounds=ROUNDS)
        in_units("Single `raycast` calls, among animated mannequins", single, unit, 20)
        in_units("One `raycast_many`", many, unit, 2)
        entities = [hit.entity if hit else -1 for hit in singly()]
        require(entities == together().entity.tolist() and entities.count(-1) < COUNT / 10, "rays missed")
        for root in roots:
            world.despawn(root)
        world.step(DT)
        unit, many = ruler.beside(times(world.physics.raycast_many, eyes, directions, 30), rounds=ROUNDS)
        in_units("  in the empty dungeon", many, unit, 2)


def foot_ik(ruler):
    with enemies_in_dungeon(MANNEQUIN, eg.FootIK()) as (world, roots):
        # All stand 10 cm too low, so that every leg has to be solved.
        world.transforms.write(roots, "position", world.transforms.read(roots, "position") - (0, 0.1, 0))
        unit, solving = ruler.beside(times(world.step, DT), rounds=ROUNDS)
        feet = world.transforms.read([world.find(root, "foot_l") for root in roots], "world_position")
        require(np.median(feet[:, 1]) > dungeon.FLOOR + 0.05, "the feet are in the floor")
        for root in roots:
            esper.remove_component(root, eg.FootIK)
        other_unit, without = ruler.beside(times(world.step, DT), rounds=ROUNDS)
        in_units(
            "Foot IK: what it adds to a frame", solving - np.median(without) * unit / other_unit, unit, 5
        )


def per_entity(ruler):
    def face(dt):
        for _, (rate, t) in esper.get_components(Spin, eg.Transform):
            t.face((rate.speed, 0, -1), 0.001)

    def look_at(dt):
        for _, (rate, t) in esper.get_components(Spin, eg.Transform):
            t.look_at((rate.speed, 1, 2))

    def spin(dt):
        for _, (rate, t) in esper.get_components(Spin, eg.Transform):
            t.rotation = eg.quat.multiply(eg.quat.from_axis_angle((0, 1, 0), rate.speed * dt), t.rotation)

    with enemies_in_dungeon(NOTHING, Position(), Velocity(), Spin()) as (world, roots):
        for title, system, most in (
            ("`t.face`", face, 25),
            ("`t.look_at`", look_at, 30),
            ("The manual's `spin`", spin, 30),
        ):
            before = world.transforms.read(roots, "rotation")
            base, own = in_turns(times(plain, DT), times(system, DT, count=3))
            row(title, own, np.median(own) / np.median(base), "times plain", most=most)
            require(
                (world.transforms.read(roots, "rotation") != before).any(axis=1).all(), "one did not turn"
            )


def chase(ruler):
    with enemies_in_dungeon(MANNEQUIN, eg.CharacterController(), Spin()) as (world, roots):
        hero = world.spawn(NOTHING, position=(30, 0, 30))
        for root in roots:
            world.get(root, eg.AnimationPlayer).play(GAITS)

        def one_by_one(dt):
            goal = world.get(hero, eg.Transform).position
            for _, (t, controller, player) in esper.get_components(
                eg.Transform, eg.CharacterController, eg.AnimationPlayer
            ):
                way = goal - t.position
                controller.walk = way * (3 / np.linalg.norm(way))
                t.face(way, 6 * dt)
                player.parameters["speed"] = controller.speed

        def in_bulk(dt):
            ways = world.get(hero, eg.Transform).position - world.transforms.read(roots, "position")
            world.controllers.write(roots, "walk", 3 * ways / np.linalg.norm(ways, axis=1, keepdims=True))
            world.transforms.face(roots, ways, 6 * dt)
            world.parameters.write(roots, "speed", world.controllers.read(roots, "speed"))

        def between_steps(system):
            return lambda: [(world.step(DT), seconds(system, DT))[1] for _ in range(5)]

        unit, slow, fast = ruler.beside(between_steps(one_by_one), between_steps(in_bulk), rounds=ROUNDS)
        in_units("A chase system, entity by entity", slow, unit)
        in_units("  in bulk calls", fast, unit, 1)
        require(np.median(world.parameters.read(roots, "speed")) > 2, "they do not run")
        unit, near = ruler.beside(times(world.transforms.pairs_within, roots, 2), rounds=ROUNDS)
        in_units("`pairs_within` 2 m", near, unit)


def waves(ruler):
    with enemies_in_dungeon(MANNEQUIN) as (world, _):
        places = dungeon.places(np.random.default_rng(3), 300)
        wave = []

        def spawn():
            return [seconds(lambda: wave.extend(world.spawn_many(MANNEQUIN, places)))]

        def despawn():
            return [seconds(world.despawn_many, [wave.pop() for _ in range(300)])]

        step = times(world.step, DT, count=1)
        unit, *results = ruler.beside(spawn, step, despawn, step, rounds=ROUNDS)
        titles = (
            "`spawn_many` of 300 mannequins",
            "  the next frame",
            "`despawn_many` of them",
            "  the next frame",
        )
        for title, result, most in zip(titles, results, (None, None, None, 16), strict=True):
            in_units(title, result, unit, most)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL, help="for Panda3D, to give the unit")
    parser.add_argument("--only", default="", help="a part of the name of the cases to run")
    arguments = parser.parse_args()
    panda = Ruler(arguments.model)
    eg.warm_up()
    heading()
    with eg.relaxed_gc():
        for case in (controllers, rays, foot_ik, per_entity, chase, waves):
            if arguments.only in case.__name__:
                case(panda)
