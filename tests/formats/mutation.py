"""Damages files, and holds what comes of them to the loader's promise."""

import base64
import copy
import json
import struct
from dataclasses import dataclass, field
from enum import Enum

import esper
import numpy as np

import ecs_gltf as eg
from tests.support import Gltf

ODD_VALUES = [None, -1, 0, 1, 2, 7, 10**20, 0.5, 1e30, 1e-30, float("nan"), "", "x", [], {}, [0], [[]], True]
ODD_VALUES += [3, 4, 65536, 2**31, -1e38, 3e38, 10**400, "\ud800", "{", 5121, 5126, "VEC4", "MAT4", "SCALAR"]


@dataclass
class Stats:
    points: float = 1
    lives: int = 1
    team: Enum("Team", "red blue") | None = None
    home: tuple[float, float, float] = (0, 0, 0)
    heading: np.ndarray | None = None
    friends: list[eg.Entity] = field(default_factory=list)
    resists: dict[str, float] = field(default_factory=dict)
    inner: "Stats | None" = None
    words: set[str] = field(default_factory=set)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def opened(path):
    """With its one buffer."""
    data = path.read_bytes()
    if data.startswith(b"glTF"):
        (length,) = struct.unpack_from("<I", data, 12)
        gltf = Gltf(**json.loads(data[20 : 20 + length]))
        gltf.buffer = data[28 + length :]
    else:
        gltf = Gltf(**json.loads(data))
        uri = gltf.json["buffers"][0]["uri"]
        gltf.buffer = base64.b64decode(uri.split(",")[1]) if "," in uri else (path.parent / uri).read_bytes()
    return gltf


def mutate_json(document, chance):
    tables = [value for value in document.values() if isinstance(value, list | dict) and value]
    spots = list(places(chance.choice(tables))) if tables else [(document, "nodes")]
    (owner, key), (other, other_key), roll = chance.choice(spots), chance.choice(spots), chance.random()
    if roll < 0.7 or not tables:
        owner[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    elif roll < 0.85:
        owner[key] = copy.deepcopy(other[other_key])
    else:
        del owner[key]


def mutate(gltf, chance):
    for _ in range(chance.randint(1, 3)):
        mutate_json(gltf.json, chance)
    buffer = bytearray(gltf.buffer)
    for _ in range(chance.choice([0, 30]) if len(buffer) > 3 else 0):
        at = chance.randrange(len(buffer) // 4) * 4
        buffer[at : at + 4] = chance.choice([b"\xff" * 4, b"\xff\xff\x7f\x7f", bytes(4), chance.randbytes(4)])
    gltf.buffer = bytes(buffer)
    return gltf.glb()


def exercise(data):
    """Whether the file could be loaded. If so, it must be safe to check, spawn and step."""
    try:
        prefab = eg.load(data, components={"stats": Stats})
    except eg.AssetError as error:
        if any(issue.code == "handler-failed" for issue in error.issues):  # Ours must expect anything.
            raise
        str(error).encode()
        return False
    str(eg.check(prefab)).encode()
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
