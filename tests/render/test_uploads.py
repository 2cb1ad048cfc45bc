import gc

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import GREEN, RED, Stage, flat, image, quad, texture
from tests.support import MANNEQUIN, Gltf, prefab


def alive(stage):
    """How many buffers, textures and vertex arrays the driver itself knows of."""
    from pyglet import gl

    gc.collect()
    stage.renderer._window.switch_to()
    stage.renderer.capture()
    return [sum(map(exists, range(1, 500))) for exists in (gl.glIsBuffer, gl.glIsTexture, gl.glIsVertexArray)]


def textured():
    return prefab([eg.Node(mesh=0)], meshes=[eg.MeshData([quad(flat(base_color_texture=texture([[255]])))])])


def test_a_model_is_uploaded_once_and_freed_with_its_last_user(stage):
    stage.world.spawn(textured())
    before, model = alive(stage), textured()
    assert alive(stage) == before
    uploaded = stage.renderer.upload(model)
    assert uploaded == eg.RenderModel(primitives=1, materials=1, textures=1, report=eg.ImportReport())
    held = alive(stage)
    assert all(now > then for now, then in zip(held, before, strict=True))
    roots = stage.world.spawn_many(model, np.zeros((20, 3)))
    assert stage.renderer.upload(model) is uploaded
    del model
    assert alive(stage) == held
    for root in roots:
        stage.world.despawn(root)
    stage.world.step(0)
    assert alive(stage) == before


def test_what_is_made_anew_each_frame_does_not_pile_up(stage):
    entity, text, counts = stage.add(quad(), eg.Appearance()), eg.Text(), []
    esper.create_entity(text)
    for frame in range(6):
        esper.add_component(entity, eg.Mesh(eg.MeshData([quad()])))
        stage.world.get(entity, eg.Appearance).material = flat(base_color_texture=texture([[frame]]))
        text.text = frame
        counts.append(alive(stage))
    assert counts[1:] == counts[-1:] * 5


@pytest.mark.parametrize("data", [b"not an image", image([[0] * 99] * 99).data[:60]])
def test_a_broken_image_is_counted_and_the_rest_is_drawn(stage, data):
    document = Gltf(nodes=[{"mesh": 0}], textures=[{"source": 1}])
    for name, contents in (("sound", image([[0]]).data), ("skin", data)):
        document.add("images", {"bufferView": document.view(contents), "name": name})
    pbr = {"baseColorFactor": [0, 1, 0, 1], "baseColorTexture": {"index": 0}}
    document.add("materials", {"pbrMetallicRoughness": pbr, "extensions": {"KHR_materials_unlit": {}}})
    document.mesh({"TEXCOORD_0": document.accessor(np.zeros((3, 2)))}, material=0)
    model = document.load()
    with pytest.warns(RuntimeWarning, match="/images/1: skin: it .*; materials go without it"):
        uploaded = stage.renderer.upload(model)
    assert (uploaded.textures, uploaded.report.counts) == (0, {"unreadable-image": 1})
    stage.world.spawn(model)
    stage.shows({(0.2, 0.2): GREEN})


def test_faults_in_a_mesh_made_by_hand_warn_once(stage, tmp_path):
    lost = eg.Texture(eg.TextureSource(path=tmp_path / "lost.png"))
    material = flat(RED, base_color_texture=lost, emissive_texture=texture([[0]], uv_set=1), name="paint")
    stage.add(eg.MeshData([quad(material)], name="sign"))
    with pytest.warns(RuntimeWarning) as caught:
        stage.shows(RED)
    first, second = (str(warning.message) for warning in caught)
    assert first.startswith(f"mesh 'sign': {tmp_path / 'lost.png'}: it cannot be read")
    assert "/primitives/0: the emissive texture of material 'paint' needs TEXCOORD_1" in second
    stage.shows(RED)


def test_an_image_too_large_for_the_gpu_is_shrunk(stage):
    stage.renderer._pipeline.device.max_side = 64
    stage.add(quad(flat(base_color_texture=texture([[(255, 0, 0)] * 50 + [(0, 255, 0)] * 50]))))
    with pytest.warns(RuntimeWarning, match="100 x 1.*shrunk"):
        stage.shows({(-0.5, 0): RED, (0.5, 0): GREEN})


def test_two_renderers_of_one_world_do_not_disturb_each_other(stage):
    stage.add(quad(flat(RED)))
    with eg.Renderer(stage.world, size=(30, 20)) as other:
        assert other.capture()[10, 15].tolist() == [255, 0, 0]
        stage.shows(RED)
    stage.shows(RED)
    with pytest.raises(RuntimeError, match="closed"):
        other.capture()


def test_degenerate_scenes_draw(stage):
    stage.environment.sun_color = (1, 1, 1)
    stage.add(eg.Primitive({"POSITION": np.zeros((0, 3))}))
    stage.add(eg.MeshData([]))
    stage.add(quad(), scale=0)
    stage.add(quad(NORMAL=np.zeros((4, 3))), scale=1e30, position=(0, 0, 1e30))
    stage.world.spawn(eg.load(MANNEQUIN), scale=0)
    debug = stage.world.debug
    debug.bounds = debug.colliders = debug.limits = debug.skeletons = True
    stage.add(quad(flat(RED)), scale=0.8)
    stage.shows({(0.5, 0.5): RED})


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"size": (0, 5)}, ValueError),
        ({"samples": "4"}, ValueError),
        ({"size": (10**6, 5)}, eg.GraphicsError),
    ],
)
def test_bad_options(opengl, world, options, error):
    with pytest.raises(error):
        Stage(world, **options)


def test_a_renderer_that_is_dropped_is_closed_by_the_next(stage):
    stage.renderer._window.switch_to()  # so that the others share its objects, and it can count them
    before = alive(stage)
    for _ in range(3):
        eg.Renderer(stage.world, size=(8, 8)).capture()
    gc.collect()
    eg.Renderer(stage.world, size=(8, 8)).close()
    assert alive(stage) == before


def test_a_users_own_state_neither_spoils_a_frame_nor_is_lost(stage):
    from pyglet import gl

    stage.add(quad(flat(RED)))
    stage.renderer._window.switch_to()
    gl.glCullFace(gl.GL_FRONT)
    gl.glColorMask(0, 1, 1, 1)
    gl.glPolygonMode(gl.GL_FRONT_AND_BACK, gl.GL_LINE)
    stage.shows({(0.5, 0.1): RED})
    gl.glGetIntegerv(gl.GL_CULL_FACE_MODE, culled := gl.GLint())
    assert culled.value == gl.GL_FRONT


def test_an_animated_material_shows_on_its_own_instance_and_does_not_pile_up(stage):
    paint = flat(RED, name="paint")
    clip = eg.Clip([eg.Channel("paint", "material.base_color", [0, 1], [(*RED, 1), (*GREEN, 1)])])
    model = prefab([eg.Node(mesh=0)], meshes=[eg.MeshData([quad(paint)])], materials=[paint], clips=[clip])
    roots, counts = stage.world.spawn_many(model, [(-1, 0, 0), (1, 0, 0)]), []
    stage.world.get(roots[0], eg.AnimationPlayer).play(0)
    for step in range(1, 6):
        stage.world.step(0.125)
        stage.shows({(-0.5, 0): (1 - step / 8, step / 8, 0), (0.5, 0): RED})
        counts.append(alive(stage))
    assert counts[1:] == [counts[1]] * 4
