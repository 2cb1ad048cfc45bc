"""`Renderer`, which draws a world into a window or an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.context import Offscreen, current_context
from ecs_gltf.render.frame import FrameExtractor
from ecs_gltf.render.stats import FrameStats, RenderModel
from ecs_gltf.scene.checked_fields import one_of
from ecs_gltf.scene.mesh.deform import primitive_of
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.values import as_size
from ecs_gltf.world import World

_abandoned: list["Renderer"] = []  # garbage-collected while open; the next new Renderer closes them


class Renderer:
    """A renderer that draws `world.view` into your pyglet `window`, or with none, offscreen at `size`.

    `samples` is the MSAA sample count. `compute` says whether a compute shader makes the joint matrices,
    as it does by default from OpenGL 4.3 on. Use the renderer as a context manager, or call `close`.
    Raises `GraphicsError` if there is no OpenGL 3.3.
    """

    def __init__(
        self,
        world: World,
        window: Any = None,
        *,
        size: tuple[int, int] = (1280, 720),
        samples: int = 4,
        compute: bool | None = None,
    ) -> None:
        if not isinstance(world, World):
            raise TypeError(f"a Renderer draws a World, not a {type(world).__name__}")
        if window is not None and not hasattr(window, "switch_to"):
            raise TypeError(f"expected a pyglet window, not {window!r}: for offscreen pixels, write size=")
        if not isinstance(samples, int) or samples < 0:
            raise ValueError(f"samples must be a whole number, such as 4, or 1 for none, not {samples!r}")
        world._storage.check_open()
        self._world = world
        self._size = as_size(size)
        self._stats = FrameStats()
        self._closed = True
        while _abandoned:
            _abandoned.pop().close()
        previous = current_context()
        self._offscreen = None if window else Offscreen()
        self._window = self._offscreen.window if self._offscreen else window
        self._closed = False
        try:
            from ecs_gltf.render.gl.pipeline import Pipeline

            with self._current(previous):
                self._pipeline = Pipeline(world._storage.meshes, self._sync_size(), samples, compute)
        except BaseException:
            self._close_context(previous)
            raise
        self._extractor = FrameExtractor(world, on_gpu=self._pipeline.compute)

    def __del__(self) -> None:
        # The garbage collector may run during another renderer's frame, so this must not touch OpenGL.
        if not getattr(self, "_closed", True) and _abandoned is not None:
            _abandoned.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Free all of the renderer's GPU resources. A window that you passed in stays open."""
        if not self._closed:
            previous = current_context()
            if self._window.context:
                with self._current(previous):
                    self._pipeline.device.close()
            self._close_context(previous)

    @property
    def gpu(self) -> str:
        """The driver's name for the device."""
        return self._pipeline.device.name

    @property
    def compute(self) -> bool:
        """Whether a compute shader makes the joint matrices."""
        return self._pipeline.compute

    @property
    def stats(self) -> FrameStats:
        """The draw, instance and triangle counts of the last frame."""
        return self._stats

    def upload(self, prefab: Prefab) -> RenderModel:
        """Upload a prefab to the GPU now, instead of in the first frame that shows it.

        The upload lasts until the prefab and all its instances are gone. Each failure is also a warning.
        """
        if not isinstance(prefab, Prefab):
            raise TypeError(f"expected a Prefab, not a {type(prefab).__name__}")
        with self._current(current_context()):
            return self._pipeline.upload(prefab.asset, has_panorama=bool(self._world.environment.panorama))

    def draw(self) -> None:
        """Draw the world over the whole window, without flipping it. With no window, draw offscreen."""
        with self._current(current_context()):
            self._draw(present=not self._offscreen)

    def capture(self, what: Literal["color", "depth", "entities"] = "color") -> Array:
        """Draw the world and return its pixels, top row first.

        "color" is `(height, width, 3)` sRGB bytes. "depth" is `(height, width)` metres along the view, and
        infinite where there is nothing. "entities" has the one with the `Mesh` at each pixel, or -1.
        """
        one_of(("color", "depth", "entities"))(what, "what is captured")
        with self._current(current_context()):
            if what == "color":
                self._draw(present=False)
                return self._pipeline.read()
            picked = self._pipeline.pick(self._extractor.extract(self._sync_size(), shadows=False))
        if what == "depth":
            return np.where(picked[..., 1], picked[..., 0], np.float32(np.inf))
        meshes = self._world._storage.meshes
        entities = np.full(meshes.records.end + 1, -1)
        entities[[mesh._row + 1 for mesh in meshes.meshes.values()]] = [*meshes.meshes]
        found: Array = entities[picked[..., 1].astype(int)]
        return found

    def vertices(self, entity: int, primitive: int = 0) -> Floats:
        """Return a primitive's `(V, 3)` world-space positions, read back from the vertex shader.

        This is the GPU's version of `World.vertices`, for checking a driver or a vertex shader.
        """
        storage = self._world._storage
        storage.enter()
        data = primitive_of(storage, entity, primitive)
        mesh = storage.meshes.meshes[entity]
        if not len(data.positions):
            return data.positions.copy()
        with self._current(current_context()):
            frame = self._extractor.extract_primitive(mesh._row, primitive % len(mesh.primitives))
            positions = self._pipeline.capture_positions(frame)
        if positions is None:
            raise GraphicsError(
                f"primitive {primitive} of {storage.describe(entity)} is too large for this GPU"
            )
        return positions[: len(data.positions), :3].copy()

    def _draw(self, *, present: bool) -> None:
        try:
            self._stats = self._pipeline.draw(self._extractor.extract(self._sync_size()), present=present)
        except BaseException:
            self._extractor.lamp_shadows.forget()  # It takes for drawn what it has asked for.
            raise

    def _sync_size(self) -> tuple[int, int]:
        """Set `world.view.size`, and return the framebuffer's size, which is larger on a HiDPI screen."""
        if self._offscreen:
            view_size = framebuffer_size = self._size
        else:
            view_size = self._window.get_size()
            framebuffer_size = self._window.get_framebuffer_size()
        self._world.view.size = _whole_pixels(*view_size)
        return _whole_pixels(*framebuffer_size)

    @contextmanager
    def _current(self, previous: Any) -> Iterator[None]:
        """Make the renderer's context current. If offscreen, restore the context `previous` on exit."""
        if self._closed or not self._window.context:
            raise RuntimeError(
                "this Renderer is closed" if self._closed else "this Renderer's window is closed"
            )
        if current_context() is not self._window.context:
            self._window.switch_to()
        try:
            yield
        finally:
            if self._offscreen and previous and previous is not self._window.context and previous.canvas:
                previous.set_current()

    def _close_context(self, previous: Any) -> None:
        self._closed = True
        if self._offscreen:
            self._offscreen.close()
            if previous and previous.canvas:
                previous.set_current()


def _whole_pixels(width: float, height: float) -> tuple[int, int]:
    return max(int(width), 1), max(int(height), 1)
