"""Panoramas, bloom, effects, captures, billboards and levels of detail."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.asset.model.images import decode
from tests.render.support import BLACK, BLUE, GREEN, RED, WHITE, Stage, flat, matt, quad, reflected
from tests.support import MANNEQUIN, TRIANGLE, Gltf, close, issues, load_once, shared, turn


def directions(height):
    down, around = np.meshgrid(
        (np.arange(height) + 0.5) * np.pi / height,
        (np.arange(2 * height) + 0.5) * np.pi / height,
        indexing="ij",
    )
    return np.dstack([-np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)])


def test_a_panorama_is_the_sky_the_mirror_image_and_the_diffuse_light(stage):
    """Its light is 0.5 + 0.4 times the direction, of which a matt surface shows two thirds of the swing."""
    environment = stage.environment
    environment.panorama = eg.Panorama(0.5 + 0.4 * directions(64))
    environment.ambient, environment.background = 1, None
    stage.shows((0.5, 0.5, 0.1), 0.015)
    ball = stage.world.spawn(
        eg.shapes.sphere(0.9, material=eg.Material(roughness=0), solid=False), eg.Appearance()
    )
    side = 0.9 * np.sqrt(0.5)
    stage.shows({(0, 0): (0.5, 0.5, 0.9), (side, 0): (0.9, 0.5, 0.5), (0, -side): (0.5, 0.1, 0.5)}, 0.025)
    stage.world.get(ball, eg.Appearance).material = matt(specular=0)
    stage.shows(0.5 + 0.4 * 2 / 3 * np.array((0, 0, 1)), 0.015)
    environment.panorama_yaw = np.pi / 2  # Its +X goes to -Z.
    stage.shows(0.5 + 0.4 * 2 / 3 * np.array((-1, 0, 0)), 0.015)


def test_the_sun_in_a_panorama_keeps_its_strength_and_casts_shadows(stage):
    ways, sun = directions(256), np.array((0.6, 0, 0.8))
    disc = ways @ sun > np.cos(0.04)
    lux = 100 * disc.sum() * (np.pi / 256) ** 2
    stage.environment.panorama, stage.environment.ambient = eg.Panorama(np.dstack([100.0 * disc] * 3)), 1
    stage.add(quad(matt()))
    stage.add(quad(flat()), position=(3, 0.5, 4), scale=0.3)
    stage.shows({(0, -0.5): lux * reflected(WHITE, 0, 1, sun), (0, 0.5): 0}, 0.005)


def hdr(rows, head=b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 8\n"):
    return head + b"".join(rows)


RUNS = bytes([2, 2, 0, 8, 136, 128, 132, 64, 4, 0, 1, 2, 3, 136, 0, 136, 129])
FLAT = bytes([128, 64, 32, 130] * 8)


def test_an_hdr_file_has_runs_or_flat_rows(tmp_path):
    (tmp_path / "a.hdr").write_bytes(hdr([RUNS, FLAT]))
    pixels = eg.load_panorama(tmp_path / "a.hdr").pixels
    close(pixels[[0, 0, 1], [0, 7, 3]], [(1, 0.5, 0), (1, 3 / 128, 0), (2, 1, 0.5)], 1 / 127)
    assert eg.load_panorama(shared("outside/looks/qwantani_afternoon_puresky_1k.hdr")).pixels.shape == (
        512,
        1024,
        3,
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (hdr([RUNS, FLAT[:-1]]), "damaged in row 2 of 2"),
        (hdr([RUNS.replace(b"\x84", b"\x89"), FLAT]), "damaged in row 1"),
        (hdr([FLAT], b"#?RGBE\n\n-Y 9000 +X 9000\n"), "damaged in row 1 of 9,000"),
        (hdr([FLAT], b"#?RGBE\n\n-Y 90000 +X 90000\n"), "8,100,000,000 pixels"),
        (b"\x89PNG", "not a Radiance"),
    ],
    ids=range(5),
)
def test_a_bad_hdr_file_is_named(tmp_path, data, message):
    (tmp_path / "sky.hdr").write_bytes(data)
    with pytest.raises(eg.AssetError, match=rf"sky\.hdr.*{message}"):
        eg.load_panorama(tmp_path / "sky.hdr")


def with_ktx2(data):
    gltf = Gltf(
        textures=[{"extensions": {"KHR_texture_basisu": {"source": 0}}}],
        extensionsRequired=["KHR_texture_basisu"],
    )
    gltf.add("images", {"bufferView": gltf.view(data), "mimeType": "image/ktx2"})
    gltf.add("materials", {"emissiveTexture": {"index": 0}})
    return gltf


@pytest.mark.parametrize("codec", ["basis", "uastc"])
def test_ktx2_images(codec, monkeypatch):
    data = shared(f"outside/looks/cyan_rgb_reference_{codec}.ktx2").read_bytes()
    source = with_ktx2(data).load(strict=True).asset.materials[0].emissive_texture.source
    close(np.asarray(decode(source)).mean(axis=(0, 1)), (0, 255, 255, 255), 4)
    assert "unreadable-image" in eg.check(with_ktx2(data[:200]).load()).counts
    with pytest.raises(eg.AssetError, match="/images/0: it has 4,294,967,296 pixels"):
        with_ktx2(data[:20] + (65536).to_bytes(4, "little") * 2 + data[28:]).load()
    monkeypatch.setattr("ecs_gltf.asset.model.ktx2.is_supported", lambda: False)
    assert "pip install opengl-basisu" in str(with_ktx2(data).load().report)


def test_only_what_is_well_beyond_white_glows(stage):
    stage.environment.bloom = 0.2
    spark = stage.add(quad(matt(BLACK, emissive=(1.4, 0, 0))), eg.Appearance(), scale=0.2)
    stage.shows({(0.3, 0): BLACK}, 0)
    stage.world.get(spark, eg.Appearance).material = matt(BLACK, emissive=(20, 0, 0))
    near, far = stage.at((0.3, 0), (0.9, 0))
    assert (near[0] > 2 * far[0] > 0, near[1]) == (True, 0)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("projection", ["orthographic", "perspective"])
def test_effects_run_in_order_on_light_beyond_white_and_know_the_depth(opengl, world, samples, projection):
    stage = Stage(world, samples=samples)
    esper.add_component(stage.camera, eg.Camera(projection, fov=0.2, far=30))
    stage.add(quad(matt(BLACK, emissive=(8, 0, 0))), position=(0, 1, 2))
    dim = eg.Effect("uniform float by; vec3 effect(vec2 uv) { return COLOR(uv) / by; }", {"by": 16})
    world.view.effects += [
        dim,
        eg.Effect("vec3 effect(vec2 uv) { return vec3(COLOR(uv).r, DEPTH(uv) / 20.0, uv.y); }"),
    ]
    with stage.renderer:
        stage.shows({(0, 0.5): (0.5, 0.4, 0.25), (0, -0.5): (0, 1, 0.75)}, 0.012)
        world.view.effects.append(eg.Effect("\nvec3 effect(vec2 uv) { return nothing; }"))
        with pytest.raises(eg.GraphicsError, match=r"(?s)effect 2 does not compile.*0[:(]2"):
            stage.renderer.capture()


@pytest.mark.physics("rapier")
def test_captured_depth_and_entities_agree_with_rays(opengl, world):
    chance = np.random.default_rng(0)
    for place, rotation in zip(chance.uniform(-2, 2, (20, 3)), chance.normal(size=(20, 4)), strict=True):
        world.spawn(eg.shapes.box(), position=place, rotation=rotation / np.linalg.norm(rotation))
    esper.create_entity(eg.Camera(), eg.Transform((0, 0, 7)))
    with eg.Renderer(world, size=(60, 40)) as renderer:
        depth, entities = renderer.capture("depth"), renderer.capture("entities")
    origins, ways = np.array(
        [world.view.ray((x + 0.5, y + 0.5)) for y in range(40) for x in range(60)]
    ).transpose(1, 0, 2)
    hits = world.physics.raycast_many(origins, ways, 100)
    same = hits.entity == entities.ravel()
    assert (same.mean() > 0.995, len(np.unique(entities)) > 10) == (True, True)
    close(depth.ravel()[same & hits.hit], (hits.distance * -ways[:, 2])[same & hits.hit], 0.01)
    assert np.isinf(depth[entities == -1]).all()


def test_a_capture_has_a_skinned_mesh_where_it_is_posed(stage):
    hero = stage.world.spawn(load_once(MANNEQUIN), position=(0, -1, 0))
    stage.world.get(stage.world.find(hero, "hips"), eg.Transform).world_position += (0.5, 0, 3)
    assert stage.renderer.capture("entities")[24, [32, 48]].tolist() == [-1, stage.world.find(hero, "Body")]
    close(stage.renderer.capture("depth")[24, 48], 6.9, 0.1)


def test_billboards_face_the_camera_and_added_light_is_one_draw(stage):
    stage.add(quad(flat(BLUE)), position=(0, 0, -2))
    flame = eg.shapes.card((0.8, 0.2), material=flat((1, 0, 0, 0.25), alpha_mode="add", billboard="camera"))
    for z in range(3):
        stage.world.spawn(flame, position=(1.2, 0, z), rotation=turn((0, 1, 0), 90 * z))
    stage.shows({(0.9, 0): (0.75, 0, 1), (0.7, 0): BLUE, (0.9, 0.15): BLUE})
    assert stage.renderer.stats.draws == 2


def test_a_flame_has_one_colour_over_any_black_and_is_dimmed_only_by_what_is_before_it(stage):
    stage.environment.tone_mapping = True
    stage.add(quad(matt(BLACK)), position=(1, 0, -1))
    stage.add(quad(flat((4, 1.5, 0.3), alpha_mode="add")))
    close(*stage.at((-0.5, 0), (0.5, 0)), 0.005)
    stage.environment.tone_mapping = False
    for y, z in ((1, 0.5), (-1, -0.5)):
        stage.add(quad(flat((0, 0, 0, 0.9), alpha_mode="blend")), position=(0, y, z))
    stage.shows({(0, 0.5): (0.4, 0.15, 0.03), (0, -0.5): (1, 1, 0.3)})


def test_an_upright_billboard_does_not_lean_back(stage):
    stage.world.spawn(eg.shapes.card(1, material=flat(billboard="upright")))
    camera = stage.world.get(stage.camera, eg.Transform)
    camera.position = (5, 5 * 3**0.5, 0)
    camera.look_at((0, 0, 0))
    stage.shows({(0.45, 0.2): WHITE, (0, 0.3): BLACK})


def test_levels_of_detail_follow_the_share_of_the_screen(stage):
    """A quad of half side s has a sphere of 2 pi s^2, on a screen of 4."""
    levels = [(0.5, eg.MeshData([quad(flat(GREEN))])), (0.1, None)]
    entity = stage.add(eg.MeshData([quad(flat(RED))], lods=levels))
    for stage.world.get(entity, eg.Transform).scale, color in ((0.57, RED), (0.56, GREEN), (0.25, BLACK)):
        stage.shows(color)


def test_msft_lod_becomes_levels_in_the_space_of_the_finest(world):
    top = {
        "children": [1],
        "extensions": {"MSFT_lod": {"ids": [2]}},
        "extras": {"MSFT_screencoverage": [0.3, 0.01]},
    }
    gltf = Gltf(nodes=[top, {"mesh": 0, "scale": [2, 2, 2]}, {"mesh": 1}], scenes=[{"nodes": [0]}])
    gltf.mesh({})
    gltf.mesh({})
    (first, level), last = world.get(world.find(world.spawn(model := gltf.load()), node=1), eg.Mesh).data.lods
    assert (first, last, issues(model), len(esper.get_component(eg.Mesh))) == (0.3, (0.01, None), [], 1)
    close(level.primitives[0].positions, np.divide(TRIANGLE, 2))


@pytest.mark.parametrize(
    "shares", [[0.001, 0.5], [10**400], [], "half"], ids=["rising", "huge", "none", "text"]
)
def test_unusable_screen_coverages_are_reported(world, shares):
    top = {"mesh": 0, "extensions": {"MSFT_lod": {"ids": [1]}}, "extras": {"MSFT_screencoverage": shares}}
    gltf = Gltf(nodes=[top, {"mesh": 0}], scenes=[{"nodes": [0]}])
    gltf.mesh({})
    model = gltf.load()
    assert "MSFT_screencoverage needs" in str(model.report)
    assert [share for share, _ in world.get(world.find(world.spawn(model), node=0), eg.Mesh).data.lods] == [
        0.1
    ]


def test_morphing_instances_are_one_draw_with_their_own_shapes(stage):
    targets = [{"POSITION": np.tile((0, y, 0), (4, 1))} for y in range(-4, 5)]
    mesh = eg.MeshData([quad(flat(), targets=targets)])
    for x, target in ((-0.5, 0), (0.5, 7)):
        stage.world.get(stage.add(mesh, position=(x, 0, 0), scale=0.1), eg.Mesh).set_weight(target, 2)
    stage.shows({(-0.5, -0.8): WHITE, (0.5, 0.6): WHITE, (0.5, 0): BLACK})
    assert stage.renderer.stats.draws == 1
