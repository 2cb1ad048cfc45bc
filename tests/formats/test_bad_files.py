"""Limits, and what a file may reach."""

import json
import struct
import subprocess
import sys
import zlib

import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, TRIANGLE, Gltf, close, issues


def triangle():
    gltf = Gltf(nodes=[{"mesh": 0}])
    gltf.mesh()
    return gltf


def png(width, height):
    """Only its header."""
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def oversized(folder):
    """Each by the limit that refuses it."""
    zeros = {"componentType": 5126, "type": "VEC3"}
    files = {
        name: triangle()
        for name in ("accessor", "reuse", "targets", "meshopt", "image", "images", "instances")
    }
    files["accessor"].json["accessors"] = [zeros | {"count": 10**9}]
    files["reuse"].json["accessors"] = files["targets"].json["accessors"] = [zeros | {"count": 10**6}]
    files["reuse"].json["meshes"][0]["primitives"] *= 1000
    files["targets"].json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 0}] * 1000
    packed = {"buffer": 0, "byteLength": 4, "count": 2**31, "byteStride": 12, "mode": "ATTRIBUTES"}
    files["meshopt"].json["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": packed}
    files["image"].json["images"] = [{"bufferView": files["image"].view(png(60000, 60000))}]
    files["images"].json["images"] = [{"bufferView": files["images"].view(png(8192, 8192))}] * 99
    attributes = {"SCALE": files["instances"].add("accessors", zeros | {"count": 10**6})}
    files["instances"].json["nodes"][0]["extensions"] = {
        "EXT_mesh_gpu_instancing": {"attributes": attributes}
    }
    data = {name: gltf.glb() for name, gltf in files.items()} | {
        "nodes": Gltf(nodes=[{}] * 600_000).text(),
        "values": b'{"asset": {}, "extras": [' + b"0," * 11_000_000 + b"0]}",
        "json": b'{"asset":' * 100_000,
        "lua": b"return" + b"{" * 100_000,
        "buffer": triangle().text("file.bin"),
    }
    for name, content in data.items():
        (folder / name).write_bytes(content)
    with (folder / "file.bin").open("wb") as file:
        file.truncate(2**30 + 1)
    return {
        **dict.fromkeys(["accessor", "reuse", "targets", "meshopt"], "Limits.decoded_bytes"),
        **dict.fromkeys(["image", "images"], "Limits.image_pixels"),
        **dict.fromkeys(["instances", "nodes"], "Limits.nodes"),
        **dict.fromkeys(["buffer", "file.bin"], "Limits.file_size"),
        **dict.fromkeys(["json", "lua"], "more than 100 deep"),
        "values": "Limits.values",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to measure memory")
def test_oversized_input_is_refused_before_the_memory_is_taken(tmp_path):
    expected = oversized(tmp_path)
    script = """
import json, re, sys, ecs_gltf as eg
for name in sys.argv[1:]:
    try:
        eg.load(name)
    except eg.AssetError as error:
        print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    command = [sys.executable, "-c", script, *expected]
    *errors, peak = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    for error, (name, limit) in zip(errors, expected.items(), strict=True):
        assert error.startswith(f"{name}: ")
        assert limit in error
    assert int(peak) < 400_000  # kilobytes


@pytest.mark.parametrize(
    "limit", [{"file_size": 999}, {"decoded_bytes": 9999}, {"nodes": 21}, {"nesting": 3}, {"values": 99}]
)
def test_limits_can_be_set(limit):
    with pytest.raises(eg.AssetError, match=r"mannequin\.glb: .*(Limits\.|nests)"):
        eg.load(MANNEQUIN, limits=eg.Limits(**limit))


def test_what_is_too_deep_is_dropped(world):
    chain = Gltf(nodes=[{"children": [index + 1]} for index in range(2000)] + [{}])
    assert [severity for severity, _, _ in issues(chain.load())] == ["error"]
    assert world.find(world.spawn(chain.load(limits=eg.Limits(depth=5000), strict=True)), node=2000)


@pytest.mark.parametrize(
    ("name", "uri"),
    [
        ("Data/Mesh.BIN", "../data/mesh.bin"),
        ("data/a b.bin", "..\\data\\a%20b.bin"),
        ("model/100%.bin", "100%.bin"),
        ("model/a#1.bin", "a#1.bin"),
        ("model/a.bin", "a.bin?v=2"),
        ("model/cafe\u0301.bin", "caf%C3%A9.bin"),
        ("model/0a1b2c", "0a1b2c"),
    ],
)
def test_ordinary_uris(tmp_path, name, uri):
    gltf, model = triangle(), tmp_path / "model/M.GLTF"
    for path, data in ((tmp_path / name, gltf.buffer), (model, gltf.text(uri))):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    close(eg.load(model, root=tmp_path, strict=True).asset.meshes[0].primitives[0].positions, TRIANGLE)


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("../outside.bin", "leads out of"),
        ("%2E%2E%5Coutside.bin", "leads out of"),
        ("link.bin", "leads out of"),
        ("save.txt", "does not end in"),
        (".env", "does not end in"),
        ("../key", "does not end in"),
        ("file:outside.bin", "URL"),
        ("\\\\host\\outside.bin", "absolute"),
        ("a%00.bin", "not the name of a file"),
    ],
)
def test_what_a_mod_may_not_read(tmp_path, uri, cause):
    gltf, mod = triangle(), tmp_path / "mod"
    mod.mkdir()
    for name in ("outside.bin", "key", "mod/save.txt", "mod/.env"):
        (tmp_path / name).write_bytes(gltf.buffer)
    try:
        if uri == "link.bin":
            (mod / uri).symlink_to(tmp_path / "outside.bin")
    except OSError:
        pytest.skip("needs the right to make links, which Windows gives to few")
    (mod / "m.gltf").write_bytes(gltf.text(uri))
    with pytest.raises(eg.AssetError, match=f"/buffers/0/uri: .*{cause}"):
        eg.load(mod / "m.gltf", root=mod)
    (mod / "m.gltf").write_text(json.dumps(Gltf(images=[{"uri": uri.replace(".bin", ".png")}]).json))
    prefab = eg.load(mod / "m.gltf", root=mod)
    assert issues(prefab) == [("warning", "missing-image", "/images/0/uri")]
    assert prefab.asset.texture_sources[0].is_empty


@pytest.mark.physics
def test_names_do_not_reach_the_engine_or_a_shader(opengl, world):
    name = '"/><link name="x">\n#error \0 */ } void main() {'
    ball = {"physics": {"type": "sphere", "radius": 0.1}, "joint_limit": {"type": "ball_socket", "swing": 9}}
    gltf = Gltf(
        nodes=[{"name": name, "extras": ball, "children": [1]}, {"name": name, "extras": ball}, {"mesh": 0}]
    )
    gltf.json |= {"skins": [{"joints": [0, 1], "name": name}], "materials": [{"name": name}]}
    gltf.mesh({f"_{name}": gltf.accessor([1, 2, 3])}, material=0)
    root = world.spawn(gltf.load())
    world.get(root, eg.Ragdoll).activate()
    for _ in range(6):
        world.step(0.1)
    assert world.get(world.find(root, name), eg.Transform).world_position[1] < -0.5
    with eg.Renderer(world, size=(8, 8)) as renderer:
        renderer.capture()
        assert renderer.stats.triangles >= 1
