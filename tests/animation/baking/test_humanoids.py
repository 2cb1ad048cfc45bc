"""Other people's skeletons: their maps, their facing, and clips from elsewhere on them."""

import logging
from dataclasses import replace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests.animation.humanoids import NAMES, Humanoid
from tests.support import MANNEQUIN, close, load_once, matrix, place, prefab, run, shared, transform, turn

GODETTE = "outside/rigs/Godette_vrm_v4.vrm"
KNIGHT = "assets/KayKitKnight/Knight.glb"
HUMANOIDS = [
    "authored/mannequin_cm.glb",
    KNIGHT,
    "assets/CesiumMan/CesiumMan.glb",
    "assets/RiggedFigure/RiggedFigure.glb",
    "assets/QuaterniusRobot/robot.glb",
    "assets/Greenman/greenman.glb",
    "assets/KenneyCharacter/character.glb",
    "outside/rigs/boxman.glb",
    "outside/rigs/character-soldier.glb",
    GODETTE,
]
LIMBS = [f"{role}_{side}" for role in ("thigh", "shin", "foot", "upper_arm", "forearm") for side in "lr"]


def mannequin():
    return load_once(MANNEQUIN)


def edited(prefab, change, **fields):
    return eg.Prefab(
        replace(
            prefab.asset,
            nodes=[change(index, node) for index, node in enumerate(prefab.asset.nodes)],
            **fields,
        )
    )


def unnamed(prefab):
    return edited(prefab, lambda index, node: replace(node, name=f"b{index}"), humanoid={})


def lowest(world):
    """Of all meshes but what the Knight carries, which no body is fitted to."""
    meshes = [(entity, mesh) for entity, mesh in esper.get_component(eg.Mesh)]
    worn = [
        one
        for one in meshes
        if not any(word in world.get(one[0], eg.Name) for word in ("Sword", "Shield", "Cape"))
    ]
    return min(
        world.vertices(entity, index)[:, 1].min()
        for entity, mesh in worn
        for index in range(len(mesh.primitives))
    )


@pytest.mark.parametrize("name", HUMANOIDS)
def test_the_shape_alone_gives_the_limbs_that_names_or_the_file_give(name):
    known = load_once(shared(name)).humanoid
    guessed = unnamed(load_once(shared(name))).humanoid
    assert (known.doubts, guessed.origin, len(guessed.doubts)) == ((), "guessed", 1)
    assert [guessed.nodes.get(role) for role in ("hips", *LIMBS)] == [
        known.nodes.get(role) for role in ("hips", *LIMBS)
    ]


@pytest.mark.parametrize("style", NAMES)
def test_each_tools_names_give_the_same_map(style):
    body = Humanoid(style, droop=30, seed=2)
    assert [body.prefab.humanoid.names[role] for role in LIMBS] == [body.names[role] for role in LIMBS]


@pytest.mark.parametrize("name", HUMANOIDS)
def test_every_humanoid_walks_with_its_feet_on_the_floor(world, name):
    model = load_once(shared(name))
    clips = [
        *eg.retarget(mannequin(), model, "Walk"),
        *eg.retarget(load_once(shared(KNIGHT)), model, "Walking_A"),
    ]
    root = world.spawn(model.with_clips(clips), scale=1 / model.asset.bounds.size[1])
    floor, foot = lowest(world), world.find(root, node=model.humanoid.nodes["thigh_l"])
    for clip in clips:
        world.get(root, eg.AnimationPlayer).play(clip.name, root_motion=False)
        frames = [world.step(0.09) or (lowest(world), *transform(world, foot).rotation) for _ in range(12)]
        close(np.array(frames)[:, 0], floor, 0.035)
        assert np.ptp(frames, axis=0)[1:].max() > 0.1


@pytest.mark.physics("rapier")
@pytest.mark.parametrize("name", HUMANOIDS)
def test_every_humanoid_falls_and_lies_on_the_floor(world, name):
    model = eg.auto_ragdoll(load_once(shared(name)))
    esper.create_entity(eg.Transform((0, -1, 0)), eg.Collider("box", size=(60, 2, 60)))
    root = world.spawn(
        model, position=(0, 0.5, 0), rotation=turn((1, 0, 0), -70), scale=1.7 / max(model.asset.bounds.size)
    )
    world.get(root, eg.Ragdoll).activate()
    run(world, 2.5)
    assert -0.02 < lowest(world) / 1.7 < 0.05
    faults = [issue.message.lower() for issue in eg.check(model).issues if issue.code == "clip-exceeds-limit"]
    assert not [fault for fault in faults if "'walk" in fault]


@pytest.mark.parametrize("stated", [True, False])
def test_hair_is_not_taken_for_toes(stated):
    avatar = load_once(shared(GODETTE))
    avatar = avatar if stated else eg.Prefab(replace(avatar.asset, humanoid={}))
    (clip,) = eg.retarget(load_once(shared(KNIGHT)), avatar, ["Walking_A"])
    assert not [channel for channel in clip.channels if "Hair" in avatar.asset.nodes[channel.node].name]


def test_a_pole_bone_called_elbow_is_not_taken_for_the_arm():
    asset = mannequin().asset
    nodes, (skin,) = list(asset.nodes), asset.skins
    at = mannequin().humanoid.nodes["shoulder_l"]
    nodes[at] = replace(nodes[at], children=[len(nodes), *nodes[at].children])
    skin = replace(skin, joints=[*skin.joints, len(nodes)], inverse_binds=[*skin.inverse_binds, np.eye(4)])
    target = eg.Prefab(
        replace(asset, nodes=[*nodes, eg.Node("elbow_l", position=(0, 0.4, -0.3))], skins=[skin])
    )
    assert target.humanoid.nodes == mannequin().humanoid.nodes


def test_a_file_that_rests_where_its_walk_ends_is_retargeted_in_place(world):
    source = edited(
        mannequin(), lambda _, node: replace(node, position=(0, 0, 3.28)) if node.name == "root" else node
    )
    root = world.spawn(mannequin().with_clips(eg.retarget(source, mannequin(), ["Walk"])))
    world.get(root, eg.AnimationPlayer).play("Walk")
    world.step(0)
    assert abs(place(world, world.find(root, "hips"))[2]) < 0.2


@pytest.mark.parametrize("legs", [0.6, 1.4])
def test_the_same_skeleton_in_other_proportions_keeps_its_feet_down(world, legs):
    source, body = Humanoid("mixamo"), Humanoid("mixamo", legs=legs)
    walker = source.prefab.with_clips(eg.retarget(mannequin(), source.prefab, "Walk"))
    roots = world.spawn(walker), world.spawn(body.prefab.with_clips(walker))
    for root in roots:
        world.get(root, eg.AnimationPlayer).play("Walk")
    feet = [
        [world.find(root, body.names[f"{part}_{side}"]) for part in ("foot", "toes") for side in "lr"]
        for root in roots
    ]
    for _ in range(10):
        world.step(0.1)
        close(*(min(place(world, foot)[1] for foot in own) for own in feet), 0.015)


@pytest.mark.parametrize("front", ["-z", "+x", "vrm"])
def test_a_model_faces_where_it_is_told(world, front):
    if front == "vrm":
        model = load_once(shared(GODETTE))
    else:
        made = mannequin().facing({"-z": "-z", "+x": "-x"}[front])
        assert f'facing("{front}")' in made.humanoid.doubts[0]
        model = made.facing(front)
    root = world.spawn(model.with_clips(eg.retarget(mannequin(), model, ["Run"])))
    transform(world, root).face((1, 0, 0))
    world.get(root, eg.AnimationPlayer).play("Run")
    run(world, 1)
    left, right = (
        place(world, world.find(root, node=model.humanoid.nodes[f"thigh_{side}"])) for side in "lr"
    )
    assert place(world, root)[0] > 1
    assert left[2] < right[2]


def test_the_map_can_be_seen_and_corrected_and_its_doubts_are_reported(caplog, capsys):
    bare = unnamed(mannequin())
    with caplog.at_level(logging.WARNING):
        eg.retarget(mannequin(), bare, "Walk")
    assert "matched by their places" in caplog.text
    assert any("matched by their places" in issue.message for issue in eg.check(bare).issues)
    fixed = mannequin().with_humanoid(head="neck", hand_l=None)
    assert (fixed.humanoid.names["head"], fixed.humanoid.nodes.keys() & {"neck", "hand_l"}) == ("neck", set())
    with pytest.raises(KeyError, match="Did you mean 'thigh_l'"):
        mannequin().with_humanoid(thigh_left="hips")
    assert eg.shapes.box().humanoid is None
    main(["inspect", str(MANNEQUIN)])
    assert "upper_arm_l" in capsys.readouterr().out.partition("umanoid")[2]


def test_morph_names_on_a_primitive_are_read():
    assert any("blink_left" in mesh.target_names for mesh in load_once(shared(GODETTE)).asset.meshes)


def test_a_humanoid_with_no_clips_gets_hinged_knees_and_elbows():
    fitted = eg.auto_ragdoll(
        eg.Prefab(replace(load_once(shared("authored/mannequin_bare.glb")).asset, clips=[]))
    )
    limits = [node.joint_limit for node in fitted.asset.nodes if node.name.startswith(("shin", "forearm"))]
    assert [(limit.type, limit.max - limit.min > 2) for limit in limits] == [("hinge", True)] * 4


@pytest.mark.parametrize("made_for", ["-z", "+z"])
def test_clips_added_after_a_turn_face_forwards(world, made_for):
    model = mannequin().facing("-z").facing("-z")
    model = eg.Prefab(replace(model.asset, turned=np.pi)).with_clips(
        eg.Prefab(replace(mannequin().facing(made_for).asset, turned=0))
    )
    root = world.spawn(model)
    world.get(root, eg.AnimationPlayer).play("Run", root_motion=False)
    world.step(0.1)
    assert place(world, world.find(root, "thigh_l"))[0] > place(world, world.find(root, "thigh_r"))[0]


def test_a_stated_map_gives_a_bone_one_role_and_doubts_a_wrong_order():
    avatar = load_once(shared(GODETTE))
    assert "neck" not in avatar.with_humanoid(head=avatar.humanoid.nodes["neck"]).humanoid.nodes
    assert any("shin_l" in doubt for doubt in mannequin().with_humanoid(thigh_l="hand_r").humanoid.doubts)


BODY = {
    "hips": (None, 0, 0.95, 0),
    "spine": ("hips", 0, 1.1, 0),
    "chest": ("spine", 0, 1.28, 0),
    "neck": ("chest", 0, 1.45, 0),
    "head": ("neck", 0, 1.55, 0),
    "shoulder_?": ("chest", 0.04, 1.4, 0),
    "upper_arm_?": ("shoulder_?", 0.16, 1.4, 0),
    "forearm_?": ("upper_arm_?", 0.43, 1.4, 0),
    "hand_?": ("forearm_?", 0.69, 1.4, 0),
    **{f"finger{at}_?": ("hand_?", 0.78, 1.4, 0.02 * at) for at in range(-2, 3)},
    "thigh_?": ("hips", 0.09, 0.9, 0),
    "shin_?": ("thigh_?", 0.09, 0.5, 0),
    "foot_?": ("shin_?", 0.09, 0.09, 0),
    "toes_?": ("foot_?", 0.09, 0.02, 0.12),
}
TWISTS = {"a_?": ("upper_arm_?", 0.3, 1.4, 0), "b_?": ("forearm_?", 0.56, 1.4, 0)}
EXTRA_BONES = {
    "twists beside": TWISTS | {"c_?": ("forearm_?", 0.63, 1.4, 0), "d_?": ("thigh_?", 0.09, 0.7, 0)},
    "twists in line": TWISTS | {"forearm_?": ("a_?", 0.43, 1.4, 0), "hand_?": ("b_?", 0.69, 1.4, 0)},
    "a skirt": {"a_?": ("thigh_?", 0.15, 0.85, 0.1), "b_?": ("a_?", 0.2, 0.4, 0.2)},
    "wings": {
        "a_?": ("chest", 0.1, 1.35, -0.15),
        "b_?": ("a_?", 0.6, 1.45, -0.15),
        "c_?": ("b_?", 1.1, 1.55, -0.15),
    },
}


def skinned(parts):
    """Return a body with a tube of skin along each bone and nameless nodes, and the parts' names in order."""
    bones = {
        name.replace("?", side): (parent and parent.replace("?", side), np.array((x * sign, y, z)))
        for side, sign in (("l", 1), ("r", -1))
        for name, (parent, x, y, z) in parts.items()
    }
    nodes, points, joints = [], [], []
    for index, (name, (parent, at)) in enumerate(bones.items()):
        children = [other for other in bones if bones[other][0] == name]
        offset = at - bones[parent][1] if parent else at
        nodes.append(
            eg.Node(position=offset.tolist(), children=[list(bones).index(child) for child in children])
        )
        end = bones[children[0]][1] if children else np.add(at, (0, 0.2 * (name == "head"), 0.02))
        tube = np.linspace(at, end, 3)[:, None] + np.vstack([np.eye(3), -np.eye(3)]) * (
            0.04 if "_" in name else 0.1
        )
        points += [*tube.reshape(-1, 3)]
        joints += [(index, 0, 0, 0)] * 18
    binds = [np.linalg.inv(matrix(at)) for _, at in bones.values()]
    attributes = {"POSITION": points, "JOINTS_0": joints, "WEIGHTS_0": [(1, 0, 0, 0)] * len(joints)}
    mesh = eg.MeshData([eg.Primitive({name: np.array(values) for name, values in attributes.items()})])
    skin = eg.SkinData(range(len(nodes)), binds)
    return prefab([*nodes, eg.Node(mesh=0, skin=0)], meshes=[mesh], skins=[skin]), list(bones)


@pytest.mark.parametrize("extra", EXTRA_BONES)
def test_extra_bones_mislead_neither_the_map_nor_the_ragdoll(extra):
    model, names = skinned(BODY | EXTRA_BONES[extra])
    roles = [*LIMBS, "hand_l", "hand_r"]
    assert [names[model.humanoid.nodes[role]] for role in roles] == roles
    nodes = eg.auto_ragdoll(model).asset.nodes
    assert all(nodes[names.index(role)].collider for role in LIMBS if "foot" not in role)
