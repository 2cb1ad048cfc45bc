"""A crowd of animated characters, beside Panda3D doing the same work in the same run.

    pip install -e ".[bench]"
    python benchmarks/crowd.py [MODEL.glb]

Each side has its own instance of the model per character, each at its own time in the first clip.
A frame samples the clip, propagates the skeleton and makes the joint matrices; nothing is drawn.
The two sides take turns in short rounds, so that a busy machine slows both.
"""

import argparse
import contextlib
import platform
import time
from pathlib import Path

import gltf
import numpy as np
from panda3d import core

import ecs_gltf as eg

MODEL = Path(__file__).resolve().parents[2] / "shared/assets/CesiumMan/CesiumMan.glb"
DT = 1 / 60
ROUNDS, FRAMES_PER_ROUND = 20, 10
TARGETS = {"frame": 20, "spawn": 8}


class Ours:
    """The whole of `world.step`, which also keeps each character's bounds."""

    def __init__(self, path):
        with eg.World() as world:  # Loads the kernels, with a prefab that leaves nothing else warm.
            world.get(world.spawn(eg.load(path)), eg.AnimationPlayer).play(0)
        self.world, self.prefab, self.roots = eg.World(), eg.load(path), []

    def spawn(self, position, phase):
        root = self.world.spawn(self.prefab, position=position)
        clip = self.prefab.asset.clips[0]
        self.world.get(root, eg.AnimationPlayer).play(0, start=clip.start + phase * clip.duration)
        self.roots.append(root)

    def frame(self):
        self.world.step(DT)

    def poses(self):
        node = next(i for i, node in enumerate(self.prefab.asset.nodes) if node.skin is not None)
        skins = [self.world.get(self.world.find(root, node=node), eg.Skin) for root in self.roots]
        return np.array([skin.joint_matrices[:, :3, :3] for skin in skins])


class Panda:
    """Copies of a `Character`, each with its own bundle, interpolating between frames as we do."""

    def __init__(self, path):
        core.load_prc_file_data("", "interpolate-frames true")
        self.clock = core.ClockObject.get_global_clock()
        self.clock.set_mode(core.ClockObject.M_slave)
        self.model = core.NodePath(gltf.load_model(core.Filename.from_os_specific(str(path))))
        self.clip = self.model.find("**/+AnimBundleNode").node().get_bundle()
        self.scene, self.bundles, self.controls = core.NodePath("scene"), [], []

    def spawn(self, position, phase):
        copy = self.model.copy_to(self.scene)
        copy.set_pos(*position)
        bundle = copy.find("**/+Character").node().get_bundle(0)
        bundle.set_frame_blend_flag(True)
        control = bundle.bind_anim(self.clip, ~0)
        control.pose(phase * (control.get_num_frames() - 1))
        control.loop(False)
        self.bundles.append(bundle)
        self.controls.append(control)

    def frame(self):
        self.clock.set_frame_time(self.clock.get_frame_time() + DT)
        self.clock.set_frame_count(self.clock.get_frame_count() + 1)
        for bundle in self.bundles:
            bundle.update()

    def poses(self):
        def matrices(part):
            if isinstance(part, core.CharacterJoint):
                matrix = core.LMatrix4()
                core.JointVertexTransform(part).get_matrix(matrix)
                yield matrix
            for child in part.get_children():
                yield from matrices(child)

        def matrices_of(bundle):
            return [np.array(matrix)[:3, :3] for matrix in matrices(bundle)]

        return np.array([matrices_of(bundle) for bundle in self.bundles])


def check_work(side):
    """Every character must move its bones, and they must not move in unison."""
    before = side.poses()
    for _ in range(5):  # panda3d-gltf resamples clips, and repeats some frames as it does.
        side.frame()
    after = side.poses()
    if abs(after - before).max(axis=(1, 2, 3)).min() < 1e-4:
        raise SystemExit(f"{type(side).__name__} does not move its bones")
    if len(np.unique(after.round(4), axis=0)) < 0.5 * len(after):
        raise SystemExit(f"{type(side).__name__} does not keep each character at its own time")


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--default-gc", action="store_true", help="run without eg.relaxed_gc()")
    args = parser.parse_args()
    if not args.model.is_file():
        parser.error(f"there is no {args.model}: pass CesiumMan.glb from Khronos' glTF-Sample-Assets")
    with contextlib.nullcontext() if args.default_gc else eg.relaxed_gc():
        compare(args)


def compare(args):
    sides = [Ours(args.model), Panda(args.model)]
    phases = np.random.default_rng(0).permutation(args.count) / args.count
    spawns, frames = ([], []), ([], [])
    for batch in np.array_split(np.arange(args.count), ROUNDS):
        for side, times in zip(sides, spawns, strict=True):
            times += [seconds(side.spawn, (i % 32, 0, i // 32), phases[i]) for i in batch.tolist()]
    for side in sides:
        side.frame()
        check_work(side)
    for _ in range(ROUNDS):
        for side, times in zip(sides, frames, strict=True):
            times += [seconds(side.frame) for _ in range(FRAMES_PER_ROUND)]

    print(f"{args.count} x {args.model.name}, one thread, Python {platform.python_version()}")
    print(f"{'ms':16}{'ecs_gltf':>10}{'Panda3D':>10}{'ratio':>8}{'target':>8}")
    rows = [
        ("frame", "median", frames, np.median),
        ("frame", "99th", frames, lambda times: np.percentile(times, 99)),
        ("spawn", "median", spawns, np.median),
        ("spawn", "mean", spawns, np.mean),
    ]
    for work, label, times, summary in rows:
        ours, theirs = (1e3 * summary(side) for side in times)
        target = TARGETS[work] if label != "99th" else ""
        print(f"{work + ', ' + label:16}{ours:10.3f}{theirs:10.3f}{theirs / ours:8.1f}{target:>8}")


if __name__ == "__main__":
    main()
