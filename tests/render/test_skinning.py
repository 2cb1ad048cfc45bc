"""The GPU's vertices against the CPU's, which are themselves held to the reference poses."""

import os
import subprocess
import sys

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import RED, WHITE, Stage, flat, matt, quad, reflected
from tests.support import MANNEQUIN, REPO, close, load_once, shared, turn

MODELS = [
    "assets/CesiumMan/CesiumMan.glb",
    "assets/KayKitKnight",
    "assets/QuaterniusRobot",
    "assets/MorphStressTest",
    "assets/RecursiveSkeletons",
    "assets/SecondJointSet",
    "assets/Animation_Skin_09",
    "authored/mannequin_cm.glb",
    "cases/fifth_influence_counts.gltf",
    "cases/skinned_node_transform_is_ignored.gltf",
]


@pytest.fixture(params=[True, False], ids=["compute", "cpu"])
def stage(opengl, world, request):
    try:
        made = Stage(world, compute=request.param)
    except eg.GraphicsError as error:
        pytest.skip(str(error))
    with made.renderer:
        assert made.renderer.compute == request.param
        yield made


def agree(stage):
    for entity, mesh in esper.get_component(eg.Mesh):
        for index in range(len(mesh.primitives)):
            expected = stage.world.vertices(entity, index)
            close(stage.renderer.vertices(entity, index), expected, 1e-5 * max(abs(expected).max(), 1))


@pytest.mark.parametrize("name", MODELS)
def test_real_models_by_either_way_of_blending(stage, name):
    path = shared(name)
    prefab = load_once(next(path.glob("*.gl*")) if path.is_dir() else path)
    for index, scale in enumerate([1, (-1, 2, 0.5)]):
        root = stage.world.spawn(prefab, position=(index, 2, 3), rotation=turn((1, 2, 3), 40), scale=scale)
        if prefab.asset.clips:
            stage.world.get(root, eg.AnimationPlayer).play(0, start=0.3 * index)
    stage.world.step(0.2)
    agree(stage)
    for _, skin in esper.get_component(eg.Skin):
        skin.dual_quaternion = True
    agree(stage)


def test_thousands_of_joints_and_many_influences_and_targets(stage):
    random, count = np.random.default_rng(1), 50
    joints = [
        esper.create_entity(eg.Transform(random.normal(size=3), random.normal(size=4))) for _ in range(3000)
    ]
    attributes = {"POSITION": random.normal(size=(count, 3))}
    for n in range(4):
        attributes[f"JOINTS_{n}"] = random.integers(3000, size=(count, 4))
        attributes[f"WEIGHTS_{n}"] = random.random((count, 4)) * (random.random((count, 4)) < 0.7)
    targets = [{"POSITION": random.normal(size=(count, 3))} for _ in range(70)]
    mesh = eg.MeshData([eg.Primitive(attributes, mode="points", targets=targets), quad()])
    entity = stage.add(mesh, eg.Skin(joints), position=(1, 2, 3))
    stage.world.get(entity, eg.Mesh).weights = random.normal(size=70) * (random.random(70) < 0.5)
    agree(stage)


def test_rows_that_are_reused_by_another_model(stage):
    first = stage.world.spawn(load_once(MANNEQUIN))
    agree(stage)
    stage.world.despawn(first)
    stage.world.step(0)
    stage.world.spawn(load_once(shared("authored/mannequin_cm.glb")))
    agree(stage)


def test_a_mirrored_skin_still_faces_outwards(stage):
    joint = esper.create_entity(eg.Transform(scale=(-1, 1, 1)))
    stage.add(quad(matt(), JOINTS_0=[0] * 4, WEIGHTS_0=[1] * 4), eg.Skin([joint]))
    stage.light(eg.Light("directional", intensity=2), (1, 0, 1))
    stage.shows(2 * reflected(WHITE, 0, 1, (1, 0, 1)))


def test_a_skin_is_culled_by_its_pose_and_not_its_node(stage):
    joint = esper.create_entity(eg.Transform())
    stage.add(quad(flat(RED), JOINTS_0=[0] * 4, WEIGHTS_0=[1] * 4), eg.Skin([joint]), position=(50, 0, 0))
    stage.shows(RED)
    stage.world.get(joint, eg.Transform).position = (50, 0, 0)
    stage.renderer.capture()
    assert stage.renderer.stats == (0, 0, 0)


def test_what_the_gpu_cannot_hold_is_reported_and_not_drawn(stage):
    stage.renderer._pipeline.device.max_texels = 30
    morphing = quad(flat(), targets=[{"POSITION": np.ones((4, 3))}] * 8)
    asset = eg.ModelAsset(nodes=[eg.Node(mesh=0)], meshes=[eg.MeshData([morphing])], source="face.glb")
    stage.world.spawn(eg.Prefab(asset))
    with pytest.warns(
        RuntimeWarning, match="face.glb: /meshes/0/primitives/0: 8 morph targets of 4 vertices"
    ):
        assert not stage.renderer.capture().any()
    joints = [esper.create_entity(eg.Transform()) for _ in range(10)]
    stage.add(quad(flat(), JOINTS_0=[9] * 4, WEIGHTS_0=[1] * 4), eg.Skin(joints))
    with pytest.raises(eg.GraphicsError, match="joints and meshes in one frame are too many"):
        stage.renderer.capture()


SCRIPT = f"""
import sys, numpy as np, ecs_gltf as eg
with eg.World() as world, eg.Renderer(world, size=(96, 96)) as renderer:
    for x in range(3):
        root = world.spawn(eg.load({str(MANNEQUIN)!r}), position=(x, 0, 0))
        world.get(root, eg.AnimationPlayer).play(x)
    world.step(0.3)
    np.save(sys.argv[1], renderer.capture())
    print(renderer.compute, renderer.gpu)
"""


def test_older_opengl_gives_the_same_picture(opengl, tmp_path):
    pictures = []
    for version in ("4.5", "4.1", "3.3"):
        environment = os.environ | {"MESA_GL_VERSION_OVERRIDE": version}
        command = [sys.executable, "-c", SCRIPT, tmp_path / "picture.npy"]
        said = subprocess.run(command, env=environment, cwd=REPO, capture_output=True, text=True, check=True)
        if "llvmpipe" not in said.stdout:
            pytest.skip("needs Mesa, to imitate older versions")
        assert said.stdout.startswith(str(version == "4.5"))
        pictures.append(np.load(tmp_path / "picture.npy").astype(int))
    assert pictures[0].std() > 20
    for older in pictures[1:]:
        assert (abs(older - pictures[0]) > 2).mean() < 0.001


@pytest.mark.parametrize("odd", [(-1, 1, 1), 0])
@pytest.mark.parametrize(("scale", "which"), [(1, 0), (1, 4), (-1, 0), (-1, 4)])
def test_one_odd_joint_does_not_turn_a_skin_inside_out(stage, odd, scale, which):
    root = esper.create_entity(eg.Transform(scale=(scale, 1, 1)))
    joints = [
        esper.create_entity(eg.Transform(scale=odd if j == which else 1, parent=root)) for j in range(5)
    ]
    parts = [quad(flat(RED), JOINTS_0=[joint] * 4, WEIGHTS_0=[1] * 4) for joint in range(5)]
    parts[which] = quad(flat(RED), POSITION=np.zeros((4, 3)), JOINTS_0=[which] * 4, WEIGHTS_0=[1] * 4)
    stage.add(eg.MeshData(parts), eg.Skin(joints))
    stage.shows(RED)
