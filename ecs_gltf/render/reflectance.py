"""The split-sum BRDF lookup table: how much of a uniform sky glTF's specular lobe reflects."""

from functools import cache

import numpy as np

from ecs_gltf.arrays import Floats

_SIDE = 32
_RINGS = 32
_SPOKES = 8


@cache
def reflectance_table() -> Floats:
    """Return the `(32, 32, 4)` RGBA table, indexed by roughness and then by N dot V.

    With R and G its first two channels, a surface reflects `f0 * R + G` of the sky's light.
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
    visibility = 1 / ((nl + np.sqrt(a2 + (1 - a2) * nl**2)) * (nv + np.sqrt(a2 + (1 - a2) * nv**2)))
    weight = 4 * visibility * nl * vh / nh
    fresnel = (1 - vh) ** 5
    table = np.zeros((_SIDE, _SIDE, 4), np.float32)
    table[..., 0] = (weight * (1 - fresnel)).mean((2, 3))
    table[..., 1] = (weight * fresnel).mean((2, 3))
    return table
