"""The uniforms of a user's `Shader`."""

import math
import re
from collections.abc import Callable
from ctypes import POINTER
from typing import Any, NamedTuple

import numpy as np
from pyglet import gl

from ecs_gltf.asset.model.material import Texture
from ecs_gltf.asset.model.shader import Shader
from ecs_gltf.errors import GraphicsError, suggest
from ecs_gltf.render.gl.device import USER_UNITS
from ecs_gltf.render.gl.program import Program, Variable


class GlslType(NamedTuple):
    """A scalar, vector or matrix type of GLSL, and how to set a uniform of that type."""

    setter: str  # the name of a glUniform function
    component_type: Any  # a ctypes type
    shape: tuple[int, ...]


_SCALARS = {
    "FLOAT": ("f", gl.GLfloat),
    "INT": ("i", gl.GLint),
    "BOOL": ("i", gl.GLint),
    "UNSIGNED_INT": ("ui", gl.GLuint),
}
# Keyed by OpenGL's type enum, such as GL_FLOAT_VEC3.
TYPES = {
    getattr(gl, f"GL_{name}_VEC{n}" if n > 1 else f"GL_{name}"): GlslType(
        f"glUniform{n}{letter}v", component_type, (n,)
    )
    for name, (letter, component_type) in _SCALARS.items()
    for n in (1, 2, 3, 4)
} | {
    getattr(gl, f"GL_FLOAT_MAT{n}"): GlslType(f"glUniformMatrix{n}fv", gl.GLfloat, (n, n)) for n in (2, 3, 4)
}


def set_uniforms(program: Program, shader: Shader, bind: Callable[[int, Texture], None], label: str) -> None:
    """Check and set a user shader's uniforms on the program in use.

    `bind` binds a texture to a texture unit, and `label` names the material in errors.
    """
    unit = USER_UNITS.start
    for name in program.user_samplers - shader.uniforms.keys():
        raise GraphicsError(f"uniform {name!r} of {label} needs a Texture in the Shader's uniforms")
    for name, value in shader.uniforms.items():
        variable = program.uniforms.get(name)
        what = f"uniform {name!r} of {label}"
        if name.endswith("]"):
            raise GraphicsError(f"{what} is part of an array: give the whole array, under its own name")
        if variable is None:  # The compiler removes unused uniforms.
            identifiers = re.findall(r"\w+", f"{shader.vertex} {shader.fragment}")
            if re.split(r"[.\[]", name)[0] not in identifiers:
                raise GraphicsError(f"{what} is not in its shader. {suggest(name, identifiers)}")
        elif variable.type != gl.GL_SAMPLER_2D:
            _set_numbers(variable, value, what)
        elif not isinstance(value, Texture):
            raise GraphicsError(f"{what} must be a Texture, not {value!r}")
        elif unit not in USER_UNITS:
            raise GraphicsError(f"{what} is one too many: a Shader can have {len(USER_UNITS)} textures")
        else:
            bind(unit, value)
            gl.glUniform1i(variable.location, unit)
            unit += 1


def _set_numbers(variable: Variable, value: object, what: str) -> None:
    if variable.type not in TYPES:
        raise GraphicsError(f"{what} must be a number, a vector, a square matrix or a sampler2D")
    setter, component_type, shape = TYPES[variable.type]
    try:
        numbers = np.array(value, np.float64).astype(component_type, order="C").reshape(-1, *shape)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    # The compiler also shortens an array to the part that is read.
    if not len(numbers) or (len(numbers) > 1 and not variable.is_array) or value is None:
        raise GraphicsError(f"{what} takes {math.prod(shape)} numbers, not {value!r}")
    row_major = [gl.GL_TRUE] if len(shape) == 2 else []
    count = min(len(numbers), variable.length)
    getattr(gl, setter)(variable.location, count, *row_major, numbers.ctypes.data_as(POINTER(component_type)))
