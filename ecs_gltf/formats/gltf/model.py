"""Assembles a `ModelAsset` from a glTF document."""

from typing import Any

from ecs_gltf.asset.model import ModelAsset, Scene
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.formats.extras.machines import read_machines
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.clips import read_clip
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.materials import read_materials, read_texture_sources
from ecs_gltf.formats.gltf.meshes import read_mesh, read_skin
from ecs_gltf.formats.gltf.nodes import NodeReader
from ecs_gltf.formats.gltf.optics import read_camera, read_light

_SUPPORTED = {
    "KHR_animation_pointer",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
_LOOKS_ONLY = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "EXT_lights_", "MSFT_texture_")
_MAX_NESTING = 100


def read_model(document: Document) -> ModelAsset:
    root = document.root
    _check_version(root)
    _check_extensions(root)
    extras_at: dict[str, Any] = {}
    _collect_extras(root.data, [], extras_at, document.log)
    accessors = Accessors(document)
    sources = read_texture_sources(document, accessors)
    materials = read_materials(root, sources)
    meshes = [read_mesh(mesh, accessors, materials) for mesh in root.children("meshes")]
    nodes = NodeReader(root, meshes).read()
    clips = [read_clip(animation, accessors, nodes) for animation in root.children("animations")]
    return ModelAsset(
        nodes=nodes,
        scenes=[
            Scene(scene.integers("nodes"), name=scene.name, extras=scene.extras)
            for scene in root.children("scenes")
        ],
        default_scene=root.integer("scene", 0),
        meshes=meshes,
        skins=[read_skin(skin, accessors) for skin in root.children("skins")],
        clips=clips,
        state_machines=read_machines(extras_at, clips, document.log),
        materials=materials,
        texture_sources=sources,
        cameras=[read_camera(camera) for camera in root.children("cameras")],
        lights=[read_light(light) for light in root.extension("KHR_lights_punctual").children("lights")],
        source=document.log.source,
        extras=root.extras,
        extras_at=extras_at,
    )


def _check_version(root: Element) -> None:
    asset = root.child("asset")
    if "version" not in asset:
        root.log.reject("not-gltf", asset.at("version"), "it is missing, so this JSON is not a glTF model")
    version, least = str(asset.data["version"]), asset.text("minVersion", "2.0")
    if version.partition(".")[0] != "2":
        root.log.reject(
            "unsupported-version", asset.at("version"), f"this is glTF {version!r}; only 2 is supported"
        )
    if least != "2.0":
        root.log.reject(
            "unsupported-version", asset.at("minVersion"), f"it needs glTF {least!r}; only 2.0 is supported"
        )


def _check_extensions(root: Element) -> None:
    required = root.texts("extensionsRequired")
    for index, name in enumerate(required):
        pointer, message = (
            f"/extensionsRequired/{index}",
            f"the model requires {name!r}, which is not supported",
        )
        if name in _SUPPORTED:
            continue
        if not name.startswith(_LOOKS_ONLY):
            root.log.reject("unsupported-extension", pointer, f"{message}: export it without that extension")
        root.log.repaired("unsupported-extension", pointer, f"{message}; it may look different")
    for index, name in enumerate(root.texts("extensionsUsed")):
        if name not in _SUPPORTED and name not in required:
            root.log.note(
                "unsupported-extension",
                f"/extensionsUsed/{index}",
                f"{name!r} is not supported, and is ignored",
            )


def _collect_extras(value: Any, path: list[Any], found: dict[str, Any], log: IssueLog) -> None:
    """Walks the whole document, which also proves it shallow enough for later recursion."""
    if len(path) > _MAX_NESTING:
        log.reject("too-deep", _pointer(path[:4]), f"the JSON nests more than {_MAX_NESTING} deep")
    if type(value) is dict and "extras" in value and "extras" not in path:
        found[_pointer(path)] = value["extras"]
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if type(item) is dict or type(item) is list:
            path.append(key)
            _collect_extras(item, path, found, log)
            path.pop()


def _pointer(path: list[Any]) -> str:
    return "".join(pointer_to("", key) for key in path)
