"""Runs the engine in fixed steps, and keeps nodes and bodies in step both ways."""

import math
from collections.abc import Callable

import esper
import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.asset.physics.components import RigidBody
from ecs_gltf.kernels.physics import bodies as kinds
from ecs_gltf.kernels.physics.bodies import CURRENT, EDITED, RESCALED, WRITTEN, State
from ecs_gltf.kernels.physics.constraints import launch
from ecs_gltf.kernels.physics.posing import write_poses
from ecs_gltf.kernels.physics.proximity import PARK, UNPARK, find_needed, push_fallen_bones
from ecs_gltf.kernels.physics.tracking import accept, measure_velocities, observe, start_tracking
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.backend import TIME_STEP
from ecs_gltf.physics.body import Articulation, Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.builder import Builder
from ecs_gltf.physics.collision.queries import Queries
from ecs_gltf.physics.constraints.store import ConstraintStore
from ecs_gltf.physics.impulses import PendingImpulse, brace, resolve
from ecs_gltf.physics.movers import Movers
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.physics.sleep import Sleep
from ecs_gltf.physics.triggers import Triggers
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.labels import Joint
from ecs_gltf.scene.storage.storage import Storage

# After a long frame the simulation slows down, since catching up would make the next one longer.
_MAX_STEPS = 15
LONGEST_FRAME = _MAX_STEPS * TIME_STEP
_STEP_EPSILON = 1e-6  # of a step: 1/60 s must be two steps, however it was rounded
_FADE = 0.25  # seconds over which a pose that the engine cannot start from becomes one that it can
_NO_ROWS = np.zeros(0, np.int32)


class Simulation:
    """The fixed-step loop. The engine runs just past the frame's time and poses are interpolated back."""

    def __init__(
        self, storage: Storage, instances: Instances, world: PhysicsWorld, awake_ragdolls: int
    ) -> None:
        self._storage = storage
        self._transforms = storage.transforms
        self._table = world.table
        self.world = world
        self.builder = Builder(storage, instances, world)
        self.constraints = ConstraintStore(storage, instances, world, self.builder, self.prepare)
        self.builder.on_rebuild = self.constraints.note_rebuilt
        self.movers = Movers(storage.transforms)
        self.usual_budget = awake_ragdolls
        self.sleep = Sleep(world, awake_ragdolls)
        self.queries = Queries(world.table, storage.transforms.thread_pool)
        self.triggers = Triggers(world, storage.transforms, self.queries)
        self.impulses: list[PendingImpulse] = []
        self.forces: list[PendingImpulse] = []  # each with a force in place of an impulse
        self.thrusts: dict[Articulation, Doubles] = {}  # `(N, 6)` impulses to spread over the next steps
        self.in_fixed = False  # whether a FIXED system is running
        self._ahead = 0.0  # seconds that the engine is past the frame's time
        self._observed = -1  # the transforms' tick
        self._ordered = -1  # the world's version when `_order` was last sorted
        self._posed = -1  # and when the nodes were last posed
        self._nearby_stamp = (-1, -1)  # `_stamp` at the last `_update_nearby`
        self._undriven: set[int] = set()  # kinematic bodies whose velocity in the engine is out of date
        self._order = _NO_ROWS  # the dynamic bodies, parents first
        self._pressing: dict[tuple[Body, Body], None] = {}  # (fallen bone, character's body) in contact

    def prepare(self) -> None:
        """Bring the bodies up to date with all that was added, removed, reparented, rescaled or moved."""
        transforms = self._transforms
        table = self._table
        self._storage.sync()
        if table.by_row:
            transforms.propagate()
            if self._observed != transforms.tick:
                self._observe()
        while table.stale or self.world.detached:
            self.builder.rebuild()
            self.constraints.refresh()

    def _observe(self) -> None:
        """Take in the moves of nodes since the last look. After just one, only its bodies are visited."""
        transforms = self._transforms
        table = self._table
        is_one = transforms.tick == self._observed + 1 and transforms.last_alone != NONE
        few = table.broad_phase.bodies_below(transforms.last_alone) if is_one else None
        self._observed = transforms.tick
        if few is not None and not len(few):
            return
        rows = np.arange(table.pool.end, dtype=np.int32) if few is None else few
        changes = table.listed(observe, rows, transforms.nodes, self.in_fixed)
        if few is None:
            table.broad_phase.note_moves()
        else:
            table.broad_phase.note_moves_of(few)
        if len(changes):
            self._apply_node_changes({table.by_row[row]: flags for row, flags in changes.tolist()})

    def _apply_node_changes(self, changes: dict[Body, int]) -> None:
        """Rebuild, teleport or make kinematic the bodies whose nodes the game has changed."""
        table = self._table
        statics = []
        teleported = []
        for body, flags in changes.items():
            tree = body.articulation
            if flags & RESCALED:
                body.rescales += 1
                table.stale[body.entity] = None
            elif tree is None:
                statics += [body] * (body.motion == kinds.STATIC)
            elif body.ragdoll is not None or (not flags & EDITED and self._is_left_behind(tree)):
                # Physics is the one writer of a ragdoll's bones, and of what its anchor has taken along.
                table.pool.data["unposed"][tree.rows] = True
                self._posed = -1
            elif len(tree.constraints) or (body.welded and (flags & EDITED or body.carrier not in changes)):
                table.stale[body.entity] = None
            else:
                teleported.append(body)
            if tree and flags & EDITED:
                self._move_root(body)
        self.world.park(statics)
        if statics:
            table.broad_phase.unlist(rows_of(statics))
        table.pool.data["motion"][rows_of(statics)] = kinds.KINEMATIC
        for body in statics:
            body.motion = kinds.KINEMATIC
            body.was_moved = True
        if teleported := [body for body in teleported if body.articulation]:
            rows = rows_of([body for body in teleported if not body.welded])
            velocities = self.world.velocities(rows)
            table.write(rows, kinds.VELOCITY, velocities)
            start_tracking(table.columns, rows_of(teleported), self._transforms.nodes, False)
            launch(table.columns, self.world.constraints.columns, rows, _NO_ROWS, self.world.lead, TIME_STEP)
            self.world.place(rows, table.read(rows, CURRENT), velocities)

    def _is_left_behind(self, tree: Articulation) -> bool:
        """Return whether bodies stay where the engine has them when their nodes' ancestors move."""
        if tree.fallen or tree.anchor:
            return True
        top = tree.bodies[0]
        above = self._transforms.entities_above(top.node) if top.rigid.independent else ()
        rigids = (esper.try_component(entity, RigidBody) for entity in above)
        is_driven = any(rigid and rigid.motion == "kinematic" for rigid in rigids)
        return is_driven or any(esper.has_component(entity, Joint) for entity in above)

    def _move_root(self, body: Body) -> None:
        """Transfer a move of a prop's node to the root that it drives, so that the two stay together."""
        transforms = self._transforms
        root = self._table.pool.data["driven"].item(body.row)
        if root != body.node:
            wanted = transforms.world_of(body.node).astype(np.float64)
            transforms.local[body.node, :2] = self._table.columns.state[body.row, WRITTEN : WRITTEN + 2]
            transforms.touch(body.node)
            move = wanted @ np.linalg.pinv(transforms.world_of(body.node).astype(np.float64))
            transforms.place(root, move @ transforms.world_of(root))
            transforms.propagate()

    def advance(self, dt: float, before_step: Callable[[float], None] | None) -> None:
        """Run one frame. `before_step` runs before each fixed step, and sees the poses of the last."""
        world = self.world
        queues = world.contacts.events, self.triggers.events, world.breaks
        seconds = min(dt, LONGEST_FRAME)
        self.prepare()
        if self.movers.bodies and dt:
            self.movers.advance(seconds)
            self.prepare()
        for queue in queues:
            queue.of_frame.clear()
        steps = self._count_steps(dt)
        if not (self._table.pool.end or before_step):  # It has never had a body.
            world.lead = self._lead
            return
        self._undriven.update(self._measure(dt, kinds.BY_FRAME if before_step else kinds.BY_EITHER))
        # A force acts for the whole frame, in equal parts, or waits as one impulse if the frame has no step.
        pushes = [force.times(seconds / max(steps, 1)) for force in self.forces if dt]
        self.forces.clear()
        self.impulses += pushes if not steps else []
        thrusts = {tree: impulses / steps for tree, impulses in self.thrusts.items()} if steps else {}
        self.thrusts = {} if steps else self.thrusts
        for step in range(steps):
            stepped = self._run_fixed(before_step) if before_step else []
            for queue in queues:
                queue.of_step.clear()
            self.impulses += [*pushes, *(force.times(TIME_STEP) for force in self.forces)]
            self.forces.clear()
            lookahead = TIME_STEP if before_step else steps * TIME_STEP if step == 0 else 0
            self._step(stepped, lookahead, (steps - step) * TIME_STEP - self._ahead, thrusts)
            if before_step or step == steps - 1 or (self._lead and step == steps - 2):
                world.read()
        world.lead = self._lead
        self.repose(dt)
        world.contacts.advance(steps * TIME_STEP)
        self.sleep.advance(steps * TIME_STEP)
        self.triggers.watch(seconds)

    @property
    def _lead(self) -> float:
        """The seconds that the engine is ahead, or 0 if the frame ends on a step."""
        return self._ahead if self._ahead > _STEP_EPSILON * TIME_STEP else 0.0

    def _count_steps(self, dt: float) -> int:
        behind = min(dt - self._ahead, LONGEST_FRAME)
        steps = max(math.ceil(behind / TIME_STEP - _STEP_EPSILON), 0)
        self._ahead = steps * TIME_STEP - behind
        return steps

    def _run_fixed(self, systems: Callable[[float], None]) -> list[int]:
        """Run the FIXED systems, and return the rows of the kinematic bodies that they moved."""
        self.world.lead = 0.0
        self.repose()
        self.in_fixed = True
        try:
            systems(TIME_STEP)
            self.prepare()
        finally:
            self.in_fixed = False
        return self._measure(TIME_STEP, kinds.BY_STEP)

    def _measure(self, dt: float, clocks: int) -> list[int]:
        """Measure the velocities of kinematic bodies over `dt`, and return the rows to drive."""
        table = self._table
        moves = table.listed(
            measure_velocities, table.pool.end, self._transforms.nodes.world, float(dt), clocks
        )
        if len(moves):
            self.world.note_moves(moves)
        rows: list[int] = moves[:, 0].tolist()
        return rows

    def _step(
        self, stepped: list[int], lookahead: float, seconds_early: float, thrusts: dict[Articulation, Doubles]
    ) -> None:
        """Take one step, which begins `seconds_early` before the frame's time, unless all is at rest."""
        world = self.world
        struck = [resolve(world, self.impulses)] if self.impulses else []
        self.impulses.clear()
        if lookahead and (len(world.rows_in(State.AWAKE)) or self._nearby_stamp != self._stamp):
            struck += self._update_nearby(lookahead)
        if stepped:
            world.drive(stepped, TIME_STEP)
        if self._undriven:
            world.drive(self._undriven.difference(stepped), seconds_early)
            self._undriven.clear()
        struck += [
            (tree.rows.tolist(), push)
            for tree, push in thrusts.items()
            if tree.bodies[0].articulation is tree
        ]
        for rows, impulses in struck:
            world.apply_impulses(rows, impulses)
        if world.needs_step:
            world.step()

    @property
    def _stamp(self) -> tuple[int, int]:
        return self._transforms.tick, self.world.version

    def _update_nearby(self, seconds: float) -> list[tuple[list[int], Doubles]]:
        """Unpark what dynamic bodies may touch in `seconds`, park the idle, and return characters' pushes."""
        world = self.world
        table = self._table
        dynamic = world.rows_in(State.AWAKE, State.ASLEEP)
        if not len(dynamic) and not len(world.rows_in(State.FOLLOWING)):
            return []
        tree = table.tree_over(dynamic, seconds)
        found = table.listed(find_needed, table.pool.end, *tree, self._transforms.nodes.world, seconds)
        needed = [table.by_row[row] for row in found[found[:, 1] == UNPARK, 0].tolist()]
        idle = [table.by_row[row] for row in found[found[:, 1] == PARK, 0].tolist()]
        if idle := [body for body in idle if not world.is_anchor(body)]:
            world.park(idle)
        self._undriven.update(body.row for body in world.unpark(needed))
        self.prepare()  # Whatever hung from a piece that was put in afresh is stale.
        self._nearby_stamp = self._stamp
        pairs = found[found[:, 1] >= 0]
        return [self._push_fallen(pairs, seconds)] if len(pairs) or self._pressing or table.dropped else []

    def _push_fallen(self, pairs: Ints, seconds: float) -> tuple[list[int], Doubles]:
        """Return the rows and `(N, 6)` impulses of fallen bones that animated characters push.

        An engine would hurl them. This also records the contacts, and makes stale the dropped props that
        have got clear. `pairs` has the rows of (pusher, pushed).
        """
        world = self.world
        table = self._table
        contacts = np.empty((3 * len(pairs), 3))
        push_fallen_bones(table.columns, pairs, self._transforms.nodes.world, seconds, contacts)
        touching = contacts[2::3, 0] >= 0
        before = self._pressing
        self._pressing = {}
        rows = []
        pushes = []
        held: dict[int, None] = {}
        each = zip(pairs[touching].tolist(), contacts.reshape(-1, 3, 3)[touching].tolist(), strict=True)
        for (pusher, bone), (point, normal, (impulse, _, _)) in each:
            pair = table.by_row[bone], table.by_row[pusher]
            if (articulation := pair[0].articulation) and not articulation.fallen:
                held[articulation.bodies[0].entity] = None
            elif articulation and impulse and (self.sleep.has_room or world.state_of(pair[0]) == State.AWAKE):
                rows.append(pair[0].carrier.row)
                pushes.append([impulse * normal[0], impulse * normal[1], impulse * normal[2], 0, 0, 0])
                if pair not in before:
                    world.contacts.touch(*pair, point, normal, impulse)
                    before[pair] = None
            if pair in before:
                self._pressing[pair] = None
        for pair in before:
            if pair not in self._pressing:
                world.contacts.part(*pair)
        table.stale.update((entity, None) for entity in table.dropped if entity not in held)
        table.dropped = held
        return brace(world, rows, np.array(pushes, float).reshape(-1, 6))

    def repose(self, elapsed: float = 0) -> None:
        """Pose dynamic bodies' nodes for the frame's time, and advance ragdolls' fades by `elapsed` s."""
        world = self.world
        table = self._table
        transforms = self._transforms
        if not len(world.rows_in(State.AWAKE)) and self._posed == world.version:
            return
        rows = world.rows_in(State.WELDED, State.AWAKE, State.ASLEEP)
        if self._ordered != world.version:
            self._order = rows[table.pool.data["depth"][rows].argsort(kind="stable")]
            self._ordered = world.version
        fraction = 1 - world.lead / TIME_STEP
        write_poses(table.columns, self._order, fraction, elapsed / _FADE, world.up, transforms.nodes)
        transforms.pending = True
        transforms.propagate()
        accept(table.columns, self._order, transforms.nodes)
        table.broad_phase.note_moves()
        self._posed = world.version
