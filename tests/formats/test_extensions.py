"""Variants, instancing, visibility and WebP."""

import base64
import io
import pickle
from dataclasses import make_dataclass

import esper
import numpy as np
import pytest
from PIL import Image

import ecs_gltf as eg
from tests.support import TRIANGLE, Gltf, close, issues, matrix, turn


def shoes():
    gltf = Gltf(
        nodes=[{"name": "shoe", "mesh": 0}],
        materials=[{"name": name} for name in ("plain", "red", "blue")],
        extensions={
            "KHR_materials_variants": {"variants": [{"name": name} for name in ("Hot", "Cold", "Icy", "Own")]}
        },
    )
    mappings = [{"material": 1, "variants": [0]}, {"material": 2, "variants": [1, 2]}]
    gltf.mesh(material=0, extensions={"KHR_materials_variants": {"mappings": mappings}})
    return gltf


def test_variants_are_switched_for_each_instance(world):
    prefab = pickle.loads(pickle.dumps(shoes().load(strict=True)))
    assert prefab.asset.variants == ("Hot", "Cold", "Icy", "Own")
    roots = world.spawn_many(prefab, np.zeros((3, 3)))

    def worn():
        return [world.get(world.find(root, "shoe"), eg.Mesh).primitives[0].material.name for root in roots]

    world.set_variant(roots[0], "Hot")
    world.set_variant(roots[1], "Icy")
    assert worn() == ["red", "blue", "plain"]
    world.set_variant(roots[0], "Cold")
    world.set_variant(roots[1], None)
    world.set_variant(roots[2], "Own")
    assert worn() == ["blue", "plain", "plain"]
    with pytest.raises(KeyError, match="Did you mean 'Cold'"):
        world.set_variant(roots[0], "cold")


def test_a_variant_with_no_mapping_gives_the_default_material(world):
    gltf = shoes()
    del gltf.json["meshes"][0]["primitives"][0]["material"]
    prefab = gltf.load(strict=True)
    assert prefab.asset.variants == ("Hot", "Cold", "Icy", "Own")
    root = world.spawn(prefab)
    world.set_variant(root, "Hot")
    world.set_variant(root, "Own")
    material = world.get(world.find(root, "shoe"), eg.Mesh).primitives[0].material
    assert (material.name, material.base_color, material.metallic) == ("", (1, 1, 1, 1), 1)


def test_instances_are_placed_within_their_node(world):
    gltf = Gltf(nodes=[{"mesh": 0, "translation": [0, 0, 9], "rotation": turn((0, 1, 0), 90).tolist()}])
    gltf.mesh()
    places, turns, sizes = (
        [[1, 0, 0], [0, 2, 0]],
        [turn((0, 0, 1), 30), turn((1, 0, 0), 60)],
        [[1, 2, 3], [2] * 3],
    )
    arrays = {"TRANSLATION": places, "ROTATION": turns, "SCALE": sizes, "_ID": [5, 6]}
    attributes = {name: gltf.accessor(values) for name, values in arrays.items()}
    gltf.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    world.spawn(gltf.load(strict=True))
    meshes = sorted(entity for entity, _ in esper.get_component(eg.Mesh))
    assert [world.get(entity, eg.Extras)["_ID"] for entity in meshes] == [5, 6]
    for entity, *parts in zip(meshes, places, turns, sizes, strict=True):
        whole = matrix((0, 0, 9), turn((0, 1, 0), 90)) @ matrix(*parts)
        close(world.vertices(entity), TRIANGLE @ whole[:3, :3].T + whole[:3, 3])

    attributes["SCALE"] = gltf.accessor([[1, 1, 1]])
    assert [code for _, code, _ in issues(gltf.load())] == ["length-mismatch"]


@pytest.mark.parametrize("pointer", [None, "/nodes/0/weights", "/meshes/0/weights", "/meshes/0/weights/0"])
def test_instances_have_their_meshes_components_and_morph(world, pointer):
    gltf, kind = Gltf(nodes=[{"mesh": 0}]), make_dataclass("Health", [("points", float)])
    gltf.mesh(targets=[{"POSITION": gltf.accessor(TRIANGLE)}])
    gltf.clip(0, "weights", [0], [1])
    if pointer:
        target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
        gltf.json["animations"][0]["channels"][0]["target"] = target
    gltf.json["meshes"][0]["extras"] = {"health": 5}
    attributes = {"SCALE": gltf.accessor(np.ones((2, 3)))}
    gltf.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    world.get(world.spawn(gltf.load(components={"health": kind}, strict=True)), eg.AnimationPlayer).play(0)
    world.step(0)
    close([world.vertices(entity) for entity, _ in esper.get_component(kind)], np.multiply([TRIANGLE] * 2, 2))


def test_a_collider_fits_a_mesh_that_gltfpack_has_moved_to_a_child(world):
    child = {"mesh": 0, "translation": [0, 0, -3], "scale": [0.01] * 3}
    gltf = Gltf(nodes=[{"children": [1], "extras": {"physics": "mesh"}}, child])
    gltf.mesh({"POSITION": gltf.accessor(np.multiply(TRIANGLE, 100), "u2")})
    world.spawn(gltf.load(strict=True))
    close(world.physics.raycast((0.4, 0.4, 0), (0, 0, -1), 9).distance, 3, 0.01)
    assert world.physics.raycast((0.6, 0.6, 0), (0, 0, -1), 9) is None


def test_visibility_is_read_and_animated(world):
    gltf = Gltf(nodes=[{"extensions": {"KHR_node_visibility": {"visible": False}}}, {}])
    gltf.clip(0, "pointer", [0, 1], [0, 0], interpolation="STEP")
    gltf.json["animations"][0]["samplers"][0]["output"] = gltf.accessor([1, 0], "u1")
    pointer = {"KHR_animation_pointer": {"pointer": "/nodes/1/extensions/KHR_node_visibility/visible"}}
    gltf.json["animations"][0]["channels"][0]["target"] = {"path": "pointer", "extensions": pointer}
    root = world.spawn(gltf.load(strict=True))
    assert not world.get(world.find(root, node=0), eg.Appearance).visible
    for time, visible in ((1, False), (0.5, True)):
        world.get(root, eg.AnimationPlayer).play(0, loop=False, start=time)
        world.step(0)
        assert world.get(world.find(root, node=1), eg.Appearance).visible == visible


def image(color, kind):
    Image.new("RGB", (4, 4), color).save(file := io.BytesIO(), kind, lossless=True)
    return {"uri": f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"}


@pytest.mark.parametrize(
    ("webp", "fallback", "color"),
    [
        (image("lime", "webp"), {}, 1),
        (image("lime", "webp"), {"source": 0}, 1),
        ({"uri": "x.webp"}, {"source": 0}, 0),
    ],
)
def test_webp_is_drawn_and_else_its_fallback(opengl, world, webp, fallback, color):
    gltf = Gltf(
        nodes=[{"mesh": 0}],
        images=[image("red", "png"), webp],
        textures=[{"extensions": {"EXT_texture_webp": {"source": 1}}, **fallback}],
        materials=[
            {
                "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
                "extensions": {"KHR_materials_unlit": {}},
            }
        ],
    )
    gltf.mesh({"TEXCOORD_0": gltf.accessor(np.zeros((3, 2)))}, material=0)
    world.spawn(gltf.load())
    esper.create_entity(eg.Camera(), eg.Transform((0.2, 0.2, 1)))
    with eg.Renderer(world, size=(16, 16)) as renderer:
        close(renderer.capture()[8, 8], 255 * np.eye(3)[color], 1)
