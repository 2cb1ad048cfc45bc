"""Shader compilation, without pyglet's class, which cannot describe buffer textures or shadow samplers."""

import ctypes
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from pyglet import gl

from ecs_gltf.errors import GraphicsError
from ecs_gltf.kernels.render import clusters
from ecs_gltf.kernels.render.culling import FACE_SPREAD
from ecs_gltf.render import cascades, lamp_shadows, prefiltering, reflectance
from ecs_gltf.render.frame import VIEWS
from ecs_gltf.render.gl.device import MATERIAL_UNITS, Block, Device, Unit

_STAGES = {"vertex": gl.GL_VERTEX_SHADER, "fragment": gl.GL_FRAGMENT_SHADER, "compute": gl.GL_COMPUTE_SHADER}
_UNITS = {f"eg_{unit.name.lower()}": int(unit) for unit in Unit} | {
    f"eg_map{at}": at for at in MATERIAL_UNITS
}
_BUILT_IN_LINES = 10_000  # Built-in code is numbered from here, so that a user's lines count from 1.
_CONSTANTS = {
    "VIEWS": VIEWS,
    "CASCADES": cascades.CASCADES,
    "CLUSTERS": f"ivec3({clusters.COLUMNS}, {clusters.ROWS}, {clusters.SLICES})",
    "FACE_SPREAD": FACE_SPREAD,
    "FACE_TEXEL": lamp_shadows.FACE_TEXEL,
    "TILES_ACROSS": lamp_shadows.TILES_ACROSS,
    "NEAR_SHARE": lamp_shadows.NEAR_SHARE,
    "ROUGHEST_WIDTH": float(prefiltering.ROUGHEST_WIDTH),
    "FALLOFF": prefiltering.FALLOFF,
    "SMOOTHEST_SHEEN": reflectance.SMOOTHEST_SHEEN,
}


class Variable(NamedTuple):
    """An active uniform or attribute of a linked program."""

    location: int
    type: int
    length: int
    is_array: bool


def source(name: str, defines: Mapping[str, object] | None = None, user: str = "") -> str:
    """Return the full GLSL of a file in `shaders/`, with its defines added and its includes expanded.

    `user` is the code that replaces `#include user`.
    """

    def expand(text: str) -> str:
        return re.sub(r"^#include (\S+)$", lambda found: included(found[1]), text, flags=re.M)

    def included(part: str) -> str:
        return f"#line 1\n{user}\n#line {_BUILT_IN_LINES}" if part == "user" else expand(_read(part))

    head = ["#version 430 core" if ".comp." in name else "#version 330 core"]
    head += [f"#define EG_{key} {value}" for key, value in {**_CONSTANTS, **(defines or {})}.items()]
    return "\n".join([*head, f"#line {_BUILT_IN_LINES}", _read("frame.glsl"), included(name)])


@cache
def _read(name: str) -> str:
    return (files("ecs_gltf.render.gl") / "shaders" / name).read_text("utf-8")


class Program:
    """A linked shader program, built from the GLSL source of each stage.

    `label` names the program in errors. With `feedback`, transform feedback can capture `gl_Position`.
    """

    def __init__(self, device: Device, label: str, *, feedback: bool = False, **stages: str) -> None:
        self._resource = device.make("Program")
        self.id = self._resource.id
        program = self.id
        for stage, text in stages.items():
            shader = gl.glCreateShader(_STAGES[stage])
            gl.glShaderSource(shader, 1, _c_string_array(text), None)
            gl.glCompileShader(shader)
            gl.glAttachShader(program, shader)
            gl.glDeleteShader(shader)  # It lasts as long as the program.
            if not _query_int(gl.glGetShaderiv, shader, gl.GL_COMPILE_STATUS):
                log = _info_log(gl.glGetShaderInfoLog, shader)
                raise GraphicsError(f"the {stage} shader of {label} does not compile:\n{log}")
        if feedback:
            gl.glTransformFeedbackVaryings(
                program, 1, _c_string_array("gl_Position"), gl.GL_INTERLEAVED_ATTRIBS
            )
        gl.glLinkProgram(program)
        if not _query_int(gl.glGetProgramiv, program, gl.GL_LINK_STATUS):
            raise GraphicsError(
                f"the shaders of {label} do not link:\n{_info_log(gl.glGetProgramInfoLog, program)}"
            )

        self.attributes = self._active_variables(
            gl.GL_ACTIVE_ATTRIBUTES, gl.glGetActiveAttrib, gl.glGetAttribLocation
        )
        self.uniforms = self._active_variables(
            gl.GL_ACTIVE_UNIFORMS, gl.glGetActiveUniform, gl.glGetUniformLocation
        )
        samplers = (name for name, variable in self.uniforms.items() if variable.type == gl.GL_SAMPLER_2D)
        self.user_samplers = {name for name in samplers if not name.startswith("eg_")}
        self.use()
        for name, variable in self.uniforms.items():
            if name in _UNITS:
                gl.glUniform1i(variable.location, _UNITS[name])
        for block in Block:
            if (index := gl.glGetUniformBlockIndex(program, block.name.encode())) != gl.GL_INVALID_INDEX:
                gl.glUniformBlockBinding(program, index, block)

    def use(self) -> None:
        gl.glUseProgram(self.id)

    def _active_variables(self, kind: int, describe: Any, locate: Any) -> dict[str, Variable]:
        """Return the program's active attributes or uniforms, by name."""
        found = {}
        name = ctypes.create_string_buffer(1024)
        count = gl.GLint()
        type_ = gl.GLenum()
        for index in range(_query_int(gl.glGetProgramiv, self.id, kind)):
            describe(self.id, index, len(name), None, count, type_, name)
            if (location := locate(self.id, name)) >= 0:
                text = name.value.decode()
                found[text.removesuffix("[0]")] = Variable(
                    location, type_.value, count.value, text[-1] == "]"
                )
        return found


def _c_string_array(text: str) -> Any:
    # GLSL is ASCII, and some drivers refuse anything else even in a comment.
    texts = (ctypes.c_char_p * 1)(text.encode("ascii", "replace"))
    return ctypes.cast(texts, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))


def _query_int(query: Any, name: int, what: int) -> int:
    value = gl.GLint()
    query(name, what, value)
    return int(value.value)


def _info_log(query: Any, name: int) -> str:
    text = ctypes.create_string_buffer(4096)
    query(name, len(text), None, text)
    return text.value.decode(errors="replace").strip()
