"""Inertial transitions against one clip, and VRM avatars with springs against @pixiv/three-vrm.

    pip install -e ".[bench]"
    python benchmarks/characters.py

The avatars walk, each at its own time, and both sides update their springs, gaze and expressions.
"""

import esper
import numpy as np
from peers import ASSETS, KNIGHT, THREE, NodeScript, Ours, Three
from report import FRAMES_PER_ROUND, against, heading, in_turns, row

import ecs_gltf as eg

GODETTE = ASSETS.parent / "outside/rigs/Godette_vrm_v4.vrm"


class Avatars(Ours):
    def poses(self):
        bones = [entity for entity, _ in esper.get_component(eg.SpringBone)]
        rotations = [self.world.get(bone, eg.Transform).rotation for bone in sorted(bones)]
        return np.reshape(rotations, (len(self.roots), -1))


class ThreeVrm(Three):
    def __init__(self, clip):
        NodeScript.__init__(self, "three_vrm.mjs", f"{THREE} @pixiv/three-vrm@3.5.5", GODETTE)
        self.ask(
            "clip", [(c.node, c.target, c.times.tolist(), c.values.ravel().tolist()) for c in clip.channels]
        )


def avatars(mannequin):
    model = eg.load(GODETTE)
    model = model.with_clips(eg.retarget(mannequin, model, "Walk"))
    theirs = ThreeVrm(model.clip("Walk")).fill(100)
    theirs.frames(200)  # for its compiler
    with eg.World(threads=1) as world, eg.relaxed_gc():
        ours = Avatars(world, model, ["Walk"]).fill(100)
        times = in_turns(lambda: theirs.frames(FRAMES_PER_ROUND), lambda: ours.frames(FRAMES_PER_ROUND))
    theirs.close()
    row("100 Godettes with their springs", times[1])
    against("three-vrm", *times, least=30)


def transitions(name, prefab, clips):
    def frames(**fade):
        for player, phase in zip(players, np.linspace(0, 0.5, 1000), strict=True):
            player.play(clips[0], start=phase, root_motion=False)
        crowd.frame()
        for player, phase in zip(players, np.linspace(0, 0.5, 1000), strict=True):
            player.play(clips[1], start=phase, root_motion=False, **fade)
        return crowd.frames(15)

    with eg.World(threads=1) as world, eg.relaxed_gc():
        crowd = Ours(world, prefab, clips[:1]).fill(1000)
        players = [world.get(root, eg.AnimationPlayer) for root in crowd.roots]
        plain, inertial, crossfade = in_turns(
            frames, lambda: frames(fade=0.26, inertial=True), lambda: frames(fade=0.26)
        )
    row(f"1,000 {name} on one clip", plain)
    row(
        "  through an inertial transition",
        inertial,
        np.mean(inertial) / np.mean(plain),
        "times that",
        most=1.5,
    )
    row("  through a crossfade", crossfade, np.mean(crossfade) / np.mean(plain), "times that")


def main():
    mannequin = eg.load(eg.bundled.MANNEQUIN)
    heading()
    transitions("mannequins", mannequin, ("Walk", "Run"))
    transitions("knights", eg.load(KNIGHT), ("Walking_A", "Running_A"))
    avatars(mannequin)


if __name__ == "__main__":
    main()
