import copy

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.render.frame import FrameExtractor
from ecs_gltf.render.triangles import optimize_vertex_cache
from tests.render.support import BLACK, BLUE, GREEN, RED, WHITE, flat, linear, quad
from tests.support import MANNEQUIN, close, load_once, prefab

LEFT, RIGHT = (-0.5, 0), (0.5, 0)


def tile(*primitives):
    nodes = [eg.Node("holder", children=[1]), eg.Node("tile", mesh=0, scale=(0.4, 0.4, 1))]
    return prefab(nodes, meshes=[eg.MeshData(primitives or [quad(flat())])])


def pair(stage, model):
    return [stage.world.spawn(model, eg.Appearance(), position=(x, 0, 0)) for x in (-0.5, 0.5)]


def test_tint_and_visibility_are_per_instance_and_inherited(stage):
    world, (left, right) = stage.world, pair(stage, tile())
    world.get(left, eg.Appearance).tint = (1, 0.5, 0)
    esper.add_component(world.find(left, "tile"), eg.Appearance(tint=(0.5, 1, 1)))
    stage.shows({LEFT: (0.5, 0.5, 0), RIGHT: WHITE})
    assert stage.renderer.stats == (1, 2, 4)
    world.get(left, eg.Appearance).visible = False
    stage.shows({LEFT: BLACK, RIGHT: WHITE})
    world.set_parent(right, left, keep_world=True)
    stage.shows({RIGHT: BLACK})
    esper.remove_component(left, eg.Appearance)
    stage.shows({LEFT: (0.5, 1, 1), RIGHT: WHITE})


def test_a_tint_can_fade_what_is_opaque(stage):
    stage.add(quad(flat((*RED, 0.1))), eg.Appearance(tint=(1, 1, 1, 0.25)), position=(0, 0, 1))
    stage.add(quad(flat(BLUE)))
    stage.shows((0.25, 0, 0.75))


def test_material_overrides(stage):
    red, green = flat(RED), flat(GREEN)
    halves = [
        quad(material, POSITION=quad().positions + np.array((0, y, 0)))
        for material, y in ((red, 1), (green, -1))
    ]
    left, right = pair(stage, tile(*halves))
    stage.world.get(left, eg.Appearance).material = flat(BLUE)
    stage.world.get(right, eg.Appearance).material = {green: flat()}
    stage.shows({(-0.5, 0.4): BLUE, (-0.5, -0.4): BLUE, (0.5, 0.4): RED, (0.5, -0.4): WHITE})
    esper.add_component(stage.world.find(left, "tile"), eg.Appearance(material={red: green}))
    stage.world.get(right, eg.Appearance).material = None
    stage.shows({(-0.5, 0.4): GREEN, (-0.5, -0.4): BLUE, (0.5, -0.4): GREEN})


def test_a_swapped_mesh_keeps_its_entitys_look(stage):
    entity = stage.add(quad(flat()), eg.Appearance(tint=(1, 0.5, 0)))
    stage.shows((1, 0.5, 0))
    esper.add_component(entity, eg.Mesh(eg.MeshData([quad(flat(GREEN))])))
    stage.shows((0, 0.5, 0))
    esper.remove_component(entity, eg.Mesh)
    stage.shows(BLACK)


def test_the_despawned_vanish_at_once_and_leave_their_look_to_no_one(stage):
    model = tile()
    left, right = pair(stage, model)
    look = stage.world.get(left, eg.Appearance)
    look.tint = RED
    stage.world.despawn(left)
    esper.delete_entity(right, immediate=True)
    stage.shows({LEFT: BLACK, RIGHT: BLACK})
    stage.world.step(0)
    for x in (-0.5, 0.5):
        stage.world.spawn(model, position=(x, 0, 0))
    look.visible = False
    stage.shows({LEFT: WHITE, RIGHT: WHITE})


def test_one_appearance_given_to_two_entities_is_copied(world):
    look = eg.Appearance(tint=RED, material={eg.Material(): eg.Material()})
    first, second = (world.spawn(tile(), look) for _ in range(2))
    look.tint = GREEN
    assert [world.get(root, eg.Appearance).tint[:3] for root in (first, second)] == [GREEN, RED]
    assert copy.copy(look).material == look.material


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"tint": "red"}, ValueError),
        ({"tint": (1, np.nan, 0)}, ValueError),
        ({"material": {"Shell": None}}, TypeError),
    ],
)
def test_a_bad_appearance_is_refused(arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        eg.Appearance(**arguments)


def plan(world):
    return FrameExtractor(world, on_gpu=True).extract((1280, 720)).draw_list


@pytest.mark.parametrize("count", [10, 300])
def test_draws_do_not_grow_with_the_crowd(world, count):
    world.environment.shadows = False
    for index in range(count):
        world.spawn(load_once(MANNEQUIN), eg.Appearance(tint=(index / count, 1, 1)), position=(index, 0, 0))
    assert plan(world).draws[:, -1].tolist() == [count, count]  # It has two primitives.


def test_transparent_meshes_that_do_not_overlap_share_draws(world):
    models = [tile(quad(flat((*color, 0.5), alpha_mode="blend"))) for color in (RED, BLUE)]
    for index in range(100):
        world.spawn(models[index % 2], position=(index % 10 * 2 - 9, index // 10 * 2 - 9, index / 100))
    esper.create_entity(eg.Transform((0, 0, 10)), eg.Camera("orthographic", height=20, far=20))
    assert plan(world).draws[:, -1].tolist() == [50, 50]


def test_a_shared_skin_has_its_matrices_made_once(world):
    joints = [esper.create_entity(eg.Transform()) for _ in range(7)]
    skin, mesh = eg.Skin(joints), eg.MeshData([quad(JOINTS_0=[6] * 4, WEIGHTS_0=[1] * 4)])
    for _ in range(3):
        esper.create_entity(eg.Mesh(mesh), skin)
    assert (plan(world).binds >= 0).sum() == 7


def test_culling_keeps_all_that_shows_and_little_else(world):
    world.environment.shadows = False
    esper.create_entity(eg.Transform(), eg.Camera(fov=np.pi / 2, near=1, far=20))
    world.view.size, points = (100, 100), np.random.default_rng(0).uniform(-25, 25, (2000, 3))
    world.spawn_many(eg.shapes.box(0.2, solid=False), points)
    depth, aside = -points[:, 2], abs(points[:, :2]).max(axis=1)
    inside = (depth > 0.9) & (depth < 20.1) & (aside < depth + 0.2)
    drawn = plan(world).matrices[:, :, 3]
    assert sorted(drawn[:, 0].tolist()) == sorted(points[inside, 0].astype(np.float32).tolist())


def test_reordered_triangles_are_the_same_triangles_and_reuse_more_vertices():
    ball = eg.shapes.sphere().asset.meshes[0].primitives[0]
    shuffled = np.random.default_rng(0).permutation(ball.triangles)
    ordered = optimize_vertex_cache(eg.Primitive(ball.attributes, shuffled))
    assert sorted(ordered.tolist()) == sorted(shuffled.tolist())
    runs = [sum(len(np.unique(run)) for run in np.split(order, 30)) for order in (shuffled, ordered)]
    assert runs[1] < 0.4 * runs[0]
    glass = eg.Primitive(ball.attributes, shuffled, material=flat(alpha_mode="blend"))
    assert (optimize_vertex_cache(glass) == shuffled).all()


def test_a_fading_model_does_not_show_its_insides(stage):
    look = eg.Appearance()
    stage.world.spawn(load_once(MANNEQUIN), look, position=(0, -1, 0))
    stage.environment.ambient = 1
    solid = linear(stage.renderer.capture())
    look.tint = (1, 1, 1, 0.5)
    assert solid.mean() > 0.01
    close(linear(stage.renderer.capture()), solid / 2, 0.01)


def test_equal_shapes_are_one_draw(world):
    world.environment.shadows = False
    for x in range(20):
        world.spawn(eg.shapes.box(0.5, solid=False), position=(x, 0, 0))
    assert len(plan(world).draws) == 1
