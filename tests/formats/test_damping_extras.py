"""`linear_damping`, `angular_damping` and `gravity_factor`, in a `RigidBody` and in extras."""

import math

import pytest

import ecs_gltf as eg
from ecs_gltf.formats.extras.writing import physics_tag
from tests.support import Gltf, issues

BALL = {"type": "sphere", "radius": 1}
TUNING = {"linear_damping": 0.5, "angular_damping": 0, "gravity_factor": -2}


def loaded(extras, **options):
    return Gltf(nodes=[{"extras": extras}]).load(**options)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *((field, value) for field in TUNING for value in (math.nan, math.inf, "much")),
        ("linear_damping", -1),
        ("angular_damping", -1),
        ("linear_damping", None),
        ("gravity_factor", None),
    ],
)
def test_a_body_refuses_impossible_values(field, value):
    with pytest.raises(ValueError, match=f"RigidBody.{field} must be"):
        eg.RigidBody(**{field: value})


@pytest.mark.parametrize(
    "extras",
    [
        {"physics": BALL | TUNING, "mass": 2},
        {"physics": "type=ball; radius=1; mass=2; linear_damping=0,5; angular_damping=0; gravity_factor=-2"},
        {"physics": "ball", "radius": 1, "mass": 2, **{f"physics.{key}": TUNING[key] for key in TUNING}},
        {"physics": physics_tag(eg.Collider("sphere", radius=1), eg.RigidBody(mass=2, **TUNING))},
    ],
)
def test_they_are_read_inside_a_tag(extras):
    assert loaded(extras, strict=True).asset.nodes[0].rigid_body == eg.RigidBody(mass=2, **TUNING)


@pytest.mark.parametrize("tag", [{"physics": BALL}, {"physics": "sphere", "radius": 1}])
@pytest.mark.parametrize("prefix", ["", "physics_", "rigid_body_"])
def test_beside_a_tag_they_are_the_games(tag, prefix):
    own = {prefix + key: value for key, value in (TUNING | {"linear_dampin": 1}).items()}
    prefab = loaded({**tag, "mass": 2, **own})
    assert prefab.asset.nodes[0].rigid_body == eg.RigidBody(mass=2)
    assert issues(prefab) == []


def test_they_do_not_change_what_moves_a_body():
    tags = [BALL | TUNING] * 3 + [BALL | TUNING | {"motion": "static"}]
    gltf = Gltf(nodes=[{"extras": {"physics": tag}} for tag in tags], skins=[{"joints": [1]}])
    for animated in (2, 3):
        gltf.clip(animated, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    assert [vars(node.rigid_body) for node in gltf.load(strict=True).asset.nodes] == [
        vars(eg.RigidBody(motion, **TUNING)) for motion in ("static", "kinematic", "kinematic", "static")
    ]


def test_a_node_takes_from_its_mesh_those_that_it_does_not_give():
    gltf = Gltf(nodes=[{"mesh": 0, "extras": {"physics": BALL | {"mass": 2, "angular_damping": None}}}])
    gltf.mesh()
    gltf.json["meshes"][0]["extras"] = {"physics": TUNING}
    body = gltf.load(strict=True).asset.nodes[0].rigid_body
    assert body == eg.RigidBody(mass=2, linear_damping=0.5, gravity_factor=-2)


@pytest.mark.parametrize("fault", [{"linear_damping": -1}, {"angular_damping": True}, {"gravity_factor": ""}])
def test_an_impossible_value_drops_the_tag(fault):
    (issue,) = loaded({"physics": BALL | fault}).report.issues
    assert (issue.severity, issue.code) == ("error", "bad-physics")
    assert next(iter(fault)) in issue.message


@pytest.mark.parametrize(
    ("key", "meant"), [("damping", "linear_damping"), ("gravity_scale", "gravity_factor")]
)
def test_other_names_are_only_pointed_to_them(key, meant):
    prefab = loaded({"physics": BALL | {"mass": 2, key: 3}})
    assert prefab.asset.nodes[0].rigid_body == eg.RigidBody(mass=2)
    assert f"Did you mean {meant!r}" in str(prefab.report)
