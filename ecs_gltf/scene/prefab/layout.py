"""One scene of an asset, laid out so that spawning it is little more than copying."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import ref

import numpy as np

from ecs_gltf.arrays import Ints
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, walk
from ecs_gltf.asset.model.templates import NodeReference, Resolver, component_type
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.kernels.scene.hierarchy import FIRST_CHILD, NONE, PARENT, POSITION, ROTATION, SCALE
from ecs_gltf.marks import shared
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.mesh.component import Mesh, mark_validated
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.labels import Extras, Joint, Name, is_bone
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.tags import Tags, tags_in
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.transform.table import link

_IMMUTABLE = {Name, Joint, Extras, Tags, Collider, RigidBody, JointLimit, Camera, Light}


@shared
class Layout:
    """The precomputed transforms, hierarchy and components that each instance of one scene starts from.

    Everything is indexed by *place*, an entity's index in its instance: the new root is place 0, and
    the nodes follow.
    """

    def __init__(self, asset: ModelAsset, scene_index: int, prefab: Any) -> None:
        self.asset = asset
        self._prefab = ref(prefab)  # A reference cycle would keep both until a full collection.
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
        self.templates: dict[int, list[object]] = {}  # by place: each instance makes components from these
        self.nested: dict[int, Any] = {}  # by place: prefabs
        self._joined: set[int] = set()  # the places at the ends of constraints, with 0 for the world
        self._add_place([Extras(scene.extras) if scene.extras else None, *scene.components], scene.without)
        self.meshes: list[tuple[int, int, Sequence[float]]] = []  # place, mesh, morph weights
        self.skins: defaultdict[int, list[int]] = defaultdict(list)  # by skin: the places that use it
        self._add_nodes(set(hidden))
        self.joint_places = {
            skin: [self.places[joint] for joint in asset.skins[skin].joints] for skin in self.skins
        }

        self.members: defaultdict[type, list[int]] = defaultdict(list)  # the places that have each type
        for place, components in enumerate(self.shared):
            for kind in [*components, Transform]:
                self.members[kind].append(place)
        if self.meshes:
            self.members[Mesh] = [place for place, _, _ in self.meshes]
        if self.skins:
            self.members[Skin] = [place for places in self.skins.values() for place in places]
        # Of several nodes with one name, the first in the file wins.
        self.names = {
            asset.nodes[index].name: self.places[index] for index in sorted(self.places, reverse=True)
        }
        self.has_tagged_bones = any(is_bone(self.shared[place]) for place in self.members.get(Collider, ()))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_prefab": self.prefab}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _prefab=ref(state["_prefab"]) if state["_prefab"] else type(None))

    @property
    def prefab(self) -> Any:
        """The prefab that this layout is of, or None if it has been garbage-collected."""
        return self._prefab()

    @cached_property
    def contents(self) -> list[int]:
        """The places with a mesh, a collider, a camera, a light, a nested prefab or a constraint's end.

        By glTF's own rules a body moves only what is below it, so with such a body, it is every leaf.
        """
        if any(node.rigid_body and node.rigid_body.independent for node in self.asset.nodes):
            return np.flatnonzero(self.links[:, FIRST_CHILD] == NONE).tolist()
        return sorted({*self.places_with((Mesh, Collider, Camera, Light)), *self.nested, *self._joined})

    @cached_property
    def content_ancestors(self) -> set[int]:
        """The places whose subtree, themselves included, holds every place in `contents`."""
        parents = self.links[:, PARENT].tolist()
        counts = Counter[int]()
        for place in self.contents:
            while place != NONE:
                counts[place] += 1
                place = parents[place]
        return {place for place, count in counts.items() if count == len(self.contents)}

    def places_with(self, kinds: tuple[type, ...]) -> list[int]:
        """Return the sorted places that have a component of any of `kinds`."""
        return sorted({place for kind in kinds for place in self.members.get(kind, ())})

    def add_meshes(self, components: Sequence[Components], entities: Sequence[int]) -> None:
        """Put a new `Mesh` and `Skin` among an instance's components, at each place that has one."""
        asset = self.asset
        for place, mesh, weights in self.meshes:
            components[place][Mesh] = Mesh.__new__(Mesh)._set_up(asset.meshes[mesh], weights)
        for index, places in self.skins.items():
            joints = tuple([entities[place] for place in self.joint_places[index]])
            skin = Skin.__new__(Skin)._set_up(joints, asset.skins[index])
            for place in places:
                components[place][Skin] = skin

    def resolver(self, entities: Sequence[int]) -> Resolver:
        """Return a function from a node index to its entity in `entities`, or None if not in the scene."""
        return lambda node: entities[self.places[node]] if node in self.places else None

    def _add_nodes(self, hidden: set[int]) -> None:
        """Collect every node's components. The `hidden` nodes are bare bones, which show nothing."""
        asset = self.asset
        joints = {joint: i for skin in reversed(asset.skins) for i, joint in enumerate(skin.joints)}
        for index, place in self.places.items():
            node = asset.nodes[index]
            components: list[object] = [
                Name(node.name) if node.name else None,
                Joint(joints[index], node.name) if index in joints else None,
                None if node.extras == {} else Extras(node.extras),
                node.collider,
                node.rigid_body,
                node.joint_limit,
            ]
            if node.collider:
                for shape in node.collider.parts or [node.collider]:
                    if shape.mesh:
                        mark_validated(shape.mesh)
            if index not in hidden:
                components.append(None if node.camera is None else asset.cameras[node.camera])
                components.append(None if node.light is None else asset.lights[node.light])
                components.append(
                    tags_in(node.extras, None if node.mesh is None else asset.meshes[node.mesh].extras)
                )
                if node.mesh is not None and not node.collision_only:
                    self.meshes.append((place, node.mesh, node.weights or asset.meshes[node.mesh].weights))
                if node.skin is not None and not node.collision_only:
                    self.skins[node.skin].append(place)
                components += [None if node.visible else Appearance(visible=False), *node.components]
                if node.constraint:
                    components.append(self._constraint_template(index, node.constraint))
                if node.prefab:
                    self.nested[place] = node.prefab
            self._add_place(components, node.without)

    def _constraint_template(self, index: int, constraint: Constraint) -> Constraint | None:
        """Return a node's constraint with references for its ends, or None if one is not in the scene."""
        body = index if constraint.body is None else constraint.body
        other = constraint.other
        if body == other or body not in self.places or not (other is None or other in self.places):
            return None
        self._joined |= {self.places[body], 0 if other is None else self.places[other]}
        return replace(
            constraint, body=NodeReference(body), other=None if other is None else NodeReference(other)
        )

    def _add_place(self, components: list[object], without: Sequence[type]) -> None:
        """Append the next place, dividing its components into shared objects and per-instance templates."""
        kept = {
            component_type(component): component
            for component in components
            if component is not None and component_type(component) not in without
        }
        if templates := [component for kind, component in kept.items() if kind not in _IMMUTABLE]:
            self.templates[len(self.shared)] = templates
        self.shared.append({kind: component for kind, component in kept.items() if kind in _IMMUTABLE})


def _subtree_sizes(parents: list[int]) -> Ints:
    """Return the size of each place's subtree. Parents must come before their children."""
    sizes = [1] * len(parents)
    for place in range(len(parents) - 1, 0, -1):
        sizes[parents[place]] += sizes[place]
    return np.array(sizes, np.int32)


def _with_ancestors(nodes: list[int], parents: dict[int, int], known: set[int]) -> list[int]:
    """Return `nodes` and their ancestors, stopping at and leaving out the nodes in `known`."""
    found: dict[int, None] = {}
    for node in nodes:
        index: int | None = node
        while index is not None and index not in known and index not in found:
            found[index] = None
            index = parents.get(index)
    return list(found)
