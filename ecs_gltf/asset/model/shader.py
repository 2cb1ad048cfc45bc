"""Custom GLSL for a `Material`."""

from collections.abc import Mapping
from typing import Any


class Shader:
    """Functions that run inside the built-in shaders, so that skinning, light and shadows still apply.

    `vertex` defines `void vertex(inout Vertex v)`, and `fragment` defines
    `void fragment(inout Surface s)`; either may be left out. `uniforms` holds numbers, arrays and
    `Texture`s by name, and may be changed at any time.
    """

    __slots__ = ("__weakref__", "_fragment", "_vertex", "uniforms")

    def __init__(
        self, *, vertex: str = "", fragment: str = "", uniforms: Mapping[str, Any] | None = None
    ) -> None:
        for stage, source in (("vertex", vertex), ("fragment", fragment)):
            if not isinstance(source, str):
                raise TypeError(f"Shader.{stage} must be GLSL text, not a {type(source).__name__}")
            if "#version" in source:
                raise ValueError(
                    f"Shader.{stage} is not a whole shader: leave out #version and main(), "
                    f"and define {stage}()"
                )
        self._vertex = vertex
        self._fragment = fragment
        self.uniforms = dict(uniforms or {})

    @property
    def vertex(self) -> str:
        """The GLSL that runs on each vertex, in mesh space, after morphing and before skinning."""
        return self._vertex

    @property
    def fragment(self) -> str:
        """The GLSL that runs on each pixel, after texture sampling and before lighting."""
        return self._fragment
