"""How much of an even sky glTF's specular lobe reflects, integrated once into a table."""

from functools import cache

import numpy as np

from ecs_gltf.arrays import Floats

_SIDE = 32
_RINGS = 32
_SPOKES = 8


@cache
def reflectance_table() -> Floats:
    """RGBA by roughness, then by the cosine of the view. A surface reflects `f0 * R + G`."""
    centres = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
    a2 = centres[:, None, None, None] ** 4
    nv = centres[:, None, None]
    # Half vectors that are spread as the microfacets are. The lobe is symmetric, so half a turn will do.
    share = ((np.arange(_RINGS, dtype=np.float32) + 0.5) / _RINGS)[:, None]
    around = (np.arange(_SPOKES, dtype=np.float32) + 0.5) / _SPOKES * np.float32(np.pi)
    nh = np.sqrt((1 - share) / (1 + (a2 - 1) * share))
    vh = np.maximum(np.sqrt(np.maximum(1 - nh**2, 0) * (1 - nv**2)) * np.cos(around) + nh * nv, 0)
    nl = np.maximum(2 * vh * nh - nv, 0)
    visibility = 1 / ((nl + np.sqrt(a2 + (1 - a2) * nl**2)) * (nv + np.sqrt(a2 + (1 - a2) * nv**2)))
    weight = 4 * visibility * nl * vh / nh
    grazing = (1 - vh) ** 5
    table = np.zeros((_SIDE, _SIDE, 4), np.float32)
    table[..., 0], table[..., 1] = (weight * (1 - grazing)).mean((2, 3)), (weight * grazing).mean((2, 3))
    return table
