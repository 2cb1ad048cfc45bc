"""`ecs-gltf convert`, which writes a model's physics as the KHR extensions."""

import json

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests.formats.test_constraint_extras import BALL, model
from tests.formats.test_readable import VALIDATE
from tests.physics.falls import fall
from tests.support import MANNEQUIN, PLAYGROUND, close, node, place, run, shared


def converted(source, folder, *options):
    target = folder / f"khr{source.suffix}"
    assert main(["convert", str(source), "-o", str(target), *options]) == 0
    return target


def places_after(path, seconds, count):
    """Where the first nodes of a model are, once its loose bodies have been shoved."""
    with eg.World() as world:
        loaded = eg.load(path, strict=True)
        root = world.spawn(loaded)
        entities = [world.find(root, node=index) for index in range(count)]
        for entity, one in zip(entities, loaded.asset.nodes, strict=False):
            if one.rigid_body and one.rigid_body.motion == "dynamic":
                world.physics.apply_impulse(entity, (0, 1, 2))
        run(world, seconds)
        places = np.array([place(world, entity) for entity in entities])
        world.despawn(root)
    return places


@pytest.mark.physics
def test_a_ragdoll_that_is_read_back_falls_as_the_original_does(tmp_path):
    path = converted(MANNEQUIN, tmp_path)
    assert b"joint_limit" not in path.read_bytes()
    assert eg.check(eg.load(path)).issues == ()
    close(fall(1, path=path).pose, fall(1).pose, 1e-3)


@pytest.mark.parametrize("source", [MANNEQUIN, PLAYGROUND])
def test_the_khronos_validator_finds_no_error(source, tmp_path):
    assert json.loads(node(VALIDATE, data=converted(source, tmp_path).read_bytes())) == []


@pytest.mark.physics("rapier")
@pytest.mark.parametrize(
    "name", ["playground", "omi_physics/triggers.gltf", "khr_physics/samples/JointTypes.glb"]
)
def test_a_level_behaves_as_before(name, tmp_path):
    source = PLAYGROUND if name == "playground" else shared(f"outside/{name}")
    count = len(eg.load(source).asset.nodes)
    close(places_after(converted(source, tmp_path), 0.7, count), places_after(source, 0.7, count), 0.01)


@pytest.mark.physics("rapier")
@pytest.mark.parametrize(
    "tag",
    [
        {"type": "spring", "to": "post", "stiffness": 30, "damping": 1},
        {"type": "hinge", "to": "world", "anchor": [-1, 0, 0], "min": -40},
        {"type": "slider", "to": "post", "axis": [1, 1, 0], "drive": {"velocity": 2, "max_force": 20}},
        {"type": "fixed", "to": "post", "break_force": 10},
    ],
    ids=lambda tag: tag["type"],
)
def test_a_constraint_behaves_as_before(tag, tmp_path):
    (source := tmp_path / "model.gltf").write_bytes(model(tag, BALL | {"linear_damping": 0.5}).text())
    close(places_after(converted(source, tmp_path), 1, 2), places_after(source, 1, 2), 0.005)


def test_a_ragdoll_can_be_fitted_on_the_way(tmp_path, capsys):
    source = shared("assets/KayKitKnight/Knight.glb")
    assert main(["convert", str(source), "-o", str(tmp_path / "none.glb")]) == 1
    assert "add --ragdoll" in capsys.readouterr().err
    assert not (tmp_path / "none.glb").exists()
    fitted = eg.auto_ragdoll(eg.load(source)).asset.nodes
    read = eg.load(converted(source, tmp_path, "--ragdoll"), strict=True).asset.nodes
    for before, after in zip(fitted, read, strict=False):
        assert (bool(after.collider), bool(after.joint_limit)) == (
            bool(before.collider),
            bool(before.joint_limit),
        )
