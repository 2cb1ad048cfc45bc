import base64
import json
import os
import struct

import pygltflib
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, TRIANGLE, Gltf, close, issues


def triangle():
    gltf = Gltf(nodes=[{"mesh": 0, "name": "Dreieck ❤"}])
    gltf.mesh()
    return gltf


def check_triangle(prefab):
    close(prefab.asset.meshes[0].primitives[0].positions, TRIANGLE)
    assert prefab.asset.nodes[0].name == "Dreieck ❤"


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".VRM", ""])
@pytest.mark.parametrize("form", [Gltf.text, Gltf.glb])
def test_content_decides_and_not_the_suffix(tmp_path, suffix, form):
    (path := tmp_path / f"model{suffix}").write_bytes(form(triangle()))
    check_triangle(eg.load(path, strict=True))
    check_triangle(eg.load(str(path)))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_of_any_kind(kind):
    check_triangle(eg.load(kind(triangle().glb())))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_text_as_editors_save_it(encoding):
    text = json.dumps(json.loads(triangle().text()), ensure_ascii=False, indent=1).replace("\n", "\r\n")
    check_triangle(eg.load(text.encode(encoding)))


@pytest.mark.parametrize(
    ("name", "uri"),
    [
        ("a b.bin", "a%20b.bin"),
        ("a b.bin", "a b.bin"),
        ("50%25.bin", "50%25.bin"),
        ("a.bin", ".\\a.bin"),
        (" a.bin", " a.bin"),
        # The specification's section on URIs: IRIs, stray white space, dot segments and colons.
        ("é.bin", "é.bin"),
        ("é.bin", "%C3%A9.bin"),
        ("ab.bin", " \1a\tb.bin\r\n"),
        ("a.bin", "nowhere/../a.bin"),
        ("rig:a.bin", "rig%3Aa.bin"),
        ("rig:a.bin", "./rig:a.bin"),
    ],
)
def test_a_buffer_beside_the_file(tmp_path, name, uri):
    gltf = triangle()
    (tmp_path / name).write_bytes(gltf.buffer)
    (tmp_path / "m.gltf").write_bytes(gltf.text(uri))
    check_triangle(eg.load(tmp_path / "m.gltf"))
    check_triangle(eg.load(pygltflib.GLTF2().load(tmp_path / "m.gltf")))


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("gone.bin", "no file 'gone.bin'"),
        ("https://example.invalid/a.bin", "URL"),
        ("%2Fa.bin", "absolute"),
        ("C:\\a.bin", "absolute"),
        ("C%3A/a.bin", "absolute"),
        ("./C:/a.bin", "absolute"),
        (" fi\tle:a.bin", "URL"),
    ],
)
def test_a_buffer_that_cannot_be_had(tmp_path, uri, cause):
    (tmp_path / "m.gltf").write_bytes(triangle().text(uri))
    with pytest.raises(eg.AssetError, match=rf"m\.gltf: /buffers/0/uri: .*{cause}"):
        eg.load(tmp_path / "m.gltf")


def test_white_space_in_a_data_uri_is_ignored():
    gltf = triangle()
    lines = base64.encodebytes(gltf.buffer).decode()
    check_triangle(eg.load(gltf.text(f"\n data:application/octet-stream;\tbase64,{lines}"), strict=True))


def test_bytes_cannot_lead_to_other_files():
    with pytest.raises(eg.AssetError, match="by its path"):
        eg.load(triangle().text("a.bin"))


def test_a_pygltflib_object_reads_as_its_file_does_and_is_left_alone():
    gltf = pygltflib.GLTF2().load(MANNEQUIN)
    gltf.nodes[0].extras["empty"] = {"nothing": None, "list": []}
    before = repr(gltf)
    from_object, from_file = eg.load(gltf, strict=True).asset, eg.load(MANNEQUIN).asset
    assert repr(gltf) == before
    assert from_object.nodes[0].extras["empty"] == {"nothing": None, "list": []}
    assert [node.collider for node in from_object.nodes] == [node.collider for node in from_file.nodes]
    assert [len(clip.channels) for clip in from_object.clips] == [61, 60, 60, 60]
    close(from_object.bounds, from_file.bounds)


GLB = triangle().glb()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not JSON at line 1, column 1"),
        (b'{"asset":\n {,}}', "line 2, column 3"),
        (b"\x89PNG\r\n\x1a\n", "not utf-8 text at byte 0"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"[]", "expected an object"),
        (b"{}", "/asset/version"),
        (b'{"asset": {"version": "1.0"}}', "glTF '1.0'"),
        (b'{"asset": {"version": "2.0"}, "nodes": 3}', "/nodes: expected a list, found 3"),
        (b'{"asset": {"version": "2.0"}, "nodes": [{"scale": [1]}]}', "/nodes/0/scale: expected 3 numbers"),
        (b'{"asset": {"version": "2.0"}, "extras": ' + b"[" * 500 + b"]" * 500 + b"}", "nests"),
        (b"[" * 100_000, "nests"),
        (GLB[:10], "inside its header"),
        (GLB[:-4], f"declares {len(GLB)} bytes"),
        (GLB[:4] + struct.pack("<I", 1) + GLB[8:], "version 1"),
        (GLB[:12] + struct.pack("<I", 9999) + GLB[16:], "chunk at byte 12"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_gltf_is_refused_with_file_place_and_cause(tmp_path, data, cause):
    (tmp_path / "bad.glb").write_bytes(data)
    with pytest.raises(eg.AssetError, match=rf"bad\.glb: .*{cause}"):
        eg.load(tmp_path / "bad.glb")


def test_a_missing_file_and_a_wrong_kind_of_source(tmp_path):
    with pytest.raises(eg.AssetError, match=r"nowhere\.glb: cannot be read"):
        eg.load(tmp_path / "nowhere.glb")
    with pytest.raises(TypeError, match="not dict"):
        eg.load({})


def test_extensions_matter_as_much_as_they_are_needed():
    gltf = Gltf(
        extensionsUsed=["VENDOR_thing", "KHR_materials_iridescence"],
        extensionsRequired=["KHR_materials_iridescence"],
    )
    assert issues(gltf.load()) == [
        ("warning", "unsupported-extension", "/extensionsRequired/0"),
        ("info", "unsupported-extension", "/extensionsUsed/0"),
    ]
    gltf.json["extensionsRequired"] = ["VENDOR_thing"]
    with pytest.raises(eg.AssetError, match="VENDOR_thing"):
        gltf.load()


@pytest.mark.skipif(os.name == "nt", reason="needs links, and colons in names")
@pytest.mark.parametrize(("uri", "file"), [("link/../a.bin", "far/a.bin"), ("./a:1.bin", "a:1.bin")])
def test_a_uri_is_first_followed_as_the_system_would(tmp_path, uri, file):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    (tmp_path / file).write_bytes(triangle().buffer)
    (tmp_path / "m.gltf").write_bytes(triangle().text(uri))
    assert (
        eg.load(tmp_path / "m.gltf", strict=True).asset.meshes[0].primitives[0].positions.tolist() == TRIANGLE
    )
