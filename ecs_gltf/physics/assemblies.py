"""Puts assemblies of bodies into the engine, and takes them out again."""

from collections.abc import Callable, Iterable

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels import bodies as kernels
from ecs_gltf.kernels.bodies import (
    CORRECTION,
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
from ecs_gltf.physics.backend import TIME_STEP, Backend, Link
from ecs_gltf.physics.blueprint import draw_up, frames_of, lone_link, shape_scale
from ecs_gltf.physics.body import Assembly, Body, Sleeper
from ecs_gltf.physics.geometry import Geometry
from ecs_gltf.physics.grouping import bodies_below, group_by_ties
from ecs_gltf.physics.joints import buckle, coast, within_limits
from ecs_gltf.physics.roles import Orders, assign_role
from ecs_gltf.physics.solids import make_solid
from ecs_gltf.physics.table import BodyTable
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.storage import Storage

# Outside these, a world scale means "hidden" or "broken", and there is no body.
_SMALLEST_SCALE, _LARGEST = 1e-9, 1e12
FADE = 0.25  # seconds over which a pose that the engine cannot start from becomes one that it can


class Assemblies:
    def __init__(
        self, storage: Storage, instances: Instances, start: Callable[[], Backend], gravity: float
    ) -> None:
        self._transforms, self._start, self._gravity = storage.transforms, start, gravity
        self.table = BodyTable(storage, instances, self._retire)
        self.by_id: dict[int, Assembly] = {}
        self.dynamic: dict[int, Assembly] = {}  # those of them with a simulated link
        self.orders = Orders({}, {}, {})
        self.geometry = Geometry(self.table)
        self.sleepers: dict[Sleeper, None] = {}
        self.vacated: list[Doubles] = []  # spheres where a body was, which a sleeper may have lain on
        self.fading = 0.0  # seconds until no node is shown away from its body
        self.lead = 0.0  # seconds that the engine is ahead of the transforms
        self.version = 0  # counts changes to `dynamic` and `sleepers`
        self._loose: dict[Body, None] = {}  # left over from an assembly that was taken apart
        self._newly_fallen: list[Body] = []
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

    def _retire(self, body: Body) -> None:
        self.vacate(body)
        self.take_apart(body)

    def vacate(self, body: Body) -> None:
        if self.sleepers and (body.assembly or body.sleeper):
            was = self.table.read([body.row], CURRENT if body.simulated else LAST_FRAME)[0, :3]
            self.vacated.append(np.append(was, self.table.pool.data["reach"][body.row]))

    def sleep(self, assembly: Assembly, *, still: bool) -> None:
        members, table = assembly.members, self.table
        rows = [body.row for body in members]
        self.take_apart(members[0])
        sleeper = Sleeper(members, None if still else table.read(rows, VELOCITY))
        for body in members:
            del self._loose[body]
            body.sleeper, self._transforms.nodes.simulated[body.node] = sleeper, True
        for pair in (PREVIOUS, CURRENT):
            table.write(rows, pair, table.read(rows, SEEN))
        for pair in (VELOCITY, RAW_VELOCITY):
            table.write(rows, pair, np.zeros((len(rows), 6)))
        for field, value in (("proxy", True), ("parked", True), ("fade", 0)):
            table.pool.data[field][rows] = value
        self.sleepers[sleeper] = None

    def wake(self, sleeper: Sleeper) -> None:
        """It is back in the engine after the next `rebuild`."""
        del self.sleepers[sleeper]
        self.version += 1
        for body in sleeper.members:
            body.sleeper = None
            self.take_apart(body)
            self.table.pool.data["proxy"][body.row] = self.table.pool.data["parked"][body.row] = False
            self._loose[body], self._transforms.nodes.simulated[body.node] = None, body.is_bone
        if sleeper.velocities is not None:
            self.table.write([body.row for body in sleeper.members], VELOCITY, sleeper.velocities)

    def take_apart(self, body: Body) -> None:
        """Takes a body's assembly out of the engine. Its bodies keep their velocities."""
        if body.sleeper:
            self.wake(body.sleeper)
        elif assembly := body.assembly:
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
        try:
            groups = self._regroup()
        finally:
            self._loose.clear()
            self.table.stale.clear()
        proxies = []
        for group in groups:
            if len(group) == 1 and group[0].is_bone and not group[0].simulated:
                proxies += group
            else:
                self._build(group)
        if proxies:
            self._make_proxies(proxies)
        while self._newly_fallen:
            if assembly := self._newly_fallen.pop(0).assembly:
                self._lift_out(assembly)

    def _regroup(self) -> list[list[Body]]:
        """Takes apart all that has to change, and returns the new assemblies' bodies, parents first."""
        known = self.table.by_entity
        stale = bodies_below(self.table.stale, known, self._transforms)
        for body in stale:
            self.vacate(body)
            self.take_apart(body)
            self._loose[body] = None
        self._check_volumes([body for body in self._loose if known.get(body.entity) is body])
        for body in stale:
            assign_role(body, known, self.table.carried, self.orders, self._transforms)
            if body.tie and body.present:
                self.take_apart(body.tie)
                self._loose[body.tie] = None

        present = [body for body in self._loose if known.get(body.entity) is body and body.present]
        return group_by_ties(present, lambda: self.backend.capacity)

    def _check_volumes(self, bodies: list[Body]) -> None:
        """A body that is scaled to nothing is only watched, so that it comes back with its size."""
        matrices = self._transforms.nodes.world[[body.node for body in bodies]]
        scales = frames_of(matrices)[:, SCALE, :3]
        usable = (abs(scales) > _SMALLEST_SCALE).all(axis=1) & (abs(matrices) < _LARGEST).all(axis=(1, 2))
        for body, present in zip(bodies, np.atleast_1d(usable), strict=True):
            switched_off = self.orders.hulls.get(body.entity, False)
            body.present = bool(present) and not switched_off
            if switched_off:
                self.table.pool.data[body.row] = self.table.columns.state[body.row] = 0
            elif not present:
                self.table.watch(body, 0)
                self.table.columns.state[body.row] = 0

    def _build(self, group: list[Body]) -> None:
        plan, table = draw_up(group, self._transforms, self._gravity), self.table
        rows, own = [body.row for body in group], slice(-len(group), None)
        velocities = np.zeros((len(plan.links), 6))
        velocities[own] = table.read(rows, VELOCITY) * [[body.simulated] for body in group]
        now = within_limits(plan.links, plan.poses)
        if group[0].ragdoll is not None and not group[0].falling:
            velocities = buckle(plan.links, plan.poses, velocities, self._gravity)
            self._newly_fallen.append(group[0])
        previous, poses = self._around_now(plan.links, now, velocities)
        assembly = self._add(plan.bodies, plan.links, poses, velocities)
        assembly.length = plan.length
        for body in group:
            assert body.solid is not None
            body.falling = group[0].ragdoll is not None
            table.watch(body, body.solid.reach, _writes(body))
            self._transforms.nodes.simulated[body.node] |= body.simulated
        if any(body.simulated for body in group):
            self.dynamic[assembly.id] = assembly
            self.version += 1
        self._start_tracking(rows, plan.offsets, plan.scales, velocities[own])
        table.write(rows, PREVIOUS, previous[own])
        table.write(rows, CURRENT, poses[own])
        if any(body.ragdoll is not None for body in group):
            turns = quat.multiply(quat.inverse(now[:, 3:]), plan.poses[:, 3:])
            self._correct(rows, np.hstack([plan.poses[:, :3] - now[:, :3], turns])[own])

    def _correct(self, rows: list[int], corrections: Doubles) -> None:
        """Shows nodes where they were, and lets the difference from their bodies fade."""
        self.table.write(rows, CORRECTION, corrections)
        self.table.pool.data["fade"][rows], self.fading = 1, FADE

    def _lift_out(self, assembly: Assembly) -> None:
        """Moves a ragdoll that starts inside the scenery, as on any slope, to where nothing will kick it."""
        table, rows = self.table, [body.row for body in assembly.members]
        if (shift := self.geometry.way_out(assembly, table.read(rows, CURRENT))).any():
            move = np.append(shift, np.zeros(4))
            for pair in (PREVIOUS, CURRENT):
                table.write(rows, pair, table.read(rows, pair) + move)
            self.backend.place(assembly.id, table.read(rows, CURRENT), table.read(rows, VELOCITY))
            self._correct(rows, table.read(rows, CORRECTION) - move)

    def _around_now(self, links: list[Link], now: Doubles, velocities: Doubles) -> tuple[Doubles, Doubles]:
        """Poses at the fixed steps before and after the frame's time. Using `now` would lose time."""
        if not self.lead or not velocities.any():
            return now, now
        before, after = (coast(now, velocities, seconds) for seconds in (self.lead - TIME_STEP, self.lead))
        return before, within_limits(links, after)

    def _add(
        self, bodies: list[Body | None], links: list[Link], poses: Doubles, velocities: Doubles
    ) -> Assembly:
        assembly = Assembly(self.backend.add(links, poses, velocities), links, bodies)
        self.by_id[assembly.id] = assembly
        for link, body in enumerate(bodies):
            if body:
                body.assembly, body.link = assembly, link
        return assembly

    def _start_tracking(
        self, rows: list[int], offsets: Doubles, scales: Doubles, velocities: Doubles
    ) -> None:
        table = self.table
        table.write(rows, OFFSET, offsets)
        table.write(rows, SCALES, np.tile(scales, 2))
        for pair in (VELOCITY, RAW_VELOCITY):
            table.write(rows, pair, velocities)
        kernels.accept(table.columns, np.array(rows, np.int32), self._transforms.nodes)
        table.write(rows, LAST_FRAME, table.read(rows, SEEN))

    def _make_proxies(self, bones: list[Body]) -> None:
        scales = frames_of(self._transforms.nodes.world[[bone.node for bone in bones]])[:, SCALE, :3]
        offsets = np.empty((len(bones), 7))
        for bone, scale, offset in zip(bones, scales, offsets, strict=True):
            bone.falling = False
            bone.solid = solid = make_solid(bone.collider, shape_scale(bone, scale), concave=True)
            offset[:3], offset[3:] = solid.center, solid.rotation
            self.table.watch(bone, solid.reach, proxy=True)
        self._start_tracking([bone.row for bone in bones], offsets, scales, np.zeros((len(bones), 6)))

    def unpark(self, body: Body) -> None:
        pose, velocity = (self.table.read([body.row], pair) for pair in (SEEN, VELOCITY))
        self._add([body], [lone_link(body)], pose, velocity)
        self.table.pool.data["parked"][body.row] = False

    def park(self, body: Body) -> None:
        """Takes a body out of the engine, if it is still a proxy."""
        if body.assembly and self.table.pool.data["proxy"][body.row]:
            self.backend.remove(self.by_id.pop(body.assembly.id).id)
            body.assembly = None
            self.table.pool.data["parked"][body.row] = self.table.pool.data["stirred"][body.row] = True

    def teleport(self, assembly: Assembly) -> None:
        """Puts a free assembly where its nodes have been put."""
        rows = [body.row for body in assembly.members]
        velocities = self.backend.velocities(assembly.id)
        for body in assembly.members:
            self.vacate(body)
        now = within_limits(assembly.links, self.table.read(rows, SEEN))
        previous, poses = self._around_now(assembly.links, now, velocities)
        self.backend.place(assembly.id, poses, velocities)
        self.table.write(rows, PREVIOUS, previous)
        self.table.write(rows, CURRENT, poses)
        kernels.accept(self.table.columns, np.array(rows, np.int32), self._transforms.nodes)

    def mark_stale(self, entities: Iterable[int]) -> None:
        self.table.stale.update(dict.fromkeys(entities))


def _writes(body: Body) -> int:
    if not body.simulated or body.welded:
        return kernels.NOTHING
    return kernels.ROTATION_ONLY if body.link and body.apart is None else kernels.EVERYTHING
