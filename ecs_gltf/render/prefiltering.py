"""Blurs a panorama for each roughness, and finds its sun.

It is the split sum of Karis, "Real Shading in Unreal Engine 4", 2013, but worked out exactly: along each
circle of latitude a blur is a convolution, which an FFT does quickly.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset.model.panorama import MAX_WIDTH, Panorama

# The level of width w has GGX's alpha = (ROUGHEST_WIDTH / w) ** FALLOFF. At 1 that is diffuse light.
ROUGHEST_WIDTH = 32
FALLOFF = 1.6
_WORKING_WIDTH = 256  # Wider levels are only averaged down.
_SUN_RADIUS = np.radians(5)
_SUN_CONTRAST = 20  # times the sky's mean, at the least
_BRIGHTEST = 6e4  # that half floats hold


class Sky(NamedTuple):
    """A panorama as mip levels. Only the first still has the sun, which shines as a light."""

    levels: list[Floats]
    to_sun: Doubles
    sun_color: Doubles


_skies = WeakKeyDictionary[Panorama, Sky]()


def prefiltered(panorama: Panorama) -> Sky:
    if panorama not in _skies:
        width = int(np.clip(2 ** np.ceil(np.log2(panorama.pixels.shape[1])), 2 * _WORKING_WIDTH, MAX_WIDTH))
        levels = [_resized(panorama.pixels, width)]
        rest, to_sun, sun_color = _without_sun(_resized(levels[0], width // 2))
        while (width := width // 2) > _WORKING_WIDTH:
            levels.append(rest := _resized(rest, width))
        rest = _resized(rest, _WORKING_WIDTH)
        levels += [_blurred(rest, width) for width in (256, 128, 64, ROUGHEST_WIDTH)]
        _skies[panorama] = Sky([np.minimum(level, _BRIGHTEST) for level in levels], to_sun, sun_color)
    return _skies[panorama]


def _resized(pixels: Floats, width: int) -> Floats:
    from PIL import Image  # A game that never draws does without it.

    way = Image.Resampling.BOX if width <= pixels.shape[1] else Image.Resampling.BILINEAR
    return np.dstack(
        [
            np.asarray(Image.fromarray(one).resize((width, width // 2), way))
            for one in pixels.transpose(2, 0, 1)
        ]
    )


def _angles(count: int, span: float) -> Doubles:
    return (np.arange(count) + 0.5) / count * span


def _without_sun(pixels: Floats) -> tuple[Floats, Doubles, Doubles]:
    """Return a picture without its brightest spot, if that stands out; and its direction and illuminance."""
    height, width, _ = pixels.shape
    down = _angles(height, np.pi)[:, None]
    around = _angles(width, 2 * np.pi) - np.pi
    ways = np.dstack(
        np.broadcast_arrays(np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around))
    )
    solid_angles = np.sin(down) * 2 * np.pi**2 / (width * height)
    brightness = pixels.max(axis=2)
    ceiling = (
        _SUN_CONTRAST
        * (np.minimum(brightness, np.percentile(brightness, 99.5)) * solid_angles).sum()
        / (4 * np.pi)
    )
    spot = (ways @ ways.reshape(-1, 3)[brightness.argmax()] > np.cos(_SUN_RADIUS)) & (brightness > ceiling)
    if not spot.any():
        return pixels, np.array([0.0, 1, 0]), np.zeros(3)
    rest = pixels.copy()
    rest[spot] *= (ceiling / brightness[spot])[:, None]
    light = ((pixels - rest) * solid_angles[..., None])[spot]
    to_sun = light.sum(axis=1) @ ways[spot]
    return rest, to_sun / np.linalg.norm(to_sun), light.sum(axis=0)


def _blurred(pixels: Floats, width: int) -> Floats:
    """Return the level of a width: a mean for each direction, weighted by GGX's lobe as seen head-on."""
    alpha_squared = (ROUGHEST_WIDTH / width) ** (2 * FALLOFF)
    rows, columns, _ = pixels.shape
    step = columns // width
    here = _angles(width // 2, np.pi)[:, None, None]
    there = _angles(rows, np.pi)[:, None]
    apart = (np.arange(columns) + (step - 1) / 2) * 2 * np.pi / columns
    cosines = np.cos(here) * np.cos(there) + np.sin(here) * np.sin(there) * np.cos(apart)
    weights = np.maximum(cosines, 0) * np.sin(there) / ((1 + cosines) / 2 * (alpha_squared - 1) + 1) ** 2
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    spectrum = np.einsum("ork,rkc->okc", np.fft.rfft(weights), np.fft.rfft(pixels.astype(float), axis=1))
    blurred: Floats = np.maximum(np.fft.irfft(spectrum, axis=1)[:, ::step], 0).astype(np.float32)
    return blurred
