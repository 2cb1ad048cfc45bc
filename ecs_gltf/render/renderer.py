"""`Renderer`: draws a world into a window or an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ecs_gltf.arrays import Floats
from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.context import Offscreen, current_context
from ecs_gltf.render.frame import FrameExtractor
from ecs_gltf.render.stats import FrameStats, RenderModel
from ecs_gltf.scene.mesh.deform import primitive_of
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.values import as_size
from ecs_gltf.world import World

_abandoned: list["Renderer"] = []  # never closed; the next one to be made does it


class Renderer:
    """Draws through `world.view`: into a pyglet `window` of yours, or with none, offscreen at `size`.

    `samples` is for anti-aliasing. `compute` says whether a compute shader makes the joint matrices,
    as it does by default from OpenGL 4.3 on. Use it as a context manager, or call `close`.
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
        before = current_context()
        self._offscreen = None if window else Offscreen()
        self._window = self._offscreen.window if self._offscreen else window
        self._closed = False
        try:
            from ecs_gltf.render.gl.pipeline import Pipeline

            with self._current(before):
                self._pipeline = Pipeline(world._storage.meshes, self._measure(), samples, compute)
        except BaseException:
            self._close_context(before)
            raise
        self._planner = FrameExtractor(world, on_gpu=self._pipeline.compute)

    def __del__(self) -> None:
        # The collector may run in the middle of another's frame, so this must not touch OpenGL.
        if not getattr(self, "_closed", True) and _abandoned is not None:
            _abandoned.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees all that it has on the GPU. A window of yours stays open."""
        if not self._closed:
            before = current_context()
            if self._window.context:
                with self._current(before):
                    self._pipeline.device.close()
            self._close_context(before)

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
        """Of the last frame."""
        return self._stats

    def upload(self, prefab: Prefab) -> RenderModel:
        """Puts a prefab on the GPU now, not in the first frame that shows it.

        It stays until the prefab and all its instances are gone. Each failure is also a warning.
        """
        if not isinstance(prefab, Prefab):
            raise TypeError(f"expected a Prefab, not a {type(prefab).__name__}")
        with self._current(current_context()):
            return self._pipeline.upload(prefab.asset)

    def draw(self) -> None:
        """Covers the window with the world as it is now. Draw on top of it if you like, then flip."""
        with self._current(current_context()):
            self._draw(present=not self._offscreen)

    def capture(self) -> NDArray[np.uint8]:
        """The world as it is now, as `(height, width, 3)` sRGB with the top row first."""
        with self._current(current_context()):
            self._draw(present=False)
            return self._pipeline.read()

    def vertices(self, entity: int, primitive: int = 0) -> Floats:
        """`World.vertices` as the GPU makes them, read back: for checking a driver or a vertex shader."""
        storage = self._world._storage
        storage.enter()
        data = primitive_of(storage, entity, primitive)
        mesh = storage.meshes.meshes[entity]
        if not len(data.positions):
            return data.positions.copy()
        with self._current(current_context()):
            prepared, constants = self._planner.plan_one(mesh._row, primitive % len(mesh.primitives))
            positions = self._pipeline.record(prepared, constants, prepared.draws[0].tolist())
        if positions is None:
            raise GraphicsError(
                f"primitive {primitive} of {storage.describe(entity)} is too large for this GPU"
            )
        return positions[:, :3].copy()

    def _draw(self, *, present: bool) -> None:
        self._stats = self._pipeline.draw(self._planner.plan(self._measure()), present=present)

    def _measure(self) -> tuple[int, int]:
        """Tells the view its size, and returns the picture's, which on a dense screen is larger."""
        sizes = (
            [self._size] * 2
            if self._offscreen
            else [self._window.get_size(), self._window.get_framebuffer_size()]
        )
        self._world.view.size, pixels = ((max(int(width), 1), max(int(height), 1)) for width, height in sizes)
        return pixels

    @contextmanager
    def _current(self, before: Any) -> Iterator[None]:
        """Makes its context current. An offscreen one then gives way to the context `before`."""
        if self._closed or not self._window.context:
            raise RuntimeError(
                "this Renderer is closed" if self._closed else "this Renderer's window is closed"
            )
        if current_context() is not self._window.context:
            self._window.switch_to()
        try:
            yield
        finally:
            if self._offscreen and before and before is not self._window.context and before.canvas:
                before.set_current()

    def _close_context(self, before: Any) -> None:
        self._closed = True
        if self._offscreen:
            self._offscreen.close()
            if before and before.canvas:
                before.set_current()
