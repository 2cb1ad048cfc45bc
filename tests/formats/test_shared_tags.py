"""Nodes with like tags share the work of reading and fitting them. It must change nothing."""

import pytest

import ecs_gltf as eg
from tests.support import Gltf, issues

BOX = {"type": "box", "size": [1, 2, 3]}


def level(*nodes, **members):
    """It has two meshes, of which the second is twice as large."""
    gltf = Gltf(nodes=[{"name": f"n{index}", **node} for index, node in enumerate(nodes)], **members)
    for scale in (1, 2):
        gltf.mesh({"POSITION": gltf.accessor([[0, 0, 0], [scale, 0, 0], [0, scale, scale]])})
    return gltf


def tagged(physics, mesh=0, **beside):
    return {"mesh": mesh, "extras": {"physics": physics, **beside}}


@pytest.mark.parametrize(
    "physics",
    [BOX, "box", "mesh", "convex", "type=ball; mass=2", BOX | {"mass": 2, "friction": 1}, [BOX, "convex"]],
)
def test_equal_tags_give_the_same_objects_on_a_node_or_on_its_mesh(physics):
    gltf = level(tagged(physics, id=1), tagged(physics, id=2), {"mesh": 0}, {"mesh": 0, "extras": {"id": 3}})
    gltf.json["meshes"][0]["extras"] = {"physics": physics, "surface": "wood"}
    first, *others = gltf.load(strict=True).asset.nodes
    assert first.collider.surface == "wood"
    assert all(node.collider is first.collider and node.rigid_body is first.rigid_body for node in others)


def test_what_is_equal_is_shared_when_the_rest_differs():
    tags = [BOX | {"mass": 1}, BOX | {"mass": 2}, {"type": "box", "size": [4, 5, 6], "mass": 2.0}]
    light, heavy, large = level(*map(tagged, tags, (0, 1, 0))).load(strict=True).asset.nodes
    assert light.collider is heavy.collider
    assert heavy.rigid_body is large.rigid_body
    assert (light.rigid_body.mass, heavy.rigid_body.mass) == (1, 2)
    assert (light.collider.size, large.collider.size) == ((1, 2, 3), (4, 5, 6))


def test_a_shared_tag_is_fitted_to_the_geometry_of_each_node():
    holders = [{"children": [child], "extras": {"physics": "box"}} for child in (5, 6, 7)]
    children = [{"mesh": 0}, {"mesh": 0}, {"mesh": 0, "scale": [3, 3, 3]}]
    nodes = level(tagged("box"), tagged("box", mesh=1), *holders, *children).load(strict=True).asset.nodes
    assert [node.collider.size for node in nodes[:5]] == [(side,) * 3 for side in (1, 2, 1, 1, 3)]
    assert nodes[2].collider is nodes[3].collider


def test_a_shared_tag_takes_the_surface_and_the_role_of_each_node():
    pill = {"extras": {"physics": {"type": "capsule", "radius": 1, "height": 2}}}
    gltf = level(pill, pill, pill, pill, {"children": [1], "extras": {"surface": "ice"}})
    gltf.add("skins", {"joints": [2, 3]})
    nodes = gltf.load(strict=True).asset.nodes[:4]
    assert [(node.collider.surface, node.collider.center[1], node.rigid_body.motion) for node in nodes] == [
        (None, 0, "static"),
        ("ice", 0, "static"),
        (None, 1, "kinematic"),
        (None, 1, "kinematic"),
    ]
    assert nodes[2].collider is nodes[3].collider
    assert nodes[2].rigid_body is nodes[3].rigid_body


@pytest.mark.parametrize(
    ("physics", "code", "at"),
    [
        (BOX | {"mas": 1}, "unknown-key", "/physics/mas"),
        (BOX | {"mass": "heavy"}, "bad-physics", "/physics/mass"),
        (BOX | {"radius": 1}, "bad-physics", "/physics"),
        ("box", "bad-collider", ""),
    ],
)
def test_each_faulty_node_has_its_own_issue(physics, code, at):
    found = level(*[{"extras": {"physics": physics}}] * 3).load().report.issues
    assert [(issue.code, issue.pointer, issue.message[:9]) for issue in found] == [
        (code, f"/nodes/{index}/extras{at}", f"node 'n{index}'") for index in range(3)
    ]


def test_a_fault_on_a_mesh_is_reported_for_each_node_at_its_own_mesh():
    gltf = level({"mesh": 0}, {"mesh": 1}, {"mesh": 1, "extras": {"id": 1}})
    for mesh in gltf.json["meshes"]:
        mesh["extras"] = {"physics": BOX | {"mas": 1}}
    assert [(issue.pointer, issue.message[:9]) for issue in gltf.load().report.issues] == [
        (f"/meshes/{mesh}/extras/physics/mas", f"node 'n{index}'") for index, mesh in enumerate((0, 1, 1))
    ]


@pytest.mark.parametrize("key", ["mass", "friction"])
def test_true_is_not_taken_for_the_one_before_it(key):
    prefab = level(*(tagged(BOX | {key: value}) for value in (1, True, 1.0))).load()
    assert issues(prefab) == [("error", "bad-physics", f"/nodes/1/extras/physics/{key}")]
    assert [node.collider is None for node in prefab.asset.nodes] == [False, True, False]


def test_messages_quote_each_value_as_it_was_written():
    found = level(*(tagged(BOX | {"surface": value}) for value in (1, 1.0, True))).load().report.issues
    assert [issue.message.split("is ")[2].split(",")[0] for issue in found] == ["1", "1.0", "True"]


def test_measures_are_judged_by_their_own_values():
    tags = [
        *(BOX | {"size": size} for size in ([1, 1, 1], [1, 1, True], [1, 0, 1], [1, 0, 0], [1, 1, 1e39])),
        *({"type": "box", "half_extents": 1, "size": [side] * 3} for side in (2, 3)),
        *({"parts": [BOX], "center": [0, y, 0]} for y in (0, 1)),
    ]
    prefab = level(*map(tagged, tags)).load()
    assert [index for index, node in enumerate(prefab.asset.nodes) if node.collider] == [0, 2, 5, 7]
    assert "'size' is [3, 3, 3], which contradicts" in str(prefab.report)
    assert prefab.asset.nodes[2].collider == eg.Collider("box", size=(1, 0, 1), center=(0, 0, 0))
