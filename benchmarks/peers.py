"""The crowds that are compared: ours, Panda3D's and three.js's.

Each has its own instance of a model for each character, each at its own time. A frame samples the clips,
propagates the skeletons and makes the joint matrices; nothing is drawn. With two `clips`, every
character is halfway through a crossfade.
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import gltf
import numpy as np
from panda3d import core

import ecs_gltf as eg

ASSETS = Path(__file__).resolve().parents[2] / "shared/assets"
MODEL = ASSETS / "CesiumMan/CesiumMan.glb"
KNIGHT = ASSETS / "KayKitKnight/Knight.glb"
DT = 1 / 60
THREE = "three@0.188.0"
_LONG_FADE = 1e4  # seconds


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def check_work(side):
    """Every character must move its bones, and they must not move in unison."""
    before = side.poses()
    for _ in range(5):  # panda3d-gltf resamples clips, and repeats some frames as it does.
        side.frame()
    after = side.poses()
    if abs(after - before).reshape(len(after), -1).max(axis=1).min() < 1e-4:
        raise SystemExit(f"{type(side).__name__} does not move its bones")
    if len(np.unique(after.round(4), axis=0)) < 0.5 * min(len(after), 1000):
        raise SystemExit(f"{type(side).__name__} does not keep each character at its own time")


class Crowd:
    def fill(self, count):
        for index, phase in enumerate(np.random.default_rng(0).permutation(count) / count):
            self.spawn((index % 32, 0, index // 32), float(phase))
        self.settle()
        check_work(self)
        return self

    def settle(self):
        self.frame()

    def frames(self, count):
        return [seconds(self.frame) for _ in range(count)]


class Ours(Crowd):
    """The whole of `world.step`, which also keeps each mesh's bounds."""

    def __init__(self, world, prefab, clips=(0,)):
        self.world = world
        self.prefab = prefab
        self.roots = []
        self.clips = [(clip, prefab.clip(clip).start, prefab.clip(clip).duration) for clip in clips]

    def spawn(self, position, phase):
        self.roots.append(root := self.world.spawn(self.prefab, position=position))
        player = self.world.get(root, eg.AnimationPlayer)
        for index, (clip, start, duration) in enumerate(self.clips):
            player.play(clip, start=start + phase * duration, fade=index * _LONG_FADE)

    def settle(self):
        self.world.step(_LONG_FADE / 2 * (len(self.clips) - 1))

    def frame(self):
        self.world.step(DT)

    def skinned(self, root):
        return self.world.find(
            root, node=next(i for i, n in enumerate(self.prefab.asset.nodes) if n.skin is not None)
        )

    def poses(self):
        storage = self.world._storage
        if storage.transforms.pending or storage.meshes.skin_table._seen != storage.transforms.recomputed:
            raise SystemExit("the step has left joint matrices to be made when they are read")
        skins = (self.world.get(self.skinned(root), eg.Skin) for root in self.roots)
        return np.array([skin.joint_matrices[:, :3, :3] for skin in skins])


def panda_model(path):
    return core.NodePath(gltf.load_model(core.Filename.from_os_specific(str(path))))


class Panda(Crowd):
    """Copies of a `Character`, each with its own bundle, interpolating between frames as we do."""

    def __init__(self, path, clips=(0,)):
        core.load_prc_file_data("", "interpolate-frames true")
        self.clock = core.ClockObject.get_global_clock()
        self.clock.set_mode(core.ClockObject.M_slave)
        self.model = panda_model(path)
        found = [node.node().get_bundle() for node in self.model.find_all_matches("**/+AnimBundleNode")]
        named = dict(enumerate(found)) | {bundle.get_name(): bundle for bundle in found}
        self.clips = [named[clip] for clip in clips]
        self.scene = core.NodePath("scene")
        self.bundles = []
        self.controls = []

    def spawn(self, position, phase):
        copy = self.model.copy_to(self.scene)
        copy.set_pos(*position)
        bundle = copy.find("**/+Character").node().get_bundle(0)
        bundle.set_frame_blend_flag(True)
        bundle.set_anim_blend_flag(len(self.clips) > 1)
        for clip in self.clips:
            self.controls.append(control := bundle.bind_anim(clip, ~0))
            control.pose(phase * (control.get_num_frames() - 1))
            control.loop(False)
            bundle.set_control_effect(control, 1 / len(self.clips))
        self.bundles.append(bundle)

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
                yield np.array(matrix)[:3, :3]
            for child in part.get_children():
                yield from matrices(child)

        return np.array([list(matrices(bundle)) for bundle in self.bundles])


class NodeScript:
    """A script in Node with its npm packages. It times itself, and waits while others take their turns."""

    def __init__(self, name, packages, *arguments):
        folder = Path(tempfile.gettempdir()) / f"ecs_gltf-{re.sub(r'[/ ]', '-', packages)}"
        if not (npm := shutil.which("npm")):
            raise SystemExit(f"{name} needs Node and npm")
        if not (folder / "node_modules").exists():
            subprocess.run([npm, "install", "--silent", "--prefix", folder, *packages.split()], check=True)
        script = shutil.copy(Path(__file__).with_name(name), folder)
        command = ["node", "--max-old-space-size=4096", script, *arguments]
        self.node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *request):
        print(json.dumps(request), file=self.node.stdin, flush=True)
        return json.loads(self.node.stdout.readline())

    def close(self):
        self.node.communicate()


class Three(NodeScript, Crowd):
    def __init__(self, path, clips=(0,)):
        super().__init__("three.mjs", THREE, path, json.dumps(clips))

    def spawn(self, position, phase):
        self.ask("spawn", position, phase)

    def frame(self):
        self.frames(1)

    def frames(self, count):
        return self.ask("frames", count)

    def poses(self):
        return np.array(self.ask("poses"))
