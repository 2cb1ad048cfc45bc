"""Metallic-roughness materials and their textures. Colours are linear."""

from collections.abc import Sized
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from ecs_gltf.asset.frozen import Frozen, freeze_array
from ecs_gltf.asset.model.shader import Shader

AlphaMode = Literal["opaque", "mask", "blend", "add"]
Billboard = Literal["camera", "upright"]
Wrap = Literal["repeat", "clamp", "mirror"]
Filter = Literal["nearest", "linear"]
TEXTURE_ROLES = (
    *("base_color", "metallic_roughness", "normal", "occlusion", "emissive", "shade"),
    *("transmission", "clearcoat", "clearcoat_roughness", "clearcoat_normal"),
    *("sheen_color", "sheen_roughness", "specular", "specular_color"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextureSource(Frozen):
    """A texture's image: the `path` of its file, its encoded `data`, or its decoded `pixels`."""

    path: Path | None = None
    data: bytes | None = field(default=None, repr=False)
    pixels: Any = field(default=None, repr=False)  # (height, width, 3 or 4) bytes, top row first
    mime_type: str = ""
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path is not None:
            self._set(path=Path(self.path))
        if self.data is not None:
            self._set(data=bytes(self.data))
        if self.pixels is not None:
            pixels = np.asarray(self.pixels)
            if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
                found = f"{pixels.dtype} of {pixels.shape}"
                raise ValueError(f"TextureSource.pixels must be uint8 of shape (H, W, 3 or 4), not {found}")
            self._set(pixels=freeze_array(pixels, np.uint8))

    @property
    def is_empty(self) -> bool:
        """Whether the source has no image at all, as when its file is missing."""
        return self.path is None and self.data is None and self.pixels is None


@dataclass(frozen=True, eq=False)
class Texture(Frozen):
    """An image with its sampler and UV transform. UVs are scaled, then rotated (radians), then offset."""

    source: TextureSource
    _: KW_ONLY
    uv_set: int = 0
    offset: tuple[float, float] = (0.0, 0.0)
    rotation: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)
    wrap_u: Wrap = "repeat"
    wrap_v: Wrap = "repeat"
    mag_filter: Filter = "linear"
    min_filter: Filter = "linear"
    mip_filter: Filter | None = "linear"

    def __post_init__(self) -> None:
        if not isinstance(self.source, TextureSource):
            self._fail("source", "a TextureSource, such as TextureSource(path=...)")
        if not isinstance(self.uv_set, Integral) or self.uv_set < 0:
            self._fail("uv_set", "a whole number of at least 0")
        self._check_vector("offset", 2)
        self._check_vector("scale", 2)
        self._check_numbers("rotation")
        for name in ("wrap_u", "wrap_v"):
            self._check_choice(name, get_args(Wrap))
        for name in ("mag_filter", "min_filter", *(["mip_filter"] if self.mip_filter else [])):
            self._check_choice(name, get_args(Filter))


@dataclass(frozen=True, eq=False, kw_only=True)
class Material(Frozen):
    """A metallic-roughness material. The defaults are glTF's; each texture multiplies its factor."""

    base_color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # RGBA; an alpha that is left out is 1
    metallic: float = 1.0
    roughness: float = 1.0
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    emissive_strength: float = 1.0
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    base_color_texture: Texture | None = None
    metallic_roughness_texture: Texture | None = None
    normal_texture: Texture | None = None
    occlusion_texture: Texture | None = None
    emissive_texture: Texture | None = None
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False
    toon: bool = False  # MToon: a light gives the base colour or the shade colour, and no highlight
    shade_color: tuple[float, float, float] = (0.0, 0.0, 0.0)
    shade_texture: Texture | None = None
    shading_shift: float = 0.0  # added to the cosine to the light, so that more is lit
    shading_toony: float = 0.9  # from 0 for a smooth change between the two, to 1 for a hard edge
    ior: float = 1.5
    specular: float = 1.0  # the strength of a dielectric's reflection
    specular_color: tuple[float, float, float] = (1.0, 1.0, 1.0)
    transmission: float = 0.0  # the share of diffuse light that passes through, as through thin glass
    clearcoat: float = 0.0
    clearcoat_roughness: float = 0.0
    clearcoat_normal_scale: float = 1.0
    sheen_color: tuple[float, float, float] = (0.0, 0.0, 0.0)
    sheen_roughness: float = 0.0
    specular_texture: Texture | None = None
    specular_color_texture: Texture | None = None
    transmission_texture: Texture | None = None
    clearcoat_texture: Texture | None = None
    clearcoat_roughness_texture: Texture | None = None
    clearcoat_normal_texture: Texture | None = None
    sheen_color_texture: Texture | None = None
    sheen_roughness_texture: Texture | None = None
    billboard: Billboard | None = None  # turns the mesh's +Z to the camera, or with "upright" only about Y
    shader: Shader | None = None
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.base_color, Sized) and len(self.base_color) == 3:
            self._set(base_color=(*self.base_color, 1))
        self._check_vector("base_color", 4)
        self._check_vector("emissive", 3)
        self._check_vector("shade_color", 3)
        self._check_numbers("metallic", "roughness", "emissive_strength", "normal_scale")
        self._check_numbers("occlusion_strength", "alpha_cutoff", "shading_shift", "shading_toony")
        self._check_vector("specular_color", 3)
        self._check_vector("sheen_color", 3)
        self._check_numbers("ior", "specular", "transmission", "sheen_roughness")
        self._check_numbers("clearcoat", "clearcoat_roughness", "clearcoat_normal_scale")
        self._check_choice("alpha_mode", get_args(AlphaMode))
        if self.billboard is not None:
            self._check_choice("billboard", get_args(Billboard))
        for role in TEXTURE_ROLES:
            if not isinstance(getattr(self, f"{role}_texture"), Texture | None):
                self._fail(f"{role}_texture", "a Texture, such as Texture(TextureSource(path=...))")
        if not isinstance(self.shader, Shader | None):
            self._fail("shader", "a Shader")

    @property
    def _is_solid(self) -> bool:
        """Whether it casts a shadow, unless its primitive says otherwise."""
        is_glass = self.transmission > 0.5 and self.metallic < 1 and not self.transmission_texture
        return self.alpha_mode in ("opaque", "mask") and not is_glass and not self.billboard
