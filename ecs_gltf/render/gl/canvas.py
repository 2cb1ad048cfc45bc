"""`Canvas`: what the passes of a frame share."""

from collections.abc import Mapping

from pyglet import gl

from ecs_gltf.render.gl.device import Device
from ecs_gltf.render.gl.meshes import MeshDrawer
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.gl.targets import HDR, Size, Target
from ecs_gltf.render.gl.uploads import Uploads


class Canvas:
    """The targets that passes draw into, and the means to draw meshes and full screens.

    Colours are linear light. Alpha is the share of a pixel that is tone mapped, which unlit colours are not.
    """

    def __init__(
        self, device: Device, uploads: Uploads, meshes: MeshDrawer, size: Size, samples: int
    ) -> None:
        self.device = device
        self.uploads = uploads
        self.meshes = meshes
        self._samples = samples
        self._no_attributes = device.make("VertexArrays")
        self._programs: dict[object, Program] = {}
        self._targets: dict[object, Target] = {}
        self.scene = Target(device, size, HDR, samples=samples, depth=True)
        self.picture = self.scene  # the one with a single sample that holds the frame so far
        self.glow: Target | None = None
        self.output = 0  # the framebuffer that gets the finished frame

    def resize(self, size: Size) -> None:
        if size != self.scene.size:
            self.scene = Target(self.device, size, HDR, samples=self._samples, depth=True)
            self._targets.clear()

    def target(
        self, name: object, color_format: int = HDR, *, shrink: int = 1, depth: bool = False
    ) -> Target:
        """Return the target of a name, made at first use `shrink` times smaller than the scene."""
        if name not in self._targets:
            width, height = (max(side // shrink, 1) for side in self.scene.size)
            self._targets[name] = Target(self.device, (width, height), color_format, depth=depth)
        return self._targets[name]

    def program(self, fragment: str, defines: Mapping[str, object] | None = None) -> Program:
        """Use and return the full-screen program of a file in `shaders/`."""
        key = fragment, *(defines or {}).items()
        if key not in self._programs:
            stages = {"vertex": source("screen.vert.glsl"), "fragment": source(fragment, defines)}
            self._programs[key] = Program(self.device, fragment, feedback=False, **stages)
        self._programs[key].use()
        return self._programs[key]

    def fill_screen(self) -> None:
        """Run the program in use on every pixel of the target in use, at the far plane."""
        gl.glBindVertexArray(self._no_attributes.id)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
