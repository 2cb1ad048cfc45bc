"""VRM files against @pixiv/three-vrm, frame by frame."""

import functools
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, close, load_once, matrix, node, shared, transform, turn

GODETTE = "outside/rigs/Godette_vrm_v4.vrm"
BINARY = [f"outside/vrm/VRMC_vrm_expressions_isBinary_{name}.vrm" for name in ("Overrides", "Overridden")]
CHAINS = [f"outside/vrm/{name}-collider.gltf" for name in ("sphere", "inside", "plane")]
CLIP = "outside/vrm/test.vrma"


def shaken(reach, degrees):
    times = np.arange(-30, 120).clip(0) * DT  # It first stands, for what starts in a collider to settle.
    return [
        {
            "dt": DT,
            "position": [reach * math.sin(5 * time), reach / 3 * (1 - math.cos(7 * time)), reach * time / 3],
            "rotation": turn((0.2, 1, 0), degrees * math.sin(4 * time)).tolist(),
        }
        for time in times
    ]


def twisted():
    random = np.random.default_rng(0)
    return [
        {"dt": DT, "turns": {0: turn(random.normal(size=3), random.uniform(0, 170)).tolist()}}
        for _ in range(20)
    ]


def glances():
    points = itertools.product((-2, -0.1, 0.3), (0.2, 1.2, 1.5, 3), (1, 4))
    return [{"dt": 0, "target": point} for point in points]


def grimaces():
    random = np.random.default_rng(0)
    names = ["aa", "ih", "oh", "blink", "blinkLeft", "happy", "angry", "sad", "relaxed"]
    return [
        {"dt": 0, "expressions": {name: random.random() * random.integers(2).item() for name in names}}
        for _ in range(12)
    ]


def overrides():
    weights = itertools.product((0, 0.3, 0.6, 1), repeat=2)
    return [{"dt": 0, "expressions": {"happy": happy, "blink": blink}} for happy, blink in weights]


JOBS = {
    **{name: (name, None, shaken(0.6, 30)) for name in CHAINS},
    **{f"steady {name}": (name, None, shaken(0.6, 30)) for name in CHAINS},
    "hair": (GODETTE, None, shaken(0.3, 40)),
    "constraints": ("outside/vrm/cubes.gltf", None, twisted()),
    "glances": (GODETTE, None, glances()),
    "grimaces": (GODETTE, None, grimaces()),
    **{name: (name, None, overrides()) for name in BINARY},
    **{f"clip {name}": (name, CLIP, [{"dt": 0.071}] * 40) for name in (GODETTE, BINARY[0])},
}


@functools.cache
def reference():
    jobs = [
        {
            "file": str(shared(file)),
            "clip": clip and str(shared(clip)),
            "frames": frames,
            "steady": "steady" in job,
        }
        for job, (file, clip, frames) in JOBS.items()
    ]
    script = Path(__file__).with_name("three_vrm.js").read_text()
    return dict(zip(JOBS, json.loads(node(script, data=json.dumps(jobs).encode())), strict=True))


def frames_of(world, job):
    """Yield the root and the nodes after each frame, with what three-vrm has then."""
    file, clip, frames = JOBS[job]
    expected = reference()[job]
    prefab = load_once(shared(file))
    root = world.spawn(prefab.with_clips(load_once(shared(clip))) if clip else prefab)
    nodes = [world.find(root, node=index) for index in range(len(prefab.asset.nodes))]
    if clip:
        world.get(root, eg.AnimationPlayer).play(0)
    world.step(0)
    for frame, theirs in zip(frames, expected, strict=True):
        for name in frame.keys() & {"position", "rotation"}:
            setattr(transform(world, root), name, frame[name])
        for index, rotation in frame.get("turns", {}).items():
            transform(world, nodes[index]).rotation = rotation
        for name, weight in frame.get("expressions", {}).items():
            world.get(root, eg.Expressions)[name] = weight
        if "target" in frame:
            world.get(root, eg.Gaze).target = frame["target"]
        world.step(frame["dt"])
        yield root, nodes, theirs


def matrices(world, nodes, theirs):
    ours = np.array([transform(world, entity).world_matrix for entity in nodes])
    return ours, np.reshape(theirs["matrices"], (-1, 4, 4)).swapaxes(1, 2)


def degrees_apart(ours, theirs):
    a, b = (m[..., :3, :3] / np.linalg.norm(m[..., :3, :3], axis=-2, keepdims=True) for m in (ours, theirs))
    return np.degrees(2 * np.arcsin(np.linalg.norm(a - b, axis=(-1, -2)) / math.sqrt(8)))


def same_morphs(world, nodes, theirs):
    morphed = [(entity, weights) for entity, weights in zip(nodes, theirs["morphs"], strict=True) if weights]
    for entity, weights in morphed:
        close(world.get(entity, eg.Mesh).weights, weights, 1e-3)
    return sum(sum(weights) for _, weights in morphed)


def same_textures(world, root, file, theirs):
    shown = world._storage.appearances._animated.get(root, {}).get("expressions", {})
    for material in load_once(shared(file)).asset.materials:
        if texture := shown.get(material, material).base_color_texture:
            close([*texture.offset, *texture.scale], theirs["textures"][material.name], 1e-4)


@pytest.mark.parametrize(
    ("job", "metres", "degrees"),
    [
        ("hair", 1e-5, 0.01),
        *((f"steady {name}", 1e-4, 0.01) for name in CHAINS),
        *((name, 0.12, 12) for name in CHAINS),  # Its own lengths waver, along these chains of 2 m.
    ],
)
def test_springs(world, job, metres, degrees):
    frames = [matrices(world, *frame[1:]) for frame in frames_of(world, job)]
    ours, theirs = np.swapaxes(frames[30:], 0, 1)
    close(ours[..., :3, 3], theirs[..., :3, 3], metres)
    assert degrees_apart(ours, theirs).max() < degrees
    roots = np.array([matrix(frame["position"], frame["rotation"]) for frame in JOBS[job][2][30:]])
    assert degrees_apart(theirs, roots[:, None] @ theirs[0]).max() > 20


def test_node_constraints(world):
    for _, nodes, theirs in frames_of(world, "constraints"):
        close(*matrices(world, nodes, theirs))


@pytest.mark.parametrize("job", ["glances", "grimaces"])
def test_morphs(world, job):
    assert sum(same_morphs(world, *frame[1:]) for frame in frames_of(world, job)) > 10


@pytest.mark.parametrize("file", BINARY)
def test_binary_expressions_and_overrides(world, file):
    seen = set()
    for root, _, theirs in frames_of(world, file):
        same_textures(world, root, file, theirs)
        seen.add(str(theirs["textures"]))
    assert len(seen) > 3


@pytest.mark.parametrize("file", [GODETTE, BINARY[0]])
def test_a_vrm_animation(world, file):
    bones = list(load_once(shared(file)).humanoid.nodes.values())
    poses = []
    for root, nodes, theirs in frames_of(world, f"clip {file}"):
        ours, expected = (side[bones] for side in matrices(world, nodes, theirs))
        assert degrees_apart(ours, expected).max() < 0.1
        close(ours[:, :3, 3], expected[:, :3, 3], 0.002)
        same_morphs(world, nodes, theirs)
        same_textures(world, root, file, theirs)
        poses.append(ours)
    assert degrees_apart(np.array(poses), poses[0]).max() > 45
