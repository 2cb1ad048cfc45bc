"""Whatever is done to a file, it gives an AssetError or a prefab that is safe to run."""

import copy
import json
import random
import struct

import esper
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, PLAYGROUND, Gltf

ODD_VALUES = [None, -1, 0, 1, 2, 7, 10**20, 0.5, 1e30, 1e-30, float("nan"), "", "x", [], {}, [0], [[]], True]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(path, seed):
    data, chance = path.read_bytes(), random.Random(seed)
    (length,) = struct.unpack_from("<I", data, 12)
    gltf = Gltf(**json.loads(data[20 : 20 + length]))
    buffer = bytearray(data[28 + length :])
    for _ in range(chance.randint(1, 3)):
        table = chance.choice([value for value in gltf.json.values() if isinstance(value, list) and value])
        owner, key = chance.choice(list(places(table)))
        owner[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    for _ in range(chance.choice([0, 30])):
        at = chance.randrange(len(buffer) // 4) * 4
        buffer[at : at + 4] = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(4)])
    gltf.buffer = bytes(buffer)
    return gltf.glb()


def exercise(data):
    """Whether the file could be loaded."""
    try:
        prefab = eg.load(data)
    except eg.AssetError:
        return False
    with eg.World() as world:
        root = world.spawn(prefab)
        for index in range(len(prefab.asset.clips)):
            world.get(root, eg.AnimationPlayer).play(index, fade=0.05)
            world.step(0.02)
        if (ragdoll := esper.try_component(root, eg.Ragdoll)) and ragdoll.bones:
            ragdoll.activate()
        world.step(0.02)
        for entity, mesh in esper.get_component(eg.Mesh):
            for index, primitive in enumerate(mesh.primitives):
                assert world.vertices(entity, index).shape == primitive.positions.shape
    return True


@pytest.mark.parametrize("path", [MANNEQUIN, PLAYGROUND], ids=lambda path: path.stem)
def test_mutated_files(path):
    loaded = [exercise(mutated(path, seed)) for seed in range(150)]
    assert 10 < sum(loaded) < 140
