"""Files that once crashed or hung."""

import numpy as np
import pytest

import ecs_gltf as eg
from tests.formats.mutation import Stats, exercise
from tests.support import TRIANGLE, Gltf, close, issues, place, run

BALL = {"type": "sphere", "radius": 0.1}


def test_a_morph_that_overflows():
    gltf = Gltf(nodes=[{"mesh": 0, "weights": [9]}])
    gltf.mesh(targets=[{"POSITION": gltf.accessor(np.multiply(TRIANGLE, 3e38))}])
    assert exercise(gltf.glb())


def test_a_mesh_as_wide_as_floats_go():
    gltf = Gltf(nodes=[{"mesh": 0, "extras": {"physics": BALL}}])
    gltf.mesh({"POSITION": gltf.accessor([[3e38, 0, 0], [-3e38, 0, 0], [0, 1, 0]])})
    assert exercise(gltf.glb())


def test_an_animated_lens_as_wide_as_floats_go():
    lens = {"type": "orthographic", "orthographic": {"xmag": 3e38, "ymag": 1, "znear": 0, "zfar": 1}}
    gltf = Gltf(nodes=[{"camera": 0}], cameras=[lens])
    gltf.clip(0, "pointer", [0, 1], [1, 2])
    pointer = {"KHR_animation_pointer": {"pointer": "/cameras/0/orthographic/xmag"}}
    gltf.json["animations"][0]["channels"][0]["target"]["extensions"] = pointer
    assert exercise(gltf.glb())


@pytest.mark.physics
def test_more_groups_than_a_world_can_have(world):
    nodes = [{"extras": {"physics": BALL | {"group": f"g{n}"}}} for n in range(13)]
    prefab = Gltf(nodes=nodes).load()
    assert issues(prefab) == [("error", "bad-physics", "/nodes/12/extras")]
    root = world.spawn(prefab)
    assert world.physics.raycast((0, 1, 0), (0, -1, 0), 2, mask="g11").entity == world.find(root, node=11)


@pytest.mark.physics
def test_a_body_of_very_many_parts(world):
    parts = [BALL | {"center": [n, 0, 0]} for n in range(200)]
    world.spawn(Gltf(nodes=[{"extras": {"physics": {"mass": 1, "parts": parts}}}]).load(strict=True))
    close(world.physics.raycast((199, 1, 0), (0, -1, 0), 2).distance, 0.9, 0.01)


@pytest.mark.parametrize("bones", [True, False])
@pytest.mark.physics
def test_a_very_long_chain_falls_in_one_piece_or_is_refused(world, bones):
    tags = {"physics": BALL | {"mass": 1}, "joint_limit": {"type": "ball_socket", "swing": 30}}
    nodes = [
        {"translation": [0.3, 0, 0], "children": [n + 1] * (n < 299), "extras": tags} for n in range(300)
    ]
    nodes[0]["extras"] = {"physics": tags["physics"]}
    root = world.spawn(Gltf(nodes=nodes, skins=[{"joints": list(range(300))}] * bones).load(strict=True))
    if bones:
        world.get(root, eg.Ragdoll).activate()
    if world.physics.engine == "bullet":
        with pytest.raises(NotImplementedError, match=r"more than 30 balls.*Rapier can"):
            world.step(0)
        run(world, 0.5)
        close(place(world, world.find(root, node=299)), (90, 0, 0), 1e-3)
        return
    run(world, 0.5)
    close(world.physics.velocity(world.find(root, node=0)), (0, -9.81 / 2, 0), 0.1)
    close(place(world, world.find(root, node=299)), (90, -9.81 / 8, 0), 0.1)


def test_thousands_of_faults_and_long_text():
    """Each of these took time by the square of its size: minutes, for these."""
    count, spaces = 5000, " " * 10**6
    nodes = [
        {
            "name": f"node{n}",
            "extras": {
                "physics": "box",
                "joint_limit": {"type": "hinge", "parent": f"nod{n}"},
                "stats": {"friends": [f"nod{n}"]},
            },
        }
        for n in range(count)
    ]
    nodes.append({"extras": {"physics": {"type": "sphere", "radius": f"1{spaces}z"}}})
    report = Gltf(nodes=nodes).load(components={"stats": Stats}).report
    assert report.counts == dict.fromkeys(["unknown-parent", "bad-collider", "bad-component"], count) | {
        "bad-physics": 1
    }


def test_a_machine_of_millions_of_transitions():
    states = {f"s{n}": "a" for n in range(2000)}
    turns = [{"from": "*", "to": state, "at_end": True} for state in states]
    gltf = Gltf(nodes=[{"extras": {"state_machine": {"states": states, "transitions": turns}}}])
    gltf.clip(0, "translation", [0, 1], TRIANGLE[:2])
    gltf.json["animations"][0]["name"] = "a"
    assert "20000 transitions" in str(gltf.load().report)
