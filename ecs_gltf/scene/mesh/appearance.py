"""The `Appearance` component and its table."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.asset.model.material import Material
from ecs_gltf.kernels.scene.appearance import ANIMATED, ANY, APPEARANCE, GIVEN, Appearances
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.handle import Handle
from ecs_gltf.scene.storage.pool import VEC4, Pool
from ecs_gltf.scene.storage.store import Store, among
from ecs_gltf.scene.transform.table import TransformTable
from ecs_gltf.scene.values import Color, as_color

Override: TypeAlias = Material | Mapping[Material, Material] | None


class Appearance(Handle):
    """Hides, tints or repaints every mesh at and below its entity. Its fields can be set at any time.

    Hiding also switches off lights. Tints multiply down the tree, and one with an alpha below 1
    makes meshes transparent. `material` replaces every material, or is a mapping from old ones to
    new; the nearest that applies wins.
    """

    __slots__ = ("_material", "_row", "_table", "_tint", "_visible")

    def __init__(
        self, *, visible: bool = True, tint: ArrayLike = (1, 1, 1, 1), material: Override = None
    ) -> None:
        self._table: AppearanceTable | None = None
        self._row = 0
        self.visible = visible
        self.tint = tint
        self.material = material

    @property
    def visible(self) -> bool:
        """If not, nothing at or below the entity is drawn, casts a shadow or gives light."""
        return self._visible

    @visible.setter
    def visible(self, value: bool) -> None:
        self._visible = bool(value)
        if self._table:
            self._table.rows.data["hidden"][self._row] = not value

    @property
    def tint(self) -> Color:
        """Linear RGBA that multiplies the base colour. It can be set from three numbers."""
        return self._tint

    @tint.setter
    def tint(self, value: ArrayLike) -> None:
        self._tint = as_color(value, "tint")
        if self._table:
            self._table.rows.columns[1][self._row] = self._tint

    @property
    def material(self) -> Override:
        """What to draw with in place of the meshes' own materials."""
        return self._material

    @material.setter
    def material(self, value: Override) -> None:
        given = [*value, *value.values()] if isinstance(value, Mapping) else [] if value is None else [value]
        for material in given:
            if not isinstance(material, Material):
                raise TypeError(
                    "Appearance.material takes a Material, or a mapping from the asset's Materials "
                    f"to others, not {material!r}"
                )
        self._material = MappingProxyType(dict(value)) if isinstance(value, Mapping) else value
        if self._table:
            self._table.set_overrides(self._row, self._material)

    def __reduce__(self) -> tuple[Any, ...]:
        material = dict(self._material) if isinstance(self._material, Mapping) else self._material
        return partial(Appearance, visible=self._visible, tint=self._tint, material=material), ()

    def __repr__(self) -> str:
        return f"Appearance(visible={self._visible}, tint={self._tint}, material={self._material!r})"


class AppearanceTable(Store):
    kinds = (Appearance,)

    def __init__(self, transforms: TransformTable, parts: PrimitiveTable) -> None:
        self._transforms = transforms
        self._parts = parts
        self.rows = Pool(APPEARANCE, VEC4)
        self._overrides = Pool(("i4", (2,)))
        self._by_node = np.zeros((0, 2), np.int32)
        self._by_entity: dict[int, Appearance] = {}

    @property
    def columns(self) -> Appearances:
        if (missing := len(self._transforms.links) - len(self._by_node)) > 0:
            self._by_node = np.pad(self._by_node, ((0, missing), (0, 0)), constant_values=NONE)
        rows, tints = self.rows.columns
        return Appearances(self._by_node, rows, tints, self._overrides.data)

    def update(self, entity: int, components: Components) -> None:
        look = components.get(Appearance)
        if look is self._by_entity.get(entity):
            return
        self.release([entity])
        if look is None:
            return
        if look._table:  # One given to several entities: each gets its own.
            look = substitute(components, copy(look))
        row = self.rows.allocate()
        self.rows.data[row] = (0, 0, not look.visible)
        self.rows.columns[1][row] = look.tint
        self.set_overrides(row, look.material)
        self.columns.by_node[self._transforms.rows[entity], GIVEN] = row
        look._table = self
        look._row = row
        self._by_entity[entity] = look

    def release(self, entities: Sequence[int]) -> None:
        for entity in among(self._by_entity, entities):
            look = self._by_entity.pop(entity)
            self.set_overrides(look._row, None)
            self.rows.free(look._row)
            self._by_node[self._transforms.rows[entity], GIVEN] = NONE
            look._table = None

    def set_animated(self, node: int, materials: Mapping[Material, Material]) -> None:
        """What a player's clips make of the materials below its row."""
        by_node = self.columns.by_node
        if by_node[node, ANIMATED] == NONE:
            by_node[node, ANIMATED] = self.rows.allocate()
            self.rows.data[by_node[node, ANIMATED]] = 0, 0, False
        self.set_overrides(row := int(by_node[node, ANIMATED]), materials)
        if not materials:
            self.rows.free(row)
            by_node[node, ANIMATED] = NONE

    def set_overrides(self, row: int, override: Override) -> None:
        acquire = self._parts.acquire_material
        record = self.rows.data[row]
        if isinstance(override, Mapping):
            pairs = [(acquire(old), acquire(new)) for old, new in override.items()]
        else:
            pairs = [(ANY, acquire(override))] if override else []
        first = int(record["overrides"])
        count = int(record["override_count"])
        for material in self._overrides.data[first : first + count].reshape(-1).tolist():
            if material != ANY:
                self._parts.release_material(material)
        self._overrides.free(first, count)
        record["overrides"] = self._overrides.add(np.reshape(pairs, (-1, 2)))
        record["override_count"] = len(pairs)
