"""The `Appearance` component and its table."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.asset.model.material import Material
from ecs_gltf.kernels.scene.appearance import ANIMATED, ANY, APPEARANCE, GIVEN, Appearances
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.handle import Handle
from ecs_gltf.scene.storage.pool import VEC4, Pool
from ecs_gltf.scene.storage.store import Store, keys_in
from ecs_gltf.scene.transform.table import TransformTable
from ecs_gltf.scene.values import Color, as_color

Override: TypeAlias = Material | Mapping[Material, Material] | None
Animator: TypeAlias = Literal["clips", "expressions"]


class Appearance(Handle):
    """The visibility, tint, material override and shadow of every mesh at and below an entity.

    Hiding also switches off lights. Tints multiply down the tree, and one with an alpha below 1
    makes meshes transparent. `material` replaces every material, or is a mapping from old ones to
    new; the nearest that applies wins. All fields can be set at any time.
    """

    __slots__ = ("_casts_shadow", "_material", "_row", "_table", "_tint", "_visible")

    def __init__(
        self,
        *,
        visible: bool = True,
        tint: ArrayLike = (1, 1, 1, 1),
        material: Override = None,
        casts_shadow: bool = True,
    ) -> None:
        self._table: AppearanceTable | None = None
        self._row = 0
        self.visible = visible
        self.tint = tint
        self.material = material
        self.casts_shadow = casts_shadow

    @property
    def visible(self) -> bool:
        """False stops all at or below the entity from drawing, casting shadows or giving light.

        This is the entity's own flag: it stays True below a hidden ancestor.
        """
        return self._visible

    @visible.setter
    def visible(self, value: bool) -> None:
        self._visible = bool(value)
        if self._table:
            self._table.rows.data["hidden"][self._row] = not value

    @property
    def casts_shadow(self) -> bool:
        """False lets all light through the meshes at and below the entity."""
        return self._casts_shadow

    @casts_shadow.setter
    def casts_shadow(self, value: bool) -> None:
        self._casts_shadow = bool(value)
        if self._table:
            self._table.rows.data["shadowless"][self._row] = not value

    @property
    def tint(self) -> Color:
        """The linear RGBA factor on the base colour. It can be set from three numbers."""
        return self._tint

    @tint.setter
    def tint(self, value: ArrayLike) -> None:
        self._tint = as_color(value, "tint")
        if self._table:
            self._table.rows.columns[1][self._row] = self._tint

    @property
    def material(self) -> Override:
        """The material, or the mapping from old materials to new, that overrides the meshes' own."""
        return self._material

    @material.setter
    def material(self, value: Override) -> None:
        if isinstance(value, Mapping):
            materials = [*value, *value.values()]
        else:
            materials = [] if value is None else [value]
        for material in materials:
            if not isinstance(material, Material):
                raise TypeError(
                    "Appearance.material takes a Material, or a mapping from the asset's Materials "
                    f"to others, not {material!r}"
                )
        self._material = MappingProxyType(dict(value)) if isinstance(value, Mapping) else value
        if self._table:
            self._table.set_overrides(self._row, self._material)

    def _abandon(self) -> None:
        self._table = None

    def __reduce__(self) -> tuple[Any, ...]:
        material = dict(self._material) if isinstance(self._material, Mapping) else self._material
        return partial(
            Appearance,
            visible=self._visible,
            tint=self._tint,
            material=material,
            casts_shadow=self._casts_shadow,
        ), ()

    def __repr__(self) -> str:
        looks = f"tint={self._tint}, material={self._material!r}, casts_shadow={self._casts_shadow}"
        return f"Appearance(visible={self._visible}, {looks})"


class AppearanceTable(Store):
    """The store behind every `Appearance`, which also holds the material overrides that clips animate."""

    kinds = (Appearance,)

    def __init__(self, transforms: TransformTable, parts: PrimitiveTable) -> None:
        self._transforms = transforms
        self._parts = parts
        self.rows = Pool(APPEARANCE, VEC4)
        self._overrides = Pool(("i4", (2,)))
        self._by_node = np.zeros((0, 2), np.int32)
        self._by_entity: dict[int, Appearance] = {}
        self._animated: dict[int, dict[Animator, Mapping[Material, Material]]] = {}  # by entity

    @property
    def columns(self) -> Appearances:
        """The table's arrays for kernels, with `by_node` grown to cover every transform row."""
        if (missing := len(self._transforms.links) - len(self._by_node)) > 0:
            self._by_node = np.pad(self._by_node, ((0, missing), (0, 0)), constant_values=NONE)
        rows, tints = self.rows.columns
        return Appearances(self._by_node, rows, tints, self._overrides.data)

    def update(self, entity: int, components: Components) -> None:
        appearance = components.get(Appearance)
        if appearance is self._by_entity.get(entity):
            return
        self._remove([entity])
        if appearance is None:
            return
        if appearance._table:  # It is on another entity too, and each needs its own.
            appearance = substitute(components, copy(appearance))
        row = self.rows.allocate()
        self.rows.data[row] = (0, 0, not appearance.visible, not appearance.casts_shadow)
        self.rows.columns[1][row] = appearance.tint
        self.set_overrides(row, appearance.material)
        self.columns.by_node[self._transforms.rows[entity], GIVEN] = row
        appearance._table = self
        appearance._row = row
        self._by_entity[entity] = appearance

    def release(self, entities: Sequence[int]) -> None:
        self._remove(entities)
        for entity in keys_in(self._animated, entities):
            for source in ("clips", "expressions"):
                self.set_animated(self._transforms.rows[entity], source, {})

    def _remove(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._by_entity, entities):
            appearance = self._by_entity.pop(entity)
            self.set_overrides(appearance._row, None)
            self.rows.free(appearance._row)
            self._by_node[self._transforms.rows[entity], GIVEN] = NONE
            appearance._table = None

    def set_animated(self, node: int, source: Animator, materials: Mapping[Material, Material]) -> None:
        """Set the material overrides that `source` applies at and below transform row `node`.

        An empty mapping removes them. Where both change a material, the expressions win.
        """
        sources = self._animated.setdefault(self._transforms.entities[node], {})
        sources[source] = materials
        materials = {**sources.get("clips", {}), **sources.get("expressions", {})}
        by_node = self.columns.by_node
        if by_node[node, ANIMATED] == NONE:
            by_node[node, ANIMATED] = self.rows.allocate()
            self.rows.data[by_node[node, ANIMATED]] = 0, 0, False, False
        self.set_overrides(row := int(by_node[node, ANIMATED]), materials)
        if not materials:
            self.rows.free(row)
            by_node[node, ANIMATED] = NONE
            del self._animated[self._transforms.entities[node]]

    def set_overrides(self, row: int, override: Override) -> None:
        """Replace a row's material overrides, which are stored as pairs of material ids `(old, new)`."""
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
