"""One scene of an asset, laid out so that spawning it is little more than copying."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import ref

import numpy as np

from ecs_gltf.arrays import Ints
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, walk
from ecs_gltf.asset.model.templates import Resolver, kind_of
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.mesh.component import Mesh, trust
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.labels import Extras, Joint, Name
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.tags import Tags, tags_in
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.transform.table import link

_IMMUTABLE = {Name, Joint, Extras, Tags, Collider, RigidBody, JointLimit, Camera, Light}


class Layout:
    """An instance's entities by *place*: the new root is place 0, and the nodes follow."""

    def __init__(self, asset: ModelAsset, scene_index: int, prefab: Any) -> None:
        # A cycle would keep both until a full collection.
        self.asset = asset
        self._prefab = ref(prefab)
        self.scene = scene_index
        scene = asset.scenes[scene_index]
        parents = parents_of(asset.nodes)
        shown = walk(asset.nodes, scene.nodes)
        skins = {asset.nodes[index].skin for index in shown}
        # A skin may use joints that its scene does not list. They come along as bare bones.
        joints = {joint for skin in skins if skin is not None for joint in asset.skins[skin].joints}
        hidden = _with_ancestors(sorted(joints), parents, set(shown))
        for root in scene.nodes:
            parents.pop(root, None)
        self.places = {index: place for place, index in enumerate([*shown, *hidden], 1)}  # by node

        count = len(self.places) + 1
        nodes = [asset.nodes[index] for index in self.places]
        self.local = np.zeros((count, 3, 4), np.float32)
        self.local[:, POSITION, :3] = [(0, 0, 0), *(node.position for node in nodes)]
        self.local[:, ROTATION] = [(0, 0, 0, 1), *(node.rotation for node in nodes)]
        self.local[:, SCALE, :3] = [(1, 1, 1), *(node.scale for node in nodes)]
        self.links = np.full((count, 4), NONE, np.int32)
        for index, place in self.places.items():
            link(self.links, place, self.places[parents[index]] if index in parents else 0)
        # Bare bones follow the scene's nodes in no order, and a span must also be in the order of its links.
        self.span = np.zeros(count, np.int32) if hidden else _subtree_sizes(self.links[:, PARENT].tolist())

        # The components that instances share, and what is needed to make the others.
        self.shared: list[Components] = []
        self.own: dict[int, list[object]] = {}  # by place: templates, from which each instance makes its own
        self.nested: dict[int, Any] = {}  # by place: prefabs
        self._sort([Extras(scene.extras) if scene.extras else None, *scene.components], scene.without)
        self.meshes: list[tuple[int, int, Sequence[float]]] = []  # place, mesh, morph weights
        self.skins: defaultdict[int, list[int]] = defaultdict(list)  # the places that use each
        self._fill(set(hidden))
        self.joint_places = {
            skin: [self.places[joint] for joint in asset.skins[skin].joints] for skin in self.skins
        }

        self.members: defaultdict[type, list[int]] = defaultdict(list)  # the places that have each type
        for place, components in enumerate(self.shared):
            for kind in [*components, Transform]:
                self.members[kind].append(place)
        for kind, places in (
            (Mesh, [mesh[0] for mesh in self.meshes]),
            (Skin, [p for ps in self.skins.values() for p in ps]),
        ):
            if places:
                self.members[kind] = places
        # Of several nodes with one name, the first in the file wins.
        self.names = {
            asset.nodes[index].name: self.places[index] for index in sorted(self.places, reverse=True)
        }
        self.has_tagged_bones = any(Joint in self.shared[place] for place in self.members.get(Collider, ()))

    @property
    def prefab(self) -> Any:
        return self._prefab()

    @cached_property
    def contents(self) -> list[int]:
        """The places of all that can be seen or touched."""
        return sorted({*self.places_with((Mesh, Collider, Camera, Light)), *self.nested})

    @cached_property
    def enclosing(self) -> set[int]:
        """The places that have all of `contents` at or below them."""
        parents = self.links[:, PARENT].tolist()
        counts = Counter[int]()
        for place in self.contents:
            while place != NONE:
                counts[place] += 1
                place = parents[place]
        return {place for place, count in counts.items() if count == len(self.contents)}

    def places_with(self, kinds: tuple[type, ...]) -> list[int]:
        """The places that have a component of any of `kinds`."""
        return sorted({place for kind in kinds for place in self.members.get(kind, ())})

    def resolver(self, entities: Sequence[int]) -> Resolver:
        """From a node to its entity in one instance, or to None if it is not in this scene."""
        return lambda node: entities[self.places[node]] if node in self.places else None

    def _fill(self, hidden: set[int]) -> None:
        asset = self.asset
        joints = {joint: i for skin in reversed(asset.skins) for i, joint in enumerate(skin.joints)}
        for index, place in self.places.items():
            node = asset.nodes[index]
            parts: list[object] = [
                Name(node.name) if node.name else None,
                Joint(joints[index], node.name) if index in joints else None,
                None if node.extras == {} else Extras(node.extras),
                node.collider,
                node.rigid_body,
                node.joint_limit,
            ]
            for shape in node.collider.parts or [node.collider] if node.collider else ():
                if shape.mesh:
                    trust(shape.mesh)
            if index not in hidden:
                parts.append(None if node.camera is None else asset.cameras[node.camera])
                parts.append(None if node.light is None else asset.lights[node.light])
                parts.append(
                    tags_in(node.extras, None if node.mesh is None else asset.meshes[node.mesh].extras)
                )
                if node.mesh is not None and not node.collision_only:
                    self.meshes.append((place, node.mesh, node.weights or asset.meshes[node.mesh].weights))
                if node.skin is not None and not node.collision_only:
                    self.skins[node.skin].append(place)
                parts += [None if node.visible else Appearance(visible=False), *node.components]
                if node.prefab:
                    self.nested[place] = node.prefab
            self._sort(parts, node.without)

    def _sort(self, parts: list[object], without: Sequence[type]) -> None:
        """Takes the components of the next place."""
        kept = {kind_of(part): part for part in parts if part is not None and kind_of(part) not in without}
        if own := [part for kind, part in kept.items() if kind not in _IMMUTABLE]:
            self.own[len(self.shared)] = own
        self.shared.append({kind: part for kind, part in kept.items() if kind in _IMMUTABLE})


def _subtree_sizes(parents: list[int]) -> Ints:
    sizes = [1] * len(parents)
    for place in range(len(parents) - 1, 0, -1):
        sizes[parents[place]] += sizes[place]
    return np.array(sizes, np.int32)


def _with_ancestors(nodes: list[int], parents: dict[int, int], known: set[int]) -> list[int]:
    found: dict[int, None] = {}
    for node in nodes:
        index: int | None = node
        while index is not None and index not in known and index not in found:
            found[index] = None
            index = parents.get(index)
    return list(found)
