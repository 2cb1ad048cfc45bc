"""The extension `VRM`, which holds all of an avatar of version 0. Its numbers are Unity's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.facing import turned_clip, turned_node
from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node, Scene
from ecs_gltf.asset.modifiers.expressions import Expression
from ecs_gltf.asset.modifiers.springs import SpringBone, SpringCollider
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extensions.vrm.humanoid import ROLES_0, state_humanoid
from ecs_gltf.formats.extensions.vrm.mtoon import linear, toon_of_version_0
from ecs_gltf.formats.extensions.vrm.reading import (
    colliders_of,
    good_items,
    keep_meta,
    listed_items,
    morph_bind,
    node_indices,
    node_of,
    read_table,
    skipping,
    texture_binds,
)
from ecs_gltf.formats.extensions.vrm.version_1 import RANGES, gaze_of
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_LAST_BONE = 0.07  # metres: the length of a spring bone with no child
# Version 1's names.
_PRESETS = {
    **{name: name for name in ("neutral", "blink", "angry")},
    "a": "aa",
    "i": "ih",
    "u": "ou",
    "e": "ee",
    "o": "oh",
    "joy": "happy",
    "sorrow": "sad",
    "fun": "relaxed",
    "blink_l": "blinkLeft",
    "blink_r": "blinkRight",
    **{name.lower(): name for name in ("lookUp", "lookDown", "lookLeft", "lookRight")},
}
_COLORS = {"_Color": ("base_color", 4), "_EmissionColor": ("emissive", 3), "_ShadeColor": ("shade_color", 3)}


class Vrm0(Handler):
    """Reads an avatar into what version 1 gives, and turns it from -Z to face +Z."""

    extensions = ("VRM",)

    def __init__(self) -> None:
        self._roots = set[int]()
        self._textures: list[Texture] = []
        self._properties: list[Element | None] = []  # by material
        self._components: list[object] = []

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        if data is not None:
            children = {child for node in source.children("nodes") for child in node.integers("children")}
            self._roots = set(node_indices(context)) - children
            self._properties = read_table(data, "materialProperties", "toon material", lambda item: item)

    def on_texture(self, texture: Texture, source: Element, data: Element | None, context: Context) -> None:
        self._textures.append(texture)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        properties = self._properties[source.index] if source.index < len(self._properties) else None
        if properties and properties.get("shader") == "VRM/MToon":
            with skipping("the toon material", properties):
                return toon_of_version_0(material, properties, self._textures)
        return None

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        is_finite = math.isfinite(sum(node.position) + sum(node.rotation))  # Validation repairs the others.
        return turned_node(node, math.pi) if source.index in self._roots and is_finite else None

    def on_animations(
        self, clips: Sequence[Clip], source: Element, data: Element | None, context: Context
    ) -> Sequence[Clip] | None:
        """Read the avatar here too, because this is called once, when all nodes and meshes are known."""
        if data is None:
            return None
        keep_meta(data, context)
        with skipping("the humanoid", data):
            bones = good_items(
                data.child("humanoid"), "humanBones", "bone", lambda bone: (bone.text("bone"), bone)
            )
            # Exporters list the bones that an avatar lacks too.
            state_humanoid([(name, bone) for name, bone in bones if bone.get("node") != -1], ROLES_0, context)
        with skipping("every expression", data):
            read = partial(_expression, context=context)
            groups = good_items(data.child("blendShapeMaster"), "blendShapeGroups", "expression", read)
            first_of_each_name = dict(groups) | dict(reversed(groups))
            self._components.append(Expressions(first_of_each_name))
        with skipping("the gaze", data):
            self._components.append(_gaze(data.child("firstPerson")))
        with skipping("every spring", data):
            springs = data.child("secondaryAnimation")
            colliders = read_table(springs, "colliderGroups", "collider group", partial(_colliders, context))
            read_table(springs, "boneGroups", "spring", partial(_add_springs, context, colliders))
        return [turned_clip(clip, self._roots, math.pi) for clip in clips]

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> None:
        for component in self._components:
            context.add_component(component)


def _vector(owner: Element, key: str, default: tuple[float, float, float]) -> tuple[float, float, float]:
    """Return a member that is a vector in Unity's axes, in glTF's."""
    if key not in owner:
        return default
    x, y, z = (owner.child(key).number(axis, 0) for axis in "xyz")
    return x, y, -z


def _expression(source: Element, context: Context) -> tuple[str, Expression]:
    materials = context.parts(Material)

    def morphs(bind: Element) -> list[Any]:
        mesh = bind.lookup("mesh", range(len(context.parts(MeshData))), "mesh")
        context.reserve(64 * len(context.parts(Node)))
        users = (index for index, node in enumerate(context.parts(Node)) if node.mesh == mesh)
        return [morph_bind(bind, node, bind.number("weight", 100) / 100, context) for node in users]

    def values(bind: Element) -> list[Any]:
        names = [material.name for material in materials]
        if (name := bind.text("materialName")) not in names:
            raise ValueError(f"there is no material {name!r}")
        index = names.index(name)
        value = bind.numbers("targetValue", (1, 1, 0, 0))
        if bind.text("propertyName") == "_MainTex_ST":  # Unity's v runs up the image.
            return texture_binds(index, materials[index], (value[2], 1 - value[3] - value[1]), value[:2])
        field, width = _COLORS.get(bind.text("propertyName"), ("", 0))
        return [(index, field, (*linear(value), value[3])[:width])] if field else []

    if not (name := _PRESETS.get(source.text("presetName").lower()) or source.name):
        raise ValueError("it has no name")
    return name, Expression(
        [*chain(*good_items(source, "binds", "bind", morphs))],
        materials=[*chain(*good_items(source, "materialValues", "bind", values))],
        binary=source.flag("isBinary"),
    )


def _gaze(source: Element) -> Gaze:
    maps = {field: source.child(f"lookAt{name}") for field, name in RANGES.items()}
    ranges = {field: (one.number("xRange", 90), one.number("yRange", None)) for field, one in maps.items()}
    by_bones = source.text("lookAtTypeName") != "BlendShape"
    return gaze_of(by_bones, _vector(source, "firstPersonBoneOffset", (0, 0.06, 0)), ranges)


def _colliders(context: Context, group: Element) -> list[SpringCollider]:
    node: Any = context.entity(node_of(group, context))

    def sphere(source: Element) -> SpringCollider:
        return SpringCollider(
            node, radius=source.number("radius", 0), center=_vector(source, "offset", (0, 0, 0))
        )

    return good_items(group, "colliders", "collider", sphere)


def _add_springs(context: Context, groups: Sequence[list[SpringCollider] | None], source: Element) -> None:
    """Make a spring of each of a group's bones, and of every node below them."""
    nodes = context.parts(Node)
    tails: dict[int, Any] = {}
    waiting = list(listed_items(source, "bones", range(len(nodes)), "node"))
    for index in waiting:
        if index not in tails:
            children = [child for child in nodes[index].children if in_range(child, nodes)]
            size = math.hypot(*nodes[index].position) / _LAST_BONE
            last = tuple(part / size if 0 < size < math.inf else 0 for part in nodes[index].position)
            tails[index] = context.entity(children[0]) if children else last
            waiting += children
    x, y, z = _vector(source, "gravityDir", (0, -1, 0))
    center: Any = (
        None if source.integer("center", -1) == -1 else context.entity(node_of(source, context, "center"))
    )
    spring = SpringBone(
        max(source.number("stiffiness", 1), 0),  # The specification spells it so.
        min(max(source.number("dragForce", 0.4), 0), 1),
        source.number("gravityPower", 0) * math.hypot(x, y, z),
        gravity_direction=(-x, y, -z) if x or y or z else (0, -1, 0),
        radius=source.number("hitRadius", 0),
        colliders=colliders_of(source, groups, len(tails), context),
        center=center,
    )
    for index, tail in tails.items():
        context.add_component(replace(spring, tail=tail), node=index)
