"""The hooks, as a user's handler sees them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import TRIANGLE, Gltf, close, issues, triangle_mesh

HOOKS = [name for name in vars(eg.Handler) if name.startswith("on_")]


def everything():
    gltf = Gltf(
        scenes=[{"nodes": [0]}],
        nodes=[{"name": "a", "mesh": 0, "children": [1]}, {"name": "b", "camera": 0}],
        images=[{"uri": "data:image/png;base64,AAAA"}],
        textures=[{"source": 0}],
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        skins=[{"joints": [1]}],
        cameras=[{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}],
        extensions={"KHR_lights_punctual": {"lights": [{"type": "point"}]}},
    )
    gltf.mesh(material=0)
    gltf.clip(1, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    return gltf


def handler(**members):
    return type("Mine", (eg.Handler,), {"extensions": ("MY_own",), **members})


def test_every_hook_fires_for_every_object_with_or_without_data(world):
    calls, gltf = [], everything()
    gltf.json["nodes"][1]["extensions"] = {"MY_own": {"size": 3}, "OTHER": {"size": 4}}

    def spy(hook):
        return lambda self, *given: calls.append((hook, given[-3].pointer, given[-2] and given[-2].data))

    world.spawn(gltf.load(handlers=[handler(**{hook: spy(hook) for hook in HOOKS})]))
    assert calls == [
        ("on_root", "", None),
        *(("on_buffer_view", f"/bufferViews/{index}", None) for index in range(3)),
        ("on_image", "/images/0", None),
        ("on_texture", "/textures/0", None),
        ("on_material", "/materials/0", None),
        ("on_primitive", "/meshes/0/primitives/0", None),
        ("on_mesh", "/meshes/0", None),
        ("on_skin", "/skins/0", None),
        ("on_camera", "/cameras/0", None),
        ("on_light", "/extensions/KHR_lights_punctual/lights/0", None),
        ("on_node", "/nodes/0", None),
        ("on_node", "/nodes/1", {"size": 3}),
        ("on_animation", "/animations/0", None),
        ("on_animations", "", None),
        ("on_scene", "/scenes/0", None),
        ("on_spawn", "/scenes/0", None),
    ]


@pytest.mark.parametrize("hook", [hook for hook in HOOKS if hook != "on_spawn"] + ["decode_primitive"])
def test_an_exception_names_the_handler_and_the_object(hook):
    with pytest.raises(eg.AssetError, match=f"<bytes>: .*Mine.{hook} failed.*ZeroDivisionError") as caught:
        everything().load(handlers=[handler(**{hook: lambda *given: 1 / 0})])
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert bool(caught.value.issues[0].pointer) == (hook not in ("on_root", "on_animations"))


def test_a_failing_spawn_hook_leaves_the_world_as_it_was(world):
    spawned = []
    prefab = everything().load(
        handlers=[handler(on_spawn=lambda self, root, *_: spawned.append(root) or 1 / (len(spawned) - 2))]
    )
    with pytest.raises(eg.AssetError, match=r"Mine\.on_spawn failed"):
        world.spawn_many(prefab, np.zeros((3, 3)))
    assert not any(map(esper.entity_exists, spawned))
    world.step(0)
    assert esper.get_component(eg.Transform) == []


class Counting(eg.Handler):
    def __init__(self):
        self.names = []

    def on_node(self, node, source, data, context):
        self.names.append(node.name)

    def on_scene(self, scene, source, data, context):
        context.custom["names"] = self.names


@pytest.mark.parametrize("given", [Counting, Counting(), lambda: Counting()])
def test_each_load_has_its_own_state_also_on_threads(given):
    meeting = threading.Barrier(4, timeout=60)
    waiting = handler(on_node=lambda self, node, *_: (meeting.wait(), node)[1])

    def load(name):
        return Gltf(nodes=[{"name": name}] * 3).load(handlers=[given, waiting]).asset.custom["names"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, "abcd")) == [[name] * 3 for name in "abcd"]


def test_support_is_declared():
    gltf = Gltf(
        extensionsUsed=["MY_own", "MY_other", "KHR_materials_iridescence"], extensionsRequired=["MY_own"]
    )
    with pytest.raises(eg.AssetError, match=r"/extensionsRequired/0: .*'MY_own'"):
        gltf.load()
    gltf.json["extensionsRequired"].append("KHR_materials_iridescence")
    assert issues(gltf.load(handlers=[handler()])) == [
        ("warning", "unsupported-extension", "/extensionsRequired/1"),
        ("info", "unsupported-extension", "/extensionsUsed/1"),
    ]


def test_a_handler_takes_the_place_of_a_built_in_one():
    gltf = Gltf(materials=[{"extensions": {"KHR_materials_unlit": {}}}])
    assert gltf.load().asset.materials[0].unlit
    assert not gltf.load(handlers=[handler(extensions="KHR_materials_unlit")]).asset.materials[0].unlit


def test_decoding_a_buffer_view():
    gltf = Gltf(nodes=[{"mesh": 0}])
    gltf.mesh()
    gltf.buffer = gltf.buffer[::-1]
    gltf.json["bufferViews"][0]["extensions"] = {"MY_own": {}}
    mine = handler(on_buffer_view=lambda self, source, data, context: bytes(context.read_bytes(source))[::-1])
    close(gltf.load(handlers=[mine]).asset.meshes[0].primitives[0].positions, TRIANGLE)


def test_decoding_a_primitive_and_an_image():
    gltf = everything()
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["POSITION"] = 99
    pixels = np.full((2, 3, 4), 7, np.uint8)
    mine = handler(
        decode_primitive=lambda *_: {"POSITION": np.multiply(TRIANGLE, 2), "indices": np.array([2, 1, 0])},
        on_image=lambda *_: eg.TextureSource(pixels=pixels),
    )
    primitive = gltf.load(handlers=[mine]).asset.meshes[0].primitives[0]
    close(primitive.positions[primitive.triangles[0]], [[0, 2, 0], [2, 0, 0], [0, 0, 0]])
    close(primitive.material.base_color_texture.source.pixels, pixels)


@dataclass
class Bag:
    owner: int
    items: list = field(default_factory=list)


def test_components_are_added_replaced_and_removed(world):
    class Mine(eg.Handler):
        def on_node(self, node, source, data, context):
            if node.name == "a":
                context.add_component(Bag(context.entity(0)))
                context.add_component(Bag(context.entity(1)))
                context.add_component(eg.Collider("sphere", radius=2))
                context.remove_component(eg.Mesh)
            else:
                context.add_component(eg.Mesh(triangle_mesh()))
                context.add_component(eg.Transform((0, 0, 5)))
                context.remove_component(eg.Camera)

        def on_scene(self, scene, source, data, context):
            context.add_component(Bag(context.entity(0)))

    roots = world.spawn_many(everything().load(handlers=[Mine]), np.zeros((2, 3)))
    for root in roots:
        a, b = world.find(root, "a"), world.find(root, "b")
        assert (world.get(root, Bag), world.get(a, Bag)) == (Bag(a), Bag(b))
        world.get(a, Bag).items.append(1)
        assert not esper.has_component(a, eg.Mesh)
        assert not esper.has_component(b, eg.Camera)
        close(world.vertices(b), np.add(TRIANGLE, (0, 0, 5)))
    close(world.physics.raycast((9, 0, 0), (-1, 0, 0), 20).distance, 7, 0.01)


def test_a_root_can_go_without_its_player(world):
    mine = handler(on_scene=lambda *given: given[-1].remove_component(eg.AnimationPlayer))
    assert not esper.has_component(world.spawn(everything().load(handlers=[mine])), eg.AnimationPlayer)


def test_added_parts_are_validated_and_problems_reported():
    def on_node(self, node, source, data, context):
        context.report("it is odd")
        return replace(node, mesh=context.add(triangle_mesh(indices=[0, 1, 7])))

    prefab = Gltf(nodes=[{}]).load(handlers=[handler(on_node=on_node)])
    assert issues(prefab) == [
        ("warning", "extension", "/nodes/0"),
        ("error", "index-out-of-range", "/meshes/0/primitives/0/indices"),
    ]


@pytest.mark.parametrize(
    ("given", "kind", "cause"),
    [
        (handler(on_nodes=print), TypeError, "Did you mean 'on_node'"),
        ("MY_own", TypeError, "subclass of Handler"),
        (handler(on_scene=lambda *given: given[-1].add_component(eg.Transform())), eg.AssetError, "on_spawn"),
        (handler(on_node=lambda *_: 3), eg.AssetError, "returned a int, not Node"),
        (handler(on_root=lambda *given: given[-1].add_component(Bag(0))), eg.AssetError, "node="),
        (handler(on_node=lambda *given: given[-1].reserve(2**31)), eg.AssetError, "Limits.decoded_bytes"),
    ],
)
def test_misuse_is_explained(given, kind, cause):
    with pytest.raises(kind, match=cause):
        everything().load(handlers=[given])


def test_loading_in_the_background():
    gltf, seen, ready = Gltf(nodes=[{}] * 10), [], threading.Event()
    mine = handler(on_node=lambda *_: seen.append(ready.wait(60) and loading.progress))
    loading = eg.load_async(gltf.text(), handlers=[mine])
    assert not loading.done()
    ready.set()
    assert len(loading.result(60).asset.nodes) == 10
    assert seen == sorted(set(seen))
    assert seen[-1] < 1 == loading.progress
    with pytest.raises(eg.AssetError, match=r"nothing\.glb"):
        eg.load_async("nothing.glb").result(60)
