"""VRM that is made here: what the sample files lack, and what is broken."""

import copy
import json
import math
import pickle
import struct

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import (
    DT,
    MANNEQUIN,
    TRIANGLE,
    Gltf,
    close,
    issues,
    load_once,
    place,
    run,
    shared,
    transform,
    turn,
)

GODETTE = "outside/rigs/Godette_vrm_v4.vrm"
CAPSULE = {"offset": [0.1, 0, -5], "tail": [0.1, 0, 5], "radius": 0.2}
EXTENSIONS = {
    "VRMC_springBone": {
        "colliders": [{"node": 3, "shape": {"capsule": CAPSULE}}],
        "colliderGroups": [{"colliders": [0]}],
        "springs": [{"joints": [{"node": 0}, {"node": 2}], "colliderGroups": [0], "center": 3}],
    },
    "VRMC_vrm": {
        "meta": {"name": "Stick"},
        "humanoid": {"humanBones": {"head": {"node": 0}, "leftEye": {"node": 1}}},
        "expressions": {
            "preset": {"happy": {"morphTargetBinds": [{"node": 4, "index": 0, "weight": 0.5}]}},
            "custom": {
                "pale": {
                    "materialColorBinds": [{"material": 0, "type": "shadeColor", "targetValue": [1, 1, 1, 1]}]
                }
            },
        },
        "lookAt": {"type": "bone", "rangeMapHorizontalOuter": {"inputMaxValue": 45, "outputScale": 20}},
    },
}


def stick_file(change=None):
    gltf = Gltf(
        extensions=copy.deepcopy(EXTENSIONS), extensionsUsed=[*EXTENSIONS], extensionsRequired=[*EXTENSIONS]
    )
    toon = {
        "KHR_materials_unlit": {},
        "VRMC_materials_mtoon": {"shadeColorFactor": [0.5, 0, 0], "shadingShiftFactor": 0.1},
    }
    gltf.add("materials", {"extensions": toon})
    gltf.mesh(targets=[{"POSITION": gltf.accessor(TRIANGLE)}], material=0)
    aim = {"VRMC_node_constraint": {"constraint": {"aim": {"source": 0, "aimAxis": "NegativeZ"}}}}
    gltf.json["nodes"] = [
        {"children": [1]},
        {"translation": [0, -0.5, 0], "children": [2]},
        {"translation": [0, -0.5, 0]},
        {"translation": [0, -1, 0]},
        {"translation": [5, 0, 0], "mesh": 0, "extensions": aim},
    ]
    if change:
        change(gltf.json)
    return gltf


def stick(change=None):
    return stick_file(change).load()


def test_an_avatar_of_version_1(world):
    model = pickle.loads(pickle.dumps(stick()))
    assert (issues(model), model.asset.custom["VRM"]["name"]) == ([], "Stick")
    (material,) = model.asset.materials
    assert (material.toon, material.unlit, material.shade_color, material.shading_shift) == (
        True,
        False,
        (0.5, 0, 0),
        0.1,
    )
    root = world.spawn(model)
    nodes = [world.find(root, node=index) for index in range(5)]
    world.get(root, eg.Expressions)["happy"] = 0.5
    run(world, 1)
    close(np.linalg.norm(place(world, nodes[2]) - (0.1, -1, 0)), 0.2, 1e-3)
    close(transform(world, nodes[4]).world_matrix[:3, 2], (1, 0, 0))
    close(world.get(nodes[4], eg.Mesh).weights, 0.25)
    world.get(root, eg.Gaze).yaw = math.radians(9)
    world.step(DT)
    close(transform(world, nodes[1]).rotation, turn((0, 1, 0), 4))


def parts_of(world, model):
    root = world.spawn(model)
    run(world, 0.05)
    springs = [spring for _, spring in esper.get_component(eg.SpringBone)]
    definitions = world.get(root, eg.Expressions).definitions
    return {
        *(["spring"] if springs else []),
        *(["collider"] if springs and springs[0].colliders else []),
        *(kind.__name__ for kind in (eg.Gaze, eg.NodeConstraint) if esper.get_component(kind)),
        *(name for name, one in definitions.items() if one.morphs or one.materials),
        *model.asset.humanoid,
        *(["toon"] if model.asset.materials[0].toon else []),
    }


SPRINGS, AVATAR = "/extensions/VRMC_springBone", "/extensions/VRMC_vrm"
CONSTRAINT = "/nodes/4/extensions/VRMC_node_constraint/constraint"


@pytest.mark.parametrize(
    ("pointer", "value", "lost"),
    [
        (f"{SPRINGS}/springs/0/joints/0/node", 99, {"spring", "collider"}),
        (f"{SPRINGS}/springs/0/joints/1/node", 3, {"spring", "collider"}),
        (f"{SPRINGS}/springs/0/joints/0/dragForce", 7, {"spring", "collider"}),
        (f"{SPRINGS}/springs/0/colliderGroups", [5], {"collider"}),
        (f"{SPRINGS}/colliders/0/node", -1, {"collider"}),
        (f"{SPRINGS}/colliders/0/shape", {"cone": {}}, {"collider"}),
        (f"{SPRINGS}/colliders/0/shape/capsule/radius", "big", {"collider"}),
        (f"{AVATAR}/humanoid/humanBones/leftEye/node", 99, {"eye_l"}),
        (f"{AVATAR}/humanoid/humanBones/leftEye/node", 0, {"eye_l"}),
        (f"{AVATAR}/humanoid/humanBones/tail", {"node": 2}, set()),
        (f"{AVATAR}/expressions/preset/happy/morphTargetBinds/0/index", 1, {"happy"}),
        (f"{AVATAR}/expressions/preset/happy/morphTargetBinds/0/node", 0, {"happy"}),
        (f"{AVATAR}/expressions/preset/happy", 3, {"happy"}),
        (f"{AVATAR}/expressions/custom/pale/materialColorBinds/0/material", 1, {"pale"}),
        (f"{AVATAR}/lookAt/type", "magic", {"Gaze"}),
        (f"{CONSTRAINT}/aim/source", 99, {"NodeConstraint"}),
        (CONSTRAINT, {"rotation": {"source": 4}}, {"NodeConstraint"}),
        ("/materials/0/extensions/VRMC_materials_mtoon/shadeColorFactor", [1], {"toon"}),
    ],
)
def test_what_is_broken_is_reported_and_costs_only_itself(world, pointer, value, lost):
    def change(owner):
        *path, last = (int(key) if key.isdigit() else key for key in pointer.split("/")[1:])
        for key in path:
            owner = owner[key]
        owner[last] = value

    model = stick(change)
    whole = {"spring", "collider", "Gaze", "NodeConstraint", "happy", "pale", "head", "eye_l", "toon"}
    assert parts_of(world, model) == whole - lost
    assert [severity for severity, _, _ in issues(model)] == ["error"]


def places_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


JUNK = [None, -1, 0, 3, 1e30, 1e300, -1e30, "x", [], {}, [0], [1, 1, 1], [0, 0, 0], True, [{}]]


def test_no_value_in_the_wrong_place_stops_an_avatar(world):
    random, data = np.random.default_rng(0), shared(GODETTE).read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]

    def spoil(document, count=3):
        places = [place for one in document["extensions"].values() for place in places_in(one)]
        for owner, key in (places[index] for index in random.integers(len(places), size=count)):
            owner[key] = copy.deepcopy(JUNK[random.integers(len(JUNK))])

    def godette():
        spoil(document := json.loads(data[20:end]), 40)
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        return eg.load(
            struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(data) - end, len(text), b"JSON")
            + text
            + data[end:]
        )

    for model in (*(stick(spoil) for _ in range(120)), *(godette() for _ in range(15))):
        root = world.spawn(model)
        for name in (expressions := esper.try_component(root, eg.Expressions) or {}):
            expressions[name] = 1
        if gaze := esper.try_component(root, eg.Gaze):
            gaze.target = (1, 2, 3)
        run(world, 2 * DT)
        assert np.isfinite(
            [place(world, world.find(root, node=node)) for node in range(len(model.asset.nodes))]
        ).all()
        world.despawn(root)


def test_version_0_has_version_1s_names_and_toon_numbers():
    model = load_once(shared(GODETTE))
    assert (model.humanoid.origin, [issue for issue in model.report.issues if issue.severity != "info"]) == (
        "stated",
        [],
    )
    face = model.asset.materials[0]
    # Its edge runs from a cosine of -0.45, for a fifth of the way to 1.
    edge = [-face.shading_shift + sign * (1 - face.shading_toony) for sign in (-1, 1)]
    close([*edge, face.shade_color[0]], [-0.45, -0.45 + 0.2 * 1.45, 0.651], 1e-3)
    assert (face.toon, face.unlit, face.shade_texture.source) == (True, False, face.base_color_texture.source)


def test_a_vrm_animation_plays_on_a_humanoid_that_is_no_vrm(world):
    clips = load_once(shared("outside/vrm/test.vrma"))
    roots = world.spawn(clips), world.spawn(load_once(MANNEQUIN).with_clips(wave=clips))
    world.get(roots[0], eg.AnimationPlayer).play(0)
    world.get(roots[1], eg.AnimationPlayer).play("wave")
    for _ in range(8):
        world.step(0.125)
        arms = []
        for root, model in zip(roots, (clips, load_once(MANNEQUIN)), strict=True):
            top, end = (
                place(world, world.find(root, node=model.humanoid.nodes[role]))
                for role in ("upper_arm_r", "hand_r")
            )
            arms.append((end - top) / np.linalg.norm(end - top))
        close(*arms, 0.01)


def test_a_reload_keeps_a_face_and_what_the_game_has_set(world, tmp_path):
    def export(weight):
        gltf = stick_file()
        avatar = gltf.json["extensions"]["VRMC_vrm"]
        avatar["expressions"]["preset"]["happy"]["morphTargetBinds"][0]["weight"] = weight
        avatar["lookAt"]["offsetFromHeadBone"] = [0, weight, 0]
        (tmp_path / "stick.gltf").write_bytes(gltf.text())

    export(0.5)
    model = eg.load(tmp_path / "stick.gltf")
    root = world.spawn(model)
    face, gaze = world.get(root, eg.Expressions), world.get(root, eg.Gaze)
    face["happy"], gaze.target = 0.5, (1, 2, 3)
    world.step(DT)
    export(0.8)
    world.reload(model)
    for weight in (0.5, 1):
        world.step(DT)
        close(world.get(world.find(root, node=4), eg.Mesh).weights, 0.8 * weight)
        face["happy"] = 1
    assert (world.get(root, eg.Gaze) is gaze, gaze.target, gaze.offset) == (True, (1, 2, 3), (0, 0.8, 0))
