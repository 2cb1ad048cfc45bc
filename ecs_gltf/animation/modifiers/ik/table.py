"""The tables behind every IK component."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import esper
import numpy as np

from ecs_gltf.animation.modifiers.ik.bone_chains import BoneChains, Limit
from ecs_gltf.animation.modifiers.ik.components import ChainIK, FootIK, LookAt, Solver, TwoBoneIK
from ecs_gltf.animation.modifiers.ik.foot_placement import (
    NODES_A_SOLVER,
    FootPlacement,
    FootSolver,
    Ground,
    measure_legs,
)
from ecs_gltf.animation.modifiers.ik.order import in_order
from ecs_gltf.kernels.animation.ik import bones as layout
from ecs_gltf.kernels.animation.ik.bones import (
    AXIS,
    BASE,
    BONE,
    FORWARD,
    POLE,
    REST,
    SOLE,
    SOLVER,
    TARGET,
    UP,
    Solvers,
)
from ecs_gltf.kernels.animation.ik.solve import solve
from ecs_gltf.kernels.scene.hierarchy import NONE, ROTATION
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.pool import VEC4, Pool
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import FAULTS, Store, rejecting
from ecs_gltf.scene.transform.pose import PoseBuffer

_KINDS = {FootIK: layout.FEET, LookAt: layout.LOOK_AT, ChainIK: layout.CHAIN, TwoBoneIK: layout.TWO_BONE}
_STRUCTURE = {
    "upper",
    "lower",
    "bones",
    "forward",
    "up",
    "feet",
    "mask",
}  # the fields that say which bones, and how
_Key: TypeAlias = tuple[int, type]


@dataclass(slots=True, eq=False)
class _Entry:
    """The bookkeeping for one solver component."""

    entity: int
    solver: Solver
    row: int
    bones: list[int] = field(default_factory=list)  # entities; empty while the solver cannot run
    first: int = 0  # the first BONE row
    stops: tuple[int, int] = 0, 0  # the first row and the count of its swing limits' planes
    ancestors: frozenset[int] = frozenset()  # of its top bone
    target_nodes: frozenset[int] = frozenset()  # its target and pole, and their ancestors
    watched: set[int] = field(default_factory=set)


class SolverTable(Store):
    """The store of a world's IK solvers. Rows change only in `apply`."""

    kinds = tuple(_KINDS)

    def __init__(self, storage: Storage, instances: Instances, pose: PoseBuffer, ground: Ground) -> None:
        self._storage = storage
        self._instances = instances
        self._pose = pose
        self._ground = ground
        self._chains = BoneChains(storage, instances)
        self._solvers = Pool(SOLVER, ("f4", (layout.SOLVER_VECTORS, 4)))
        self._bones = Pool(BONE, ("f4", (layout.BONE_VECTORS, 4)))
        self._stops = Pool(VEC4)
        self._entries: dict[_Key, _Entry] = {}
        self._watchers = defaultdict[int, set[_Entry]](set)  # by each bone and target
        self._rebuild: dict[_Entry, bool] = {}  # with whether its own fields have changed
        self._stale_settings: dict[_Entry, None] = {}
        self._removed: list[_Entry] = []
        self._unsorted = False
        self._order = np.zeros(0, np.int32)
        self._are_apart = False  # whether no solver needs the result of another
        self._feet = FootPlacement(storage.transforms, [])

    @property
    def _columns(self) -> Solvers:
        solvers, aims = self._solvers.columns
        bones, vectors = self._bones.columns
        return Solvers(solvers, aims, bones, vectors, self._stops.data)

    def update(self, entity: int, components: Components) -> None:
        self.reparented(entity)  # The entity's `JointLimit` may have changed.
        for kind in _KINDS:
            solver = components.get(kind)
            entry = self._entries.get((entity, kind))
            if solver is (entry and entry.solver):
                continue
            self._remove((entity, kind))
            if solver is None:
                continue
            with rejecting(entity, kind):
                self._check(entity, solver)
            if getattr(solver, "_listener", None):  # Already on another entity, so copy it.
                solver = substitute(components, copy(solver))
            entry = self._entries[entity, kind] = _Entry(entity, solver, self._solvers.allocate())
            self._solvers.data[entry.row] = np.zeros((), SOLVER)
            solver._listen(partial(self._changed, entry))
            self._rebuild[entry] = True
            self._watch(entry, {entity})

    def _check(self, entity: int, solver: Solver) -> None:
        for foot in getattr(solver, "feet", None) or ():
            self._storage.row_of(foot)
        self._chains.bones_of(entity, solver)
        for name in ("target", "pole"):
            if isinstance(other := getattr(solver, name, None), int) and esper.entity_exists(other):
                self._storage.row_of(other)

    def _changed(self, entry: _Entry, name: str) -> None:
        if name in _STRUCTURE:
            self._rebuild[entry] = True
        else:
            self._stale_settings[entry] = None

    def reparented(self, entity: int) -> None:
        for entry in self._watchers.get(entity, ()):
            self._rebuild.setdefault(entry, False)

    def release(self, entities: Sequence[int]) -> None:
        gone = self._watchers.keys() & entities if self._watchers else set()
        for entity in gone:
            for entry in self._watchers.get(entity, ()):
                self._rebuild.setdefault(entry, False)
        for key in [(entity, kind) for entity in gone for kind in _KINDS]:
            self._remove(key)

    def _remove(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            entry.solver._listen(None)
            self._watch(entry, set())
            self._rebuild.pop(entry, None)
            self._stale_settings.pop(entry, None)
            self._removed.append(entry)

    def _watch(self, entry: _Entry, entities: set[int]) -> None:
        """Set the entities whose reparenting or despawning rebuilds a solver."""
        for entity in entry.watched - entities:
            self._watchers[entity].remove(entry)
            if not self._watchers[entity]:
                del self._watchers[entity]
        for entity in entities - entry.watched:
            self._watchers[entity].add(entry)
        entry.watched = entities

    def apply(self, dt: float) -> None:
        """Apply pending changes, and run every solver."""
        self.prepare()
        if count := len(self._order):
            transforms = self._storage.transforms
            self._feet.fit(self._columns, self._ground, dt)
            work = NODES_A_SOLVER * count * self._are_apart
            arguments = self._columns, self._order, self._pose.for_editing(), transforms.nodes
            transforms.thread_pool.share(solve, arguments, count, work)

    def prepare(self) -> None:
        """Apply pending changes."""
        for entry in self._stale_settings:
            self._write_settings(entry)
        self._stale_settings.clear()
        if self._rebuild or self._removed or self._unsorted:
            self._restructure()

    def _restructure(self) -> None:
        """Rebuild the solvers that changed, and sort all solvers again.

        A solver whose bones are gone or rearranged is disabled. One whose own fields are wrong also raises.
        """
        for entry in self._removed:
            self._free_bones(entry)
            self._solvers.free(entry.row)
        self._removed.clear()
        changed = self._rebuild
        self._rebuild = {}
        faults = []
        for entry, fields_changed in changed.items():
            try:
                self._build(entry)
            except FAULTS as fault:
                self._free_bones(entry)
                if fields_changed and esper.entity_exists(entry.entity):
                    faults.append(fault)
            self._write_settings(entry)
        entries = in_order([entry for entry in self._entries.values() if entry.bones])
        self._unsorted = False
        self._order = np.array([entry.row for entry in entries], np.int32)
        bones = [bone for entry in entries for bone in entry.bones]
        moved = set(bones)
        self._are_apart = len(moved) == len(bones) and all(
            moved.isdisjoint(entry.ancestors) and moved.isdisjoint(entry.target_nodes) for entry in entries
        )
        transforms = self._storage.transforms
        feet = [
            FootSolver(entry.row, transforms.rows[entry.entity], len(entry.bones) // 3, entry.solver)
            for entry in entries
            if isinstance(entry.solver, FootIK)
        ]
        self._feet = FootPlacement(transforms, feet)
        if faults:
            raise faults[0]

    def _free_bones(self, entry: _Entry) -> None:
        self._bones.free(entry.first, len(entry.bones))
        self._stops.free(*entry.stops)
        entry.bones = []
        entry.stops = (0, 0)

    def _build(self, entry: _Entry) -> None:
        """Find a solver's bones, and write their BONE rows with their limits and rest rotations."""
        solver = entry.solver
        chains = self._chains
        transforms = self._storage.transforms
        bones = chains.bones_of(entry.entity, solver)
        if not bones:
            self._free_bones(entry)
            return
        limits = [chains.limit_of(bone) if isinstance(solver, ChainIK) else Limit() for bone in bones]
        if isinstance(solver, TwoBoneIK | FootIK):
            for lower in range(len(bones) - 2, 0, -3):
                limits[lower] = chains.bend_axis_of(
                    *bones[lower - 1 : lower + 2], is_leg=isinstance(solver, FootIK)
                )
        if isinstance(solver, LookAt):
            to_bone = np.linalg.pinv(chains.at_rest(entry.entity, chains.model_of(entry.entity))[:3, :3])
            self._solvers.columns[1][entry.row, [FORWARD, UP], :3] = (
                solver.forward or to_bone[:, 2],
                solver.up or to_bone[:, 1],
            )
        old_rests = self._bones.columns[1][entry.first : entry.first + len(entry.bones), REST].copy()
        known_rests = dict(zip(entry.bones, old_rests, strict=True))

        self._free_bones(entry)
        stops = np.concatenate([limit.stops for limit in limits])
        entry.first = self._bones.allocate(len(bones))
        entry.bones = bones
        entry.stops = self._stops.add(stops), len(stops)
        entry.ancestors = frozenset(chains.above(bones[0]))
        first_stop = entry.stops[0]
        records, vectors = self._bones.columns
        for row, (bone, limit) in enumerate(zip(bones, limits, strict=True), entry.first):
            node = transforms.rows[bone]
            rest = self._instances.rest_transform_of(bone)
            records[row] = (
                limit.min_angle,
                limit.max_angle,
                limit.swing,
                node,
                limit.kind,
                first_stop,
                len(limit.stops),
            )
            first_stop += len(limit.stops)
            vectors[row] = 0
            vectors[row, REST] = (
                known_rests.get(bone, transforms.local[node, ROTATION]) if rest is None else rest[ROTATION]
            )
            vectors[row, AXIS, :3] = limit.axis
        if isinstance(solver, FootIK):
            legs = measure_legs(chains, entry.entity, bones)
            vectors[entry.first + 3 : entry.first + len(bones) : 3, SOLE] = legs.soles
            self._solvers.data["leg"][entry.row] = legs.length
            self._solvers.data["model"][entry.row] = transforms.rows[legs.model]
            self._solvers.columns[1][entry.row, BASE] = 0

    def _write_settings(self, entry: _Entry) -> None:
        """Write a solver's SOLVER row: its weight, options, target and pole."""
        solver = entry.solver
        rows = self._storage.transforms.rows
        aims = self._solvers.columns[1]
        given = [getattr(solver, name, None) for name in ("target", "pole")]
        nodes = [NONE, NONE]
        entities = {other for other in given if isinstance(other, int) and other in rows}
        for which, aim in zip((TARGET, POLE), given, strict=True):
            if isinstance(aim, tuple):
                aims[entry.row, which, :3] = aim
            elif aim in entities:
                nodes[which] = rows[aim]
            else:
                given[which] = None
        ancestors_of = self._storage.transforms.entities_above
        target_nodes = frozenset(entities).union(*(ancestors_of(rows[other]) for other in entities))
        self._unsorted = self._unsorted or target_nodes != entry.target_nodes
        entry.target_nodes = target_nodes
        self._watch(entry, {entry.entity, *entry.bones, *target_nodes})
        record = self._solvers.data[entry.row]
        record["weight"] = solver.weight * (given[TARGET] is not None)
        record["kind"] = _KINDS[type(solver)]
        record["bones"] = entry.first
        record["bone_count"] = len(entry.bones)
        record["target"], record["pole"] = nodes
        record["has_pole"] = given[POLE] is not None
        record["fitting"] = solver.weight
        for name in ("max_yaw", "max_pitch", "align", "reach"):
            record[name] = getattr(solver, name, 0)
