"""Cameras and punctual lights. Both point along their node's -Z, and both are components."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from ecs_gltf.asset.frozen import Frozen, replaced_whole

Projection = Literal["perspective", "orthographic"]
LightType = Literal["directional", "point", "spot"]


@replaced_whole
@dataclass(frozen=True)
class Camera(Frozen):
    """A camera's projection. With no `far` it sees to infinity; with no `aspect` it takes the viewport's."""

    projection: Projection = "perspective"
    _: KW_ONLY
    fov: float = math.radians(50)  # vertical, in radians; perspective only
    height: float = 2.0  # of the view, in metres; orthographic only
    aspect: float | None = None
    near: float = 0.1
    far: float | None = None
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_choice("projection", get_args(Projection))
        self._check_numbers("fov", "height", "aspect", "far", positive=True)
        self._check_numbers("near", least=0, positive=self.projection == "perspective")
        if self.fov >= math.pi:
            self._fail("fov", "less than pi radians")
        if self.far is not None and self.far <= self.near:
            self._fail("far", "beyond near")


@replaced_whole
@dataclass(frozen=True)
class Light(Frozen):
    """A punctual light. `intensity` is in lux for a directional light, and otherwise in candela."""

    type: LightType = "point"
    _: KW_ONLY
    color: tuple[float, float, float] = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    inner_angle: float = 0.0  # radians from a spot light's axis to where falloff starts
    outer_angle: float = math.pi / 4  # radians from the axis to where falloff ends
    casts_shadow: bool = True
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_choice("type", get_args(LightType))
        self._check_vector("color", 3)
        self._check_numbers("intensity", "inner_angle", "outer_angle", least=0)
        self._check_numbers("range", positive=True)
