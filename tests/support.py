"""Fixtures and independent maths that several test modules use."""

import base64
import functools
import json
import math
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ecs_gltf as eg

REPO = Path(__file__).resolve().parent.parent
SHARED = REPO.parent / "shared"
MANNEQUIN = eg.bundled.MANNEQUIN
PLAYGROUND = eg.bundled.PLAYGROUND
TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
DT = 1 / 60

load_once = functools.cache(eg.load)


def shared(relative):
    if not (SHARED / relative).exists():
        pytest.skip(f"needs ../shared/{relative}")
    return SHARED / relative


def node(script, *arguments, data=b""):
    """What a script writes, which may use the npm packages that .ci/run installs."""
    if not (modules := os.environ.get("ECS_GLTF_NODE_MODULES")):
        pytest.skip("needs ECS_GLTF_NODE_MODULES: a node_modules with the packages that .ci/run installs")
    command, environment = ["node", "-e", script, *map(str, arguments)], os.environ | {"NODE_PATH": modules}
    return subprocess.run(command, input=data, env=environment, stdout=subprocess.PIPE, check=True).stdout


def run(world, seconds, dt=DT):
    for _ in range(round(seconds / dt)):
        world.step(dt)


def transform(world, entity):
    return world.get(entity, eg.Transform)


def place(world, entity):
    return np.array(transform(world, entity).world_position, float)


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def turn(axis, degrees):
    half = np.radians(degrees) / 2
    return np.append(np.divide(axis, np.linalg.norm(axis)) * np.sin(half), np.cos(half))


def rotation_matrix(quaternion):
    """Rodrigues' formula, which the code under test does not use."""
    *vector, w = np.divide(quaternion, np.linalg.norm(quaternion))
    k = np.cross(np.eye(3), vector)
    return np.eye(3) + 2 * w * k + 2 * k @ k


def matrix(position=(0, 0, 0), rotation=(0, 0, 0, 1), scale=1):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = rotation_matrix(rotation) * scale, position
    return result


def same_rotation(actual, expected, tolerance=1e-5):
    close(rotation_matrix(actual), rotation_matrix(expected), tolerance)


def degrees_between(a, b):
    """The angle between two quaternions."""
    return math.degrees(
        2 * math.asin(min(np.linalg.norm(rotation_matrix(a) - rotation_matrix(b)) / 8**0.5, 1))
    )


def triangle_mesh(**more):
    return eg.MeshData([eg.Primitive({"POSITION": TRIANGLE}, **more)])


def prefab(nodes, **tables):
    return eg.Prefab(eg.ModelAsset(nodes=nodes, **tables), strict=True)


def issues(loaded):
    return [(issue.severity, issue.code, issue.pointer) for issue in loaded.report.issues]


class Gltf:
    """Builds a glTF document by hand."""

    COMPONENTS = (("i1", 5120), ("u1", 5121), ("i2", 5122), ("u2", 5123), ("u4", 5125), ("f4", 5126))

    def __init__(self, **members):
        self.json = {"asset": {"version": "2.0"}, **members}
        self.buffer = b""

    def add(self, table, item):
        self.json.setdefault(table, []).append(item)
        return len(self.json[table]) - 1

    def view(self, data, **more):
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data), **more}
        self.buffer += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view)

    def accessor(self, values, dtype="f4", **more):
        array = np.array(values, dtype)
        kind = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (16,): "MAT4"}[array.shape[1:]]
        accessor = {"componentType": dict(self.COMPONENTS)[dtype], "count": len(array), "type": kind}
        return self.add("accessors", {"bufferView": self.view(array.tobytes()), **accessor, **more})

    def mesh(self, attributes=(), **primitive):
        attributes = {"POSITION": self.accessor(TRIANGLE), **dict(attributes)}
        return self.add("meshes", {"primitives": [{"attributes": attributes, **primitive}]})

    def clip(self, node, path, times, values, **sampler):
        sampler = {"input": self.accessor(times), "output": self.accessor(values), **sampler}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", {"samplers": [sampler], "channels": [channel]})

    def text(self, uri=None):
        uri = uri or "data:application/gltf-buffer;base64," + base64.b64encode(self.buffer).decode()
        buffers = {"buffers": [{"uri": uri, "byteLength": len(self.buffer)}]} if self.buffer else {}
        return json.dumps(self.json | buffers).encode()

    def glb(self):
        text = json.dumps(self.json | {"buffers": [{"byteLength": len(self.buffer)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.buffer), b"BIN\0") + self.buffer
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def load(self, **options):
        return eg.load(self.text(), **options)
