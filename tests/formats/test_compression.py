"""Streams come from the makers' own encoders."""

import json
import random
import struct
import sys

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import Gltf, close, node, shared

_CODEC = """
import(require("url").pathToFileURL(require.resolve("meshoptimizer"))).then(async (library) => {
  const { MeshoptEncoder: encoder, MeshoptDecoder: decoder } = library.default ?? library;
  await encoder.ready, await decoder.ready;
  const [mode, filter, count, stride, bits, version] = JSON.parse(process.argv[1]);
  let data = new Uint8Array(require("fs").readFileSync(0));
  const method = { OCTAHEDRAL: "Oct", QUATERNION: "Quat", EXPONENTIAL: "Exp", COLOR: "Color" }[filter];
  if (method) data = encoder["encodeFilter" + method](new Float32Array(data.buffer), count, stride, bits);
  const stream = version ? encoder.encodeVertexBufferLevel(data, count, stride, 3, 1)
    : encoder.encodeGltfBuffer(data, count, stride, mode);
  const decoded = new Uint8Array(count * stride);
  decoder.decodeGltfBuffer(decoded, count, stride, stream, mode, filter);
  process.stdout.write(Buffer.concat([decoded, stream]));
});
"""


def encoded(values, mode, stride, kind="NONE", bits=0, version=0):
    """The stream, and what meshoptimizer decodes it to."""
    both = node(_CODEC, json.dumps([mode, kind, len(values), stride, bits, version]), data=values.tobytes())
    return both[len(values) * stride :], both[: len(values) * stride]


def decoded(stream, count, mode, stride, kind="NONE"):
    class Peek(eg.Handler):
        def on_scene(self, scene, source, data, context):
            context.custom["bytes"] = bytes(context.read_bytes(context.gltf.children("accessors")[0]))

    gltf = Gltf(accessors=[{"bufferView": 0}])
    name = "KHR_meshopt_compression" if stream[:1] == b"\xa1" else "EXT_meshopt_compression"
    packed = {"buffer": 0, "byteLength": len(stream), "byteStride": stride, "count": count}
    gltf.view(stream, extensions={name: packed | {"mode": mode, "filter": kind}})
    return gltf.load(handlers=[Peek]).asset.custom["bytes"]


@pytest.mark.parametrize(("count", "stride"), [(1, 4), (17, 12), (1000, 8), (700, 64), (300, 256)])
def test_meshopt_attributes(count, stride):
    steps = np.random.default_rng(count).normal(0, 4.0 ** (np.arange(stride) % 6 - 2), (count, stride))
    values = steps.round().cumsum(axis=0).astype(np.int64).astype(np.uint8)
    stream, _ = encoded(values, "ATTRIBUTES", stride)
    assert decoded(stream, count, "ATTRIBUTES", stride) == values.tobytes()


@pytest.mark.parametrize("count", [1, 1000])
def test_the_khr_encoding_with_every_kind_of_channel(count):
    chance = np.random.default_rng(0)
    walk = chance.normal(size=(count, 8)).cumsum(axis=0)
    columns = [
        (walk * 300).astype("i2"),
        (walk + 50).astype("f4"),
        (walk / 3).astype("i1"),
        np.zeros((count, 4), "u1"),
    ]
    values = np.hstack([column.view("u1") for column in columns])
    stream, _ = encoded(values, "ATTRIBUTES", 60, version=1)
    assert decoded(stream, count, "ATTRIBUTES", 60) == values.tobytes()


@pytest.mark.parametrize(("stride", "bits"), [(4, 5), (4, 8), (8, 12)])
def test_the_khr_colour_filter(stride, bits):
    values = np.random.default_rng(0).random((300, 4), np.float32)
    stream, expected = encoded(values, "ATTRIBUTES", stride, "COLOR", bits, version=1)
    actual = decoded(stream, 300, "ATTRIBUTES", stride, "COLOR")
    close(*(np.frombuffer(data, f"u{stride // 4}").astype(float) for data in (actual, expected)), 1)


@pytest.mark.parametrize("mode", ["TRIANGLES", "INDICES"])
@pytest.mark.parametrize("stride", [2, 4])
def test_meshopt_indices(mode, stride):
    ordered = eg.shapes.sphere(1).asset.meshes[0].primitives[0].triangles.ravel()
    scattered = np.random.default_rng(1).integers(0, 2 ** (7 * stride), 300)
    values = np.concatenate([np.arange(30), ordered, scattered, np.arange(9), ordered[::-1]]).astype(
        f"u{stride}"
    )
    stream, expected = encoded(values, mode, stride)  # The encoder may turn a triangle.
    assert decoded(stream, len(values), mode, stride) == expected


@pytest.mark.parametrize(
    ("kind", "stride", "bits", "dtype"),
    [
        ("OCTAHEDRAL", 4, 8, "i1"),
        ("OCTAHEDRAL", 8, 12, "i2"),
        ("QUATERNION", 8, 12, "i2"),
        ("QUATERNION", 8, 16, "i2"),
        ("EXPONENTIAL", 16, 15, "f4"),
    ],
)
def test_meshopt_filters(kind, stride, bits, dtype):
    values = np.random.default_rng(2).normal(size=(500, 4)).astype(np.float32)
    values /= np.linalg.norm(values[:, : 3 if kind == "OCTAHEDRAL" else 4], axis=1, keepdims=True)
    values[:, 3] = values[:, 3].clip(-1, 1)
    stream, expected = encoded(values, "ATTRIBUTES", stride, kind, bits)
    actual = decoded(stream, 500, "ATTRIBUTES", stride, kind)
    # The specification allows one unit in the last place.
    close(np.frombuffer(actual, dtype).astype(float), np.frombuffer(expected, dtype), dtype != "f4")


@pytest.mark.parametrize(
    ("mode", "version"), [("ATTRIBUTES", 0), ("ATTRIBUTES", 1), ("TRIANGLES", 0), ("INDICES", 0)]
)
def test_damaged_meshopt_streams_are_refused_or_decoded(mode, version):
    values = np.random.default_rng(3).integers(0, 300, 600).astype("u4")
    stream, chance = encoded(values, mode, 4, version=version)[0], random.Random(0)
    for length in range(0, len(stream), 7):
        with pytest.raises(eg.AssetError, match="/bufferViews/0"):
            decoded(stream[:length], 600, mode, 4)
    sizes = set()
    for _ in range(300):
        damaged = bytearray(stream)
        for _ in range(chance.choice([1, 20])):
            damaged[chance.randrange(1, len(stream))] = chance.choice([255, chance.randrange(256)])
        try:
            sizes.add(len(decoded(bytes(damaged), 600, mode, 4)))
        except eg.AssetError:
            sizes.add(None)
    assert sizes == {None, 2400}


def draco(points, faces):
    codec = pytest.importorskip("DracoPy")
    stream = codec.encode(points, faces, quantization_bits=16, preserve_order=True)
    gltf = Gltf(nodes=[{"mesh": 0}], extensionsRequired=["KHR_draco_mesh_compression"])
    gltf.add("accessors", {"componentType": 5126, "count": len(points), "type": "VEC3"})
    gltf.add("accessors", {"componentType": 5125, "count": faces.size, "type": "SCALAR"})
    packed = {"KHR_draco_mesh_compression": {"bufferView": gltf.view(stream), "attributes": {"POSITION": 0}}}
    gltf.add("meshes", {"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "extensions": packed}]})
    return gltf


BALL = eg.shapes.sphere(1).asset.meshes[0].primitives[0]


@pytest.mark.parametrize("mode", [4, 5], ids=["triangles", "strip"])
def test_draco_gives_back_the_triangles(mode):
    gltf = draco(BALL.positions.copy(), BALL.triangles.copy())
    gltf.json["meshes"][0]["primitives"][0]["mode"] = mode
    primitive = gltf.load(strict=True).asset.meshes[0].primitives[0]
    close(primitive.positions[primitive.triangles], BALL.positions[BALL.triangles], 1e-4)


def test_a_draco_skin_has_its_weights():
    (path,) = shared("assets/SkinnedDraco").glob("*.gl[bt]*")
    prefab = eg.load(path, strict=True)
    assert all(one.influences for mesh in prefab.asset.meshes for one in mesh.primitives)


@pytest.mark.parametrize("damage", [b"", struct.pack("<II", 2**31 - 1, 2**31 - 1), b"\xff" * 40])
def test_a_damaged_draco_stream_is_refused(damage):
    gltf = draco(BALL.positions.copy(), BALL.triangles.copy())
    gltf.buffer = (gltf.buffer[:11] + damage).ljust(len(gltf.buffer), b"\xfe")
    with pytest.raises(eg.AssetError, match="/meshes/0/primitives/0: its Draco stream cannot be decoded"):
        gltf.load()


def test_without_dracopy_the_extra_is_named(monkeypatch):
    gltf = draco(BALL.positions.copy(), BALL.triangles.copy())
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(eg.AssetError, match=r"KHR_draco_mesh_compression.*pip install DracoPy"):
        gltf.load()
