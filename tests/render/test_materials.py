import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.render.support import (
    BLACK,
    BLUE,
    CORNERS,
    GREEN,
    RED,
    UVS,
    WHITE,
    Stage,
    flat,
    image,
    linear,
    matt,
    quad,
    reflected,
    texture,
)
from tests.support import close, turn

QUADRANTS = [[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]]
TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT = (-0.5, 0.5), (0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)
UPRIGHT = {TOP_LEFT: RED, TOP_RIGHT: GREEN, BOTTOM_LEFT: BLUE, BOTTOM_RIGHT: WHITE}


def test_output_is_srgb(stage):
    stage.add(quad(flat((0.5, 0.2, 0.002))))
    picture = stage.renderer.capture()
    assert (picture.shape, picture.dtype) == ((64, 64, 3), np.uint8)
    close(picture[32, 32], (188, 124, 7), 1)


def test_the_first_row_of_an_image_is_at_v_zero(stage):
    stage.add(quad(flat(base_color_texture=texture(QUADRANTS))))
    stage.shows(UPRIGHT)


def test_factor_texture_vertex_colour_and_tint_multiply_in_linear_light(stage):
    material = flat((0.9, 0.5, 1), base_color_texture=texture([[(188, 255, 124)]]))
    stage.add(quad(material, COLOR_0=[(1, 0.8, 0.9)] * 4), eg.Appearance(tint=(0.7, 1, 0.5)))
    stage.shows(np.multiply((0.9 * 0.7, 0.5 * 0.8, 0.9 * 0.5), linear((188, 255, 124))))


@pytest.mark.parametrize(("wrap", "colors"), [("repeat", "rgrg"), ("clamp", "rggg"), ("mirror", "rggr")])
def test_wrapping(stage, wrap, colors):
    stage.add(quad(flat(base_color_texture=texture(QUADRANTS[:1], wrap_u=wrap)), TEXCOORD_0=UVS * 2))
    stage.shows(
        {(x, 0): {"r": RED, "g": GREEN}[c] for x, c in zip((-0.75, -0.25, 0.25, 0.75), colors, strict=True)}
    )


def test_linear_magnification_blends_texels(stage):
    stage.add(quad(flat(base_color_texture=texture(QUADRANTS[:1], mag_filter="linear", min_filter="linear"))))
    stage.shows((0.5, 0.5, 0), 0.03)


@pytest.mark.parametrize(("mip_filter", "smooth"), [("linear", True), (None, False)])
def test_mipmaps_average_linear_light(stage, mip_filter, smooth):
    checks = np.indices((512, 512)).sum(axis=0) % 2 * 255
    stage.add(quad(flat(base_color_texture=texture(checks, mip_filter=mip_filter))))
    assert (abs(stage.at((0.3, 0.2)) - 0.5).max() < 0.02) == smooth


def test_texture_transform_as_in_the_extensions_own_example(stage):
    # "Only the lower left quadrant of the source image, rotated clockwise 90 degrees."
    sheet = np.zeros((4, 4, 3))
    sheet[2:, :2] = QUADRANTS
    turned = texture(sheet, offset=(0, 1), rotation=math.pi / 2, scale=(0.5, 0.5))
    stage.add(quad(flat(base_color_texture=turned)))
    stage.shows({TOP_RIGHT: RED, BOTTOM_RIGHT: GREEN, TOP_LEFT: BLUE, BOTTOM_LEFT: WHITE})


@pytest.mark.parametrize("uv_set", [1, 3])
def test_a_second_uv_set(stage, uv_set):
    material = matt(BLACK, emissive=WHITE, emissive_texture=texture(QUADRANTS, uv_set=uv_set))
    stage.add(quad(material, TEXCOORD_0=1 - UVS, **{f"TEXCOORD_{uv_set}": UVS}))
    stage.shows(UPRIGHT)


def test_sixteen_bit_grey_is_scaled_not_clipped(stage):
    stage.add(quad(flat(base_color_texture=eg.Texture(image([[188 * 257]], np.uint16)))))
    stage.shows(linear(188))


def test_emissive_strength(stage):
    stage.add(quad(matt(emissive=(0.1, 0.2, 0), emissive_strength=3, emissive_texture=texture([[188]]))))
    stage.shows(np.multiply((0.3, 0.6, 0), linear(188)))


@pytest.mark.parametrize(
    ("mode", "alpha", "expected"),
    [("opaque", 0.1, RED), ("mask", 0.29, BLUE), ("mask", 0.31, RED), ("blend", 0.25, (0.25, 0, 0.75))],
)
def test_alpha_modes(stage, mode, alpha, expected):
    stage.add(quad(flat((*RED, alpha), alpha_mode=mode, alpha_cutoff=0.3)), position=(0, 0, 1))
    stage.add(quad(flat(BLUE)))
    stage.shows(expected)


@pytest.mark.parametrize("seed", range(3))
def test_transparent_meshes_are_composited_from_far_to_near(stage, seed):
    random, colors = np.random.default_rng(seed), [RED, GREEN, BLUE]
    meshes = [eg.MeshData([quad(flat((*color, 0.5), alpha_mode="blend"))]) for color in colors]
    panes = [(*random.integers(-3, 4, 2) / 4, z, random.integers(3)) for z in random.permutation(30) / 4 - 3]
    for x, y, z, kind in panes:
        stage.add(meshes[kind], position=(x, y, z), scale=0.25)
    expected = {(x / 8, y / 8): np.zeros(3) for x in range(-7, 8, 2) for y in range(-7, 8, 2)}
    for x, y, _, kind in sorted(panes, key=lambda pane: pane[2]):
        for point in expected:
            if max(abs(point[0] - x), abs(point[1] - y)) < 0.25:
                expected[point] = (expected[point] + colors[kind]) / 2
    stage.shows(expected, 0.02)


def test_the_far_side_of_a_transparent_shell_is_drawn_first(stage):
    corners = np.vstack([CORNERS + np.array((0, 0, 1)), CORNERS[::-1]])
    material = flat((1, 1, 1, 0.5), alpha_mode="blend", double_sided=True)
    indices = [0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7]
    stage.add(
        eg.Primitive({"POSITION": corners, "COLOR_0": [RED] * 4 + [BLUE] * 4}, indices, material=material)
    )
    stage.shows({(0.3, 0.1): (0.5, 0, 0.25)})


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (-1, -1, 1)])
@pytest.mark.parametrize("double_sided", [False, True])
@pytest.mark.parametrize("without", [(), ("NORMAL",)])
def test_sides_and_mirrors(stage, scale, double_sided, without):
    mesh = eg.MeshData([quad(matt(double_sided=double_sided), without=without)])
    stage.add(mesh, position=(-1, 0, 0), scale=scale)
    stage.add(mesh, position=(1, 0, 0), scale=scale, rotation=turn((0, 1, 0), 180))
    stage.light(eg.Light("directional", intensity=2), (1, 0, 1))
    lit = 2 * reflected(WHITE, 0, 1, (1, 0, 1))
    stage.shows({(-0.5, 0): lit, (0.5, 0): lit * double_sided})


def test_normals_stay_perpendicular_under_uneven_scale(stage):
    slope = CORNERS + np.outer(CORNERS[:, 0], (0, 0, -1))
    stage.add(quad(matt(), POSITION=slope, NORMAL=[(0.5**0.5, 0, 0.5**0.5)] * 4), scale=(3, 1, 1))
    stage.light(eg.Light("directional", intensity=2), (-1, 0, 1))
    stage.shows(2 * reflected(WHITE, 0, 1, (-1, 0, 1), normal=(1, 0, 3)))


@pytest.mark.parametrize("tangents", [False, True])
@pytest.mark.parametrize("case", ["plain", "mirrored node", "mirrored uv", "from behind"])
def test_normal_maps(stage, tangents, case):
    # Red is to the right in the image, and green is up.
    normal, texel = np.array([0.36, 0.48, 0.8]) * (0.5, 0.5, 1), np.round(np.array([0.68, 0.74, 0.9]) * 255)
    uvs, tangent, placing = UVS, (1, 0, 0, 1), {}
    if case == "mirrored node":
        placing, normal = {"scale": (-1, 1, 1)}, normal * (-1, 1, 1)
    elif case == "mirrored uv":
        uvs, tangent, normal = UVS * (-1, 1), (-1, 0, 0, -1), normal * (-1, 1, 1)
    elif case == "from behind":  # Turned half round, and then reversed as glTF says.
        placing, normal = {"rotation": turn((0, 1, 0), 180)}, normal * (1, -1, 1)
    material = matt(normal_texture=texture([[texel]]), normal_scale=0.5, double_sided=True)
    stage.add(quad(material, TEXCOORD_0=uvs, **({"TANGENT": [tangent] * 4} if tangents else {})), **placing)
    stage.light(eg.Light("directional", intensity=2), (2, 1, 2))
    stage.shows(2 * reflected(WHITE, 0, 1, (2, 1, 2), normal=normal), 0.015)


@pytest.mark.parametrize("layout", ["one image", "two images", "two sizes", "two mappings", "no occlusion"])
def test_occlusion_roughness_and_metalness(stage, layout):
    rest = texture([[(51, 153, 204)]])
    occlusion = {
        "one image": rest,
        "two images": texture([[(51, 0, 0)]]),
        "two sizes": texture([[51, 51]]),
        "two mappings": texture([[(51, 0, 0)]], offset=(0.5, 0)),
        "no occlusion": None,
    }[layout]
    material = eg.Material(
        metallic_roughness_texture=rest, occlusion_texture=occlusion, occlusion_strength=0.5
    )
    prefab = eg.Prefab(eg.ModelAsset(nodes=[eg.Node(mesh=0)], meshes=[eg.MeshData([quad(material)])]))
    assert stage.renderer.upload(prefab).textures == 1 + (layout in ("two sizes", "two mappings"))
    stage.world.spawn(prefab)
    stage.environment.sky = stage.environment.horizon = stage.environment.ground = (0.5, 0.5, 0.5)
    stage.environment.ambient = 1
    stage.light(eg.Light("directional"), (1, 0, 2))
    stage.shows(reflected(WHITE, 0.8, 0.6, (1, 0, 2)) + 0.5 * (0.6 if occlusion else 1), 0.02)


def test_an_occlusion_texture_alone_leaves_roughness_and_metalness(stage):
    stage.add(quad(eg.Material(roughness=0.6, occlusion_texture=texture([[(0, 0, 0)]]))))
    stage.light(eg.Light("directional"), (1, 0, 2))
    stage.shows(reflected(WHITE, 1, 0.6, (1, 0, 2)))


@pytest.mark.parametrize(
    ("mode", "lit"),
    [("points", "c"), ("lines", "clr"), ("line_strip", "clrb"), ("line_loop", "clrbt")],
)
def test_points_and_lines_with_no_normals_are_unlit(stage, mode, lit):
    edge = 0.5 + 1 / 64  # the middle of a pixel
    stage.add(eg.Primitive({"POSITION": CORNERS * edge}, mode=mode, material=matt(RED, emissive=BLUE)))
    places = {"l": (-edge, 0), "r": (edge, 0), "b": (0, -edge), "t": (0, edge), "middle": (0, 0)}
    stage.shows({place: (1, 0, 1) if name in set(lit) else BLACK for name, place in places.items()})
    if mode == "points":
        stage.shows({(edge, edge): (1, 0, 1)})


@pytest.mark.parametrize(
    ("mode", "order"), [("triangle_strip", [0, 1, 3, 2]), ("triangle_fan", [0, 1, 2, 3])]
)
def test_strips_and_fans(stage, mode, order):
    stage.add(eg.Primitive({"POSITION": CORNERS[order]}, mode=mode, material=flat()))
    assert stage.renderer.capture().min() == 255


def test_morphed_colours_uvs_and_normals(stage):
    target = {"COLOR_0": [(-1, 0, 0)] * 4, "TEXCOORD_0": [(1, 0)] * 4, "NORMAL": [(2, 0, 0)] * 4}
    material = matt(base_color_texture=texture([[(0, 0, 0), (255, 255, 0)]]))
    entity = stage.add(quad(material, COLOR_0=[WHITE] * 4, targets=[target]))
    stage.world.get(entity, eg.Mesh).weights = [0.5]
    stage.light(eg.Light("directional", intensity=2))
    stage.shows({(-0.5, 0): 2 * reflected((0.5, 1, 0), 0, 1, (0, 0, 1), normal=(1, 0, 1))})


def test_a_morphed_colour_is_clamped_once_all_targets_are_added(stage):
    targets = [{"COLOR_0": [offset] * 4} for offset in ((-1, 1, -1), (1, 1, 0))]
    entity = stage.add(quad(flat((1, 0.25, 1)), COLOR_0=[(0.5, 0.5, 0.5)] * 4, targets=targets))
    stage.world.get(entity, eg.Mesh).weights = [1, 1]
    stage.shows((0.5, 0.25, 0))


@pytest.mark.parametrize(("samples", "smooth"), [(1, False), (4, True)])
def test_anti_aliasing(opengl, world, samples, smooth):
    stage = Stage(world, samples=samples)
    stage.add(quad(flat()), scale=0.5, rotation=turn((0, 0, 1), 20))
    with stage.renderer:
        picture = linear(stage.renderer.capture())
    assert ((picture > 0.1) & (picture < 0.9)).any() == smooth
    close(picture.mean(), 0.25, 0.015)


def test_an_expression_recolours_its_own_instance_only(stage):
    skin = flat((0.2, 0.2, 0.2), name="skin")
    model = eg.Prefab(
        eg.ModelAsset(nodes=[eg.Node(mesh=0)], meshes=[eg.MeshData([quad(skin)])], materials=[skin])
    )
    blush = eg.Expressions({"blush": eg.Expression(materials=[("skin", "base_color", (1, 0, 0.2, 1))])})
    stage.world.spawn(model, blush, position=(-1, 0, 0))
    stage.world.spawn(model, position=(1, 0, 0))
    for weight, color in ((0.5, (0.6, 0.1, 0.2)), (0, 0.2)):
        blush["blush"] = weight
        stage.world.step(0)
        stage.shows({(-0.5, 0): color, (0.5, 0): 0.2})
