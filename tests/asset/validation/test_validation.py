import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import TRIANGLE, Gltf, close, issues, place, triangle_mesh

NAN = float("nan")


def children(prefab):
    return [list(node.children) for node in prefab.asset.nodes]


@pytest.mark.parametrize(
    ("given", "roots", "kept", "issue"),
    [
        ([[0]], [0], [[]], ("node-cycle", "/nodes/0/children/0")),
        ([[1], [0]], [1], [[], [0]], ("node-cycle", "/nodes/0/children/0")),
        ([[1], [0], [1]], [2], [[], [0], [1]], ("node-cycle", "/nodes/0/children/0")),
        ([[1, 1], []], [0], [[1], []], ("node-repeated", "/nodes/0/children/1")),
        ([[2], [2], []], [0, 1], [[2], [], []], ("node-repeated", "/nodes/1/children/0")),
        ([[1], []], [1, 0], [[1], []], ("node-repeated", "/scenes/0/nodes/0")),
        ([[]], [0, 0], [[]], ("node-repeated", "/scenes/0/nodes/1")),
        ([[5]], [0], [[]], ("index-out-of-range", "/nodes/0/children/0")),
        ([[-1]], [0], [[]], ("index-out-of-range", "/nodes/0/children/0")),
        ([[]], [0, 3], [[]], ("index-out-of-range", "/scenes/0/nodes/1")),
    ],
)
def test_a_tangled_graph_becomes_a_tree_with_every_node_once(world, given, roots, kept, issue):
    prefab = Gltf(nodes=[{"children": c} for c in given], scenes=[{"nodes": roots}]).load()
    assert (children(prefab), issues(prefab)) == (kept, [("error", *issue)])
    world.spawn(prefab)
    assert len(esper.get_component(eg.Transform)) == len(given) + 1


def chain(length):
    nodes = [eg.Node(children=[i + 1] if i + 1 < length else [], position=(0, 1, 0)) for i in range(length)]
    return eg.Prefab(eg.ModelAsset(nodes=nodes))


def test_depth_is_limited_and_what_is_cut_is_counted(world):
    assert issues(chain(1024)) == []
    deep = chain(5000)
    assert issues(deep) == [("error", "node-too-deep", "/nodes/1023/children")]
    assert deep.report.counts == {"node-too-deep": 5000 - 1024}
    close(place(world, world.find(world.spawn(deep), node=1023)), (0, 1024, 0))
    assert len(esper.get_component(eg.Transform)) == 1025


@pytest.mark.parametrize("key", ["mesh", "skin", "camera"])
def test_a_reference_to_nothing_is_dropped(key):
    prefab = Gltf(nodes=[{key: 0}]).load()
    assert issues(prefab) == [("error", "index-out-of-range", f"/nodes/0/{key}")]
    assert getattr(prefab.asset.nodes[0], key) is None


def test_strict_raises_with_every_fault_located():
    gltf = Gltf(nodes=[{"mesh": 4, "translation": [1, NAN, 1e99], "rotation": [0, 0, 0, 0]}], scene=2)
    prefab = gltf.load()
    assert (prefab.asset.nodes[0].position, prefab.asset.nodes[0].rotation) == ((0, 0, 0), (0, 0, 0, 1))
    assert prefab.report.counts == {"index-out-of-range": 2, "non-finite": 2, "rotation-not-unit": 1}
    with pytest.raises(eg.AssetError, match="<bytes>: /nodes/0/translation") as caught:
        gltf.load(strict=True)
    assert caught.value.issues == prefab.report.issues


def test_bad_vertices_and_indices():
    gltf = Gltf()
    attributes = {
        "POSITION": gltf.accessor([[0, 0, 0], [1, NAN, 0], [np.inf, 1, 0]]),
        "NORMAL": gltf.accessor([[0, 0, 1]]),
    }
    gltf.mesh(attributes, indices=gltf.accessor([0, 1, 9, 2, 1, 0, 1], "u2"))
    prefab = gltf.load()
    primitive, at = prefab.asset.meshes[0].primitives[0], "/meshes/0/primitives/0"
    assert (primitive.positions.tolist(), primitive.indices.tolist(), list(primitive.attributes)) == (
        TRIANGLE,
        [2, 1, 0],
        ["POSITION"],
    )
    assert issues(prefab) == [
        ("warning", "non-finite", f"{at}/attributes/POSITION"),
        ("error", "length-mismatch", f"{at}/attributes/NORMAL"),
        ("error", "length-mismatch", f"{at}/indices"),
        ("error", "index-out-of-range", f"{at}/indices"),
    ]


def test_an_unusable_primitive_leaves_the_next_its_number(world):
    mesh = eg.MeshData([eg.Primitive({}), eg.Primitive({"POSITION": TRIANGLE})])
    prefab = eg.Prefab(eg.ModelAsset(nodes=[eg.Node(mesh=0)], meshes=[mesh]))
    entity = world.find(world.spawn(prefab), node=0)
    assert (world.vertices(entity, 0).shape, world.vertices(entity, 1).tolist()) == ((0, 3), TRIANGLE)


def skinned(joints, weights, skin):
    mesh = eg.MeshData([eg.Primitive({"POSITION": TRIANGLE, "JOINTS_0": joints, "WEIGHTS_0": weights})])
    nodes = [eg.Node(mesh=0, skin=0), eg.Node(position=(0, 0, 1)), eg.Node(position=(0, 0, 3))]
    return eg.Prefab(eg.ModelAsset(nodes=nodes, meshes=[mesh], skins=[skin]))


@pytest.mark.parametrize(
    ("joints", "weights", "skin", "z", "counts"),
    [
        ([1, 99], [1, 0], eg.SkinData([1, 2]), 3, {}),
        ([1, 99], [0.5, 0.5], eg.SkinData([1, 2]), 3, {"index-out-of-range": 3}),
        ([1, -1], [0.5, 0.5], eg.SkinData([1, 2]), 3, {"index-out-of-range": 3}),
        ([0, 1], [2, 2], eg.SkinData([1, 2]), 2, {"weights-not-normalized": 3}),
        ([1, 0], [0, 0], eg.SkinData([1, 2]), 3, {"weights-not-normalized": 3}),
        ([0, 1], [0, 1], eg.SkinData([1, 2], [np.eye(4)]), 3, {"length-mismatch": 1}),
        ([0, 1], [0, 1], eg.SkinData([1, 2], np.full((2, 4, 4), NAN)), 3, {"non-finite": 32}),
        ([0, 1], [0, 1], eg.SkinData([1, 7]), 0, {"index-out-of-range": 1, "empty-skin": 1}),
    ],
)
def test_bad_skinning_is_repaired(world, joints, weights, skin, z, counts):
    prefab = skinned([joints] * 3, [weights] * 3, skin)
    assert prefab.report.counts == counts
    close(world.vertices(world.find(world.spawn(prefab), node=0)), np.add(TRIANGLE, (0, 0, z)))


def with_channels(*channels):
    return eg.Prefab(
        eg.ModelAsset(nodes=[eg.Node(mesh=0)], meshes=[triangle_mesh()], clips=[eg.Clip(channels)])
    )


@pytest.mark.parametrize(
    ("channel", "code"),
    [
        (eg.Channel(3, "scale", [0], [[1, 1, 1]]), "index-out-of-range"),
        (eg.Channel(0, "scale", [0, 1], [[1, 1, 1]]), "length-mismatch"),
        (eg.Channel(0, "scale", [0], [[1, 1, 1]], "cubic"), "length-mismatch"),
        (eg.Channel(0, "scale", [], []), "length-mismatch"),
        (eg.Channel(0, "weights", [0], [1]), "no-morph-targets"),
        (eg.Channel(0, "position", [0], [[1, 1, 1]]), "channel-repeated"),
        (eg.Channel(0, "rotation", [0], [[0, 0, 0, 0]]), "rotation-not-unit"),
        (eg.Channel(0, "scale", [NAN], [[1, 1, 1]]), "non-finite"),
    ],
)
def test_a_bad_channel_is_dropped_and_the_good_one_kept(channel, code):
    good = eg.Channel(0, "position", [0], [[1, 2, 3]])
    prefab = with_channels(good, channel)
    (issue,) = prefab.report.issues
    assert (issue.code, issue.pointer.removesuffix("/target/node")) == (code, "/animations/0/channels/1")
    assert [kept.values.tolist() for kept in prefab.asset.clips[0].channels] == [[[1, 2, 3]]]


def test_bad_keys_are_dropped_and_the_rest_sorted():
    prefab = with_channels(eg.Channel(0, "position", [2, 1, 0], [[2, 0, 0], [NAN, 0, 0], [0, 0, 0]]))
    (channel,) = prefab.asset.clips[0].channels
    assert (channel.times.tolist(), channel.values[:, 0].tolist()) == ([0, 2], [0, 2])
    assert prefab.report.counts == {"non-finite": 1, "keys-out-of-order": 1}


def test_an_ignored_channel_does_not_shift_the_pointers_of_later_ones():
    gltf = Gltf(nodes=[{}])
    gltf.clip(9, "scale", [0], [[1, 1, 1]])
    gltf.json["animations"][0]["channels"].insert(0, {"sampler": 0, "target": {"path": "scale"}})
    assert [pointer for *_, pointer in issues(gltf.load())] == [
        "/animations/0/channels/0/target",
        "/animations/0/channels/1/target/node",
    ]
