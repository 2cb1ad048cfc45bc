"""Readable meshes, and `ecs-gltf build`."""

import json
import os

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests.support import MANNEQUIN, PLAYGROUND, REPO, close, issues, node, shared

QUAD = """{ Vertices = {
  { Position = { -2.0,-1.5,.0, }, Color = { 1.0,0.0,1.0,1.0 }, },
  { Position = { 2.0,-1.5,.0, }, Color = { 1.0,1.0,0.0,1.0 }, },
  { Position = { 2.0,1.5,.0, }, Color = { 0.0,1.0,1.0,1.0 }, },
  { Position = { -2.0,1.5,.0, }, Color = { 1.0,1.0,1.0,0.5 }, },
  }, Indices = { 0,1,2, 2,3,0 }, }"""
CORNERS = [[-2, -1.5, 0], [2, -1.5, 0], [2, 1.5, 0], [-2, 1.5, 0]]
COLORS = [[1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0.5]]
AS_JSON = json.dumps(
    {
        "Vertices": [{"Position": at, "Color": color} for at, color in zip(CORNERS, COLORS, strict=True)],
        "Indices": [0, 1, 2, 2, 3, 0],
    }
)


@pytest.mark.parametrize(
    "data",
    [
        QUAD.encode(),
        AS_JSON.encode(),
        f"-- a quad }}\n--[==[ long ]] \n]==] return{QUAD}; -- the end".encode(),
        f'-- an "asset" of ours\n{QUAD}'.encode(),
        QUAD.replace("{ Vertices", '{ Name = "asset", Vertices').encode(),
        AS_JSON.replace("{", '{"Name": "asset", ', 1).encode(),
        QUAD.replace("\n", "\r\n").encode("utf-8-sig"),
        QUAD.encode("utf-16"),
        AS_JSON.encode("utf-16-be"),
        QUAD.lower().replace("color", "colour").encode(),
        QUAD.replace("Position", '["Position"]').replace("},", "};").encode(),
        QUAD.replace("-2.0", "- 20e-1").replace("1.0,", "1.,").replace("3,0", "0x3,0").encode(),
        QUAD.replace("0,1,2, 2,3,0", "{0,1,2}, --[[ two ]] {2,3,0}").encode(),
        QUAD.replace("1.0,0.0,1.0,1.0", "1,0,1").encode(),
    ],
)
def test_ways_to_write_a_quad(world, data):
    prefab = eg.load(data, strict=True)
    (primitive,) = prefab.asset.meshes[0].primitives
    close(primitive.attributes["COLOR_0"], COLORS)
    assert (len(prefab.asset.nodes), primitive.triangles.tolist()) == (1, [[0, 1, 2], [2, 3, 0]])
    close(world.vertices(world.find(world.spawn(prefab), node=0)), CORNERS)


def test_every_attribute():
    vertex = "{Position={1,2,3}, Normal={0,1,0}, UV={.25,.5}, Joints={4,2}, Weights={.75,.25}, _HEAT=7},"
    attributes = eg.load(f"{{Vertices={{{vertex * 3}}}}}".encode()).asset.meshes[0].primitives[0].attributes
    assert {name: values[0].tolist() for name, values in attributes.items()} == {
        "POSITION": [1, 2, 3],
        "NORMAL": [0, 1, 0],
        "TEXCOORD_0": [0.25, 0.5],
        "JOINTS_0": [4, 2, 0, 0],
        "WEIGHTS_0": [0.75, 0.25, 0, 0],
        "_HEAT": 7,
    }


@pytest.mark.parametrize(
    ("old", "new", "line", "column", "cause"),
    [
        ("2,3,0", "2,4,0", 6, 27, "4 is not the index of one of the 4 vertices, which count from 0"),
        ("2,3,0", "2,3", 6, 6, "5 indices do not make whole triangles"),
        ("0,1,2, 2,3,0", "{0,1},{2}", 6, 18, "triangles have 3 corners each, and this face has 2"),
        ("2,3,0", "2,-1,0", 6, 27, "-1 is not the index"),
        ("{ 2.0,1.5,.0, }", "{ 2.0,1.5 }", 4, 5, "Position must have 3 numbers, not 2"),
        ("{ 2.0,1.5,.0, }", "{ 2.0 1.5,0 }", 4, 22, "expected ',' or '}', found '1.5'"),
        ("{ 2.0,1.5,.0, }", "{ 1e99,1.5,0 }", 4, 16, "Position must hold finite numbers"),
        ("{ 2.0,1.5,.0, }", "{ 1+1,1.5,0 }", 4, 19, "expected ','"),
        ("{ 2.0,1.5,.0, }", "os.exit()", 4, 16, "expected a number, a string or a table, found 'os'"),
        (", Color = { 0.0,1.0,1.0,1.0 }", "", 4, 3, "this vertex has no Color"),
        ("}, Indices", "}, Vertices", 6, 6, "'Vertices' is given twice"),
        ("3,0 }, }", "3,0 }, ", 6, 34, "found the end of the file"),
        ("3,0 }, }", "3,0 }, } print(1)", 6, 36, "expected the end of the file"),
        ("3,0 }, }", "3,0 }, --[[ }", 6, 34, "a comment that is not closed"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_errors_give_line_and_column(tmp_path, old, new, line, column, cause, newline):
    (tmp_path / "quad.lua").write_bytes(QUAD.replace(old, new).replace("\n", newline).encode())
    with pytest.raises(eg.AssetError) as caught:
        eg.load(tmp_path / "quad.lua")
    assert f"quad.lua: line {line}, column {column}: " in str(caught.value)
    assert cause in str(caught.value)


def test_escapes_in_a_name():
    name = r'{ Name = "\x41 caf\195\169 \u{1F600}\u00e9\t\"", Vertices'
    assert eg.load(QUAD.replace("{ Vertices", name).encode()).asset.nodes[0].name == 'A café \U0001f600é\t"'


def test_an_unknown_key_is_reported_once():
    prefab = eg.load(QUAD.replace("Color", "Colr").encode())
    assert issues(prefab) == [("warning", "unknown-key", "")]
    assert "line 2, column 35: 'Colr' is ignored. Did you mean 'Color'?" in str(prefab.report)


VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(0)), { maxIssues: 0 })
  .then((report) => console.log(JSON.stringify(report.issues.messages.filter((one) => one.severity == 0))));
"""


def build(source, target, *more):
    assert main(["build", str(source), "-o", str(target), *more]) == 0
    return target


def contents(mesh):
    def arrays(owner):
        return {name: values.tolist() for name, values in owner.items()}

    primitives = [
        (
            one.mode,
            arrays(one.attributes),
            None if one.indices is None else one.indices.tolist(),
            [*map(arrays, one.targets)],
        )
        for one in mesh.primitives
    ]
    return primitives, np.float32(mesh.weights).tolist(), mesh.target_names


@pytest.mark.parametrize(
    "name",
    [
        "mannequin",
        *("Barycentric", "CesiumMan", "Fox", "MorphPrimitivesTest", "SecondJointSet", "SparseMorphTargets"),
        *("TriangleWithoutIndices", "Mesh_PrimitiveMode_00", "Mesh_PrimitiveMode_11", "UnicodeTest"),
        "Mesh_PrimitiveVertexColor_05",
    ],
)
@pytest.mark.parametrize("suffix", [".lua", ".JSON"])
def test_to_text_and_back_loses_nothing_and_is_valid(tmp_path, name, suffix):
    source = MANNEQUIN if name == "mannequin" else next(shared(f"assets/{name}").glob("*.gl[bt]*"))
    text = build(source, tmp_path / f"mesh{suffix}", "--mesh", "0")
    built = build(text, tmp_path / "mesh.glb")
    original = eg.load(source).asset.meshes[0]
    for path in (text, built):
        assert contents(eg.load(path, strict=True).asset.meshes[0]) == contents(original)
    assert eg.load(built).asset.meshes[0].name == (original.name or "mesh")
    if suffix == ".JSON":
        assert json.loads(text.read_bytes()).keys() & {"Vertices", "Primitives"}
    else:
        assert json.loads(node(VALIDATE, data=built.read_bytes())) == []


def test_what_people_type_is_made_valid(tmp_path, capsys):
    vertex = "{{Position={{{},{},0}}, Normal={{0,1,1}}, Joints={{1,1,2}}, Weights={{.33,.33,.33}}}},"
    (tmp_path / "a.lua").write_text(f"{{Vertices={{{''.join(vertex.format(n, n * n) for n in range(3))}}}}}")
    built = build(tmp_path / "a.lua", tmp_path / "a.glb")
    assert "3 normals are scaled to length 1" in capsys.readouterr().err
    close(eg.load(built).asset.meshes[0].primitives[0].attributes["WEIGHTS_0"][0], [2 / 3, 0, 1 / 3, 0])
    for path in (built, build(REPO / "examples/loading/models/quad.lua", tmp_path / "quad.glb")):
        assert json.loads(node(VALIDATE, data=path.read_bytes())) == []


def test_a_failed_build_leaves_the_old_file(tmp_path, capsys, monkeypatch):
    good, bad, old = (tmp_path / name for name in ("good.lua", "bad.lua", "old.glb"))
    for path, text in ((good, QUAD), (bad, QUAD[:-9]), (old, "old")):
        path.write_text(text)

    def fails(source, target, cause):
        assert main(["build", str(source), "-o", str(target)]) == 1
        assert cause in capsys.readouterr().err
        assert (old.read_text(), good.read_text(), len(list(tmp_path.iterdir()))) == ("old", QUAD, 3)

    fails(bad, old, "bad.lua: line 6")
    fails(PLAYGROUND, old, "give --mesh a name or a number")
    fails(good, good, "would be overwritten")
    monkeypatch.setattr(os, "replace", lambda *_: os.stat(tmp_path / "nothing"))
    fails(good, old, "old.glb cannot be written")
