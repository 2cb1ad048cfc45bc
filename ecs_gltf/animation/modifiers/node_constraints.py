"""The table behind every `NodeConstraint`."""

from collections import ChainMap
from collections.abc import Sequence

import numpy as np

from ecs_gltf.animation.modifiers.table import ModifierTable
from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint, in_order
from ecs_gltf.kernels.animation.modifiers.node_constraints import AIM, CONSTRAINT, COPY, ROLL, constrain_nodes
from ecs_gltf.kernels.scene.hierarchy import ROTATION
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import keys_in
from ecs_gltf.scene.transform.pose import PoseBuffer

_KINDS = {"rotation": COPY, "roll": ROLL, "aim": AIM}


class NodeConstraintTable(ModifierTable[tuple[Array, Floats]]):
    """The modifier that applies node constraints. They have no state, so all rows are simply joined."""

    kinds = (NodeConstraint,)

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer) -> None:
        super().__init__(storage, instances, pose)
        self._constraints: dict[int, NodeConstraint] = self._given[NodeConstraint]
        self._joined: list[Array] = []
        self._first_rotations: dict[int, Floats] = {}  # These are the rest of entities that no file made.

    def apply(self, dt: float) -> None:
        if self._refresh():
            self._joined = [*map(np.concatenate, zip(*self._rows.values(), strict=True))]
        if self._joined:
            constraints, vectors = self._joined
            constrain_nodes(constraints, vectors, self._pose.for_editing(), self._transforms.nodes)

    def _check(self, entity: int, component: NodeConstraint) -> None:
        self._storage.row_of(component.source)
        if in_order([entity], ChainMap({entity: component}, self._constraints), self._above)[1]:
            describe = self._storage.describe
            raise ValueError(
                f"the NodeConstraint of {describe(entity)} makes a cycle: its source, "
                f"{describe(component.source)}, depends on it in turn"
            )

    def _adopt(self, entity: int, component: NodeConstraint, components: Components) -> NodeConstraint:
        for node in keys_in(self._transforms.rows, (entity, component.source)):
            rotation = self._transforms.local[self._transforms.rows[node], ROTATION]
            self._first_rotations.setdefault(node, rotation.copy())
        return component

    def release(self, entities: Sequence[int]) -> None:
        super().release(entities)
        for entity in keys_in(self._first_rotations, entities):
            del self._first_rotations[entity]

    def _rest_of(self, entity: int) -> Floats:
        rest = self._instances.rest_transform_of(entity)
        return self._first_rotations[entity] if rest is None else rest[ROTATION]

    def _build(self, model: int, members: list[int], watched: set[int]) -> tuple[Array, Floats]:
        rows = self._transforms.rows
        own = {entity: self._constraints[entity] for entity in members}
        records = []
        vectors = []
        for entity, constraint in own.items():
            watched.update(self._above(entity), [constraint.source], self._above(constraint.source))
        for entity in in_order(members, own, self._above)[0]:
            constraint = own[entity]
            if constraint.source in rows:
                records.append(
                    (rows[entity], rows[constraint.source], _KINDS[constraint.type], constraint.weight)
                )
                vectors.append(
                    (self._rest_of(entity), self._rest_of(constraint.source), (*constraint.axis, 0))
                )
        return np.array(records, CONSTRAINT), np.array(vectors, np.float32).reshape(-1, 3, 4)
