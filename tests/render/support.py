"""A stage on which a pixel's colour can be worked out by hand."""

import io

import esper
import numpy as np
from PIL import Image

import ecs_gltf as eg
from tests.support import close

SIDE = 64
RED, GREEN, BLUE, WHITE, BLACK = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 0, 0)
CORNERS = np.array([(-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)], float)
UVS = np.array([(0, 0), (0, 1), (1, 1), (1, 0)], float)
FACING = np.tile((0, 0, 1.0), (4, 1))


class Stage:
    """Looks down -Z at x and y from -1 to 1, with no light, no tone mapping and a black background."""

    def __init__(self, world, **options):
        self.world, self.environment = world, world.environment
        self.renderer = eg.Renderer(world, **{"size": (SIDE, SIDE), "samples": 1, **options})
        self.environment.background = self.environment.sun_color = BLACK
        self.environment.ambient, self.environment.tone_mapping, self.environment.exposure = 0, False, 1
        self.environment.bloom = 0
        self.camera = esper.create_entity(eg.Transform((0, 0, 10)), eg.Camera("orthographic", far=30))

    def add(self, mesh, *more, **placing):
        mesh = eg.MeshData([mesh]) if isinstance(mesh, eg.Primitive) else mesh
        return esper.create_entity(eg.Mesh(mesh), eg.Transform(**placing), *more)

    def light(self, light, position=(0, 0, 5), at=(0, 0, 0)):
        transform = eg.Transform(position)
        transform.look_at(at)
        return esper.create_entity(light, transform)

    def at(self, *points):
        """The linear colours at points `(x, y)` of the stage."""
        picture = linear(self.renderer.capture())
        return np.array([picture[int((1 - y) / 2 * SIDE), int((1 + x) / 2 * SIDE)] for x, y in points])

    def shows(self, expected, tolerance=0.01):
        """`expected` is a colour for the middle, or colours by point."""
        expected = expected if isinstance(expected, dict) else {(0, 0): expected}
        close(self.at(*expected), np.array([np.broadcast_to(c, 3) for c in expected.values()]), tolerance)


def linear(pixels):
    """IEC 61966-2-1."""
    encoded = np.asarray(pixels) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def quad(material=None, *, without=(), targets=(), **attributes):
    attributes = {"POSITION": CORNERS, "NORMAL": FACING, "TEXCOORD_0": UVS, **attributes}
    kept = {name: values for name, values in attributes.items() if name not in without}
    return eg.Primitive(kept, [0, 1, 2, 0, 2, 3], material=material, targets=targets)


def flat(color=WHITE, **more):
    return eg.Material(base_color=color, unlit=True, **more)


def matt(color=WHITE, **more):
    return eg.Material(base_color=color, **{"metallic": 0, **more})


def image(rows, dtype=np.uint8):
    data = io.BytesIO()
    Image.fromarray(np.array(rows, dtype)).save(data, "PNG")
    return eg.TextureSource(data=data.getvalue())


def texture(rows, **more):
    sharp = {"mag_filter": "nearest", "min_filter": "nearest", "mip_filter": None}
    return eg.Texture(image(rows), **{**sharp, **more})


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector))


def reflected(color, metallic, roughness, to_light, normal=(0, 0, 1), to_eye=(0, 0, 1)):
    """Radiance for one lux, by the sample implementation in appendix B of the glTF specification."""
    n, v, light = unit(normal), unit(to_eye), unit(to_light)
    h, alpha, color = unit(v + light), roughness**2, np.array(color, float)
    f0 = 0.04 * (1 - metallic) + color * metallic
    fresnel = f0 + (1 - f0) * (1 - abs(v @ h)) ** 5
    spread = alpha**2 / (np.pi * ((n @ h) ** 2 * (alpha**2 - 1) + 1) ** 2)
    lambdas = [(np.sqrt(1 + alpha**2 * (1 / c**2 - 1)) - 1) / 2 for c in (n @ light, n @ v)]
    masking = 1 / (1 + sum(lambdas))
    specular = fresnel * spread * masking / (4 * (n @ light) * (n @ v))
    dielectric_fresnel = 0.04 + 0.96 * (1 - abs(v @ h)) ** 5
    return ((1 - dielectric_fresnel) * color * (1 - metallic) / np.pi + specular) * (n @ light)
