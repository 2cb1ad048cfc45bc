"""The material extensions, against the formulas of their specifications."""

import json

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.render.tangents import with_tangents
from tests.render.support import BLUE, flat, linear, matt, quad, reflected, texture, unit
from tests.support import Gltf, close, load_once, node, shared

ORANGE = np.array((0.8, 0.4, 0.1))
UP = np.array((0, 0, 1.0))
NORMAL = unit((0, 1.2, 1))
LIGHT = unit((0.5, 1.5, 0.2))


def lobe(roughness, light=LIGHT, normal=NORMAL):
    return reflected((1, 1, 1), 1, roughness, light, normal)


def show(stage, material, light=LIGHT):
    stage.add(quad(material, NORMAL=np.tile(NORMAL, (4, 1))))
    stage.light(eg.Light("directional"), light)
    stage.environment.shadows = False


@pytest.mark.parametrize(
    ("ior", "weight", "tint"), [(2.4, 1, (1, 1, 1)), (1.5, 0.5, (9, 3, 0)), (0, 1, (1, 1, 1))]
)
def test_ior_and_specular(stage, ior, weight, tint):
    show(stage, matt(ORANGE, roughness=0.6, ior=ior, specular=weight, specular_color=tint))
    f0 = np.minimum(((ior - 1) / (ior + 1)) ** 2 * np.array(tint), 1)
    fresnel = f0 + (1 - f0) * (1 - UP @ unit(UP + LIGHT)) ** 5
    stage.shows(
        (1 - weight * fresnel.max()) * ORANGE / np.pi * (NORMAL @ LIGHT) + weight * fresnel * lobe(0.6), 0.005
    )


def test_a_clearcoat_lies_over_the_base_and_its_glow(stage):
    maps = {
        "clearcoat_texture": texture([[(204, 0, 0)]]),
        "clearcoat_roughness_texture": texture([[(0, 51, 0)]]),
    }
    show(
        stage,
        matt(ORANGE, emissive=(0, 0, 0.2), clearcoat=1, clearcoat_roughness=1, **maps),
        light := unit((0.05, 1, -0.15)),
    )
    share = 0.8 * (0.04 + 0.96 * (1 - NORMAL[2]) ** 5)
    base = reflected(ORANGE, 0, 1, light, NORMAL) + np.array((0, 0, 0.2))
    assert share * lobe(0.2, light)[0] > 0.1
    stage.shows(base * (1 - share) + share * lobe(0.2, light), 0.012)


def charlie(roughness, normal, view, lights):
    alpha = roughness**2
    fit = np.array(
        [
            (21.5473, 25.3245),
            (3.82987, 3.32435),
            (0.19823, 0.16801),
            (-1.9776, -1.27393),
            (-4.32054, -4.85967),
        ]
    )
    a, b, c, d, e = fit @ (1 - (1 - alpha) ** 2, (1 - alpha) ** 2)

    def lambda_(x):
        low, half, high = (a / (1 + b * y**c) + d * y + e for y in (x, 0.5, 1 - x))
        return np.exp(np.where(x < 0.5, low, 2 * half - high))

    halves = (lights + view) / np.linalg.norm(lights + view, axis=-1, keepdims=True)
    spread = (2 + 1 / alpha) * (1 - (halves @ normal) ** 2) ** (0.5 / alpha) / (2 * np.pi)
    return spread / (
        (1 + lambda_(normal @ view) + lambda_(lights @ normal)) * 4 * (normal @ view) * (lights @ normal)
    )


def test_sheen(stage):
    show(stage, matt(ORANGE, sheen_color=(0, 0.5, 1), sheen_roughness=0.8), light := unit((1, 0.3, 0.5)))
    sky = np.random.default_rng(0).normal(size=(200_000, 3))
    sky = abs(sky * (0, 0, 1)) + sky * (1, 1, 0)
    sky /= np.linalg.norm(sky, axis=1, keepdims=True)
    views = [np.array([np.sqrt(1 - cosine**2), 0, cosine]) for cosine in (NORMAL @ UP, NORMAL @ light)]
    albedo = max((charlie(0.8, UP, view, sky) * sky[:, 2]).mean() * 2 * np.pi for view in views)
    sheen = np.multiply((0, 0.5, 1), charlie(0.8, NORMAL, UP, light) * (NORMAL @ light))
    stage.shows(reflected(ORANGE, 0, 1, light, NORMAL) * (1 - albedo) + sheen, 0.004)


def test_glass_tints_what_is_behind_it_and_rough_glass_blurs_that(stage):
    stage.add(quad(flat()), position=(1, 0, -1))
    stage.add(quad(flat(BLUE)), position=(-1, 0, -1))
    pane = stage.add(quad(matt(ORANGE, transmission=0.75, roughness=0)), eg.Appearance())
    stage.shows({(0.05, 0): 0.72 * ORANGE, (-0.05, 0): 0.72 * ORANGE * BLUE})
    stage.world.get(pane, eg.Appearance).material = matt(ORANGE, transmission=1, roughness=0.7)
    left, right = stage.at((-0.05, 0), (0.05, 0))[:, 0]
    assert 0.2 < left < right < 0.6


LAYERS = [{}, {"metallic": 1}, {"clearcoat": 1}, {"sheen_color": (1, 1, 1), "sheen_roughness": 0.5}]


@pytest.mark.parametrize("layer", [*LAYERS, {"transmission": 1}, {"ior": 2.5, "specular": 0.7}], ids=str)
def test_a_white_furnace_gains_no_energy_and_loses_none(stage, layer):
    environment = stage.environment
    environment.panorama = eg.Panorama(np.tile(ORANGE, (8, 16, 1)))
    environment.ambient, environment.background, environment.sun_color = 1, None, (1, 1, 1)
    for x, roughness in zip((-0.6, 0, 0.6), (0, 0.4, 1), strict=True):
        ball = eg.shapes.sphere(0.28, material=matt(roughness=roughness, **layer), solid=False)
        stage.world.spawn(ball, position=(x, 0, 0))
    close(linear(stage.renderer.capture()) - ORANGE, 0, 0.02)


def test_the_extensions_are_read_with_their_textures():
    gltf = Gltf(images=[{"uri": "data:image/png;base64,AAAA"}], textures=[{"source": 0}])
    moved = {
        "index": 0,
        "scale": 2,
        "texCoord": 1,
        "extensions": {"KHR_texture_transform": {"offset": [1, 2]}},
    }
    extensions = {
        "KHR_materials_clearcoat": {"clearcoatFactor": 0.1, "clearcoatNormalTexture": moved},
        "KHR_materials_ior": {"ior": 1.33},
        "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 1], "sheenRoughnessFactor": 0.3},
        "KHR_materials_specular": {"specularFactor": 0.4},
        "KHR_materials_transmission": {"transmissionFactor": 0.5},
    }
    gltf.json |= {"materials": [{"extensions": extensions}], "extensionsRequired": [*extensions]}
    (m,) = gltf.load(strict=True).asset.materials
    assert (m.clearcoat, m.ior, m.sheen_color, m.sheen_roughness) == (0.1, 1.33, (1, 0, 1), 0.3)
    assert (m.specular, m.transmission, m.clearcoat_normal_scale) == (0.4, 0.5, 2)
    assert (m.clearcoat_normal_texture.uv_set, m.clearcoat_normal_texture.offset) == (1, (1, 2))


MIKKTSPACE = """
const [position, normal, uv] = JSON.parse(require("fs").readFileSync(0)).map((one) => new Float32Array(one));
process.stdout.write(Buffer.from(require("mikktspace").generateTangents(position, normal, uv).buffer));
"""


@pytest.mark.parametrize(
    "path",
    [
        "outside/looks/NormalTangentTest.glb",
        "assets/CesiumMan/CesiumMan.glb",
        "outside/looks/ClearCoatTest.glb",
    ],
)
def test_tangents_are_mikktspaces(path):
    primitive = load_once(shared(path)).asset.meshes[0].primitives[0]
    corners = [
        primitive.attributes[name][primitive.triangles].ravel()
        for name in ("POSITION", "NORMAL", "TEXCOORD_0")
    ]
    expected = np.frombuffer(
        node(MIKKTSPACE, data=json.dumps([*map(np.ndarray.tolist, corners)]).encode()), "f4"
    )
    made = with_tangents(primitive, 0)
    close(made.positions[made.triangles].ravel(), corners[0])
    # The package's README says to turn w over for glTF.
    close(made.attributes["TANGENT"][made.indices], expected.reshape(-1, 4) * (1, 1, 1, -1), 2e-3)
