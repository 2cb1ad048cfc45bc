import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.humanoids import NAMES, Humanoid
from tests.support import MANNEQUIN, close, load_once, place, run, shared, transform, turn

X, Y, Z = np.eye(3)
STILL = turn(X, 0)
# With the source's bones square to the model, these say plainly where each limb ends up.
TURNS = {
    "upper_arm_l": turn(Y, -90),
    "forearm_l": turn(Z, 90),
    "thigh_r": turn(X, -90),
    "shin_r": turn(X, 90),
    "neck": turn(Z, 30),
    "head": turn(Y, 40),
}
DIRECTIONS = {
    ("upper_arm_l", "forearm_l"): Z,
    ("forearm_l", "hand_l"): Y,
    ("hand_l", "finger_l"): Y,
    ("upper_arm_r", "hand_r"): -X,
    ("thigh_r", "shin_r"): Z,
    ("shin_r", "foot_r"): -Y,
    ("foot_r", "toes_r"): Z,
    ("thigh_l", "foot_l"): -Y,
    ("neck", "head"): (-0.5, 0.75**0.5, 0),
}


def with_march(body):
    channels = [eg.Channel(body.names[part], "rotation", [0, 1], [STILL, end]) for part, end in TURNS.items()]
    channels.append(eg.Channel(body.names["hips"], "position", [0, 1], [0.95 * Y, 0.95 * Y + 2 * Z]))
    return body.prefab.with_clips(eg.Clip(channels, name="march", loop=False, events=[(0.5, "step")]))


def posed(world, body, clips):
    root = world.spawn(body.prefab.with_clips(clips))
    world.get(root, eg.AnimationPlayer).play("march")
    world.step(1)
    return lambda part: world.find(root, body.names[part])


def check_march(world, body, bone):
    for (start, end), direction in DIRECTIONS.items():
        line = place(world, bone(end)) - place(world, bone(start))
        close(line / np.linalg.norm(line), direction, 1e-3)
    face = transform(world, bone("head")).world_matrix[:3, :3] @ body.frames["head"].T @ Z
    sine = math.sin(math.radians(40))
    close(face / np.linalg.norm(face), (sine * 0.75**0.5, sine * 0.5, math.cos(math.radians(40))), 1e-3)


@pytest.mark.parametrize("source", [style for style in NAMES if style != "numbered"])
@pytest.mark.parametrize("target", [style for style in NAMES if style != "numbered"])
def test_a_t_pose_drives_an_a_pose_of_other_names_axes_and_proportions(world, source, target):
    body = Humanoid(target, legs=0.5, arms=1.3, droop=45, seed=1, unit=0.01)
    bone = posed(world, body, eg.retarget(with_march(Humanoid(source)), body.prefab))
    check_march(world, body, bone)
    close([place(world, bone("hips")), place(world, bone("foot_l"))], [(0, 0.5, 1), (0.1, 0.05, 1)], 1e-3)
    close(math.dist(place(world, bone("forearm_l")), place(world, bone("hand_l"))), 0.25 * 1.3, 1e-4)
    assert [event.name for event in world.animation_events] == ["step", "finished"]


def test_an_a_pose_drives_a_t_pose(world):
    middle, body = Humanoid("unreal", droop=45, seed=2), Humanoid("vrm", legs=1.5, seed=3)
    first = middle.prefab.with_clips(eg.retarget(with_march(Humanoid("mixamo")), middle.prefab))
    check_march(world, body, posed(world, body, eg.retarget(first, body.prefab, "march")))


def test_an_explicit_map_serves_bones_that_cannot_be_guessed(world):
    source, body = Humanoid("mixamo"), Humanoid("numbered", droop=45, seed=4)
    with pytest.raises(ValueError, match=r"named like a humanoid's hips.*bones="):
        eg.retarget(with_march(source), eg.shapes.box())
    bones = {source.names[part]: name for part, name in body.names.items() if "{" not in name}
    check_march(world, body, posed(world, body, eg.retarget(with_march(source), body.prefab, bones=bones)))


def test_an_explicit_map_corrects_a_guess():
    source, body = Humanoid("mixamo"), Humanoid("unreal")
    (clip,) = eg.retarget(with_march(source), body.prefab, bones={"mixamorig:Head": None})
    keyed = {body.prefab.asset.nodes[channel.node].name for channel in clip.channels}
    assert ("neck_01" in keyed, "head" in keyed) == (True, False)
    with pytest.raises(KeyError, match="Did you mean 'pelvis'"):
        eg.retarget(with_march(source), body.prefab, bones={"mixamorig:Hips": "Pelvis"})


def test_a_pose_of_no_duration(world):
    source, body = Humanoid("mixamo"), Humanoid("rigify", droop=30, seed=5)
    pose = eg.Clip(
        [eg.Channel(source.names[part], "rotation", [0], [end]) for part, end in TURNS.items()], name="march"
    )
    check_march(world, body, posed(world, body, eg.retarget(source.prefab.with_clips(pose), body.prefab)))


KNIGHT = {
    "hip": "upperleg.{}",
    "knee": "lowerleg.{}",
    "ankle": "foot.{}",
    "shoulder": "upperarm.{}",
    "elbow": "lowerarm.{}",
}
OTHERS = {
    None: ["thigh_{}", "shin_{}", "foot_{}", "upper_arm_{}", "forearm_{}"],
    "assets/QuaterniusRobot/robot.glb": [
        "UpperLeg.{}",
        "LowerLeg.{}",
        "Foot.{}",
        "UpperArm.{}",
        "LowerArm.{}",
    ],
}


@pytest.mark.parametrize("file", OTHERS)
def test_the_knights_walk(world, file):
    knight, other = (
        load_once(shared("assets/KayKitKnight/Knight.glb")),
        load_once(shared(file) if file else MANNEQUIN),
    )
    roots = [world.spawn(knight), world.spawn(other.with_clips(eg.retarget(knight, other, "Walking_A")))]
    size = world.bounds(roots[1]).size[1]
    for root in roots:
        world.get(root, eg.AnimationPlayer).play("Walking_A")
    joints = {world.get(e, eg.Joint).name: e for e, _ in esper.get_component(eg.Joint) if e > roots[1]}
    soles = []
    for _ in range(16):
        run(world, 1 / 15)
        for side in "lr":
            theirs = np.array(
                [place(world, world.find(roots[0], name.format(side))) for name in KNIGHT.values()]
            )
            ours = np.array(
                [place(world, joints[name.format(side.upper() if file else side)]) for name in OTHERS[file]]
            )
            a, b = (np.diff(points, axis=0)[[0, 1, 3]] for points in (theirs, ours))
            assert ((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1) > 0.995).all()
        meshes = [e for e, _ in esper.get_component(eg.Mesh) if e > roots[1]]
        soles.append(min(world.vertices(mesh)[:, 1].min() for mesh in meshes))
    assert abs(np.array(soles)).max() < 0.04 * size
