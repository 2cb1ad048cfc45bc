import dataclasses
import json
import pickle
from collections.abc import Mapping

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, TRIANGLE, close, load_once


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from arrays_in([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from arrays_in(item)


@pytest.mark.parametrize("protocol", [None, 2, pickle.HIGHEST_PROTOCOL])
def test_an_asset_is_read_only_all_the_way_down_also_after_pickling(protocol):
    asset = load_once(MANNEQUIN).asset
    asset = pickle.loads(pickle.dumps(asset, protocol)) if protocol else asset
    arrays = list(arrays_in(asset))
    assert len(arrays) > 400
    assert not any(array.flags.writeable for array in arrays)
    assert asset.meshes[0].primitives[0].material is asset.materials[0]
    with pytest.raises(dataclasses.FrozenInstanceError):
        asset.nodes[0].name = "other"
    with pytest.raises(TypeError, match="read-only"):
        asset.nodes[0].extras["physics"]["radius"] = 1
    with pytest.raises(TypeError, match="read-only"):
        asset.meshes[0].extras["targetNames"].append("x")
    assert json.loads(json.dumps(asset.nodes[0].extras))["physics"]["radius"] == 0.09


def test_a_pickled_prefab_spawns_the_same(world):
    original = load_once(MANNEQUIN)
    first = world.spawn(original)
    second = world.spawn(pickle.loads(pickle.dumps(original)))
    close(world.vertices(world.find(second, "Body")), world.vertices(world.find(first, "Body")))


def test_an_error_can_cross_a_process_boundary():
    with pytest.raises(eg.AssetError) as caught:
        eg.load(b"{}")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_later_writes_to_the_given_array_do_not_reach_the_asset():
    given = np.array(TRIANGLE, np.float32)
    view = given[:]
    view.flags.writeable = False
    primitives = [eg.Primitive({"POSITION": array}) for array in (given, view)]
    given[:] = 9
    assert [primitive.positions.tolist() for primitive in primitives] == [TRIANGLE] * 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: eg.Collider("cube"), "cannot be 'cube'"),
        (lambda: eg.Collider("sphere", radius=float("nan")), "radius"),
        (lambda: eg.Collider("sphere", size=(1, 1, 1)), "has no size"),
        (lambda: eg.Collider("box", size=(1, 1)), "3 finite numbers"),
        (lambda: eg.JointLimit("hinge", min=1, max=0), "above max"),
        (lambda: eg.JointLimit("hinge", max=145), "radians in code"),
        (lambda: eg.RigidBody(mass=0), "above 0"),
        (lambda: eg.Channel(0, "translation", [0], [[0, 0, 0]]), "cannot be 'translation'"),
        (lambda: eg.Camera(fov=60), "radians"),
    ],
)
def test_impossible_definitions_are_refused_where_they_are_written(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
