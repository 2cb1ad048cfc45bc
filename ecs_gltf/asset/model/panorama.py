"""`Panorama`: the light that comes from every direction."""

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.marks import shared

MAX_WIDTH = 4096


@shared
class Panorama:
    """An equirectangular picture of linear light, as `(height, width, 3)` pixels with the zenith first.

    Its middle lies along -Z, with +X to the right. `load_panorama` reads one from a file.
    """

    __slots__ = ("__weakref__", "name", "pixels")

    def __init__(self, pixels: ArrayLike, *, name: str = "") -> None:
        self.pixels = light = freeze_array(pixels, np.float32)
        self.name = name
        if light.shape[2:] != (3,) or not light.size or not (np.isfinite(light) & (light >= 0)).all():
            raise ValueError(
                f"a Panorama needs (H, W, 3) finite pixels of at least 0, and these are {light.shape}"
            )

    def __repr__(self) -> str:
        return f"<Panorama {self.name!r}>"

    def __deepcopy__(self, memo: object) -> "Panorama":
        return self
