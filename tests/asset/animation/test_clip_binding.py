"""`Prefab.with_clips`: clips from code, and from other files with the same bones."""

import pickle

import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.support import Rig, hold, slide
from tests.support import MANNEQUIN, close, issues, load_once, place, prefab, same_rotation, shared, turn

X, Y, Z = np.eye(3)


def skeleton(prefix, size=1, clips=(), more=()):
    """Its nodes stand in the opposite order when it has a prefix."""
    bones = [("Hips", Y), ("Spine", 0.5 * Y), ("Head", 0.25 * Y), *more]
    order = list(range(len(bones)))[:: -1 if prefix else 1]
    nodes = [
        eg.Node(
            prefix + bones[at][0],
            position=bones[at][1] * size,
            children=[order.index(at + 1)] if at + 1 < len(bones) else [],
        )
        for at in order
    ]
    return prefab(nodes, clips=clips)


def download(name="mixamo.com", more=()):
    values = [
        ("Hips", "position", (0, 0.5, 1)),
        ("Spine", "rotation", turn(X, 90)),
        ("Head", "position", 0.25 * Y),
    ]
    values += [(bone, "rotation", turn(X, 5)) for bone, _ in more]
    return skeleton(
        "mixamorig:", clips=[hold(name, *((f"mixamorig:{bone}", *rest) for bone, *rest in values))], more=more
    )


@pytest.mark.parametrize("size", [1, 2])
def test_bones_are_found_by_name_and_keep_their_lengths(world, size):
    rig = Rig(world, skeleton("", size).with_clips(Bow=download()))
    rig.player.play("Bow")
    world.step(0)
    close(rig.nodes[2].world_position, np.multiply((0, 1, 1.25), size))
    same_rotation(rig.nodes[1].rotation, turn(X, 90))


def test_a_bone_that_it_lacks_is_reported():
    model = skeleton("").with_clips(download(more=[("Hat", Y)]))
    assert issues(model) == [("info", "missing-bones", "/animations")]
    assert "mixamorig:Hat" in model.report.issues[0].message


@pytest.mark.parametrize(("source", "target"), [("mannequin_cm", "mannequin"), ("mannequin", "mannequin_cm")])
def test_between_metres_and_centimetres(world, source, target):
    source, target = (load_once(shared(f"authored/{name}.glb")) for name in (source, target))
    roots = [world.spawn(model) for model in (source, target.with_clips(source))]
    for root in roots:
        world.get(root, eg.AnimationPlayer).play("Run")
    world.step(0.9)
    close(
        *([place(world, world.find(root, name)) for name in ("hand_l", "foot_r", "head")] for root in roots),
        1e-3,
    )


@pytest.mark.parametrize("file", ["Fox/Fox.glb", "KayKitKnight/Knight.glb", "QuaterniusRobot/robot.glb"])
def test_another_skeleton_is_sent_to_retarget_even_if_some_names_agree(file):
    with pytest.raises(eg.AssetError, match=r"use retarget\(\)"):
        load_once(MANNEQUIN).with_clips(load_once(shared(f"assets/{file}")))


def test_a_clip_takes_the_place_of_its_namesake_and_the_original_stays(world):
    original = prefab([eg.Node()], clips=[slide("a", 0, 1), slide("b", 0, 1)])
    model = pickle.loads(pickle.dumps(original.with_clips(slide("a", 5, 6), c=slide("", 7, 8))))
    assert [(clip.name, clip.start) for clip in model.asset.clips] == [("a", 5), ("b", 0), ("c", 7)]
    rigs = [Rig(world, each) for each in (original, model)]
    for rig in rigs:
        rig.player.play("a")
    assert [rig.x_after(0) for rig in rigs] == [0, 5]


@pytest.mark.parametrize(
    ("clips", "error", "text"),
    [
        ([hold("x", ("hips", "position", X))], eg.AssetError, "Did you mean 'Hips'"),
        ([hold("x", ("Hips", "rotation", X))], eg.AssetError, "shape"),
        ([hold("x", ("Hips", "weights", [1]))], eg.AssetError, "no morph targets"),
        ([slide("x", 0, 1, events=[(24, "step")])], eg.AssetError, "runs from 0 to 1 seconds"),
        ([download(), download()], ValueError, "two of the clips are named 'mixamo.com'"),
        ([skeleton("")], ValueError, "has no clips"),
        (["run.glb"], TypeError, r"load\(\)"),
    ],
)
def test_what_is_wrong_with_a_clip_is_said_at_once(clips, error, text):
    with pytest.raises(error, match=text):
        skeleton("").with_clips(*clips)
