import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import (
    DT,
    MANNEQUIN,
    TRIANGLE,
    close,
    load_once,
    place,
    prefab,
    rotation_matrix,
    transform,
    turn,
)

X, Y, Z = np.eye(3)
SKIN = eg.Material(name="skin", base_color=(0.2, 0.2, 0.2, 1))
TARGETS = [{"POSITION": np.tile(axis, (3, 1))} for axis in (X, Y, Z)]
MESH = eg.MeshData(
    [eg.Primitive({"POSITION": TRIANGLE}, targets=TARGETS, material=SKIN)], target_names=["a", "b", "c"]
)
FACE = prefab([eg.Node("face", mesh=0)], meshes=[MESH], materials=[SKIN])


class Face:
    def __init__(self, world, model=FACE, **happy):
        self.world, self.root = world, world.spawn(model)
        node = world.find(self.root, "face")
        self.mesh = world.get(node, eg.Mesh)
        definitions = {
            "happy": eg.Expression(
                [(node, "a", 0.5)], materials=[("skin", "base_color", (1, 0, 0.2, 1))], **happy
            ),
            "aa": eg.Expression([(node, 0, 0.25), (node, "b", 1)]),
        }
        self.expressions = eg.Expressions(definitions)
        esper.add_component(self.root, self.expressions)

    def shows(self, **weights):
        for name, weight in weights.items():
            self.expressions[name] = weight
        self.world.step(DT)
        return self.mesh.weights


@pytest.mark.parametrize(
    ("happy", "weight", "expected"),
    [
        ({}, 0.4, (0.45, 1, 0)),
        ({}, 7, (0.75, 1, 0)),
        ({"mouth": "blend"}, 0.4, (0.35, 0.6, 0)),
        ({"mouth": "block"}, 0.1, (0.05, 0, 0)),
        ({"blink": "block", "look": "block"}, 0.1, (0.3, 1, 0)),
        ({"mouth": "block", "binary": True}, 0.5, (0.25, 1, 0)),
        ({"mouth": "blend", "binary": True}, 0.6, (0.5, 0, 0)),
    ],
)
def test_expressions_add_up_and_override(world, happy, weight, expected):
    face = Face(world, **happy)
    close(face.shows(happy=weight, aa=1), expected)
    close(face.shows(happy=0, aa=0), 0)


def test_only_the_morphs_of_what_shows_are_taken_and_they_are_given_back(world):
    face = Face(world)
    face.mesh.weights = 0.1, 0.3, 0.7
    close(face.shows(happy=1, aa=1), (0.75, 1, 0.7))
    close(face.shows(happy=0, aa=0), (0.1, 0.3, 0.7))
    close(face.shows(happy=1), (0.5, 0.3, 0.7))
    close(world.bounds(face.root).max, (1.5, 1.3, 0.7))
    esper.remove_component(face.root, eg.Expressions)
    close(face.shows(), (0.1, 0.3, 0.7))


def test_clips_drive_the_expressions_that_a_face_has(world):
    channels = [eg.Channel("face", f"expression.{name}", [0, 1], [0, 1]) for name in ("aa", "unknown")]
    face = Face(world, FACE.with_clips(eg.Clip(channels)))
    player = world.get(face.root, eg.AnimationPlayer)
    player.play(0, start=0.5 - DT)
    close(face.shows(happy=1), (0.625, 0.5, 0))
    player.stop()
    close(face.shows(), (0.5, 0, 0))


def test_one_component_on_two_faces_is_copied(world):
    face, other = Face(world), world.spawn(FACE)
    world.step(0)
    esper.add_component(other, face.expressions)
    world.get(other, eg.Expressions)["aa"] = 1
    assert face.expressions["aa"] == 0


def test_misuse_says_what_is_wrong(world):
    face = Face(world)
    with pytest.raises(KeyError, match="Did you mean 'happy'"):
        face.expressions["hapy"] = 1
    with pytest.raises(ValueError, match="finite"):
        face.expressions["happy"] = math.nan
    with pytest.raises(ValueError, match="Did you mean 'base_color'"):
        eg.Expression(materials=[("skin", "color", 1)])
    node = world.find(face.root, "face")
    for expression, message in (
        (eg.Expression([(node, "d", 1)]), "no morph target 'd'"),
        (eg.Expression([(face.root, 0, 1)]), "has no Mesh"),
        (eg.Expression(materials=[("hair", "roughness", 1)]), "no material 'hair'"),
    ):
        with pytest.raises(KeyError, match=message):
            world.spawn(FACE, eg.Expressions({"x": expression}))
    with pytest.raises(ValueError, match="humanoid with a head and eyes"):
        world.spawn(load_once(MANNEQUIN), eg.Gaze())


def with_eyes():
    asset = load_once(MANNEQUIN).asset
    nodes = [*asset.nodes, *(eg.Node(name, rotation=turn((1, 2, 3), 70)) for name in ("left", "right"))]
    head = load_once(MANNEQUIN).humanoid.nodes["head"]
    nodes[head] = nodes[head]._with(children=(*nodes[head].children, len(nodes) - 2, len(nodes) - 1))
    return eg.Prefab(asset._with(nodes=nodes)).with_humanoid(eye_l="left", eye_r="right")


@pytest.mark.parametrize(
    ("towards", "left", "right", "up"),
    [((1, 0, 1), 20, 10, 0), ((-9, 0, -1), -20, -40, 0), ((0, 1, 1), 0, 0, 5), ((0, -1, 3**0.5), 0, 0, -30)],
)
def test_eyes_turn_by_their_ranges(world, towards, left, right, up):
    gaze = eg.Gaze(inner=np.radians((90, 20)), outer=np.radians((90, 40)), down=np.radians((15, 30)))
    root = world.spawn(with_eyes(), gaze, rotation=(facing := turn(Y, 110)), scale=2)
    eyes = [transform(world, world.find(root, name)) for name in ("left", "right")]
    rests = [eye.world_matrix[:3, :3] for eye in eyes]
    point = place(world, world.find(root, "head")) + eg.quat.rotate(facing, towards)
    marker = esper.create_entity(eg.Transform(point))
    for target in (point, marker, marker):
        gaze.target = target
        world.step(DT)
        for eye, rest, yaw in zip(eyes, rests, (left, right), strict=True):
            expected = (
                rotation_matrix(turn(Y, 110 + yaw))
                @ rotation_matrix(turn(X, -up))
                @ rotation_matrix(facing).T
            )
            close(eye.world_matrix[:3, :3], expected @ rest, 1e-4)
    world.despawn(marker)
    world.step(DT)
    close(eyes[0].world_matrix[:3, :3], rests[0])
