"""Poses computed elsewhere, matched through the public API as ../shared/reference/README.md says."""

import json

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import SHARED, shared, transform

TOLERANCE = 1e-4
ANSWERS = [
    f"{folder}/{path.stem}"
    for folder in ("reference", "cases")
    for path in sorted((SHARED / folder).glob("*.json"))
]


def open_answer(name):
    answer = json.loads(shared(f"{name}.json").read_text(encoding="utf-8"))
    return SHARED / ("cases" if name.startswith("cases") else "assets") / answer["file"], answer


@pytest.mark.parametrize("name", ANSWERS or ["reference/CesiumMan"])
def test_every_pose_matches(world, name):
    path, answer = open_answer(name)
    root, extent = world.spawn(eg.load(path)), answer["extent"]
    # One instance takes every pose, so each clip must also undo the one before.
    for pose in sorted(answer["poses"], key=lambda pose: pose["clip"] is not None):
        if pose["clip"] is not None:
            world.get(root, eg.AnimationPlayer).play(pose["clip"], loop=False, start=pose["time"])
        world.step(0)
        for node, numbers in pose["nodes"].items():
            expected = np.reshape(numbers, (4, 4))
            error = abs(transform(world, world.find(root, node=int(node))).world_matrix - expected)
            assert error[:3, 3].max() <= TOLERANCE * extent
            assert error[:3, :3].max() <= TOLERANCE * abs(expected[:3, :3]).max()
        for sample in pose["vertices"]:
            entity = world.find(root, node=sample["node"])
            vertices = world.vertices(entity, sample["primitive"])
            assert abs(vertices[sample["indices"]] - sample["positions"]).max() <= TOLERANCE * extent
            low, high = world.get(entity, eg.Mesh).bounds
            assert (low - vertices).max() <= 1e-5 * extent >= (vertices - high).max()


@pytest.mark.parametrize(
    "name", [name for name in ANSWERS if name.startswith("reference")] or ["reference/Fox"]
)
def test_ordinary_files_lose_nothing(name):
    path, answer = open_answer(name)
    prefab = eg.load(path)
    assert [issue for issue in prefab.report.issues if issue.severity == "error"] == []
    if name not in ("reference/NoScenes", "reference/GdxPbrTest"):
        assert np.linalg.norm(prefab.asset.bounds.size) == pytest.approx(answer["extent"], rel=1e-3)
