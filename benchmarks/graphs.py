"""A crowd on a state machine, with a blend space and a masked layer, in the units of `culling.py`.

    pip install -e ".[bench]"
    python benchmarks/graphs.py [CesiumMan.glb] [--knight Knight.glb]

Every character is between two clips of its blend space, at its own speed and time, and plays a third
clip on its upper body. Ten change state in every frame, so a part of the crowd is always crossfading.
What is timed is the whole of `world.step`, and the calls that set those ten off.
"""

import argparse
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from peers import DT, KNIGHT, MODEL, Panda, check_work, seconds
from report import FRAMES_PER_ROUND, ROUNDS

import ecs_gltf as eg

COUNT = 1000
CHANGES = 10


class Crowd:
    def __init__(self, world, prefab, clips):
        idle, walk, run, action = clips
        space = eg.BlendSpace("speed", {idle: 0, walk: 1, run: 2})
        machine = eg.StateMachine(
            prefab,
            {"move": space, "hurry": eg.State(space, speed=1.2)},
            [eg.Transition("move", "hurry", "change"), eg.Transition("hurry", "move", "change")],
            parameters={"speed": 0},
            triggers=["change"],
        )
        self.world = world
        self.players = []
        random = np.random.default_rng(0)
        node = next(index for index, node in enumerate(prefab.asset.nodes) if node.skin is not None)
        roots = world.spawn_many(prefab, [(index, 0, 0) for index in range(COUNT)])
        self.skins = [world.get(world.find(root, node=node), eg.Skin) for root in roots]
        for root in roots:
            player = world.get(root, eg.AnimationPlayer)
            player.play(machine, start=random.random())
            player.parameters["speed"] = random.uniform(0.05, 1.95)
            player.add_layer("upper", mask="spine", weight=0.8).play(action, loop=True, start=random.random())
            self.players.append(player)
        self.turns = cycle(self.players)

    def frame(self):
        for player in islice(self.turns, CHANGES):
            player.trigger("change")
        self.world.step(DT)

    def poses(self):
        return np.array([skin.joint_matrices[:, :3, :3] for skin in self.skins])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL)
    parser.add_argument("--knight", type=Path, default=KNIGHT)
    options = parser.parse_args()
    panda = Panda(options.model)
    for index in range(COUNT):
        panda.spawn((index, 0, 0), index / COUNT)
    check_work(panda)

    mannequin = eg.load(eg.bundled.MANNEQUIN.read_bytes())
    casts = {"mannequins": (mannequin, ("Idle", "Walk", "Run", "Wave"))}
    if options.knight.exists():
        casts["knights"] = eg.load(options.knight), ("Idle", "Walking_A", "Running_A", "1H_Melee_Attack_Chop")
    for name, (prefab, clips) in casts.items():
        with eg.World(threads=1) as world, eg.relaxed_gc():
            crowd = Crowd(world, prefab, clips)
            units = []
            times = []
            check_work(crowd)
            for _ in range(ROUNDS):
                units += [seconds(panda.frame) / 50 for _ in range(FRAMES_PER_ROUND)]
                times += [seconds(crowd.frame) for _ in range(FRAMES_PER_ROUND)]
        took = np.median(times)
        joints = len(prefab.asset.skins[0].joints)
        print(
            f"{COUNT} {name} of {joints} joints: "
            f"{1e3 * took:.2f} ms, {took / np.median(units):.2f} units (target 5)"
        )


if __name__ == "__main__":
    main()
