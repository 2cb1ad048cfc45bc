"""Khronos' test models, each looked at for the sign that it was made to show."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import close, load_once, shared

pytestmark = pytest.mark.usefixtures("opengl")


class Shot:
    """A model seen squarely from +Z, or from `side`."""

    def __init__(self, world, name, side=(0, 0, 1)):
        self.world, self.root = world, world.spawn(load_once(next(shared(f"assets/{name}").glob("*.gl*"))))
        world.environment.shadows, transform = False, eg.Transform(side)
        transform.look_at((0, 0, 0))
        esper.create_entity(transform, eg.Camera("orthographic", near=0))
        with eg.Renderer(world, size=(900, 700), samples=1) as renderer:
            world.view.frame()
            self.picture = renderer.capture().astype(int)

    def at(self, x, y, z=0):
        column, row = self.world.view.project((x, y, z))
        return self.picture[int(row), int(column)]

    def patch(self, low, high):
        (left, bottom), (right, top) = (map(int, self.world.view.project((*p, 0))) for p in (low, high))
        return self.picture[top:bottom, left:right].reshape(-1, 3)

    def box(self, name):
        return self.world.bounds(self.world.find(self.root, name))


def share(patch, channel):
    """Of the pixels, those that are plainly red (0) or green (1)."""
    return (patch[:, channel] > np.delete(patch, channel, axis=1).max(axis=1) + 60).mean()


def test_alpha_blend_mode(world):
    shot = Shot(world, "AlphaBlendModeTest")

    def stripes(x, y):  # They are cyan and yellow, on a bed of beige marble.
        patch = shot.patch((x - 0.3, y - 0.04), (x + 0.3, y + 0.04))
        return np.percentile(patch[:, 2] - patch[:, 0], 90)

    assert min(stripes(-3, y) for y in (0.3, 1.0, 1.75)) > 40
    assert stripes(-1.5, 0.3) > stripes(-1.5, 1.0) > stripes(-1.5, 1.75)
    for x, arrow in ((0, 1.47), (1.5, 1.07), (3, 0.67)):  # Each cutout ends at its green arrow.
        assert stripes(x, arrow - 0.12) > 40 > 0 > stripes(x, arrow + 0.12)
    for x in (-3, -1.3):  # Ticks, where the wrong mode would show crosses.
        label = shot.patch((x - 0.4, -0.08), (x + 0.4, 0.09))
        assert share(label, 1) > 0 == share(label, 0)


def test_negative_scale(world):
    shot = Shot(world, "NegativeScaleTest")
    for x in (0, 1.9, 3.83):
        for y in (1.52, 2.68):
            tile = shot.patch((x - 0.4, y - 0.4), (x + 0.4, y + 0.4))
            assert share(tile, 1) > 0.05
            assert share(tile, 0) == 0
    for y in (-1, -2.25, -3.5):  # A mirrored ball is lit as its neighbour is.
        for dx, dy in ((-0.3, 0.25), (0.3, -0.25), (0.25, 0.3)):
            close(shot.at(1 + dx, y + dy), shot.at(3 + dx, y + dy), 14)
    assert shot.at(2.75, -0.75).sum() > shot.at(3.3, -1.3).sum() + 100


def test_texture_transform(world):
    shot = Shot(world, "TextureTransformTest")
    green, blue, teal = (
        np.median(shot.patch((x - 0.4, 0.1), (x + 0.4, 1)), axis=0) > 100 for x in (-1.1, 0, 1.1)
    )
    assert [list(color) for color in (green, blue, teal)] == [[0, 1, 0], [0, 0, 1], [0, 1, 1]]
    for name, origin in (("Rotation", (-1.6, -0.05)), ("Scale", (-0.5, -0.05)), ("All", None)):
        marker = shot.box(f"{name} - Correct").center[:2]
        around = shot.patch(marker - 0.2, marker + 0.2)
        assert (around.max(axis=1) < 70).mean() > 0.02  # The arrow's black head is at the green tick.
        if origin:
            assert shot.at(*(marker + origin) / 2).max() < 70
            assert shot.at(*(shot.box(f"{name} - Not Supported").center[:2] * 3 + origin) / 4).min() > 120


def test_texture_coordinates(world):
    shot = Shot(world, "TextureCoordinateTest")
    colors = {(-1, 1): [1, 1, 0], (1, 1): [1, 0, 0], (-1, -1): [0, 0, 1], (1, -1): [0, 1, 0]}
    for corner, color in colors.items():
        outer, inner = (
            shot.patch(np.multiply(corner, d) - 0.1, np.multiply(corner, d) + 0.1) for d in (1.05, 0.4)
        )
        assert list(np.median(inner, axis=0) > 150) == color
        assert (
            (outer.max(axis=1) < 90).mean() > 0.2 > (inner.max(axis=1) < 90).mean()
        )  # Its chequered corner.


@pytest.mark.parametrize(
    ("name", "side", "color"),
    [
        ("X1", (1, 0, 0), [1, 0, 0]),
        ("X2", (-1, 0, 0), [0, 1, 1]),
        ("Y1", (0, 1, 0), [0, 1, 0]),
        ("Y2", (0, -1, 0), [1, 0, 1]),
        ("Z1", (0, 0, 1), [0, 0, 1]),
        ("Z2", (0, 0, -1), [1, 1, 0]),
    ],
)
def test_orientation(world, name, side, color):
    shot = Shot(world, "OrientationTest", side)
    middle, target = np.multiply(side, 5), shot.box(f"Target{name}").center
    for along in (0.1, 0.4, 0.65, 1):  # The arrow runs from the face's middle to the target of its colour.
        pixel = shot.at(*(middle + (target - middle) * along))
        assert list(pixel > 0.6 * pixel.max()) == color


def test_metal_rough_spheres(world):
    shot = Shot(world, "MetalRoughSpheresNoTextures")

    def ball(metal, rough):
        centre = np.array([rough, metal]) / 1000
        return shot.patch(centre - 0.00022, centre + 0.00022).mean(axis=1)

    def sharpness(metal, rough):
        centre = np.array([rough, metal]) / 1000
        return abs(
            np.diff([shot.at(centre[0] + 5e-5, centre[1] + y).mean() for y in np.arange(-15, 16) / 1e5])
        ).max()

    assert sharpness(6, 0) > 2 * sharpness(6, 3)  # A mirror shows the horizon.
    assert sharpness(6, 0) > 2 * sharpness(0, 0)  # Plastic hardly does.
    assert ball(0, 1).max() > ball(0, 6).max() + 20  # Smooth plastic has a highlight.
    assert np.median(ball(0, 0)) > np.median(ball(6, 0)) + 30  # Metal has no diffuse light.


def test_every_sample_shows_with_no_set_up(world):
    paths = [
        path
        for path in shared("assets").glob("*/*.gl*")
        if not path.parent.name.endswith(("Draco", "Meshopt"))
    ]
    world.environment.background, world.environment.bloom = (1, 0, 1), 0  # A glow would reach the edges.
    with eg.Renderer(world, size=(96, 96), samples=1) as renderer:
        for path in sorted(paths):
            world.spawn(load_once(path))
            for entity, _ in esper.get_component(eg.Camera):
                esper.remove_component(entity, eg.Camera)
            shown = (renderer.capture() != (255, 0, 255)).any(axis=2)
            assert shown.mean() > 0.003, path
            assert not shown[[0, -1]].any(), path
            esper.clear_database()
    assert len(paths) > 70
