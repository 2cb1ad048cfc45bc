import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.animation.runtime.table import PlayerTable
from tests.animation.support import Rig, hold, slide
from tests.support import close, prefab, rotation_matrix, same_rotation, transform, triangle_mesh, turn

X, Y, Z = np.eye(3)
NAMES = "hips", "spine", "head", "leg"


def all_at(name, x):
    return hold(name, *((node, "position", (x, 0, 0)) for node in NAMES))


BODY = prefab(
    [
        eg.Node("hips", children=[1, 3], position=(1, 0, 0)),
        eg.Node("spine", children=[2], position=(1, 0, 0)),
        eg.Node("head", position=(1, 0, 0), rotation=turn(X, 10), mesh=0),
        eg.Node("leg", position=(1, 0, 0)),
    ],
    meshes=[eg.MeshData(triangle_mesh(targets=[{}, {}]).primitives, target_names=["Smile", "Blink"])],
    clips=[
        all_at("ten", 10),
        all_at("twenty", 20),
        all_at("rest-like", 1),
        hold("head only", ("head", "position", (30, 0, 0))),
        slide("drift", 2, 6),
        hold("tilt", ("head", "rotation", turn(Z, 90)), ("head", "scale", (2, 2, 2))),
        eg.Clip(
            [
                eg.Channel("head", "rotation", [0, 1], [turn(X, 20), turn(X, 80)]),
                eg.Channel("head", "scale", [0, 1], [(2, 2, 2), (6, 2, 1)]),
            ],
            name="nod",
        ),
        eg.Clip([eg.Channel("head", "weights", [0, 1], [0, 1], morph="Blink")], name="blink"),
    ],
)


@pytest.fixture
def rig(world):
    return Rig(world, BODY)


@pytest.mark.parametrize(
    ("weights", "xs"),
    [
        ({"ten": 0.25, "twenty": 0.75}, [17.5] * 4),
        ({"ten": 3, "twenty": 1}, [12.5] * 4),
        ({"ten": 0.5}, [5.5] * 4),
        ({"ten": 1, "twenty": 0}, [10] * 4),
        ({"ten": 0, "twenty": 0}, [1] * 4),
        ({"ten": 0.5, "head only": 0.5}, [5.5, 5.5, 20, 5.5]),
    ],
)
def test_weighted_clips(rig, weights, xs):
    rig.player.play(eg.Blend(weights))
    assert rig.xs_after(0.1) == xs


def test_a_weight_can_be_a_parameter(rig):
    rig.player.play(eg.Blend({"ten": 1, "twenty": "hurt"}))
    for hurt, x in [(0, 10), (1, 15), (3, 17.5), (-2, 10)]:
        rig.player.parameters["hurt"] = hurt
        assert rig.x_after(0.1) == x


@pytest.mark.parametrize(
    ("mask", "weight", "xs"),
    [
        (None, 1, [20, 20, 20, 20]),
        ("spine", 1, [10, 20, 20, 10]),
        ("spine", 0.25, [10, 12.5, 12.5, 10]),
        ("spine", 0, [10, 10, 10, 10]),
        (["head", "leg"], 1, [10, 10, 20, 20]),
        ({"hips": 1, "spine": 0.5, "head": 0}, 0.5, [15, 12.5, 10, 15]),
        ([], 1, [10, 10, 10, 10]),
    ],
)
def test_a_mask_is_a_bone_and_all_below_it(rig, mask, weight, xs):
    rig.player.play("ten")
    rig.player.add_layer("top", mask=mask, weight=weight).play("twenty")
    assert rig.xs_after(0.1) == xs


def test_a_layer_covers_only_what_its_clip_keys_even_at_rest(rig):
    rig.player.play("ten")
    layer = rig.player.add_layer("top")
    layer.play("head only")
    assert rig.xs_after(0) == [10, 10, 30, 10]
    layer.play("rest-like")
    assert rig.xs_after(0) == [1, 1, 1, 1]


def test_a_layer_fades_in_from_the_pose_below_and_back(rig):
    rig.player.play("ten")
    layer = rig.player.add_layer("top")
    layer.play("twenty", fade=1)
    assert [rig.x_after(0.25), rig.x_after(1)] == [12.5, 20]
    layer.fade_to(0.5, 2)
    assert [rig.x_after(1), layer.weight, rig.x_after(5)] == [17.5, 0.75, 15]
    layer.stop(fade=1)
    assert [rig.x_after(0.5), rig.x_after(0.5)] == [12.5, 10]


def test_later_layers_are_on_top(rig):
    rig.player.add_layer("first").play("twenty")
    rig.player.add_layer("second", weight=0.25).play("ten")
    assert rig.x_after(0) == 17.5


def test_what_is_outside_every_mask_stays_the_users(rig):
    rig.nodes[3].position = (7, 0, 0)
    rig.player.add_layer("top", mask="spine").play("twenty")
    assert rig.xs_after(0.1) == [1, 20, 20, 7]


@pytest.mark.parametrize(("reference", "x"), [(None, 11), ("rest", 12), ("twenty", -7), (("drift", 5), 8)])
def test_an_additive_layer_adds_the_difference_from_its_reference(rig, reference, x):
    rig.player.play("ten")
    rig.player.add_layer("more", additive=True, reference=reference).play("drift")
    assert [rig.x_after(1), rig.nodes[1].position[0]] == [x, 10]


@pytest.mark.parametrize("weight", [1, 0.5, 0])
def test_additive_rotation_is_in_the_bones_own_space_and_scale_multiplies(rig, weight):
    rig.player.play("tilt")
    rig.player.add_layer("more", additive=True, weight=weight).play("nod")
    for _ in range(3):  # It must not pile up.
        rig.player.layer("more").seek(0.5)
        rig.world.step(0)
    expected = rotation_matrix(turn(Z, 90)) @ rotation_matrix(turn(X, 30 * weight))
    close(rotation_matrix(rig.nodes[2].rotation), expected)
    close(rig.nodes[2].scale, 2 * (1 + weight * (np.array([2, 1, 0.75]) - 1)))


def test_an_additive_layer_alone_adds_to_rest(rig):
    rig.player.add_layer("more", additive=True).play("nod")
    rig.world.step(0.25)
    rig.world.step(0.25)
    same_rotation(rig.nodes[2].rotation, turn(X, 40))


def test_a_clip_can_move_one_morph_weight_by_name_and_leave_the_others(rig):
    mesh = rig.world.get(rig.world.find(rig.root, "head"), eg.Mesh)
    mesh.set_weight("Smile", 0.9)
    rig.player.play("blink")
    rig.world.step(0.25)
    close([mesh.weight("Smile"), mesh.weight("Blink")], [0.9, 0.25])
    with pytest.raises(KeyError, match="Did you mean 'Blink'"):
        mesh.set_weight("blink_", 1)


def test_instances_keep_their_own_layers_through_spawns_and_despawns(world):
    rigs = []
    for number in range(40):
        rigs.append(rig := Rig(world, BODY))
        rig.player.play("ten")
        for name in range(number % 4):
            rig.player.add_layer(str(name), mask="spine", weight=0.5).play("twenty")
        rig.expected = 20 - 10 / 2 ** (number % 4)
        if number % 3 == 0:
            world.despawn(rigs.pop(len(rigs) // 2).root)
        world.step(0.1)
    close([rig.nodes[2].position[0] for rig in rigs], [rig.expected for rig in rigs])


def test_a_new_blend_in_every_frame_does_not_pile_up(rig):
    for step in range(3000):
        rig.player.play(eg.Blend({"ten": step / 3000}))
        rig.world.step(0)
    assert rig.x_after(0) == 1 + 9 * 2999 / 3000
    assert rig.world._registry[PlayerTable].library.graphs.states.end < 600


def test_additive_references_do_not_pile_up(rig):
    for step in range(900):
        other = Rig(rig.world, BODY)
        other.player.add_layer("more", additive=True, reference=("drift", 2 + step / 300)).play("drift")
        assert other.x_after(0) == 1 - step / 300
        rig.world.despawn(other.root)
    assert rig.world._registry[PlayerTable].library.clips.end < 400


def test_a_player_made_by_hand_has_masks_too(world):
    top = esper.create_entity(eg.Transform(), eg.Name("top"))
    low = esper.create_entity(eg.Transform(parent=top), eg.Name("low"))
    player = eg.AnimationPlayer([hold("out", ("top", "position", X), ("low", "position", X))], [top, low])
    esper.add_component(top, player)
    player.add_layer("some", mask="low").play("out")
    world.step(0)
    close([transform(world, node).position[0] for node in (top, low)], [0, 1])


def test_misuse_says_what_to_do(rig):
    rig.player.add_layer("upper")
    for call, error, text in [
        (lambda: rig.player.add_layer("arms", mask="Spine"), KeyError, "Did you mean 'spine'"),
        (lambda: rig.player.add_layer("upper"), ValueError, "no other has"),
        (lambda: rig.player.add_layer("arms", weight=2), ValueError, "weight"),
        (lambda: rig.player.add_layer("arms", reference="ten"), TypeError, "additive=True"),
        (lambda: rig.player.layer("uper"), KeyError, "Did you mean 'upper'"),
        (lambda: rig.player.layer("arms"), KeyError, "no layer"),
        (lambda: rig.player.play({"ten": 1}), TypeError, "Blend"),
        (lambda: rig.player.play(eg.Blend({"ten": 1, "twnty": 1})), KeyError, "Did you mean 'twenty'"),
        (lambda: eg.Blend({"ten": -1}), ValueError, "at least 0"),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert rig.x_after(1) == 1
