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
from ecs_gltf.asset.model.mesh import MeshData, Primitive, morphed
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.asset.physics.constraint import Constraint


@dataclass(frozen=True, eq=False)
class Node(Frozen):
    """A node in its rest pose, which spawns as one entity.

    The transform is in the parent's space, with `rotation` as an xyzw quaternion. `children`, `mesh`, `skin`,
    `camera` and `light` are indices into the asset's tables.
    """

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
    constraint: Constraint | None = None  # Its `body` and `other` are indices of nodes.
    collision_only: bool = False  # its mesh shapes its collider, and is not spawned
    visible: bool = True  # If false, its entity has an `Appearance` that hides it.
    prefab: Any = None  # a `Prefab` that is spawned below it
    components: Sequence[Any] = ()  # Each instance gets its own copies.
    without: Sequence[type] = ()  # component types to leave out, such as `Name` or `Tags`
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
    """A skin's joint nodes, and its `(J, 4, 4)` inverse bind matrices from mesh space to joint space."""

    joints: Sequence[int]
    inverse_binds: Any = field(default=None, repr=False)  # identities if left out
    _: KW_ONLY
    name: str = ""
    dual_quaternion: bool = False  # what each instance's `Skin.dual_quaternion` starts as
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
    components: Sequence[Any] = ()  # like `Node.components`, for the instance's root entity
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
    humanoid: Mapping[str, int | None] = field(default_factory=dict)  # the roles that are stated, as nodes
    turned: float = 0  # the radians about +Y by which it has been turned to face +Z
    source: str = "<code>"  # the asset's name in error messages
    extras: Any = None
    extras_at: Mapping[str, Any] = field(default_factory=dict)
    custom: Mapping[str, Any] = field(default_factory=dict)  # data that handlers stored in `Context.custom`

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(**{name: tuple(getattr(self, name)) for name in _TABLES})
        self._set(extras_at=freeze_json(self.extras_at), custom=FrozenDict(self.custom))
        self._set(humanoid=FrozenDict(self.humanoid))

    def __repr__(self) -> str:
        sizes = [f"{len(getattr(self, name))} {name}" for name in _TABLES if getattr(self, name)]
        return f"<ModelAsset {self.source!r}: {', '.join(sizes) or 'empty'}>"

    @cached_property
    def variants(self) -> tuple[str, ...]:
        """The names of the material variants, which `World.set_variant` takes."""
        primitives = (primitive for mesh in self.meshes for primitive in mesh.primitives)
        return tuple(dict.fromkeys(name for primitive in primitives for name in primitive.variants))

    @cached_property
    def _joints(self) -> frozenset[int]:
        """The indices of the nodes that are joints of any skin."""
        return frozenset(joint for skin in self.skins for joint in skin.joints)

    @cached_property
    def _entity_count(self) -> int:
        """The number of entities in an instance of every node, with the root and nested prefabs."""
        return 1 + sum(1 + (node.prefab.asset._entity_count if node.prefab else 0) for node in self.nodes)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The model-space box around a validated asset's default scene, morphed and skinned at rest."""
        node_to_model = rest_matrices(self)
        point_sets = []
        for index in walk(self.nodes, self.scenes[self.default_scene].nodes if self.scenes else ()):
            node = self.nodes[index]
            if node.prefab and (box := node.prefab.asset.bounds):
                corners = np.array([*product(*zip(box.min, box.max, strict=True))])
                point_sets.append(affine.map_points(node_to_model[index], corners))
            if node.mesh is None or node.collision_only:
                continue
            primitives = self.meshes[node.mesh].primitives
            point_sets += [rest_positions(self, index, primitive, node_to_model) for primitive in primitives]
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
    "cameras",
    "lights",
)


def walk(nodes: Sequence[Node], roots: Sequence[int]) -> list[int]:
    """Return the indices of `roots` and all their descendants, depth first."""
    order: dict[int, None] = {}
    stack = list(reversed(roots))
    while stack:
        index = stack.pop()
        if index not in order:
            order[index] = None
            stack += reversed(nodes[index].children)
    return list(order)


def parents_of(nodes: Sequence[Node]) -> dict[int, int]:
    """Return a map from each child node's index to its parent's."""
    return {child: index for index, node in enumerate(nodes) for child in node.children}


def ancestors_of(node: int, parents: Mapping[int, int]) -> list[int]:
    """Return the ancestors of a node in a validated tree, nearest first."""
    ancestors = []
    while node in parents:
        node = parents[node]
        ancestors.append(node)
    return ancestors


def roots_of(nodes: Sequence[Node]) -> list[int]:
    """Return the indices of the nodes that have no parent."""
    parents = parents_of(nodes)
    return [index for index in range(len(nodes)) if index not in parents]


def rest_positions(asset: ModelAsset, index: int, primitive: Primitive, node_to_model: Doubles) -> Doubles:
    """Return the `(V, 3)` model-space vertices of a primitive of a node's mesh, morphed and skinned."""
    node = asset.nodes[index]
    points = morphed(primitive, "POSITION", node.weights or asset.meshes[node.mesh or 0].weights)
    matrices = node_to_model[index]
    if node.skin is not None and primitive.influences:
        skin = asset.skins[node.skin]
        joints, weights = primitive.influences
        palette = node_to_model[list(skin.joints)] @ skin.inverse_binds
        matrices = sum(palette[j] * w[:, None, None] for j, w in zip(joints.T, weights.T, strict=True))
    return affine.map_points(matrices, points)


def rest_matrices(asset: ModelAsset) -> Doubles:
    """Return the `(N, 4, 4)` matrices from each node's space to model space, in the rest pose."""
    nodes = asset.nodes
    parents = parents_of(asset.nodes)
    if not nodes:
        return np.zeros((0, 4, 4))
    node_to_model = affine.compose(
        *([getattr(node, part) for node in nodes] for part in ("position", "rotation", "scale"))
    )
    for index in walk(nodes, roots_of(nodes)):
        if index in parents:
            node_to_model[index] = node_to_model[parents[index]] @ node_to_model[index]
    return node_to_model
