"""Assembles a `ModelAsset` from a glTF document, passing each part through the handlers' hooks."""

from collections.abc import Callable, Mapping
from typing import Any

from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.images import pixel_count
from ecs_gltf.asset.model.material import Material, TextureSource
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, Scene, SkinData, roots_of
from ecs_gltf.formats.extras.machines import read_machines
from ecs_gltf.formats.gltf.cameras import read_camera
from ecs_gltf.formats.gltf.clips import read_clip
from ecs_gltf.formats.gltf.context import Context
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.hooks import Hooks
from ecs_gltf.formats.gltf.materials import read_image, read_material, read_texture
from ecs_gltf.formats.gltf.meshes import read_mesh, read_primitive, read_skin
from ecs_gltf.formats.gltf.nodes import NodeReader
from ecs_gltf.formats.gltf.preflight import preflight
from ecs_gltf.formats.gltf.sizes import charge_colliders, charge_contents
from ecs_gltf.formats.uris import IMAGES

# A load's progress once the JSON is parsed, and once the parts are read. Validation is the rest.
_PROGRESS_PARSED = 0.2
_PROGRESS_READ = 0.7


def read_model(hooks: Hooks) -> ModelAsset:
    """Read the document of `hooks` into a `ModelAsset` that is not yet validated."""
    document = hooks.document
    extras_at = preflight(document, {name for handler in hooks.handlers for name in handler.extensions})
    reader = _Reader(hooks)
    reader.read_materials()
    reader.read_scene_graph()
    reader.read_clips()
    scenes = reader.read_scenes()
    context = reader.context
    nodes = context._nodes_with_changes()
    clips = context._all_parts(Clip)
    charge_colliders(document, nodes, context._all_parts(MeshData))
    return ModelAsset(
        nodes=nodes,
        scenes=scenes,
        default_scene=document.root.integer("scene", 0),
        meshes=context._all_parts(MeshData),
        skins=context._all_parts(SkinData),
        clips=clips,
        state_machines=read_machines(extras_at, clips, document.log) + context._all_parts(StateMachine),
        materials=context._all_parts(Material),
        texture_sources=context._all_parts(TextureSource),
        cameras=context._all_parts(Camera),
        lights=context._all_parts(Light),
        humanoid=context.humanoid,
        source=document.log.source,
        extras=document.root.extras,
        extras_at=extras_at,
        custom=context.custom,
    )


class _Reader:
    """Reads a document's tables in dependency order into its `Context`, and reports progress."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._document = hooks.document
        self._root = hooks.document.root
        self.context = Context(hooks.document)
        charge_contents(hooks.document, self.context._accessors)
        tables = (self._root.get(name) for name in ("images", "materials", "meshes", "nodes", "animations"))
        self._done = 0
        self._total = sum(len(table) for table in tables if isinstance(table, list))
        if (on_progress := hooks.document.job.on_progress) and len(hooks.document.job.open_files) == 1:
            self._root.log.on_progress = lambda done: on_progress(
                _PROGRESS_READ + (1 - _PROGRESS_READ) * done
            )
        hooks.ask("on_root", self._root, self.context, object)

    def _read_table(self, kind: type, name: str, hook: str, read: Callable[[Element], Any]) -> list[Any]:
        """Read each object of the table `name`, pass it through `hook`, and return the resulting parts."""
        parts = self.context._file_parts.get(kind, [])
        job = self._document.job
        for source in self._root.children(name):
            parts.append(self._hooks.change(hook, read(source), source, self.context))
            if job.on_progress and len(job.open_files) == 1:
                self._done += 1
                job.on_progress(
                    _PROGRESS_PARSED
                    + (_PROGRESS_READ - _PROGRESS_PARSED) * min(self._done / (self._total or 1), 1)
                )
        return parts

    def read_materials(self) -> None:
        """Decode the buffer views, then read the images, textures and materials."""
        document = self._document
        buffers = self.context._buffers
        for view in buffers.views:
            decoded = self._hooks.ask("on_buffer_view", view, self.context, bytes | bytearray | memoryview)
            if decoded is not None:
                buffers.decoded[view] = memoryview(bytes(decoded))
        suffixes = [
            *IMAGES,
            *(suffix for handler in self._hooks.handlers for suffix in handler.image_suffixes),
        ]
        images = self._read_table(
            TextureSource, "images", "on_image", lambda image: read_image(image, document, buffers, suffixes)
        )
        for index, image in enumerate(images):
            count = pixel_count(image)
            pointer = f"/images/{index}"
            document.job.budget.check("image_pixels", count, "it has {} pixels", pointer, document.log)
            document.job.budget.spend("image_pixels", count, pointer, document.log)
        samplers = self._root.children("samplers")
        self.context._textures = textures = self._read_table(
            object, "textures", "on_texture", lambda texture: read_texture(texture, images, samplers)
        )
        self._read_table(
            Material, "materials", "on_material", lambda material: read_material(material, textures)
        )

    def read_scene_graph(self) -> None:
        """Read the meshes, skins, cameras, lights and nodes."""
        context = self.context
        lights = self.context._added_parts[Light]
        meshes = self._read_table(
            MeshData,
            "meshes",
            "on_mesh",
            lambda mesh: read_mesh(mesh, [*map(self._read_primitive, mesh.children("primitives"))]),
        )
        self._read_table(SkinData, "skins", "on_skin", lambda skin: read_skin(skin, context._accessors))
        self._read_table(Camera, "cameras", "on_camera", read_camera)
        for index, source in list(context._light_sources.items()):
            lights[index] = self._hooks.change("on_light", lights[index], source, context)
        nodes = NodeReader(self._root.children("nodes"), meshes, self._root.log)
        self._read_table(Node, "nodes", "on_node", nodes.read)

    def _read_primitive(self, source: Element) -> Primitive:
        decoded = self._hooks.ask("decode_primitive", source, self.context, Mapping) or {}
        primitive = read_primitive(source, self.context._accessors, self.context.parts(Material), decoded)
        return self._hooks.change("on_primitive", primitive, source, self.context)

    def read_clips(self) -> None:
        clips = self._read_table(
            Clip, "animations", "on_animation", lambda clip: read_clip(clip, self.context._accessors)
        )
        clips[:] = self._hooks.change("on_animations", list(clips), self._root, self.context)

    def read_scenes(self) -> list[Scene]:
        sources = self._root.children("scenes")
        nodes = self.context._all_parts(Node)
        if not sources:
            roots = roots_of(nodes)
            # With no root, the nodes form cycles, and validation has to choose the roots.
            sources = [Element({"nodes": roots}, "/scenes/0", self._root.log)] if roots or not nodes else []
        self._hooks.scenes = sources
        scenes = []
        for source in sources:
            scene = Scene(source.integers("nodes"), name=source.name, extras=source.extras)
            scene = self._hooks.change("on_scene", scene, source, self.context)
            scenes.append(self.context._with_component_changes(scene, source.pointer))
        return scenes
