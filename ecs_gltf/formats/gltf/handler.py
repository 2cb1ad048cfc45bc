"""`Handler`: how a glTF extension is added to the loader."""

from collections.abc import Mapping, Sequence
from typing import Any

from ecs_gltf.arrays import Array
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.material import Material, Texture, TextureSource
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import Node, Scene, SkinData
from ecs_gltf.formats.gltf.context import Context
from ecs_gltf.formats.gltf.element import Element

__all__ = ["Context", "Element", "Handler"]


class Handler:
    """Override the hooks that you need. They are called in this order, for every object of their kind.

    `source` is the object in the file, and `data` what it has for this handler's extension, if anything.
    A hook that is given a part may return another to take its place. Validation comes afterwards.
    """

    extensions: Sequence[str] = ()
    """The names of those that it supports. A built-in handler for any of them gives way to it."""
    image_suffixes: Sequence[str] = ()
    """Further kinds of image file that it decodes, such as ".qoi"."""

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        """The whole document, before anything is read from it."""

    def on_buffer_view(self, source: Element, data: Element | None, context: Context) -> bytes | None:
        """May return the view's bytes, to decode it."""

    def on_image(
        self, image: TextureSource, source: Element, data: Element | None, context: Context
    ) -> TextureSource | None:
        """To decode it, return a `TextureSource` with `pixels`."""

    def on_texture(
        self, texture: Texture, source: Element, data: Element | None, context: Context
    ) -> Texture | None:
        """An image with its sampler. If the file names no image, `texture.source.is_empty`."""

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        """What it returns is what primitives get."""

    def decode_primitive(
        self, source: Element, data: Element | None, context: Context
    ) -> Mapping[str, Array] | None:
        """May return arrays by attribute name, and "indices", whose accessors are then not read."""

    def on_primitive(
        self, primitive: Primitive, source: Element, data: Element | None, context: Context
    ) -> Primitive | None:
        """Each of a mesh's, before `on_mesh`."""

    def on_mesh(
        self, mesh: MeshData, source: Element, data: Element | None, context: Context
    ) -> MeshData | None:
        """With its primitives."""

    def on_skin(
        self, skin: SkinData, source: Element, data: Element | None, context: Context
    ) -> SkinData | None:
        """Its `joints` are node numbers."""

    def on_camera(
        self, camera: Camera, source: Element, data: Element | None, context: Context
    ) -> Camera | None:
        """A lens, which nodes refer to by number."""

    def on_light(self, light: Light, source: Element, data: Element | None, context: Context) -> Light | None:
        """A light of KHR_lights_punctual, or one that a handler has added with a `source`."""

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        """Components go to this node's entity."""

    def on_animation(
        self, clip: Clip, source: Element, data: Element | None, context: Context
    ) -> Clip | None:
        """Its channels are numbered as in the file, and one that was not read has no keys."""

    def on_animations(
        self, clips: Sequence[Clip], source: Element, data: Element | None, context: Context
    ) -> Sequence[Clip] | None:
        """Once, with all of them, even if there are none. `source` is the document."""

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> Scene | None:
        """Everything else has been read. Components go to an instance's root."""

    def on_spawn(self, root: int, source: Element, data: Element | None, world: Any) -> None:
        """Each instance, once it is complete. `source` is its scene, and `world` the `World`."""
