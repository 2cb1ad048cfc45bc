"""The tables behind every `Expressions` and `Gaze`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
from ecs_gltf.animation.modifiers.table import ModifierTable
from ecs_gltf.asset.animation.pose_sampling import rotations_in
from ecs_gltf.asset.animation.properties import read_property, with_properties
from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.modifiers.expressions import LOOKS, OVERRIDDEN, Expression
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.kernels.animation.modifiers import faces as layout
from ecs_gltf.kernels.animation.modifiers.faces import BIND, EXPRESSION, FACE, Faces, pose_faces
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.pose import PoseBuffer

_OVERRIDES = {"none": layout.IGNORE, "block": layout.BLOCK, "blend": layout.BLEND}
_GROUPS = {name: group for group, names in enumerate(OVERRIDDEN.values()) for name in names}
_GAZE_BONES = ("head", "eye_l", "eye_r")


class _Rows(NamedTuple):
    """Where one face is in the tables."""

    face: int
    node: int  # its entity's transform row
    expressions: Mapping[str, int]


class FaceTable(ModifierTable[_Rows]):
    """The modifier that turns eyes and shows expressions. Each entity is a model of its own here."""

    kinds = (Expressions, Gaze)

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer) -> None:
        super().__init__(storage, instances, pose)
        self._expressions_of: dict[int, Expressions] = self._given[Expressions]
        self._gaze_of: dict[int, Gaze] = self._given[Gaze]
        self._faces = Pool(FACE, ("f4", (layout.FACE_VECTORS, 4)))
        self._expressions = Pool(EXPRESSION)
        self._binds = Pool(BIND)
        self._order = np.zeros(0, np.int32)

    def apply(self, dt: float) -> None:
        if self._refresh():
            self._order = np.array([rows.face for rows in self._rows.values()], np.int32)
        if not self._rows:
            return
        self._transforms.propagate()
        meshes = self._storage.meshes
        meshes.pending = True
        faces, vectors = self._faces.columns
        tables = Faces(faces, vectors, self._expressions.data, self._binds.data)
        posed = self._transforms.nodes, meshes.records.data, meshes.weights.data
        if pose_faces(tables, self._order, self._pose.for_editing(), *posed):
            entities = list(self._rows)
            for index in np.flatnonzero(faces["recoloured"][self._order]):
                self._recolour(entities[index])

    def overridden_weights(self) -> Iterator[tuple[int, int, float]]:
        """Yield each entity and morph target that an expression has taken, with the weight that it had."""
        for rows in self._rows.values():
            first, count = self._faces.data.item(rows.face)[2:4]
            for _, node, morph, _, given, written in self._binds.data[first : first + count].tolist():
                if not math.isnan(written):
                    yield self._transforms.entities[node], morph, given

    def _model_of(self, entity: int) -> int:
        return entity

    def _check(self, entity: int, component: Expressions | Gaze) -> None:
        if isinstance(component, Gaze):
            bones = self._gaze_bones(entity)
            if "head" not in bones or (component.by == "bones" and len(bones) == 1):
                raise ValueError(
                    "a Gaze goes on the root of a humanoid with a head and eyes, which "
                    f"{self._storage.describe(entity)} is not: see Prefab.with_humanoid, or use LookAt"
                )
            return
        for expression in component.definitions.values():
            for node, morph, _ in expression.morphs:
                self._morph_index(node, morph)
            for key, name, _ in expression.materials:
                if read_property(material := self._material(entity, key), f"material.{name}") is None:
                    raise ValueError(f"material {material.name!r} has no {name} for an Expression to change")

    def _adopt(self, entity: int, component: Any, components: Components) -> Any:
        if getattr(component, "_listener", None):  # It is on another entity too.
            component = substitute(components, copy(component))
        component._listen(
            partial(self._gaze_changed if isinstance(component, Gaze) else self._weight_changed, entity)
        )
        return component

    def _let_go(self, component: Expressions | Gaze) -> None:
        component._listen(None)

    def _weight_changed(self, entity: int, name: str) -> None:
        if (rows := self._rows.get(entity)) and name in rows.expressions:
            self._expressions.data["weight"][rows.expressions[name]] = self._expressions_of[entity][name]

    def _gaze_changed(self, entity: int, name: str) -> None:
        if entity not in self._rows:
            return
        gaze = self._gaze_of[entity]
        face = self._faces.data[self._rows[entity].face]
        if name in ("yaw", "pitch"):
            face[name] = min(max(getattr(gaze, name), -np.pi), np.pi)
        elif name == "target" and isinstance(gaze.target, tuple):
            face["target"] = NONE
            face["has_target"] = True
            self._faces.columns[1][self._rows[entity].face, layout.POINT] = (*gaze.target, 1)
        elif name != "target" or not self._is_aimed_at(face, gaze.target):
            self._stale[entity] = None

    def _is_aimed_at(self, face: Any, target: Any) -> bool:
        """Return whether a face's row has this entity or None as its target, which games set every frame."""
        if target is None:
            return not face["has_target"]
        return bool(face["target"] == self._transforms.rows.get(target))

    def _gaze_bones(self, entity: int) -> dict[str, int]:
        asset = self._instances.asset_of(entity)
        bones: dict[str, int] = {}
        for role, node in humanoid_of(asset).nodes.items() if asset else ():
            with suppress(NotFoundError):
                bones |= {role: self._instances.find_node(entity, node)} if role in _GAZE_BONES else {}
        return bones

    def _morph_index(self, entity: int, morph: int | str) -> int:
        if (mesh := self._storage.journal.entities.get(entity, {}).get(Mesh)) is None:
            raise self._storage.missing(entity, Mesh)
        index: int = mesh.data.target_index(morph)
        return index

    def _material(self, entity: int, key: Material | int | str) -> Material:
        if isinstance(key, Material):
            return key
        asset = self._instances.asset_of(entity)
        materials = asset.materials if asset else ()
        for index, material in enumerate(materials):
            if key in (index, material.name):
                return material
        hint = suggest(str(key), [material.name for material in materials])
        raise NotFoundError(f"{self._storage.describe(entity)} has no material {key!r}. {hint}")

    def _build(self, model: int, members: list[int], watched: set[int]) -> _Rows:
        expressions = self._expressions_of.get(model, _NO_EXPRESSIONS)
        definitions = expressions.definitions
        records = [_record(name, definitions[name], weight) for name, weight in expressions.items()]
        first = self._expressions.add(np.array(records, EXPRESSION))
        binds = []
        for index, expression in enumerate(definitions.values(), first):
            for node, morph, weight in expression.morphs:
                watched.add(node)
                with suppress(KeyError):
                    target = self._transforms.rows[node], self._morph_index(node, morph)
                    binds.append((index, *target, weight, 0, np.nan))
        row = self._faces.allocate()
        self._faces.data[row] = 0
        face = self._faces.data[row]
        face["expressions"], face["expression_count"] = first, len(records)
        face["binds"], face["bind_count"] = self._binds.add(np.array(binds, BIND)), len(binds)
        face["head"] = face["eyes"] = face["target"] = NONE
        if model in self._gaze_of:
            self._write_gaze(model, row, watched)
        return _Rows(
            row, self._transforms.rows[model], {name: at for at, name in enumerate(definitions, first)}
        )

    def _write_gaze(self, entity: int, row: int, watched: set[int]) -> None:
        gaze = self._gaze_of[entity]
        rows = self._transforms.rows
        face = self._faces.data[row]
        vectors = self._faces.columns[1][row]
        vectors[:] = 0
        bones = self._gaze_bones(entity)
        watched.update(bones.values())
        head, *eyes = (bones.get(role, NONE) for role in _GAZE_BONES)
        face["head"] = rows.get(head, NONE)
        face["eyes"] = [rows.get(eye, NONE) for eye in eyes]
        spaces = head, *(next(iter(self._above(eye)), NONE) for eye in eyes)
        for at, space in zip(range(layout.HEAD_AXES, layout.FACE_VECTORS, 3), spaces, strict=True):
            if space != NONE:
                vectors[at : at + 3, :3] = rotations_in(self._instances.rest_matrix(space, entity))
        vectors[layout.OFFSET, :3] = gaze.offset
        face["yaw"], face["pitch"] = np.clip((gaze.yaw, gaze.pitch), -np.pi, np.pi)
        face["ranges"] = gaze._ranges
        face["looks_by_expressions"] = gaze.by == "expressions"
        if isinstance(gaze.target, int):
            watched.add(gaze.target)
            face["target"] = rows.get(gaze.target, NONE)
            face["has_target"] = gaze.target in rows
        elif gaze.target is not None:
            vectors[layout.POINT] = (*gaze.target, 1)
            face["has_target"] = True

    def _free(self, model: int, rows: _Rows) -> None:
        first, count, first_bind, bind_count = self._faces.data.item(rows.face)[:4]
        if model in self._transforms.rows:
            self._storage.appearances.set_animated(rows.node, "expressions", {})
        outputs = self._expressions.data["output"]
        meshes = self._storage.meshes
        binds = self._binds.data[first_bind : first_bind + bind_count].tolist()
        for expression, node, morph, _, given, _ in binds:
            mesh = meshes.meshes.get(self._transforms.entities[node]) if outputs[expression] else None
            if mesh and self._transforms.entities[node] in self._watchers and morph < mesh.data.target_count:
                mesh.set_weight(morph, given)
        self._expressions.free(first, count)
        self._binds.free(first_bind, bind_count)
        self._faces.free(rows.face)

    def _recolour(self, entity: int) -> None:
        """Give an instance copies of the materials that its expressions change. That is Python work."""
        rows = self._rows[entity]
        self._faces.data["recoloured"][rows.face] = False
        changes = defaultdict[Material, dict[str, Any]](dict)
        for name, expression in self._expressions_of[entity].definitions.items():
            output = float(self._expressions.data["output"][rows.expressions[name]])
            for key, field, value in expression.materials if output else ():
                target = f"material.{field}"
                with suppress(NotFoundError):
                    material = self._material(entity, key)
                    if (own := read_property(material, target)) is not None:
                        moved = np.subtract(value, own) * output
                        changes[material][target] = changes[material].get(target, own) + moved
        materials = {material: with_properties(material, values) for material, values in changes.items()}
        self._storage.appearances.set_animated(rows.node, "expressions", materials)


_NO_EXPRESSIONS = Expressions({})


def _record(name: str, expression: Expression, weight: float) -> tuple[Any, ...]:
    overrides = [_OVERRIDES[getattr(expression, group)] for group in OVERRIDDEN]
    look = LOOKS.index(name) if name in LOOKS else NONE
    return (
        weight,
        0,
        _GROUPS.get(name, NONE),
        overrides,
        look,
        expression.binary,
        bool(expression.materials),
        False,
    )
