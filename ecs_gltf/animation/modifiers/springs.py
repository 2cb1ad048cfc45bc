"""The tables behind every `SpringBone`."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.animation.modifiers.table import ModifierTable
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.modifiers.springs import SpringBone, SpringCollider
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.kernels.animation.modifiers import springs as layout
from ecs_gltf.kernels.animation.modifiers.springs import COLLIDER, GRAVITY, JOINT, MODEL, TIP, Springs
from ecs_gltf.kernels.scene.hierarchy import NONE, POSITION, ROTATION, SCALE
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.pose import PoseBuffer


class _Joint(NamedTuple):
    """One bone that swings."""

    entity: int
    spring: SpringBone
    tip: Array  # in its own space
    above: int | None  # the nearest entity above that swings


class _Rows(NamedTuple):
    """Where one model is in the tables."""

    model: int
    depth: int  # in the hierarchy
    bones: list[int]
    contacts: tuple[int, int]  # the first row, and the count


class SpringTable(ModifierTable[_Rows]):
    """The modifier that swings spring bones."""

    kinds = (SpringBone,)

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer) -> None:
        super().__init__(storage, instances, pose)
        self._springs: dict[int, SpringBone] = self._given[SpringBone]
        self._models = Pool(MODEL)
        self._joints = Pool(JOINT, ("f4", (layout.JOINT_VECTORS, 4)))
        self._colliders = Pool(COLLIDER, ("f4", (layout.COLLIDER_VECTORS, 4)))
        self._contacts = Pool("i4")
        self._order = np.zeros(0, np.int32)
        self._kept: dict[int, tuple[tuple[int, int], Floats]] = {}  # bones' motion, while they are rebuilt
        self._borrowed: dict[int, Collider | None] = {}  # by entity: what a `SpringCollider` is shaped by

    def apply(self, dt: float) -> None:
        if self._refresh():
            self._kept.clear()
            self._borrowed = {node: own for node, own in self._borrowed.items() if node in self._watchers}
            outermost_first = sorted(self._rows.values(), key=lambda rows: rows.depth)
            self._order = np.array([rows.model for rows in outermost_first], np.int32)
        if len(self._order):
            self._transforms.propagate()
            joints, vectors = self._joints.columns
            colliders, shapes = self._colliders.columns
            tables = Springs(self._models.data, joints, vectors, colliders, shapes, self._contacts.data)
            layout.step_springs(tables, self._order, self._pose.for_editing(), self._transforms.nodes, dt)

    @property
    def motion(self) -> Floats:
        """Where the tail of each joint is, and how fast it goes."""
        return self._joints.columns[1][: self._joints.end, layout.TAIL : layout.VELOCITY + 1]

    def update(self, entity: int, components: Components) -> None:
        super().update(entity, components)
        if entity in self._borrowed and self._borrowed[entity] is not components.get(Collider):
            self._invalidate(entity)

    def reparented(self, entity: int) -> None:
        super().reparented(entity)
        if self._watchers and not self._instances.is_root(entity):  # It may have joined a chain.
            self._invalidate(self._transforms.parent_of(self._transforms.rows[entity]) or NONE)

    def _check(self, entity: int, component: SpringBone) -> None:
        describe = self._storage.describe
        for other in (component.center, component.tail, *(collider.node for collider in component.colliders)):
            if isinstance(other, int | np.integer):
                self._storage.row_of(other)
        if isinstance(tail := component.tail, int | np.integer) and entity not in self._above(tail):
            raise ValueError(
                f"the tail of the SpringBone of {describe(entity)}, {describe(tail)}, is not below it"
            )
        if (component.tail is not None or not self._chain_below(entity)) and not np.any(
            self._tip_of(entity, component)
        ):
            raise ValueError(f"the SpringBone of {describe(entity)} has no length: give it a tail=")
        for collider in component.colliders:
            if collider.node is not None and not collider._shaped(self._collider_of(collider.node)):
                raise ValueError(
                    f"{describe(collider.node)} has no sphere or capsule Collider with a radius, for the "
                    f"SpringBone of {describe(entity)}: write SpringCollider(entity, radius=...)"
                )

    def _collider_of(self, entity: int) -> Collider | None:
        return self._storage.journal.entities.get(entity, {}).get(Collider)

    def _chain_below(self, entity: int) -> list[int]:
        """Return the children that a chain goes on to: not a prop that the game has hung on it."""
        by_hand = self._storage.by_hand
        return [
            child
            for child in self._transforms.children_of(self._transforms.rows[entity])
            if (child in by_hand) == (entity in by_hand) and not self._instances.is_root(child)
        ]

    def _rest_of(self, entity: int) -> Floats:
        rest = self._instances.rest_transform_of(entity)
        return self._transforms.local[self._transforms.rows[entity]] if rest is None else rest

    def _tip_of(self, entity: int, spring: SpringBone) -> Array | None:
        """Return a bone's tip in its own space. The last of a chain goes on as the one before it does."""
        tail = spring.tail
        if isinstance(tail, tuple):
            return np.array(tail)
        if tail is None and not (children := self._chain_below(entity)):
            rest = self._rest_of(entity)
            along: Doubles = quat.rotate(quat.inverse(rest[ROTATION]), rest[POSITION, :3])
            return np.divide(along, rest[SCALE, :3], out=np.zeros(3), where=rest[SCALE, :3] != 0)
        end = children[0] if tail is None else tail
        if end in self._transforms.rows and self._transforms.parent_of(self._transforms.rows[end]) == entity:
            return self._rest_of(end)[POSITION, :3]
        return self._instances.rest_matrix(end, entity)[:3, 3] if entity in self._above(end) else None

    def _joints_of(self, members: list[int], watched: set[int]) -> Iterator[_Joint]:
        """Yield the bones that swing, parents first."""
        springs = {}
        for member in members:
            spring = self._springs[member]
            waiting = [member]
            for entity in waiting:
                springs[entity] = spring
                if spring.tail is None:
                    waiting += [child for child in self._chain_below(entity) if child not in self._springs]
        lineages = {entity: self._above(entity) for entity in springs}
        swinging = set[int]()
        for entity in sorted(springs, key=lambda entity: len(lineages[entity])):
            spring = springs[entity]
            watched.update(lineages[entity], [entity], [spring.tail] if isinstance(spring.tail, int) else [])
            if (tip := self._tip_of(entity, spring)) is not None and tip.any():
                yield _Joint(entity, spring, tip, next(filter(swinging.__contains__, lineages[entity]), None))
                swinging.add(entity)

    def _build(self, model: int, members: list[int], watched: set[int]) -> _Rows:
        rows = self._transforms.rows
        joints = list(self._joints_of(members, watched))
        lists = dict.fromkeys(joint.spring.colliders for joint in joints)
        colliders = self._add_colliders({collider: None for listed in lists for collider in listed}, watched)
        contacts: list[int] = []
        spans = {}
        for listed in lists:
            found = [colliders[collider] for collider in listed if collider in colliders]
            spans[listed] = len(contacts), len(found)
            contacts += found
        first_contact = self._contacts.add(contacts)
        first = self._joints.allocate(len(joints))
        records, vectors = self._joints.columns
        carriers = {joint.above for joint in joints}
        places: dict[int | None, tuple[int, int]] = {}  # by entity: its row, and that of its chain's top
        for index, (entity, spring, tip, above) in enumerate(joints, first):
            above_index, top = places.get(above, (NONE, index))
            places[entity] = index, top
            start, count = spans[spring.colliders]
            center = rows.get(spring.center or NONE, NONE)
            watched.add(spring.center or entity)
            placing, motion = self._kept.get(entity, (None, None))
            started = placing == (above_index == NONE, center)
            settings = spring.stiffness, spring.drag, spring.radius, rows[entity], above_index, top, center
            records[index] = (*settings, first_contact + start, count, entity in carriers, started, False)
            vectors[index] = motion if started else 0
            vectors[index, TIP, :3] = tip
            vectors[index, GRAVITY, :3] = [spring.gravity * part for part in spring.gravity_direction]
        row = self._models.allocate()
        self._models.data[row] = (
            rows[model],
            first,
            len(joints),
            min(colliders.values(), default=0),
            len(colliders),
            max(
                (self._reach_of(joint, model) for joint in joints if joint.entity not in carriers), default=0
            ),
        )
        bones = [joint.entity for joint in joints]
        return _Rows(row, len(self._above(model)), bones, (first_contact, len(contacts)))

    def _reach_of(self, joint: _Joint, model: int) -> float:
        return math.hypot(*(self._instances.rest_matrix(joint.entity, model) @ (*joint.tip, 1))[:3])

    def _add_colliders(
        self, colliders: dict[SpringCollider, None], watched: set[int]
    ) -> dict[SpringCollider, int]:
        """Write the rows of the colliders that have a place and a shape, and return each one's row."""
        rows = self._transforms.rows
        shapes = {}
        for collider in colliders:
            node = collider.node
            own = None
            if node is not None:
                watched.add(node)
                if collider._borrows_shape:
                    own = self._borrowed[node] = self._collider_of(node)
            if (node is None or node in rows) and (shape := collider._shaped(own)):
                shapes[collider] = shape
        first = self._colliders.allocate(len(shapes))
        records, vectors = self._colliders.columns
        for index, (collider, shape) in enumerate(shapes.items(), first):
            kind = layout.PLANE if shape.normal else layout.INSIDE if shape.inside else layout.OUTSIDE
            records[index] = rows.get(shape.node or NONE, NONE), kind, False
            axis = shape.normal or np.subtract(shape.end or shape.center, shape.center)
            radius = (shape.radius or 0) / (1 if collider._borrows_shape else self._size_in_model(shape.node))
            vectors[index, :2] = (*shape.center, radius), (*axis, 0)
        return {collider: index for index, collider in enumerate(shapes, first)}

    def _size_in_model(self, entity: int | None) -> float:
        """Return an entity's greatest scale at rest, relative to the root of its model."""
        size = 1.0
        lineage = [] if entity is None else [entity, *self._above(entity)]
        for node in lineage[: lineage.index(self._instances.model_of(entity))] if entity else ():
            size *= max(map(abs, self._rest_of(node)[SCALE].tolist()))
        return size or 1

    def _free(self, model: int, rows: _Rows) -> None:
        _, first, count, first_collider, collider_count, _ = self._models.data.item(rows.model)
        records, vectors = self._joints.columns
        for index, bone in enumerate(rows.bones, first):
            if bone in self._transforms.rows and (record := records[index])["started"]:
                self._kept[bone] = (record["above"] == NONE, record["center"]), vectors[index].copy()
        self._joints.free(first, count)
        self._colliders.free(first_collider, collider_count)
        self._contacts.free(*rows.contacts)
        self._models.free(rows.model)
