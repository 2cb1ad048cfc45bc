"""The `constraint` tag, the keys of `physics` for round shapes and motion, and what `check` says of them."""

import math

import pytest

import ecs_gltf as eg
from tests.support import Gltf, close, issues, place, run, transform, turn

BALL = {"type": "sphere", "radius": 0.1, "mass": 2}


def model(tag, physics=BALL):
    """A post, and a ball 2 m along X from it."""
    ball = {"name": "ball", "translation": (2, 0, 0), "extras": {"physics": physics, "constraint": tag}}
    return Gltf(nodes=[{"name": "post", "extras": {"physics": {"type": "sphere", "radius": 0.1}}}, ball])


def fields(constraint):
    return {name: value for name, value in vars(constraint).items() if name not in ("body", "other")}


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ({"type": "Weld", "break_force": "500 N"}, eg.Constraint.fixed(break_force=500)),
        (
            {"type": "ball", "swing": 90, "twist": "0..180"},
            eg.Constraint.ball(swing=math.pi / 2, twist=(0, math.pi)),
        ),
        (
            {"type": "hinge", "axis": "-Y", "max": "90°", "drive": {"velocity": 180, "maxForce": 5}},
            eg.Constraint.hinge(
                axis=(0, -1, 0), max=math.pi / 2, drives=[eg.Drive("rx", velocity=math.pi, max_force=5)]
            ),
        ),
        ({"type": "slider", "min": "0,5", "collide": "yes"}, eg.Constraint.slider(min=0.5, collide=True)),
        (
            {"type": "rope", "length": 3, "to_anchor": "0, 1, 0"},
            eg.Constraint.rope(length=3, other_anchor=(0, 1, 0)),
        ),
        ({"type": "spring", "stiffness": 40}, eg.Constraint.spring(0, 1, stiffness=40)),
        (
            {"type": "generic", "limits": [{"axes": "yz"}, {"axes": "rx", "min": -180}]},
            eg.Constraint(limits=[eg.AxisLimit("yz"), eg.AxisLimit("rx", -math.pi, math.inf)]),
        ),
    ],
)
def test_a_tag_gives_what_the_constructor_of_its_type_does(tag, expected):
    constraint = model({"to": "post", **tag}).load(strict=True).asset.nodes[1].constraint
    assert (constraint.body, constraint.other, fields(constraint)) == (1, 0, fields(expected))


@pytest.mark.parametrize(
    "extras",
    [
        {"constraint": "type=rope; to=post; length=3"},
        {"Constraint": "{'type': 'ROPE', 'to': ' post ', 'length': '3',}"},
        {"constraint.type": "rope", "constraint.to": "post", "constraint_length": 3},
    ],
)
def test_other_spellings(extras):
    gltf = model(None)
    gltf.json["nodes"][1]["extras"] = {"physics": BALL, **extras}
    assert gltf.load(strict=True).asset.nodes[1].constraint.limits == (eg.AxisLimit("xyz", 0, 3),)


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ({"type": "rope", "to": "pots"}, "'post'"),
        ({"type": "rope", "to": "ball"}, "itself"),
        ({"type": "rope", "to": "world"}, "to_anchor"),
        ({"type": "spring", "to": "post"}, "stiffness"),
        ({"type": "hinge", "to": "post", "min": 9, "max": 1}, "min"),
        ({"type": "ball", "to": "post", "drive": {"velocity": 1}}, "axis"),
        ({"type": "slider"}, "'to'"),
    ],
)
def test_a_bad_tag_names_its_cause_and_costs_only_itself(tag, cause):
    loaded = model(tag).load()
    ((severity, code, pointer),) = issues(loaded)
    assert (severity, code) == ("error", "bad-physics")
    assert pointer.startswith("/nodes/1/extras/constraint")
    assert cause in loaded.report.issues[0].message
    assert (loaded.asset.nodes[1].constraint, loaded.asset.nodes[1].collider.shape) == (None, "sphere")


@pytest.mark.physics("rapier")
def test_an_empty_gives_the_pivot_in_every_instance_at_its_scale(world):
    gltf = model(None, BALL | {"linear_damping": 4})
    tag = {"type": "hinge", "axis": "X", "body": "ball", "to": "world"}
    pivot = {
        "translation": (1, 0, 0),
        "rotation": turn((0, 1, 0), 90).tolist(),
        "extras": {"constraint": tag},
    }
    gltf.add("nodes", pivot)
    loaded = gltf.load(strict=True)
    roots = [world.spawn(loaded, position=(0, 0, 5 * scale), scale=scale) for scale in (0.5, 1)]
    run(world, 4)
    close([place(world, world.find(root, "ball")) for root in roots], [(0.5, -0.5, 2.5), (1, -1, 5)], 0.02)
    transform(world, roots[1]).position = (9, 0, 5)
    run(world, 0.5)
    close(place(world, world.find(roots[1], "ball")), (10, -1, 5), 0.02)


@pytest.mark.physics("rapier")
@pytest.mark.parametrize("scale", [(4, 1, 1), (-2, 1, 3)])
def test_an_emptys_axis_is_not_skewed_by_the_scale_of_its_body(world, scale):
    gltf = model(None)
    gltf.json["nodes"][1]["scale"] = scale
    tag = {"type": "slider", "body": "ball", "to": "world", "min": 0, "max": 1}
    gltf.add("nodes", {"rotation": turn((0, 0, 1), -30).tolist(), "extras": {"constraint": tag}})
    root = world.spawn(gltf.load(strict=True))
    run(world, 1.5)
    close(place(world, world.find(root, "ball")), (2 + math.sqrt(0.75), -0.5, 0), 0.01)


@pytest.mark.physics("rapier")
def test_a_reload_changes_a_constraint(world, tmp_path):
    def save(length):
        tag = {"type": "rope", "to": "post", "length": length}
        path.write_bytes(model(tag, BALL | {"linear_damping": 3}).text())

    path = tmp_path / "rope.gltf"
    save(2)
    loaded = eg.load(path)
    root = world.spawn(loaded)
    run(world, 0.5)
    save(3)
    world.reload(loaded)
    run(world, 2)
    assert math.hypot(*place(world, world.find(root, "ball"))) == pytest.approx(3, abs=0.01)


def test_the_keys_for_round_shapes_and_motion():
    physics = {
        "type": "cylinder",
        "radius": 1,
        "top_radius": 0.5,
        "height": 2,
        "friction_combine": "Max",
        "exclude": "props",
        "mass": 3,
        "velocity": "1, 0, 0",
        "angular_velocity": [0, 180, 0],
        "lock_rotation": "X, Z",
        "center_of_mass": [0, -1, 0],
        "inertia": [1, 2, 3],
    }
    node = model(None, physics).load(strict=True).asset.nodes[1]
    assert node.collider == eg.Collider(
        "cylinder",
        radius=1,
        top_radius=0.5,
        height=2,
        center=(0, 0, 0),
        friction_combine="maximum",
        exclude="props",
    )
    assert node.rigid_body == eg.RigidBody(
        mass=3,
        linear_velocity=(1, 0, 0),
        angular_velocity=(0, math.pi, 0),
        lock_rotation="xz",
        center_of_mass=(0, -1, 0),
        inertia=(1, 2, 3),
    )


@pytest.mark.parametrize(
    ("tag", "physics", "code"),
    [
        ({"type": "rope"}, BALL, None),
        ({"type": "rope"}, {"type": "sphere", "radius": 1}, "idle-constraint"),
        ({"type": "rope", "length": 1}, BALL, "constraint-violated"),
        ({"type": "rope", "break_force": 15}, BALL, "weak-constraint"),
        ({"type": "hinge", "drive": {"axis": "y", "velocity": 1}}, BALL, "idle-drive"),
        ({"type": "hinge", "max": 30, "drive": {"position": 45}}, BALL, "idle-drive"),
    ],
)
def test_check_finds_slips(tag, physics, code):
    found = eg.check(model({"to": "post", **tag}, physics).load()).issues
    assert [(issue.code, issue.pointer) for issue in found] == [(code, "/nodes/1")] * bool(code)
