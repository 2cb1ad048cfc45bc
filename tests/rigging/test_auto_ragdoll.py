import json
import math
import shutil
import struct

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_ragdoll_modes import until_asleep
from tests.support import MANNEQUIN, PLAYGROUND, close, load_once, run, shared

pytestmark = pytest.mark.physics

MODELS = {
    "assets/Fox/Fox.glb": 0.01,
    "assets/CesiumMan/CesiumMan.glb": 1,
    "assets/KayKitKnight/Knight.glb": 0.7,
    "assets/QuaterniusRobot": 0.4,
    "authored/mannequin_bare.glb": 1,
}


def path_of(name):
    return next(shared(name).glob("*.glb")) if shared(name).is_dir() else shared(name)


def bodies(prefab):
    return {node.name: node for node in prefab.asset.nodes if node.collider}


@pytest.mark.parametrize("name", MODELS)
def test_it_comes_to_rest_lying_down_in_one_piece(world, name):
    prefab = eg.auto_ragdoll(load_once(path_of(name)))
    assert 10 <= len(bodies(prefab)) <= 20
    assert not [
        bone
        for bone in bodies(prefab)
        if any(word in bone for word in ("IK", "Pole", "Index", "Palm", "slot"))
    ]
    world.spawn(eg.shapes.plane())
    root = world.spawn(prefab, scale=MODELS[name])
    walk = next((index for index, clip in enumerate(prefab.asset.clips) if "Walk" in clip.name), 0)
    world.get(root, eg.AnimationPlayer).play(walk)
    run(world, 0.5)
    ragdoll = world.get(root, eg.Ragdoll)
    skinned = [world.find(root, node=i) for i, node in enumerate(prefab.asset.nodes) if node.skin is not None]

    def measure():
        skin, bones = (
            np.vstack([world.vertices(entity) for entity in skinned]),
            world.transforms.read(ragdoll.bones, "world_position"),
        )
        gaps = np.linalg.norm(bones[:, None] - bones, axis=2) + np.eye(len(bones)) * 1e9
        return skin[:, 1], gaps.min(axis=1).max()

    standing, widest_gap = measure()
    ragdoll.activate()
    world.physics.set_velocity(root, (1.5, 1, -1.5), (-2, 0, -1))
    until_asleep(world, ragdoll)
    lying, gap = measure()
    assert len(world._registry[PhysicsWorld].ragdolls) == 1
    assert gap < 1.5 * widest_gap
    assert lying.mean() < 0.65 * standing.mean()
    assert -0.12 * standing.max() < lying.min() < 0.03 * standing.max()


def test_it_finds_what_the_artist_tagged():
    fitted, tagged = (
        bodies(eg.auto_ragdoll(load_once(shared("authored/mannequin_bare.glb")))),
        bodies(load_once(MANNEQUIN)),
    )
    assert fitted.keys() >= tagged.keys()
    for name in ("thigh_l", "shin_r", "forearm_l"):
        assert fitted[name].collider.radius == pytest.approx(tagged[name].collider.radius, rel=0.1)
    knee, elbow = fitted["shin_l"].joint_limit, fitted["forearm_r"].joint_limit
    assert (knee.type, knee.axis, elbow.type, elbow.axis) == ("hinge", (1, 0, 0)) * 2
    assert knee.min < -math.pi / 2 < 0 <= knee.max < 0.2
    assert -0.2 < elbow.min <= 0 < math.pi / 2 < elbow.max
    assert 55 < sum(node.rigid_body.mass for node in fitted.values()) < 95


def test_tags_that_exist_are_kept_and_a_model_with_no_skin_is_refused():
    tagged = bodies(load_once(MANNEQUIN))
    again = bodies(eg.auto_ragdoll(load_once(MANNEQUIN)))
    assert all(
        (again[name].collider, again[name].joint_limit) == (node.collider, node.joint_limit)
        for name, node in tagged.items()
    )
    with pytest.raises(eg.AssetError, match=r"playground\.glb: /skins: there is no skinned surface"):
        eg.auto_ragdoll(load_once(PLAYGROUND))


def split(path):
    data = path.read_bytes()
    (size,) = struct.unpack_from("<I", data, 12)
    return json.loads(data[20 : 20 + size]), data[20 + size :]


@pytest.mark.parametrize("name", ["assets/QuaterniusRobot", "authored/mannequin_bare.glb"])
def test_the_command_writes_the_same_ragdoll_and_changes_nothing_else(tmp_path, name):
    source, out = path_of(name), tmp_path / "out.glb"
    assert main(["ragdoll", str(source), "-o", str(out)]) == 0
    (before, binary), (after, binary_after) = split(source), split(out)
    for old, new in zip(before["nodes"], after["nodes"], strict=True):
        if "physics" in new.get("extras", {}):
            new["extras"] = {
                key: value for key, value in new["extras"].items() if key not in ("physics", "joint_limit")
            }
            old.setdefault("extras", {})
    assert (after, binary_after) == (before, binary)
    written, fitted = bodies(eg.load(out, strict=True)), bodies(eg.auto_ragdoll(load_once(source)))
    assert written.keys() == fitted.keys()
    for bone, node in fitted.items():
        assert (written[bone].collider, written[bone].rigid_body, written[bone].joint_limit) == (
            node.collider,
            node.rigid_body,
            node.joint_limit,
        )


def test_a_gltf_written_elsewhere_still_finds_its_buffers(tmp_path):
    shutil.copytree(shared("assets/Animation_Skin_09"), tmp_path / "my models")
    source = next((tmp_path / "my models").glob("*.gltf"))
    assert main(["ragdoll", str(source), "-o", str(tmp_path / "out.gltf")]) == 0
    close(eg.load(tmp_path / "out.gltf", strict=True).asset.bounds, eg.load(source).asset.bounds, 0)


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [(PLAYGROUND, "out.glb", "no skinned"), (MANNEQUIN, "out.gltf", "wrong name")],
)
def test_a_failure_keeps_the_old_file(tmp_path, capsys, source, name, cause):
    (tmp_path / name).write_text("old")
    assert main(["ragdoll", str(source), "-o", str(tmp_path / name)]) == 1
    assert cause in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_skeleton_of_hundreds_of_joints_gets_few_bodies():
    path = next(shared("assets/RecursiveSkeletons").glob("*.gl*"))
    assert 0 < len(bodies(eg.auto_ragdoll(load_once(path)))) <= 20
