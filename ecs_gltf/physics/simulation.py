"""Runs the engine in fixed steps, and keeps nodes and bodies in step both ways."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels import bodies as kernels
from ecs_gltf.kernels.bodies import CURRENT, EDITED, MOVED, PREVIOUS, RESCALED, SEEN, VELOCITY
from ecs_gltf.kernels.tracking import measure, observe
from ecs_gltf.physics.assemblies import FADE, Assemblies
from ecs_gltf.physics.backend import TIME_STEP
from ecs_gltf.physics.body import Assembly, Body
from ecs_gltf.physics.contacts import Contacts
from ecs_gltf.physics.impulses import Blow
from ecs_gltf.physics.joints import coast
from ecs_gltf.physics.proxies import Proxies
from ecs_gltf.physics.seams import Seams
from ecs_gltf.physics.sleep import Sleep
from ecs_gltf.physics.triggers import TriggerTable
from ecs_gltf.scene.storage import Storage

# After a long frame the simulation slows down, since catching up would make the next one longer.
_MOST_STEPS = 15
_WAKING_REACH = 1.5  # times its size: how near a dynamic body wakes a bone, besides its speed
_HAIR = 1e-6  # of a step: 1/60 s must be two steps, however it was rounded
_NO_ROWS = np.zeros(0, np.int32)


class _Readback(NamedTuple):
    """Where the poses of the dynamic assemblies go."""

    version: int
    ids: list[int]
    simulated: Ints  # those of their links that are
    rows: Ints  # per simulated link
    parents_first: Ints  # the same rows
    asleep: Ints  # the rows of sleepers, parents first
    seams: Seams


class Simulation:
    """The engine runs just past the frame's time and poses are interpolated back: there is no lag."""

    def __init__(self, storage: Storage, assemblies: Assemblies, awake_ragdolls: int) -> None:
        self._storage, self._assemblies, self._table = storage, assemblies, assemblies.table
        self.proxies, self.sleep = Proxies(assemblies), Sleep(assemblies, awake_ragdolls)
        self.contacts, self.triggers = Contacts(assemblies), TriggerTable(storage, assemblies)
        self.blows: list[Blow] = []
        self.forces: list[Blow] = []  # each with a force in place of an impulse
        self._ahead = 0.0  # seconds that the engine is past the frame's time
        self._observed = -1  # the transforms' tick
        self._in_fixed = False  # whether a FIXED system is running
        # Kinematic bodies that the engine does not have where their nodes are, or not at rest.
        self._misplaced: set[int] = set()
        self._undriven: set[int] = set()
        self._readback = _Readback(-1, [], _NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_ROWS, Seams([]))
        self._settled = 0  # the transforms' tick when sleepers were last put where they lie

    def prepare(self) -> None:
        """Has the engine take in all that was added, removed, reparented, rescaled or teleported."""
        transforms, table = self._storage.transforms, self._table
        self._storage.sync()
        if table.by_entity:
            transforms.propagate()
            if self._observed != transforms.tick:
                self._observed = transforms.tick
                count = observe(table.columns, table.pool.end, transforms.nodes, self._in_fixed, table.found)
                self._react(dict(table.found[:count].tolist()))
        self._assemblies.rebuild()

    def _react(self, changes: dict[int, int]) -> None:
        stale, teleported = self._table.stale, list[Assembly]()
        for row, flags in changes.items():
            body = self._table.by_row[row]
            if body.sleeper and not flags & RESCALED:
                continue
            if flags & RESCALED or body.assembly is None:
                body.rescales += 1
                stale[body.entity] = None
            elif body.motion == "static":
                body.was_moved, stale[body.entity] = True, None
            elif body.motion == "kinematic":
                self._misplaced.add(row)
            elif body.ragdoll is not None or (body.assembly.ragdoll is not None and not flags & EDITED):
                continue  # Physics is the one writer of a ragdoll's bones.
            elif body.link == 0:
                teleported.append(body.assembly)
            elif (
                flags & EDITED
                or not (first := body.assembly.bodies[0])
                or not changes.get(first.row, 0) & MOVED
            ):
                stale[body.entity] = None  # It has moved relative to what it hangs from.
        for assembly in teleported:
            self._assemblies.teleport(assembly)

    def prepare_queries(self) -> None:
        """Also puts kinematic bodies where their nodes are, unless the engine is moving them there."""
        self.prepare()
        if self._misplaced and not (self._in_fixed and self._assemblies.dynamic):
            self._undriven |= self._misplaced
            self._drive(self._misplaced, 0)
            self._misplaced.clear()

    def advance(self, dt: float, before_step: Callable[[float], None] | None) -> None:
        """One frame. `before_step` runs before each fixed step, and sees the poses of the last."""
        self.prepare()
        assemblies = self._assemblies
        if not (self._table.pool.end or before_step):  # It has never had a body.
            self._count_steps(dt)
            assemblies.lead = self._lead
            return
        self._undriven.update(self._measure(dt, kernels.BY_FRAME if before_step else kernels.BY_EITHER))
        self.proxies.age(dt)
        self.contacts.begin_frame()

        steps = self._count_steps(dt)
        # A force acts for the whole frame, in equal parts, or waits as one blow if the frame has no step.
        share = min(dt, _MOST_STEPS * TIME_STEP) / max(steps, 1)
        pushes, self.forces = [force.times(share) for force in self.forces], []
        self.blows += pushes if not steps else []
        for step in range(steps):
            stepped = self._run_fixed(before_step) if before_step else set()
            self.blows += [*pushes, *(force.times(TIME_STEP) for force in self.forces)]
            self.forces.clear()
            if before_step or step == 0:
                self._stir(TIME_STEP if before_step else steps * TIME_STEP, dt)
            # With nothing to push, kinematic bodies are left alone until a ray needs them.
            if assemblies.dynamic:
                self._drive(stepped, TIME_STEP)
                self._undriven -= stepped
                self._step((steps - step) * TIME_STEP - self._ahead)
                if before_step or step == steps - 1 or (self._lead and step == steps - 2):
                    self._read()
            self.blows.clear()
            self.contacts.after_step()
        assemblies.lead = self._lead
        self.repose(dt)
        self.sleep.settle(steps * TIME_STEP)
        self.triggers.watch()

    @property
    def _lead(self) -> float:
        """How far ahead the engine is, or 0 if the frame ends on a step."""
        return self._ahead if self._ahead > _HAIR * TIME_STEP else 0

    def _count_steps(self, dt: float) -> int:
        behind = min(dt - self._ahead, _MOST_STEPS * TIME_STEP)
        steps = max(math.ceil(behind / TIME_STEP - _HAIR), 0)
        self._ahead = steps * TIME_STEP - behind
        return steps

    def _run_fixed(self, systems: Callable[[float], None]) -> set[int]:
        """Returns the kinematic bodies that they moved, which go by the fixed clock."""
        self._assemblies.lead = 0
        self.repose()
        self._in_fixed = True
        try:
            systems(TIME_STEP)
            self.prepare()
        finally:
            self._in_fixed = False
        stepped = set(self._measure(TIME_STEP, kernels.BY_STEP))
        self._misplaced |= stepped
        return stepped

    def _measure(self, dt: float, clocks: int) -> list[int]:
        table = self._table
        if not table.by_entity:
            return []
        count = measure(
            table.columns, table.pool.end, self._storage.transforms.nodes.world, dt, clocks, table.found
        )
        rows: list[int] = table.found[:count, 0].tolist()
        return rows

    def _step(self, seconds_early: float) -> None:
        backend = self._assemblies.backend
        if self._undriven:
            self._drive(self._undriven, seconds_early)
            self._misplaced |= self._undriven
            self._undriven.clear()
        for blow in self.blows:
            poses = cache(lambda assembly: backend.poses([assembly]))
            for body, impulse in blow.shares(self._table).items():
                assert body.assembly is not None
                body.assembly.stirred = None
                at = poses(body.assembly.id)[body.link, :3] if blow.point is None else blow.point
                backend.push(body.assembly.id, body.link, impulse, at)
        backend.step()

    def _stir(self, seconds: float, dt: float) -> None:
        """Wakes the sleepers, and gives the engine the bones, that may be touched in the next `seconds`."""
        assemblies = self._assemblies
        if assemblies.sleepers:
            struck = [body.sleeper for blow in self.blows for body in blow.bodies if body.sleeper]
            self.sleep.disturb(struck, *self._paths(seconds), dt)
            assemblies.rebuild()
        self.sleep.keep_to_budget()
        if assemblies.dynamic and self._table.pool.data["proxy"][: self._table.pool.end].any():
            self._undriven.update(self.proxies.wake_near(self._paths(seconds)[0], dt))

    def _paths(self, seconds: float) -> tuple[Floats, Array]:
        """The sphere that each simulated body stays within for a time, and its speed."""
        table, rows = self._table, self._plan_readback().rows
        state = table.columns.state
        # A new body has only the velocity that it was built with; an older one shows it by moving.
        speeds = np.linalg.norm(state[rows, CURRENT] - state[rows, PREVIOUS], axis=1) / TIME_STEP
        speeds = np.maximum(speeds, np.linalg.norm(state[rows, VELOCITY], axis=1))
        for blow in self.blows:
            for body, impulse in blow.shares(table).items():
                assert body.assembly is not None
                speeds[rows == body.row] += np.linalg.norm(impulse) / (
                    body.assembly.links[body.link].mass or 1
                )
        spheres = state[rows, CURRENT]
        spheres[:, 3] = _WAKING_REACH * table.pool.data["reach"][rows] + speeds * seconds
        return spheres, speeds

    def _drive(self, rows: set[int], seconds_early: float) -> None:
        """Starts kinematic bodies from where they were that long before the frame's time."""
        bodies = (self._table.by_row.get(row) for row in sorted(rows))
        ids = {
            body.row: body.assembly.id
            for body in bodies
            if body and body.assembly and body.motion == "kinematic"
        }
        if not ids:
            return
        poses, velocities = self._table.read(list(ids), SEEN), self._table.read(list(ids), VELOCITY)
        # A controller leans on props with its own force. Arriving at speed, it would shove any weight.
        velocities[[self._table.by_row[row].walks for row in ids]] = 0
        poses = coast(poses, velocities, -seconds_early) if seconds_early else poses
        self._assemblies.backend.drive(list(ids.values()), poses, velocities)

    @property
    def simulated_rows(self) -> Ints:
        return self._plan_readback().rows

    def _plan_readback(self) -> _Readback:
        if self._readback.version != self._assemblies.version:
            dynamic = self._assemblies.dynamic
            links = [body for assembly in dynamic.values() for body in assembly.bodies]
            bodies = [body for body in links if body and body.simulated]
            asleep = [body for sleeper in self._assemblies.sleepers for body in sleeper.members]
            self._readback = _Readback(
                self._assemblies.version,
                list(dynamic),
                np.array([at for at, body in enumerate(links) if body and body.simulated], np.int32),
                np.array([body.row for body in bodies], np.int32),
                _parents_first(bodies),
                _parents_first(asleep),
                Seams(dynamic.values()),
            )
        return self._readback

    def _read(self) -> None:
        plan = self._plan_readback()
        poses = self._assemblies.backend.poses(plan.ids)
        plan.seams.close(poses)
        kernels.record(self._table.columns, plan.rows, poses, plan.simulated)

    def repose(self, elapsed: float = 0) -> None:
        """Poses the nodes of simulated bodies for the frame's time, and keeps sleepers where they lie."""
        assemblies, transforms, plan = self._assemblies, self._storage.transforms, self._plan_readback()
        order = plan.parents_first
        if len(plan.asleep) and self._settled != transforms.tick:
            moved = transforms.nodes.stamp[self._table.pool.data["row"][plan.asleep]] > self._settled
            order = np.concatenate([order, plan.asleep[moved]])
        if len(order):
            columns, fraction = self._table.columns, 1 - assemblies.lead / TIME_STEP
            kernels.pull(columns, order, fraction, elapsed / FADE, transforms.nodes)
            transforms.pending = True
            transforms.propagate()
            kernels.accept(columns, order, transforms.nodes)
        self._settled, assemblies.fading = transforms.tick, max(assemblies.fading - elapsed, 0)


def _parents_first(bodies: list[Body]) -> Ints:
    return np.array([body.row for body in sorted(bodies, key=lambda body: body.depth)], np.int32)
