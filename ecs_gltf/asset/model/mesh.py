"""Mesh geometry: primitives, their vertex attributes and their morph targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import count, takewhile
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.asset.frozen import Frozen, FrozenDict, freeze_array
from ecs_gltf.asset.model.bounds import Bounds, bounds_of
from ecs_gltf.asset.model.material import Material
from ecs_gltf.errors import NotFoundError, suggest

# A mode's index here is its number in glTF.
Mode = Literal["points", "lines", "line_loop", "line_strip", "triangles", "triangle_strip", "triangle_fan"]
CORNERS = {"points": 1, "lines": 2, "triangles": 3}  # vertices per element, in the list modes


@dataclass(frozen=True, eq=False, repr=False)
class Primitive(Frozen):
    """Vertices with one material.

    `attributes` holds one row per vertex under glTF's names (`POSITION`, `NORMAL`, `TEXCOORD_0`,
    `JOINTS_0`, `WEIGHTS_0`, `_CUSTOM`). Joints become int32, custom integers keep their type, and
    all else becomes float32. Each of `targets` holds a morph target's offsets in the same way.
    By default, a primitive casts a shadow if it is a surface and is not blended, glass or a billboard.
    """

    attributes: Mapping[str, Any]
    indices: Any = None
    _: KW_ONLY
    mode: Mode = "triangles"
    material: Material | None = None
    targets: Sequence[Mapping[str, Any]] = ()
    variants: Mapping[str, Material] = field(default_factory=FrozenDict)  # for `World.set_variant`
    casts_shadow: bool | None = None
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_choice("mode", get_args(Mode))
        if not isinstance(self.material, Material | None):
            self._fail("material", "a Material")
        if self.variants:
            self._set(variants=FrozenDict(self.variants))
            if not all(isinstance(material, Material) for material in self.variants.values()):
                self._fail("variants", "a mapping from names to Materials")
        self._set(
            attributes=_freeze_attributes(self.attributes),
            targets=tuple(map(_freeze_attributes, self.targets)),
        )
        if self.indices is not None:
            indices = np.asarray(self.indices).reshape(-1)
            if indices.size and indices.dtype.kind not in "iu":
                self._fail("indices", "integers")
            # Negative and huge values become one that validation finds out of range.
            if indices.dtype.kind == "i" or indices.itemsize > 4:
                indices = np.where(indices < 0, 2**32 - 1, np.minimum(indices.astype(np.int64), 2**32 - 1))
            self._set(indices=freeze_array(indices, np.uint32))
        if self.casts_shadow is None:
            is_solid = self.material is None or self.material._is_solid
            self._set(casts_shadow=self.mode.startswith("triangle") and is_solid)

    def __repr__(self) -> str:
        return f"<Primitive: {self.mode} with {', '.join(self.attributes)}>"

    @property
    def positions(self) -> Floats:
        """The `(V, 3)` vertex positions in mesh space, before morphing and skinning."""
        positions: Floats = self.attributes["POSITION"]
        return positions

    @cached_property
    def influences(self) -> tuple[Ints, Floats] | None:
        """The indices into the skin's joints, and the weights, each `(V, influences)`; None if unskinned."""
        sets = influence_sets(self.attributes)
        if not sets:
            return None
        joints = np.column_stack([self.attributes[f"JOINTS_{n}"] for n in sets])
        weights = np.column_stack([self.attributes[f"WEIGHTS_{n}"] for n in sets])
        return freeze_array(joints, np.int32), freeze_array(weights, np.float32)

    def _vertices_of_joint(self, joint: int) -> Array:
        """Return the sorted indices of the vertices that list `joint` among their influences."""
        joints, vertices = self._influences_by_joint
        start, end = np.searchsorted(joints, np.array([joint, joint + 1], np.int32))
        return np.unique(vertices[start:end])

    @cached_property
    def _influences_by_joint(self) -> tuple[Ints, Array]:
        """The joint and the vertex of every influence, as parallel arrays sorted by joint."""
        assert self.influences
        joints = self.influences[0]
        order = np.argsort(joints, axis=None)
        return joints.flat[order], (order // joints.shape[1]).astype(np.int32)

    @cached_property
    def triangles(self) -> Array:
        """The `(T, 3)` vertex indices, with strips and fans unrolled; empty for points and lines."""
        order = np.arange(len(self.positions)) if self.indices is None else self.indices
        i = np.arange(max(len(order) - 2, 0))
        if self.mode == "triangles":
            corners = np.arange(len(order) // 3 * 3).reshape(-1, 3)
        elif self.mode == "triangle_strip":
            corners = np.column_stack([i, i + 1 + i % 2, i + 2 - i % 2])
        elif self.mode == "triangle_fan":
            corners = np.column_stack([i + 1, i + 2, np.zeros_like(i)])
        else:
            corners = np.zeros((0, 3), int)
        return freeze_array(order[corners], np.uint32)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The box around `positions`."""
        return bounds_of([self.positions])


@dataclass(frozen=True, eq=False)
class MeshData(Frozen):
    """Primitives that move together, and the default `weights` of their morph targets.

    `lods` are levels of detail, as pairs of a share of the screen and a simpler mesh, or None for nothing,
    to draw while it covers less than that. Colliders, bounds and vertices are always those of `primitives`.
    """

    primitives: Sequence[Primitive]
    _: KW_ONLY
    weights: Sequence[float] = field(default=(), repr=False)
    target_names: Sequence[str] = ()
    lods: Sequence[tuple[float, "MeshData | None"]] = field(default=(), repr=False)
    name: str = ""
    extras: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            primitives=tuple(self.primitives),
            weights=tuple(map(float, self.weights)),
            target_names=tuple(self.target_names),
        )
        if self.lods != ():
            if not isinstance(self.lods, list | tuple) or not all(map(_is_level, self.lods)):
                self._fail("lods", "pairs of a share of the screen and a MeshData or None")
            self._set(lods=tuple(sorted(map(tuple, self.lods), key=lambda level: -level[0])))

    @cached_property
    def _levels(self) -> list[tuple[Primitive, float, float]]:
        """Every primitive that may be drawn, with the least and the most coverage at which it is."""
        limits = [math.inf, *(coverage for coverage, _ in self.lods), 0]
        meshes = [self, *(mesh for _, mesh in self.lods)]
        return [
            (primitive, limits[level + 1], limits[level])
            for level, mesh in enumerate(meshes)
            for primitive in (mesh.primitives if mesh else ())
        ]

    @cached_property
    def target_count(self) -> int:
        """The number of morph targets."""
        return max((len(primitive.targets) for primitive in self.primitives), default=0)

    def target_index(self, target: str | int) -> int:
        """Return the index of a morph target, given its name or index. Raise `KeyError` if there is none."""
        names = list(self.target_names[: self.target_count])
        if isinstance(target, str) and target in names:
            return names.index(target)
        if isinstance(target, int | np.integer) and 0 <= target < self.target_count:
            return int(target)
        hint = suggest(str(target), names) if names else f"It has {self.target_count}, with no names."
        raise NotFoundError(f"mesh {self.name!r} has no morph target {target!r}. {hint}")

    @cached_property
    def joint_count(self) -> int:
        """The number of joints that a skin needs in order to deform this mesh."""
        used = [p.influences[0] for p in self.primitives if p.influences]
        return max((int(joints.max(initial=-1)) + 1 for joints in used), default=0)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The mesh-space box around the vertices, before morphing and skinning."""
        return bounds_of(primitive.positions for primitive in self.primitives)


def _is_level(level: Any) -> bool:
    is_pair = isinstance(level, list | tuple) and len(level) == 2
    return (
        is_pair
        and isinstance(level[0], Real)
        and float(level[0]) >= 0
        and isinstance(level[1], MeshData | None)
    )


def influence_sets(attributes: Mapping[str, Any]) -> list[int]:
    """Return each n for which `JOINTS_n` and `WEIGHTS_n` both exist, from 0 up to the first gap."""
    return list(takewhile(lambda n: f"JOINTS_{n}" in attributes and f"WEIGHTS_{n}" in attributes, count()))


def morphed(primitive: Primitive, attribute: str, weights: Sequence[float]) -> Floats:
    """Return a writable copy of a `(V, 3)` attribute with the morph targets applied."""
    values: Floats = primitive.attributes[attribute].copy()
    for target, weight in zip(primitive.targets, weights, strict=False):
        if weight and attribute in target:
            with np.errstate(over="ignore", invalid="ignore"):
                values += target[attribute] * np.float32(weight)
    return values


def smooth_normals(positions: Array, triangles: Array) -> Floats:
    """Return `(V, 3)` area-weighted unit vertex normals, with zero where a vertex has no normal."""
    a, b, c = positions.astype(np.float64)[triangles.T]
    normals: Doubles = np.zeros((len(positions), 3))
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return (normals / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def _freeze_attributes(attributes: Mapping[str, ArrayLike]) -> FrozenDict:
    frozen = {}
    for name, given in attributes.items():
        values = np.asarray(given)
        if name.startswith("JOINTS_"):
            frozen[name] = freeze_array(values, np.int32)
        elif name.startswith("_") and values.dtype.kind in "iu":
            frozen[name] = freeze_array(values, values.dtype)
        else:
            frozen[name] = freeze_array(values, np.float32)
    return FrozenDict(frozen)
