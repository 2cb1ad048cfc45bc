"""The split-sum BRDF lookup table: how much of a uniform sky glTF's specular lobe reflects."""

from functools import cache

import numpy as np

from ecs_gltf.arrays import Doubles, Floats

_SIDE = 32
_RINGS = 32
_SPOKES = 8
SMOOTHEST_SHEEN = 0.07
_SHEEN_FIT = (
    (21.5473, 25.3245),
    (3.82987, 3.32435),
    (0.19823, 0.16801),
    (-1.9776, -1.27393),
    (-4.32054, -4.85967),
)


@cache
def reflectance_table() -> Floats:
    """Return the `(32, 32, 4)` RGBA table, indexed by roughness and then by N dot V.

    With R and G its first two channels, a surface reflects `f0 * R + G` of the sky's light. B is the share
    that a white sheen of that roughness reflects.
    """
    centres = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
    a2 = centres[:, None, None, None] ** 4
    nv = centres[:, None, None]
    # Importance-sample GGX half vectors. The lobe is symmetric, so half a turn of azimuth is enough.
    quantile = ((np.arange(_RINGS, dtype=np.float32) + 0.5) / _RINGS)[:, None]
    azimuth = (np.arange(_SPOKES, dtype=np.float32) + 0.5) / _SPOKES * np.float32(np.pi)
    nh = np.sqrt((1 - quantile) / (1 + (a2 - 1) * quantile))
    vh = np.maximum(np.sqrt(np.maximum(1 - nh**2, 0) * (1 - nv**2)) * np.cos(azimuth) + nh * nv, 0)
    nl = np.maximum(2 * vh * nh - nv, 0)
    visibility = 0.5 / (nv * np.sqrt(a2 + (1 - a2) * nl**2) + nl * np.sqrt(a2 + (1 - a2) * nv**2))
    weight = 4 * visibility * nl * vh / nh
    fresnel = (1 - vh) ** 5
    table = np.zeros((_SIDE, _SIDE, 4), np.float32)
    table[..., 0] = (weight * (1 - fresnel)).mean((2, 3))
    table[..., 1] = (weight * fresnel).mean((2, 3))
    table[..., 2] = _sheen_albedo(centres.astype(float))
    return table


def _sheen_albedo(centres: Doubles) -> Doubles:
    """Integrate the BRDF of KHR_materials_sheen over the sky, for each roughness and each N dot V."""
    alpha = np.maximum(centres, SMOOTHEST_SHEEN)[:, None, None, None] ** 2
    nv = centres[:, None, None]
    nl = centres[:, None]
    azimuth = (np.arange(_SPOKES) + 0.5) / _SPOKES * np.pi
    lv = np.sqrt((1 - nv**2) * (1 - nl**2)) * np.cos(azimuth) + nv * nl
    sine_squared = np.maximum(1 - (nv + nl) ** 2 / (2 + 2 * lv), 0)
    spread = (2 + 1 / alpha) * sine_squared ** (0.5 / alpha)  # times 2 pi, which is the sky's solid angle
    albedo: Doubles = (spread / ((1 + _masking(nv, alpha) + _masking(nl, alpha)) * 4 * nv)).mean((2, 3))
    return np.minimum(albedo, 1)


def _masking(cosine: Doubles, alpha: Doubles) -> Doubles:
    """Return Conty and Kulla's fit of a sheen's lambda."""
    a, b, c, d, e = (rough + (smooth - rough) * (1 - alpha) ** 2 for rough, smooth in _SHEEN_FIT)

    def fit(x: Doubles | float) -> Doubles:
        return a / (1 + b * x**c) + d * x + e

    return np.exp(np.where(cosine < 0.5, fit(cosine), 2 * fit(0.5) - fit(1 - cosine)))
