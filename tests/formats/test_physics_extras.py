import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, PLAYGROUND, Gltf, close, issues, load_once, shared


def nodes_of(path):
    return {node.name: node for node in load_once(path).asset.nodes}


def tagged(**extras):
    return Gltf(nodes=[{"name": "thing", "extras": extras}])


def test_a_bone_as_the_artist_tagged_it():
    nodes = nodes_of(MANNEQUIN)
    assert nodes["shin_l"].collider == eg.Collider("capsule", radius=0.05, height=0.44, center=(0, 0.22, 0))
    assert nodes["shin_l"].joint_limit == eg.JointLimit(
        "hinge", axis=(1, 0, 0), min=math.radians(-140), max=0
    )
    assert nodes["head"].joint_limit == eg.JointLimit(
        "ball_socket", swing=math.radians(45), twist=math.radians(60)
    )
    assert (nodes["shin_l"].rigid_body, nodes["spine"].collider) == (eg.RigidBody("kinematic"), None)


def test_props_as_the_artist_tagged_them():
    nodes = nodes_of(PLAYGROUND)
    assert (nodes["floor"].rigid_body, nodes["crate_1"].rigid_body) == (
        eg.RigidBody("static"),
        eg.RigidBody(mass=10),
    )
    assert [nodes[name].collider.surface for name in ("floor", "stairs", "ramp")] == [
        "grass",
        "stone",
        "metal",
    ]
    assert nodes["door_trigger"].collider.trigger


@pytest.mark.parametrize("spelling", ["strings", "tutorial", "chapter"])
def test_other_spellings_give_the_same_definitions(spelling):
    plain, other = nodes_of(MANNEQUIN), nodes_of(shared(f"authored/mannequin_{spelling}.glb"))
    for name in plain.keys() - {"hips"}:
        assert (other[name].collider, other[name].joint_limit) == (
            plain[name].collider,
            plain[name].joint_limit,
        )
    if spelling != "strings":
        assert sum(node.rigid_body.mass for node in other.values() if node.rigid_body) == pytest.approx(74)


def test_a_misspelt_key_is_reported_with_the_likely_one():
    prefab = tagged(physics={"type": "sphere", "radius": 1, "mas": 2}).load()
    assert issues(prefab) == [("warning", "unknown-key", "/nodes/0/extras/physics/mas")]
    assert "'thing'" in str(prefab.report)
    assert "Did you mean 'mass'" in str(prefab.report)


@pytest.mark.parametrize(
    ("physics", "cause"),
    [
        ({"type": "sphere", "radius": -1}, "radius must be a number above 0"),
        ({"type": "sphere", "radius": [1]}, "'radius' must be a number"),
        ({"type": "sphere", "radius": 1, "mass": -2}, "mass must be"),
        ({"type": "spere", "radius": 1}, "Did you mean 'sphere'"),
        ({"radius": 1}, "no 'type'"),
        ({"type": "box"}, "no vertices to fit to"),
        ("{broken", "must be a JSON object"),
    ],
)
def test_an_impossible_tag_is_dropped_and_named(physics, cause):
    prefab = tagged(physics=physics).load()
    (issue,) = prefab.report.issues
    assert (issue.severity, prefab.asset.nodes[0].collider) == ("error", None)
    assert cause in issue.message
    assert "'thing'" in issue.message


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ("box", {"size": (2, 6, 2)}),
        ("sphere", {"radius": math.sqrt(11)}),
        ("capsule", {"radius": math.sqrt(2), "height": 6 - 2 * math.sqrt(2)}),
    ],
)
def test_sizes_left_out_are_fitted_to_the_mesh_which_may_carry_the_tag(shape, sizes):
    gltf = Gltf(nodes=[{"mesh": 0}])
    gltf.mesh({"POSITION": gltf.accessor([[1, 0, -1], [3, 6, 1], [1, 6, 1]])})
    gltf.json["meshes"][0]["extras"] = {"physics": {"type": shape}}
    collider = gltf.load(strict=True).asset.nodes[0].collider
    close(collider.center, (2, 3, 0))
    for name, size in sizes.items():
        close(getattr(collider, name), size)


@pytest.mark.parametrize(("name", "unit"), [("mannequin_bare", 1), ("mannequin_cm", 100)])
def test_a_bone_is_fitted_to_its_skin_and_reaches_its_child(name, unit):
    import pygltflib

    gltf = pygltflib.GLTF2().load(shared(f"authored/{name}.glb"))
    index = next(i for i, node in enumerate(gltf.nodes) if node.name == "thigh_l")
    gltf.nodes[index].extras = {"physics": {"type": "capsule"}}
    collider = eg.load(gltf).asset.nodes[index].collider
    # The generator's thigh is 0.072 thick and runs from a height of 0.92 to 0.49.
    close(np.divide([collider.radius, collider.height, collider.center[1]], unit), [0.072, 0.43, 0.215], 1e-3)


def test_a_prop_without_mass_is_kinematic_if_a_clip_moves_it():
    gltf = Gltf(nodes=[{"children": [1]}, {"extras": {"physics": {"type": "sphere", "radius": 1}}}])
    gltf.clip(0, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    assert gltf.load().asset.nodes[1].rigid_body == eg.RigidBody("kinematic")


def test_an_angle_that_the_joint_does_not_have_is_reported():
    prefab = tagged(
        physics={"type": "sphere", "radius": 1, "mass": 1}, joint_limit={"type": "ball_socket", "max": 40}
    ).load()
    assert issues(prefab) == [("warning", "unknown-key", "/nodes/0/extras/joint_limit")]
    with pytest.raises(ValueError, match="a hinge has no swing"):
        eg.JointLimit("hinge", swing=1)
