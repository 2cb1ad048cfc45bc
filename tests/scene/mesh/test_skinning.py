import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import (
    MANNEQUIN,
    TRIANGLE,
    close,
    load_once,
    matrix,
    prefab,
    transform,
    triangle_mesh,
    turn,
)


def test_many_influences_and_morphs_on_a_hand_made_skeleton(world):
    chance = np.random.default_rng(3)
    locals_ = [(chance.normal(size=3), chance.normal(size=4), chance.uniform(0.5, 2, 3)) for _ in range(12)]
    joints, worlds = [], []
    for index, local in enumerate(locals_):
        joints.append(
            esper.create_entity(
                eg.Transform(*local, parent=joints[(index - 1) // 2] if index else None), eg.Joint(index)
            )
        )
        worlds.append((worlds[(index - 1) // 2] if index else np.eye(4)) @ matrix(*local))
    binds = np.array([matrix(chance.normal(size=3), chance.normal(size=4)) for _ in joints])
    points, normals, offsets = chance.normal(size=(3, 30, 3))
    indices, weights = chance.integers(0, 12, (30, 9)), chance.dirichlet(np.ones(9), 30)
    attributes = {"POSITION": points, "NORMAL": normals, "JOINTS_0": indices, "WEIGHTS_0": weights}
    data = eg.MeshData([eg.Primitive(attributes, targets=[{"POSITION": offsets, "NORMAL": offsets}])])
    skin = eg.Skin(joints, binds)
    entity = esper.create_entity(eg.Transform((50, 0, 0)), eg.Mesh(data, weights=[-0.5]), skin)

    close(skin.joint_matrices, worlds @ binds, 1e-4)
    blended = np.einsum("vi,vijk->vjk", weights, (worlds @ binds)[indices])
    expected = np.einsum("vjk,vk->vj", blended[:, :3, :3], points - 0.5 * offsets) + blended[:, :3, 3]
    close(world.vertices(entity), expected, 1e-4)
    turned = np.einsum("vkj,vk->vj", np.linalg.inv(blended[:, :3, :3]), normals - 0.5 * offsets)
    close(world.normals(entity), turned / np.linalg.norm(turned, axis=1, keepdims=True), 1e-3)
    low, high = world.get(entity, eg.Mesh).bounds
    assert ((low <= expected) & (expected <= high)).all()


def test_meshes_share_one_skin_until_the_last_of_them_goes(world):
    data = eg.MeshData([eg.Primitive({"POSITION": TRIANGLE, "JOINTS_0": [0] * 3, "WEIGHTS_0": [1] * 3})])
    nodes = [eg.Node(mesh=0, skin=0), eg.Node(mesh=0, skin=0), eg.Node(position=(0, 0, 1))]
    root = world.spawn(prefab(nodes, meshes=[data], skins=[eg.SkinData([2])]))
    body, hat, joint = (world.find(root, node=index) for index in range(3))
    assert world.get(body, eg.Skin) is world.get(hat, eg.Skin)
    cape = esper.create_entity(eg.Mesh(data), world.get(body, eg.Skin))
    world.despawn(body)
    world.step(0)
    esper.remove_component(hat, eg.Skin)
    transform(world, joint).position = (0, 0, 2)
    close([world.vertices(cape), world.vertices(hat)], [np.add(TRIANGLE, (0, 0, 2)), TRIANGLE])


def test_bounds_follow_the_pose_closely(world):
    root = world.spawn(load_once(MANNEQUIN), position=(5, 0, 0))
    body = world.find(root, "Body")
    world.get(root, eg.AnimationPlayer).play("Run")
    for _ in range(12):
        world.step(0.05)
        vertices = np.concatenate([world.vertices(body, index) for index in range(2)])
        low, high = world.bounds(root)
        slack = np.concatenate([vertices.min(axis=0) - low, high - vertices.max(axis=0)])
        assert -1e-5 < slack.min() <= slack.max() < 0.25
    assert low[2] > 1


def test_bounds_follow_morph_weights(world):
    mesh = eg.Mesh(triangle_mesh(targets=[{"POSITION": [(0, 0, 2)] * 3}]))
    esper.create_entity(mesh)
    world.step(0)
    close(mesh.bounds, [(0, 0, 0), (1, 1, 0)])
    mesh.weights += 1.5
    close(mesh.bounds.max, (1, 1, 3))


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_normals_are_made_where_the_file_has_none(world, scale):
    entity = esper.create_entity(
        eg.Mesh(triangle_mesh()), eg.Transform(rotation=turn((0, 1, 0), 90), scale=scale)
    )
    close(world.normals(entity), [(1, 0, 0)] * 3)


def test_hand_made_parts_are_checked_before_a_kernel_sees_them(world):
    with pytest.raises(eg.AssetError, match="/primitives/0/indices"):
        eg.Mesh(triangle_mesh(indices=[0, 1, 3]))
    with pytest.raises(ValueError, match=r"shape \(2, 4, 4\)"):
        eg.Skin([1, 2], [np.eye(4)])
    data = eg.MeshData([eg.Primitive({"POSITION": TRIANGLE, "JOINTS_0": [4] * 3, "WEIGHTS_0": [1] * 3})])
    entity = esper.create_entity(eg.Mesh(data), eg.Skin([esper.create_entity(eg.Transform())]))
    with pytest.raises(ValueError, match="needs 5 joints, but its Skin has 1"):
        world.step(0)
    close(world.vertices(entity), TRIANGLE)
