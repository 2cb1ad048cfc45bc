"""Fuzzes a parser with atheris, which has to be installed. A finding belongs in test_findings.py.

python -m tests.formats.fuzz (glb | accessor | extras | readable) CORPUS_FOLDER -max_total_time=600
"""

import gc
import json
import random
import re
import struct
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import FunctionType

import atheris

from tests.formats.mutation import exercise, mutate_json
from tests.support import REPO, TRIANGLE, Gltf

MODELS = REPO / "examples/loading/models"
EXTRAS = [
    {"physics": {"type": "capsule", "radius": 0.1, "height": "0,4", "mass": "3 kg", "axis": "-Z"}},
    {"physics": "type=box; size=1 x 2 x 3", "joint_limit": "{'type': 'hinge', min: -20, max: '90 deg'}"},
    {"physics.parts": [{"type": "sphere", "radius": 1, "center": [0, 1, 0]}, {"type": "convex"}], "mass": 2},
    {
        "collider": "mesh",
        "constraint": {"type": "ball_socket", "swing_x": "-20..90", "twist": [0, 9], "parent": "a"},
    },
    {"stats": {"points": 2, "team": "red", "home": "1,2,3", "friends": ["a", 0], "inner": "{heading: [1]}"}},
    {
        "stats.resists": {"fire": 1},
        "stats_words": "a, b",
        "tags": "x, y",
        "surface": "wood",
        "prefab": "a.glb",
    },
    {"loop": 0, "root_motion": "a", "events": [{"time": 0.5, "name": "step"}]},
    {
        "state_machine": {
            "parameters": {"speed": 0},
            "states": {"on": "walk", "off": {"clip": "walk", "loop": False}},
            "transitions": [{"from": "on", "to": "off", "when": "speed > 1 and not speed"}],
        }
    },
]


def model():
    """Small, with a part of every kind."""
    nodes = [{"name": "a", "children": [1], "camera": 0}, {"name": "b"}, {"mesh": 0, "skin": 0}, {"mesh": 0}]
    gltf = Gltf(
        nodes=nodes, scenes=[{"nodes": [0, 2, 3]}], images=[{"bufferView": 0}], textures=[{"source": 0}]
    )
    gltf.add(
        "cameras", {"type": "orthographic", "orthographic": {"xmag": 1, "ymag": 1, "znear": 0, "zfar": 1}}
    )
    gltf.add(
        "materials", {"normalTexture": {"index": 0, "extensions": {"KHR_texture_transform": {"rotation": 1}}}}
    )
    indices = {"bufferView": gltf.view(b"\1"), "componentType": 5121}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": gltf.view(bytes(12))}}
    gltf.mesh(
        {
            "JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 3, "u1"),
            "WEIGHTS_0": gltf.accessor([[200, 55, 0, 0]] * 3, "u1", normalized=True),
        },
        indices=gltf.accessor([0, 1, 2], "u2"),
        targets=[{"POSITION": gltf.accessor(TRIANGLE, sparse=sparse)}],
        material=0,
        extensions={"KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}},
    )
    binds = gltf.accessor([[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]] * 2)
    gltf.add("skins", {"joints": [0, 1], "inverseBindMatrices": binds})
    gltf.clip(1, "rotation", [0, 1], [[0, 0, 0, 1]] * 6, interpolation="CUBICSPLINE")
    gltf.clip(2, "weights", [0, 1], [0, 1])
    gltf.clip(0, "translation", [0, 1], TRIANGLE[:2])
    gltf.clip(0, "pointer", [0, 1], [1, 2])
    pointer = {"KHR_animation_pointer": {"pointer": "/cameras/0/orthographic/xmag"}}
    gltf.json["animations"][3]["channels"][0]["target"]["extensions"] = pointer
    gltf.json["animations"][2]["name"] = "walk"
    nodes[3]["extensions"] = {
        "EXT_mesh_gpu_instancing": {"attributes": {"SCALE": gltf.accessor(TRIANGLE)}},
        "KHR_lights_punctual": {"light": 0},
        "KHR_node_visibility": {"visible": False},
    }
    gltf.json["extensions"] = {
        "KHR_lights_punctual": {"lights": [{"type": "spot", "spot": {"outerConeAngle": 1}, "range": 2}]},
        "KHR_materials_variants": {"variants": [{"name": "v"}]},
    }
    return gltf


def with_accessors(data):
    """The model, with its accessors and views and then its buffer from `data`."""
    gltf, (text, _, buffer) = model(), data.partition(b"\n")
    with suppress(ValueError, TypeError, RecursionError):
        gltf.json |= json.loads(text)
    gltf.buffer = buffer
    return gltf.glb()


def with_extras(data):
    gltf = model()
    try:
        extras = json.loads(data)
    except (ValueError, RecursionError):
        extras = data.decode(errors="replace")
    for owner in (*gltf.json["nodes"][1::2], gltf.json["scenes"][0], gltf.json["animations"][2]):
        owner["extras"] = extras
    gltf.json["nodes"][0]["extras"] = {"physics": {"type": "sphere", "radius": 1}}
    return gltf.glb()


def changed(text, chance):
    document = json.loads(text)
    mutate_json({"all": document} if target == "extras" else document, chance)
    return json.dumps(document).encode()


def mutator(data, most, seed):
    """Bytes alone seldom stay JSON, so half of the changes are to values."""
    chance = random.Random(seed)
    try:
        if target == "accessor":
            text, _, buffer = data.partition(b"\n")
            if chance.random() < 0.5:
                return changed(text, chance) + b"\n" + buffer
            return text + b"\n" + atheris.Mutate(buffer, len(buffer)).ljust(len(buffer), b"\0")
        if target == "glb" and chance.random() < 0.7:
            (length,) = struct.unpack_from("<I", data, 12)
            gltf = Gltf(**json.loads(changed(data[20 : 20 + length], chance)))
            gltf.buffer = data[28 + length :]
            return gltf.glb()
        if chance.random() < 0.5:
            return changed(data, chance)
    except (ValueError, TypeError, AttributeError, RecursionError, struct.error):
        pass
    return atheris.Mutate(data, most)


def seeds():
    gltf = model()
    tables = json.dumps({name: gltf.json[name] for name in ("accessors", "bufferViews")})
    vertex = "{Position={0,1,2},Normal={0,1,0},UV={0,0},Joints={0,1},Weights={.5,.5},['_A']=0x1},"
    primitive = "{Mode='points',Vertices={V},Targets={{V}}}".replace("{V}", f"{{{vertex}}}")
    whole = f"{{Name='a',TargetNames={{'b'}},Primitives={{{primitive}}}}}"
    return {
        "glb": [gltf.glb()],
        "accessor": [tables.encode() + b"\n" + gltf.buffer],
        "extras": [json.dumps(extras).encode() for extras in EXTRAS],
        "readable": [
            whole.encode(),
            *((MODELS / name).read_bytes() for name in ("quad.lua", "pyramid.json")),
        ],
    }[target]


if __name__ == "__main__":
    target, corpus = sys.argv.pop(1), Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    wrap = {"accessor": with_accessors, "extras": with_extras}.get(target, bytes)
    for (
        function
    ) in gc.get_objects():  # Not all of the package, since numba cannot compile what is instrumented.
        if type(function) is FunctionType and re.search(
            "ecs_gltf.(formats|asset|checking)", function.__code__.co_filename
        ):
            atheris.instrument_func(function)
    warnings.simplefilter("error")
    atheris.Setup([*sys.argv, "-max_len=16384"], lambda data: exercise(wrap(data)), custom_mutator=mutator)
    atheris.Fuzz()
