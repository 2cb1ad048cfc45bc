import math
from dataclasses import replace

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
    plain, other = (nodes_of(shared(f"authored/mannequin{one}.glb")) for one in ("", f"_{spelling}"))
    for name in plain.keys() - {"hips"}:
        collider, limit = other[name].collider, other[name].joint_limit
        assert (collider and replace(collider, groups=(), mask=None)) == plain[name].collider
        assert (limit and replace(limit, parent=None)) == plain[name].joint_limit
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
        ({"type": "sphere", "radius": [1]}, "'radius' is [1], which must be a number"),
        ({"type": "sphere", "radius": 1, "mass": -2}, "mass must be"),
        ({"type": "spere", "radius": 1}, "Did you mean 'sphere'"),
        ({"radius": 1}, "no 'type'"),
        ({"type": "sphere", "radius": "1,500"}, "must be a number"),
        ({"type": "sphere", "radius": "10 cm"}, "must be a number"),
        ({"type": "sphere", "radius": "nan"}, "must be a number"),
        ({"type": "capsule", "radius": 1, "height": 1, "half_height": 1}, "contradicts"),
        ({"type": "sphere", "radius": 1, "trigger": "maybe"}, "true or false"),
        ({"type": "sphere", "radius": 1, "axis": "w"}, "an axis such as X"),
        ("{type: sphere, radius: 1, radius: 2}", "'radius' is given twice"),
        ("{'type': 'sphere', 'radius': __import__('os').getpid()}", "cannot be read"),
        ("[" * 5000, "cannot be read"),
        ({"parts": []}, "one or more"),
        ({"type": "sphere", "radius": 1, "restitution": 5}, "from 0 to 1"),
        ({"parts": [{"type": "sphere", "radius": 1, "mass": -1}]}, "cannot be -1"),
        ({"type": "box"}, "no vertices to fit to"),
        ("{broken", "expected ',' or '}', but it ends"),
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


BONE = {"type": "capsule", "radius": 0.5, "height": 2, "mass": 3}
KNEE = {"type": "hinge", "axis": [-1, 0, 0], "min": -10, "max": 140}


@pytest.mark.parametrize(
    "extras",
    [
        {"physics": BONE, "joint_limit": KNEE},
        {"physics": BONE | {"type": "\uff43apsule", "mass": "\uff13"}, "joint_limit": KNEE},  # full-width
        {"physics": repr(BONE), "joint_limit": repr(KNEE)},
        {"physics": {**BONE, "joint_limit": KNEE}},
        {"physics": f"{{type: capsule, radius: .5, height: 2., mass: +3, jointLimit: {KNEE},}}"},
        {
            "physics": "type=capsule; radius=0.5; height=2; mass=3",
            "joint limit": "type: hinge\naxis: -x\nmin: -10\nmax: 140",
        },
        {
            "physics": "{\u201ctype\u201d: \u201ccapsule\u201d, radius: 5e-1, height: 2, mass: 3}",
            "joint_limit": KNEE,
        },
        {f"physics.{k}": v for k, v in BONE.items()} | {f"joint_limit.{k}": v for k, v in KNEE.items()},
        {f"physics_{k}": v for k, v in BONE.items()}
        | {f"physics.joint_limit_{k}": v for k, v in KNEE.items()},
        {f"physics{k.title()}": v for k, v in BONE.items()}
        | {f"Joint-Limit {k}": v for k, v in KNEE.items()},
        {
            "physics": "capsule",
            "radius": 0.5,
            "height": 2,
            "mass": 3,
            "joint_limit": "hinge",
            "axis": "-X",
            "min": -10,
            "max": 140,
        },
        {
            "collider": "Capsule",
            "Radius": "0,5",
            "half height": 1,
            "physics": {"mass": "3 kg"},
            "constraint": KNEE,
        },
        {
            "physics": {"type": "capsule", "radius": 0.5, "height": 2},
            "mass": 3,
            "radius": 99,
            "joint_limit": KNEE,
        },
        {"physics": 1, "physics.type": "capsule", "radius": 0.5, "height": 2, "mass": 3, "joint_limit": KNEE},
        {
            " PHYSICS ": {
                "Type ": " CAPSULE",
                "RADIUS": " 0.5 ",
                "Height": "2",
                "mass": "3",
                "trigger": 0,
                "visible": "Yes",
            },
            "JointLimit": {"type": "Hinge", "Hinge Axis": "(-1, 0, 0)", "min": "-10\u00b0", "max": "140 deg"},
        },
        {"physics": BONE, "joint_limit": KNEE | {"axis": {"X": -1, "Y": 0, "Z": "0"}}},
        {"physics": BONE, "joint_limit": KNEE | {"axis": "<Vector (-1.0000, 0.0000, 0.0000)>"}},
        {"physics": BONE, "joint_limit": KNEE | {"axis": "-1 0 0"}, "physical": True, "health": "{oops"},
        repr({"physics": BONE, "joint_limit": KNEE}),
    ],
)
def test_what_people_really_type(extras):
    node = Gltf(nodes=[{"extras": extras}]).load(strict=True).asset.nodes[0]
    assert node.collider == eg.Collider("capsule", radius=0.5, height=2, center=(0, 0, 0))
    assert node.rigid_body == eg.RigidBody(mass=3)
    assert node.joint_limit == eg.JointLimit(
        "hinge", axis=(-1, 0, 0), min=math.radians(-10), max=math.radians(140)
    )


@pytest.mark.parametrize("kind", ["ball_socket", "Ball Socket", "BALL-AND-SOCKET", "ballSocket"])
def test_uneven_limits(kind):
    limit = {"type": kind, "swingX": "-20..90", "swing z": {"min": -5, "max": 10}, "twist": [0, 30]}
    found = tagged(physics=BONE, joint_limit=limit).load(strict=True).asset.nodes[0].joint_limit
    close(np.degrees([found.swing_x, found.swing_z, found.twist]), [(-20, 90), (-5, 10), (0, 30)])


@pytest.mark.parametrize(
    ("extras", "pointer", "meant"),
    [
        ({"physics": {"type": "sphere", "radius": 1, "raduis": 2}}, "/physics/raduis", "radius"),
        ({"physics": "{type: sphere, radius: 1, Frction: 2}"}, "/physics/Frction", "friction"),
        ({"physics": "sphere", "radius": 1, "raduis": 2, "health": 3}, "/raduis", "radius"),
        ({"physics": "sphere", "radius": 1, "physics.raduis": 2}, "/physics.raduis", "radius"),
        ({"physics": BONE | {"mask": "wrld"}}, "/physics/mask", "world"),
        ({"physics": BONE | {"weight": 3}}, "/physics/weight", "mass"),
        ({"phyiscs": BONE}, "/phyiscs", "physics"),
        ({"physics": BONE, "joint_limt": KNEE}, "/joint_limt", "joint_limit"),
    ],
)
def test_a_slip_is_reported_wherever_it_is(extras, pointer, meant):
    (issue,) = tagged(**extras).load().report.issues
    assert (issue.severity, issue.pointer) == ("warning", f"/nodes/0/extras{pointer}")
    assert "'thing'" in issue.message
    assert f"Did you mean {meant!r}" in issue.message


def test_groups_motion_and_parts():
    physics = {
        "parts": [
            {"type": "box", "size": "1 x 2 x 3", "mass": 1},
            "{type: sphere, radius: 1, center: (0, 2, 0), mass: 2}",
        ]
    }
    physics |= {
        "Collision Group": "Big Props",
        "mask": "world | Character",
        "motion": "Kinematic",
        "bounciness": 0.5,
    }
    node = tagged(physics=physics, Surface=" wood ").load(strict=True).asset.nodes[0]
    parts = [
        eg.Collider("box", size=(1, 2, 3), center=(0, 0, 0)),
        eg.Collider("sphere", radius=1, center=(0, 2, 0)),
    ]
    assert node.collider == eg.Collider(
        "compound",
        parts=parts,
        center=(0, 0, 0),
        groups="big_props",
        mask=["character", "world"],
        restitution=0.5,
        surface="wood",
    )
    assert node.rigid_body == eg.RigidBody("kinematic", mass=3)


def test_an_invisible_collision_mesh_is_solid_but_has_no_mesh(world):
    gltf = Gltf(nodes=[{"mesh": 0, "name": "wall", "extras": {"physics": {"mass": 0, "invisible": 1}}}])
    gltf.mesh()
    gltf.json["meshes"][0]["extras"] = {"physics": "mesh", "climbable": "yes", "wet": 0}
    root = world.spawn(gltf.load(strict=True))
    wall = world.find(root, "wall")
    assert world.physics.raycast((0.2, 0.2, 1), (0, 0, -1), 2).entity == wall
    assert (world.bounds(root), world.get(wall, eg.Tags)) == (None, {"climbable"})


def test_a_parent_that_does_not_exist_is_reported():
    prefab = tagged(physics=BONE, joint_limit=KNEE | {"parent": "thnig"}).load()
    assert issues(prefab) == [("warning", "unknown-parent", "/nodes/0/extras")]
    assert "Did you mean 'thing'" in str(prefab.report)


BOX = {"type": "box", "size": 1}


@pytest.mark.parametrize(
    ("on_node", "on_mesh"),
    [
        ({"physics": BOX}, {"physics": {"mass": 0.5, "trigger": 1}}),
        ({"mass": 0.5, "trigger": True}, {"physics": BOX, "mass": 9}),
        ({"physics": BOX | {"mass": 0.5}}, {"physics": {"type": "sphere", "radius": 1, "trigger": 1}}),
        ({"physics": "type=box; size=1,1,1; mass=0,5; trigger=yes"}, {}),
        ({"rigid_body": "Dynamic", "collider": "box", "size": 1, "mass": 0.5, "trigger": 1}, {}),
    ],
)
def test_keys_come_from_the_node_first_and_then_its_mesh(on_node, on_mesh):
    gltf = Gltf(nodes=[{"mesh": 0, "extras": on_node}])
    gltf.mesh()
    gltf.json["meshes"][0]["extras"] = on_mesh
    node = gltf.load(strict=True).asset.nodes[0]
    assert (node.collider.size, node.collider.trigger, node.rigid_body) == (
        (1, 1, 1),
        True,
        eg.RigidBody(mass=0.5),
    )


def test_a_games_own_keys_are_left_to_it(world):
    own = {"constraint": "only at night", "constraint_level": 3, "collider_id": 7, "physics_enabled": True}
    root = world.spawn(tagged(**own).load(strict=True))
    assert all(world.tagged(key) == [world.find(root, "thing")] for key in own.keys() - {"constraint"})
    beside = {"trigger": "open_door", "size": "large", "offset": 3, "motion": "kinematic", "weight": 2}
    node = tagged(physics="sphere", radius=1, **beside).load(strict=True).asset.nodes[0]
    assert (node.collider, node.rigid_body.motion) == (
        eg.Collider("sphere", radius=1, center=(0, 0, 0)),
        "kinematic",
    )


def test_a_comma_that_could_be_a_decimal_or_a_range_is_refused():
    assert "one number or two" in str(
        tagged(physics=BONE, joint_limit={"type": "ball", "twist": "2,5"}).load().report
    )
    assert tagged(physics=BONE | {"mask": "world props"}).load().asset.nodes[0].collider.mask == (
        "props",
        "world",
    )
