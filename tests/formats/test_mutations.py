"""Whatever is done to a file, it gives an AssetError or a prefab that is safe to run."""

import random

import pytest

from tests.formats.mutation import exercise, mutate, opened
from tests.support import MANNEQUIN, PLAYGROUND, REPO, shared

SAMPLES = ["Fox", "BoxMeshopt", "SkinnedMeshopt", "InterpolationTest", "SimpleSparseAccessor"]
SAMPLES += ["SparseMorphTargets", "SecondJointSet", "LightCameraAnimations", "TextureTransformTest"]


@pytest.mark.parametrize(
    "name", [MANNEQUIN, PLAYGROUND, *SAMPLES], ids=lambda name: getattr(name, "stem", name)
)
@pytest.mark.physics
def test_mutated_models(name):
    path, count = (next(shared(f"assets/{name}").glob("*.gl[bt]*")), 40) if name in SAMPLES else (name, 100)
    loaded = [exercise(mutate(opened(path), random.Random(seed))) for seed in range(count)]
    assert 0 < sum(loaded) < count


@pytest.mark.parametrize(
    "path", [PLAYGROUND, *sorted((REPO / "examples/loading/models").iterdir())], ids=lambda path: path.stem
)
def test_mutated_bytes(path):
    loaded, original = [], path.read_bytes()
    for seed in range(100):
        data, chance = bytearray(original), random.Random(seed)
        at, source = (chance.randrange(min(len(data), chance.choice([32, 9999]))) for _ in range(2))
        data[at : at + chance.choice([0, 1, 1, 8])] = chance.choice(
            [chance.randbytes(1), data[source:][:3], b" "]
        )
        loaded.append(exercise(bytes(data)))
    assert 0 < sum(loaded) < 100
