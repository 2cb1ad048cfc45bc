"""The KHR and OMI physics extensions: what the specifications say and the public scenes leave out."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import Gltf, close, issues, place, run, turn

KHR = "KHR_physics_rigid_bodies"
BOX = {"geometry": {"shape": 0}}
ROD = {"limits": [{"linearAxes": [0, 1, 2], "min": 0, "max": 0}]}
on_rapier = pytest.mark.physics("rapier")


def node(physics=None, **members):
    return {**members, **({"extensions": {KHR: physics}} if physics else {})}


def document(*nodes, shapes=({"type": "box"},), **tables):
    extensions = {"KHR_implicit_shapes": {"shapes": list(shapes)}, KHR: tables}
    return Gltf(nodes=list(nodes), extensions=extensions, extensionsUsed=[*extensions])


def spawned(world, gltf):
    loaded = gltf.load(strict=True)
    root = world.spawn(loaded)
    return [world.find(root, node=index) for index in range(len(gltf.json["nodes"]))]


def weightless(position=(0, 0, 0), members=(), **motion):
    physics = {"collider": BOX, "motion": {"gravityFactor": 0, **motion}}
    return node(physics, translation=position, **dict(members))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"type": "sphere"}, {"shape": "sphere", "radius": 0.5}),
        ({"type": "capsule"}, {"shape": "capsule", "radius": 0.25, "height": 0.5}),
        (
            {"type": "cylinder", "cylinder": {"radiusTop": 1}},
            {"radius": 0.25, "top_radius": 1, "height": 0.5},
        ),
        ({"type": "cylinder", "cylinder": {"radiusBottom": 0}}, {"shape": "cone", "axis": (0, -1, 0)}),
        ({"type": "plane"}, {"shape": "plane", "friction": 0.6, "restitution": 0}),
    ],
)
def test_the_drafts_defaults_apply(shape, expected):
    (only,) = document(node({"collider": BOX}), shapes=[shape]).load(strict=True).asset.nodes
    assert {name: getattr(only.collider, name) for name in expected} == expected


@pytest.mark.parametrize("way", ["mesh", "node", "children"])
def test_geometry_is_in_the_colliders_space(world, way):
    geometry = {"mesh": 0} if way == "mesh" else {"node": 1}
    source = {"children": [2]} if way == "children" else {"mesh": 0}
    gltf = document(
        node({"collider": {"geometry": geometry}}, translation=(0, 0, 1), scale=(2, 2, 2)),
        node(translation=(50, 0, 0), **source),
        node(mesh=0, translation=(0, 0, 1)),
    )
    gltf.json["scenes"] = [{"nodes": [0]}]
    gltf.mesh()
    world.spawn(gltf.load(strict=True))
    hit = world.physics.raycast((0.9, 0.9, 9), (0, 0, -1), 20)
    close(hit.point, (0.9, 0.9, 3 if way == "children" else 1))


@pytest.mark.physics
@pytest.mark.parametrize(
    ("own", "lands"),
    [
        ({}, True),
        ({"notCollideWithSystems": ["floor"]}, False),
        ({"notCollideWithSystems": ["Floor"]}, True),
        ({"collisionSystems": ["ghost"]}, False),
        ({"collisionSystems": ["crate"], "collideWithSystems": ["floor"]}, True),
    ],
)
def test_filters(world, own, lands):
    gltf = document(
        node({"collider": BOX | {"collisionFilter": 0}}),
        node({"collider": BOX | {"collisionFilter": 1}, "motion": {}}, translation=(0, 1, 0)),
        collisionFilters=[{"collisionSystems": ["floor"], "notCollideWithSystems": ["ghost"]}, own],
    )
    _, box = spawned(world, gltf)
    run(world, 0.5)
    assert (place(world, box)[1] > 0.9) == lands


def test_more_systems_than_bits_is_an_error():
    gltf = document(node({"collider": BOX}), collisionFilters=[{"collisionSystems": [*"abcdefghijklm"]}])
    with pytest.raises(eg.AssetError, match=r"collisionFilters/0.*'m' is one too many.* 12"):
        gltf.load()


@pytest.mark.physics
def test_velocity_and_centre_of_mass_are_in_the_nodes_space(world):
    turned = {"rotation": turn((0, 1, 0), 90).tolist()}
    gltf = document(
        weightless(members=turned, linearVelocity=(1, 0, 0)),
        weightless((0, 9, 0), turned, centerOfMass=(1, 0, 0), angularVelocity=(0, math.pi, 0)),
    )
    flying, spinning = spawned(world, gltf)
    run(world, 1)
    close([place(world, flying), place(world, spinning)], [(0, 0, -1), (0, 9, -2)], 0.01)


@pytest.mark.physics
def test_a_mass_or_a_moment_of_zero_is_infinite(world):
    gltf = document(
        node({"collider": BOX, "motion": {"mass": 0, "inertiaDiagonal": (1, 1, 1)}}),
        weightless((9, 0, 0), mass=1, inertiaDiagonal=(0, 0, 0)),
    )
    bodies = spawned(world, gltf)
    for body in bodies:
        world.physics.apply_impulse(body, (0, 0, 1), np.add(place(world, body), (1, 0, 0)))
    run(world, 0.5)
    close([*map(world.physics.velocity, bodies)], [(0, 0, 0), (0, 0, 1)], 1e-3)
    close([*map(world.physics.angular_velocity, bodies)], [(0, -1, 0), (0, 0, 0)], 1e-3)


@on_rapier
@pytest.mark.parametrize(("collide", "height"), [(False, -2), (True, 1)])
def test_joined_bodies_collide_only_if_that_is_enabled(world, collide, height):
    gltf = document(
        node({"collider": BOX, "joint": {"connectedNode": 1, "joint": 0, "enableCollision": collide}}),
        node({"collider": BOX, "motion": {}}, translation=(0, 1.5, 0)),
        physicsJoints=[{"limits": [{"linearAxes": [0, 1, 2], "max": 2}]}],
    )
    _, box = spawned(world, gltf)
    run(world, 1.5)
    close(place(world, box), (0, height, 0), 0.02)


@on_rapier
@pytest.mark.parametrize(("mode", "sag"), [("force", 2 * 9.81 / 50), ("acceleration", 9.81 / 50)])
def test_a_linear_drive_moves_the_connected_node_to_its_target(world, mode, sag):
    drive = {"type": "linear", "mode": mode, "axis": 1, "positionTarget": 2, "stiffness": 50, "damping": 15}
    gltf = document(
        node({"joint": {"connectedNode": 1, "joint": 0}}),
        node({"collider": BOX, "motion": {"mass": 2}}),
        physicsJoints=[{"drives": [drive]}],
    )
    _, box = spawned(world, gltf)
    run(world, 2.5)
    close(place(world, box), (0, 2 - sag, 0), 0.01)


def test_a_compound_trigger_tells_once_for_its_parts(world):
    gltf = document(
        node({"trigger": {"nodes": [1, 2]}}, children=[1, 2]),
        node({"trigger": BOX}),
        node({"trigger": BOX}, translation=(0, -0.9, 0)),
        node({"collider": BOX, "motion": {}}, translation=(0, 1.5, 0)),
    )
    whole, *_ = spawned(world, gltf)
    events = []
    for _ in range(60):
        world.step(1 / 60)
        events += [(event.trigger, event.entered) for event in world.physics.triggers]
    assert events == [(whole, True), (whole, False)]


def test_the_extension_wins_over_extras_and_the_report_says_so():
    loaded = document(node({"collider": BOX}, extras={"physics": {"type": "sphere", "radius": 2}})).load()
    assert loaded.asset.nodes[0].collider.shape == "box"
    assert issues(loaded) == [("warning", "physics-overridden", f"/nodes/0/extensions/{KHR}")]


@pytest.mark.parametrize(
    ("bad", "place_of_fault", "kept"),
    [
        ({"joint": {"connectedNode": 9, "joint": 0}}, "joint/connectedNode", "collider motion"),
        ({"joint": {"connectedNode": 1, "joint": 9}}, "joint/joint", "collider motion"),
        ({"collider": BOX | {"collisionFilter": 9}}, "collider/collisionFilter", "collider motion joint"),
        ({"collider": {"geometry": {"shape": "0"}}}, "collider/geometry/shape", "motion joint"),
        ({"collider": {"geometry": {"node": 1}}}, "collider/geometry", "motion joint"),
        ({"motion": {"mass": -1}}, "motion/mass", "collider joint"),
    ],
)
def test_a_bad_item_is_reported_at_its_place_and_costs_only_itself(bad, place_of_fault, kept):
    physics = {"collider": BOX, "motion": {}, "joint": {"connectedNode": 1, "joint": 0}} | bad
    loaded = document(node(physics), node({"collider": BOX}), physicsJoints=[ROD]).load()
    assert issues(loaded) == [("error", "bad-physics", f"/nodes/0/extensions/{KHR}/{place_of_fault}")]
    first, second = loaded.asset.nodes
    has = {
        "collider": first.collider,
        "motion": first.rigid_body.motion == "dynamic",
        "joint": first.constraint,
    }
    assert [name for name in has if has[name]] == kept.split()
    assert second.collider


def test_a_negative_size_costs_the_colliders_of_that_shape():
    shapes = [{"type": "box", "box": {"size": (1, -1, 1)}}, {"type": "sphere"}]
    loaded = document(
        node({"collider": BOX}), node({"collider": {"geometry": {"shape": 1}}}), shapes=shapes
    ).load()
    assert issues(loaded)[0] == ("error", "bad-physics", "/extensions/KHR_implicit_shapes/shapes/0/box/size")
    assert [bool(one.collider) for one in loaded.asset.nodes] == [False, True]


@on_rapier
def test_an_omi_joint_limits_each_axis_apart_and_instances_keep_to_themselves(world):
    extensions = {
        "OMI_physics_shape": {"shapes": [{"type": "sphere"}]},
        "OMI_physics_joint": {"physicsJoints": [{"limits": [{"linearAxes": [0, 1], "min": -1, "max": 1}]}]},
    }
    motion = {"type": "dynamic", "linearVelocity": (3, 0, 0)}
    nodes = [
        {"extensions": {"OMI_physics_joint": {"joint": 0, "connectedNode": 1}}},
        {"extensions": {"OMI_physics_body": {"motion": motion, "collider": {"shape": 0}}}},
    ]
    loaded = Gltf(nodes=nodes, extensions=extensions, extensionsUsed=[*extensions]).load(strict=True)
    roots = [world.spawn(loaded, position=(0, 0, z)) for z in (0, 5)]
    run(world, 1)
    close([place(world, world.find(root, node=1)) for root in roots], [(1, -1, 0), (1, -1, 5)], 0.01)
    assert np.all([constraint.active for _, constraint in esper.get_component(eg.Constraint)])


def test_a_lone_body_does_not_take_its_siblings_along(world):
    box, marker = spawned(world, document(node({"collider": BOX, "motion": {}}), node(translation=(3, 0, 0))))
    run(world, 0.5)
    close([place(world, box), place(world, marker)], [(0, -9.81 / 8, 0), (3, 0, 0)], 0.02)


def test_two_drives_on_one_axis_add_up():
    common = {"type": "linear", "mode": "force", "axis": 0}
    drives = [
        common | {"positionTarget": 2, "stiffness": 5, "damping": 1},
        common | {"velocityTarget": 4, "damping": 3},
    ]
    gltf = document(
        node({"joint": {"connectedNode": 1, "joint": 0}}), node(), physicsJoints=[{"drives": drives}]
    )
    (drive,) = gltf.load(strict=True).asset.nodes[0].constraint.drives
    assert drive == eg.Drive("x", position=2, velocity=3, stiffness=5, damping=4)
