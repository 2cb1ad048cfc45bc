"""`ModelAsset`, and the nodes, skins and scenes that arrange its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.frozen import Frozen, FrozenDict, freeze_array, freeze_json
from ecs_gltf.asset.model.bounds import Bounds, bounds_of
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.material import Material, TextureSource
from ecs_gltf.asset.model.mesh import MeshData, morphed
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody


@dataclass(frozen=True, eq=False)
class Node(Frozen):
    """One entity to be, at rest. Integers index the asset's tables of the same name."""

    name: str = ""
    _: KW_ONLY
    children: Sequence[int] = ()
    position: Sequence[float] = (0.0, 0.0, 0.0)
    rotation: Sequence[float] = (0.0, 0.0, 0.0, 1.0)
    scale: Sequence[float] = (1.0, 1.0, 1.0)
    mesh: int | None = None
    skin: int | None = None
    weights: Sequence[float] | None = None  # in place of the mesh's morph weights
    camera: int | None = None
    light: int | None = None
    collider: Collider | None = None
    rigid_body: RigidBody | None = None
    joint_limit: JointLimit | None = None
    collision_only: bool = False  # its mesh shapes its collider, and is not spawned
    visible: bool = True  # If not, its entity has an `Appearance` that hides it.
    prefab: Any = None  # a `Prefab` that is spawned below it
    components: Sequence[Any] = ()  # Each instance gets its own copies.
    without: Sequence[type] = ()  # such as `Name` or `Tags`
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            children=tuple(self.children), components=tuple(self.components), without=tuple(self.without)
        )
        for name, size in (("position", 3), ("rotation", 4), ("scale", 3)):
            self._check_vector(name, size, finite=False)
        if self.weights is not None:
            self._set(weights=tuple(map(float, self.weights)))


@dataclass(frozen=True, eq=False)
class SkinData(Frozen):
    """The nodes that move a mesh, and `(J, 4, 4)` matrices from the mesh's space into each one's."""

    joints: Sequence[int]
    inverse_binds: Any = field(default=None, repr=False)  # identities if left out
    _: KW_ONLY
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        joints = tuple(self.joints)
        binds = self.inverse_binds
        binds = np.tile(np.eye(4), (len(joints), 1, 1)) if binds is None else binds
        self._set(joints=joints, inverse_binds=freeze_array(binds, np.float32))


@dataclass(frozen=True, eq=False)
class Scene(Frozen):
    """Root nodes that spawn together."""

    nodes: Sequence[int]
    _: KW_ONLY
    name: str = ""
    components: Sequence[Any] = ()  # as a node's, for an instance's root
    without: Sequence[type] = ()
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nodes=tuple(self.nodes), components=tuple(self.components), without=tuple(self.without))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelAsset(Frozen):
    """Everything in a model, read-only and picklable. Tables keep the indices of the file.

    Each part has its own `extras`. `extras_at` has those of every object in the file, also of the
    kinds that have no part here (accessors, samplers), by JSON pointer.
    """

    nodes: Sequence[Node] = ()
    scenes: Sequence[Scene] = ()  # with none, validation makes one of all root nodes
    default_scene: int = 0
    meshes: Sequence[MeshData] = ()
    skins: Sequence[SkinData] = ()
    clips: Sequence[Clip] = ()
    state_machines: Sequence[StateMachine] = ()
    materials: Sequence[Material] = ()
    texture_sources: Sequence[TextureSource] = ()
    cameras: Sequence[Camera] = ()
    lights: Sequence[Light] = ()
    source: str = "<code>"  # what errors call it
    extras: Any = None
    extras_at: Mapping[str, Any] = field(default_factory=dict)
    custom: Mapping[str, Any] = field(default_factory=dict)  # what handlers have left

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(**{name: tuple(getattr(self, name)) for name in _TABLES})
        self._set(extras_at=freeze_json(self.extras_at), custom=FrozenDict(self.custom))

    def __repr__(self) -> str:
        sizes = [f"{len(getattr(self, name))} {name}" for name in _TABLES if getattr(self, name)]
        return f"<ModelAsset {self.source!r}: {', '.join(sizes) or 'empty'}>"

    @cached_property
    def variants(self) -> tuple[str, ...]:
        """The names that `World.set_variant` takes."""
        return tuple(
            dict.fromkeys(name for mesh in self.meshes for one in mesh.primitives for name in one.variants)
        )

    @cached_property
    def _joints(self) -> frozenset[int]:
        """The nodes that some skin uses."""
        return frozenset(joint for skin in self.skins for joint in skin.joints)

    @cached_property
    def _entity_count(self) -> int:
        return 1 + sum(1 + (node.prefab.asset._entity_count if node.prefab else 0) for node in self.nodes)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The box around the default scene of a validated asset, morphed and skinned at rest."""
        world = rest_matrices(self)
        point_sets = []
        for index in walk(self.nodes, self.scenes[self.default_scene].nodes if self.scenes else ()):
            node = self.nodes[index]
            if node.prefab and (box := node.prefab.asset.bounds):
                point_sets.append(
                    affine.map_points(world[index], np.array([*product(*zip(*box, strict=True))]))
                )
            if node.mesh is None or node.collision_only:
                continue
            mesh = self.meshes[node.mesh]
            for primitive in mesh.primitives:
                points = morphed(primitive, "POSITION", node.weights or mesh.weights)
                matrices = world[index]
                if node.skin is not None and primitive.influences:
                    skin = self.skins[node.skin]
                    (joints, weights) = primitive.influences
                    palette = world[list(skin.joints)] @ skin.inverse_binds
                    matrices = sum(
                        palette[j] * w[:, None, None] for j, w in zip(joints.T, weights.T, strict=True)
                    )
                point_sets.append(affine.map_points(matrices, points))
        return bounds_of(point_sets)


_TABLES: tuple[str, ...] = (
    "nodes",
    "scenes",
    "meshes",
    "skins",
    "clips",
    "state_machines",
    "materials",
    "texture_sources",
)
_TABLES += ("cameras", "lights")


def walk(nodes: Sequence[Node], roots: Sequence[int]) -> list[int]:
    """`roots` and all nodes below them, depth first."""
    order: dict[int, None] = {}
    stack = list(reversed(roots))
    while stack:
        index = stack.pop()
        if index not in order:
            order[index] = None
            stack += reversed(nodes[index].children)
    return list(order)


def parents_of(nodes: Sequence[Node]) -> dict[int, int]:
    """Each node that has a parent, and that parent."""
    return {child: index for index, node in enumerate(nodes) for child in node.children}


def ancestors_of(node: int, parents: Mapping[int, int]) -> list[int]:
    """The nodes above one in a validated tree, nearest first."""
    above = []
    while node in parents:
        above.append(node := parents[node])
    return above


def roots_of(nodes: Sequence[Node]) -> list[int]:
    """The nodes that have no parent."""
    parents = parents_of(nodes)
    return [index for index in range(len(nodes)) if index not in parents]


def rest_matrices(asset: ModelAsset) -> Doubles:
    """`(N, 4, 4)` from each node's space to the model's, at rest."""
    nodes = asset.nodes
    parents = parents_of(asset.nodes)
    if not nodes:
        return np.zeros((0, 4, 4))
    world = affine.compose(
        *([getattr(node, part) for node in nodes] for part in ("position", "rotation", "scale"))
    )
    for index in walk(nodes, roots_of(nodes)):
        if index in parents:
            world[index] = world[parents[index]] @ world[index]
    return world
