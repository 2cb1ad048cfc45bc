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
    """The base class of loader extensions. Override the hooks that you need.

    Hooks are called in the order below, for every object of their kind. `source` is the object in the file,
    and `data` is its data for this handler's extension, if any. A hook that is given a part may return
    another to replace it. Validation comes afterwards.
    """

    extensions: Sequence[str] = ()
    """The glTF extensions that the handler supports. It replaces the built-in handler for any of them."""
    image_suffixes: Sequence[str] = ()
    """The suffixes of further image files that the handler decodes, such as ".qoi"."""

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        """Inspect the whole document, before anything is read from it."""

    def on_buffer_view(self, source: Element, data: Element | None, context: Context) -> bytes | None:
        """Return a buffer view's decoded bytes, or None to leave the view as stored."""

    def on_image(
        self, image: TextureSource, source: Element, data: Element | None, context: Context
    ) -> TextureSource | None:
        """Inspect or replace an image. To decode the image, return a `TextureSource` with `pixels`."""

    def on_texture(
        self, texture: Texture, source: Element, data: Element | None, context: Context
    ) -> Texture | None:
        """Inspect or replace a texture. If the file names no image, `texture.source.is_empty` is true."""

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        """Inspect or replace a material, before any primitive refers to it."""

    def decode_primitive(
        self, source: Element, data: Element | None, context: Context
    ) -> Mapping[str, Array] | None:
        """Return a primitive's decoded arrays by attribute name or "indices", in place of their accessors."""

    def on_primitive(
        self, primitive: Primitive, source: Element, data: Element | None, context: Context
    ) -> Primitive | None:
        """Inspect or replace a primitive, before `on_mesh` is called for its mesh."""

    def on_mesh(
        self, mesh: MeshData, source: Element, data: Element | None, context: Context
    ) -> MeshData | None:
        """Inspect or replace a mesh, once its primitives have been read."""

    def on_skin(
        self, skin: SkinData, source: Element, data: Element | None, context: Context
    ) -> SkinData | None:
        """Inspect or replace a skin, whose `joints` are node indices."""

    def on_camera(
        self, camera: Camera, source: Element, data: Element | None, context: Context
    ) -> Camera | None:
        """Inspect or replace a camera, which nodes refer to by index."""

    def on_light(self, light: Light, source: Element, data: Element | None, context: Context) -> Light | None:
        """Inspect or replace a light of KHR_lights_punctual, or one that a handler added with a `source`."""

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        """Inspect or replace a node. Components added here go to the node's entity."""

    def on_animation(
        self, clip: Clip, source: Element, data: Element | None, context: Context
    ) -> Clip | None:
        """Inspect or replace a clip. Channels keep the file's indices, and an unread channel has no keys."""

    def on_animations(
        self, clips: Sequence[Clip], source: Element, data: Element | None, context: Context
    ) -> Sequence[Clip] | None:
        """Inspect or replace the whole list of clips, once, even if it is empty. `source` is the document."""

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> Scene | None:
        """Inspect or replace a scene, after all else is read. Components added here go to the root."""

    def on_spawn(self, root: int, source: Element, data: Element | None, world: Any) -> None:
        """Finish an instance once it has fully spawned. `source` is its scene, and `world` the `World`."""
