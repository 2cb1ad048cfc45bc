"""Decides what moves each body and what it hangs from, and has the engine build it so."""

from collections.abc import Callable, Iterable

import esper
import numpy as np

from ecs_gltf.kernels import bodies as kernels
from ecs_gltf.kernels.bodies import (
    CURRENT,
    LAST_FRAME,
    OFFSET,
    PREVIOUS,
    RAW_VELOCITY,
    SCALES,
    SEEN,
    VELOCITY,
)
from ecs_gltf.kernels.hierarchy import SCALE
from ecs_gltf.physics.backend import Backend
from ecs_gltf.physics.blueprint import draw_up, frames_of
from ecs_gltf.physics.body import Assembly, Body
from ecs_gltf.physics.joints import within_limits
from ecs_gltf.physics.table import BodyTable
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.storage import Storage

# Outside these, a world scale means "hidden" or "broken", and there is no body.
_SMALLEST_SCALE, _LARGEST = 1e-9, 1e12


class Assemblies:
    def __init__(
        self, storage: Storage, instances: Instances, start: Callable[[], Backend], gravity: float
    ) -> None:
        self._transforms, self._start, self._gravity = storage.transforms, start, gravity
        self.table = BodyTable(storage, instances, self.take_apart)
        self.by_id: dict[int, Assembly] = {}
        self.dynamic: dict[int, Assembly] = {}  # those of them with a simulated link
        self.limp: dict[int, int] = {}  # the bones of active ragdolls, and the ragdoll of each
        self.version = 0  # counts changes to `dynamic`
        self._loose: dict[Body, None] = {}  # left over from an assembly that was taken apart
        self._backend: Backend | None = None

    @property
    def backend(self) -> Backend:
        if self._backend is None:
            self._backend = self._start()
        return self._backend

    def close(self) -> None:
        if self._backend is not None:
            self._backend.close()
        self._backend = None

    def take_apart(self, body: Body) -> None:
        """Takes a body's assembly out of the engine. Its bodies keep their velocities."""
        if assembly := body.assembly:
            if self.dynamic.pop(assembly.id, None):
                self.version += 1
                for member, link, velocity in zip(
                    assembly.bodies, assembly.links, self.backend.velocities(assembly.id), strict=True
                ):
                    if member and link.motion == "dynamic":
                        self.table.write([member.row], VELOCITY, velocity[None])
                        self._transforms.nodes.simulated[member.node] &= member.is_bone
            self.backend.remove(assembly.id)
            del self.by_id[assembly.id]
            for member in assembly.members:
                member.assembly, self._loose[member] = None, None

    def rebuild(self) -> None:
        """Builds whatever is new, stale or left over. The transforms must be propagated."""
        if not self.table.stale and not self._loose:
            return
        stale, present = self._stale_bodies(), self.table.by_entity
        for body in stale:
            self.take_apart(body)
            self._loose[body] = None
        absent = self._without_volume([body for body in self._loose if present.get(body.entity) is body])
        for body in stale:
            self._classify(body, absent)
            if body.tie and body not in absent:
                self.take_apart(body.tie)

        groups: dict[Body, list[Body]] = {}  # by each of their members
        for body in sorted(self._loose, key=lambda body: (body.depth, body.entity)):
            if present.get(body.entity) is body and body not in absent:
                body.tie = body.tie if body.tie in groups else None
                groups[body] = groups[body.tie] if body.tie else []
                groups[body].append(body)
        for body, group in groups.items():
            if body is group[0]:
                self._build(group)
        self._loose.clear()
        self.table.stale.clear()

    def _stale_bodies(self) -> list[Body]:
        """Parents first."""
        table, seen = self._transforms, dict[int, None]()
        for entity in self.table.stale:
            if entity not in seen and entity in table.rows:
                seen.update(dict.fromkeys(table.subtree(table.rows[entity])))
        bodies = [self.table.by_entity[entity] for entity in seen if entity in self.table.by_entity]
        for body in bodies:
            body.depth = sum(1 for _ in table.ancestors(body.node))
        return sorted(bodies, key=lambda body: body.depth)

    def _without_volume(self, bodies: list[Body]) -> set[Body]:
        """Those that are scaled to nothing. They are watched, and come back with their size."""
        matrices = self._transforms.nodes.world[[body.node for body in bodies]]
        scales = frames_of(matrices)[:, SCALE, :3]
        usable = (abs(scales) > _SMALLEST_SCALE).all(axis=1) & (abs(matrices) < _LARGEST).all(axis=(1, 2))
        absent = {body for body, ok in zip(bodies, np.atleast_1d(usable), strict=True) if not ok}
        for body in absent:
            self.table.pool.data[body.row] = (
                self._transforms.nodes.stamp[body.node],
                body.node,
                0,
                True,
                False,
                False,
            )
            self.table.columns.state[body.row, SCALES : SCALES + 2] = 0
        return absent

    def _classify(self, body: Body, absent: set[Body]) -> None:
        table = self._transforms
        above = [table.entities[row] for row in table.ancestors(body.node)]
        holders = (self.table.by_entity.get(entity) for entity in above)
        parent = next(
            (b for b in holders if b and b not in absent and (b.assembly or b in self._loose)), None
        )
        carried = parent is not None and (parent.simulated or parent.riding)
        body.ragdoll = self.limp.get(body.entity) if body.is_bone else None
        body.tie, body.welded = None, False
        if body.ragdoll is not None:
            body.motion = "dynamic"
            body.tie = parent if parent and parent.ragdoll == body.ragdoll else None
        elif body.is_bone:
            body.motion = "kinematic"
        elif body.rigid.motion == "dynamic" and body.limit:
            body.motion, body.tie = "dynamic", parent
        else:
            held = any(esper.try_component(entity, Joint) for entity in above)
            if body.rigid.motion == "dynamic" and not held:
                body.motion = "dynamic"
            elif parent and parent.simulated:
                body.motion, body.tie, body.welded = "dynamic", parent, True
            else:
                body.motion = "kinematic" if held or body.was_moved else body.rigid.motion
        body.riding = carried and not body.simulated

    def _build(self, group: list[Body]) -> None:
        plan, table = draw_up(group, self._transforms, self._gravity), self.table
        rows, own = np.array([body.row for body in group], np.int32), slice(-len(group), None)
        velocities = np.zeros((len(plan.links), 6))
        velocities[own] = table.read(rows, VELOCITY) * [[body.simulated] for body in group]
        poses = within_limits(plan.links, plan.poses)
        assembly = Assembly(self.backend.add(plan.links, poses, velocities), plan.links, plan.bodies)

        self.by_id[assembly.id] = assembly
        for link, body in enumerate(plan.bodies):
            if body:
                body.assembly, body.link = assembly, link
                table.pool.data[body.row] = (
                    -1,
                    body.node,
                    _writes(body, link),
                    True,
                    body.motion == "kinematic",
                    False,
                )
                self._transforms.nodes.simulated[body.node] |= body.simulated
        if any(body.simulated for body in group):
            self.dynamic[assembly.id] = assembly
            self.version += 1

        table.write(rows, OFFSET, plan.offsets[own])
        table.write(rows, SCALES, np.tile(plan.scales[own], 2))
        for pair in (VELOCITY, RAW_VELOCITY):
            table.write(rows, pair, velocities[own])
        for pair in (PREVIOUS, CURRENT):
            table.write(rows, pair, poses[own])
        kernels.accept(table.columns, rows, self._transforms.nodes)
        table.write(rows, LAST_FRAME, table.read(rows, SEEN))

    def teleport(self, assembly: Assembly) -> None:
        """Puts a free assembly where its nodes have been put."""
        rows = [body.row for body in assembly.members]
        poses = within_limits(assembly.links, self.table.read(rows, SEEN))
        self.backend.place(assembly.id, poses, self.backend.velocities(assembly.id))
        for pair in (PREVIOUS, CURRENT):
            self.table.write(rows, pair, poses)
        kernels.accept(self.table.columns, np.array(rows, np.int32), self._transforms.nodes)

    def mark_stale(self, entities: Iterable[int]) -> None:
        self.table.stale.update(dict.fromkeys(entities))


def _writes(body: Body, link: int) -> int:
    if not body.simulated or body.welded:
        return kernels.NOTHING
    return kernels.ROTATION_ONLY if link else kernels.EVERYTHING
