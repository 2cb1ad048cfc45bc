"""Lays out whatever `play` is given as states, for the kernels. A lone clip is a graph of one state."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf.animation.baking.additive import Reference
from ecs_gltf.animation.baking.packing import Variant
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.animation.runtime.triangulation import cells_of
from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace, Motion
from ecs_gltf.asset.animation.clip import find_clip, label_of
from ecs_gltf.asset.animation.conditions import Clause
from ecs_gltf.asset.animation.state_machine import ANY_STATE, State, StateMachine, Transition, phase_offsets
from ecs_gltf.kernels.animation.tables import (
    ABOVE,
    BELOW,
    COMPARISON,
    EQUAL,
    MEMBER,
    STATE,
    TRANSITION,
    Graphs,
)
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.storage.pool import Pool

_OUTCOMES = {
    "<": BELOW,
    "<=": BELOW | EQUAL,
    "==": EQUAL,
    "!=": BELOW | ABOVE,
    ">=": EQUAL | ABOVE,
    ">": ABOVE,
}


class Request(NamedTuple):
    """The cache key of a graph. `loop` and `root_motion` are defaults for the states that set neither."""

    motion: Motion | StateMachine
    loop: bool | None
    root_motion: bool | None
    reference: Reference | None
    mirror: bool


class Block(NamedTuple):
    """A run of rows that a graph has allocated in a pool."""

    pool: Pool
    first: int
    size: int


class Graph(NamedTuple):
    """A clip, a blend or a state machine, laid out as rows of the `GraphTables`."""

    first: int  # the row of its first state
    names: Sequence[str]  # of a machine's states
    sizes: Sequence[int]  # how many tracks each state takes
    parameters: Mapping[str, float | None]  # with their starting values, which a lone blend does not give
    triggers: Mapping[str, int]  # with their bits
    blocks: Sequence[Block]
    variants: Sequence[Variant]
    loops: bool  # whether its first clip loops
    is_inertial: bool  # whether any of its transitions is


class GraphTables:
    """The pools that hold the states and transitions of every graph."""

    def __init__(self) -> None:
        self.states = Pool(STATE)
        self.members = Pool(MEMBER)
        self.cells = Pool(("i4", (3,)))
        self.transitions = Pool(TRANSITION)
        self.comparisons = Pool(COMPARISON)

    @property
    def columns(self) -> Graphs:
        return Graphs(
            self.states.data, self.members.data, self.cells.data, self.transitions.data, self.comparisons.data
        )

    def add(self, rig: Rig, request: Request, row_of: Callable[[Variant], int]) -> Graph:
        """Build the graph for a request. `row_of` returns the CLIP row of a variant."""
        builder = _Builder(self, rig, request, row_of)
        try:
            return builder.build()
        except Exception:
            free_blocks(builder.blocks)
            raise


def free_blocks(blocks: Sequence[Block]) -> None:
    for pool, first, count in blocks:
        pool.free(first, count)


class _Builder:
    """The builder of one `Graph`. It records the blocks that it allocates, to be freed after a failure."""

    def __init__(
        self, tables: GraphTables, rig: Rig, request: Request, row_of: Callable[[Variant], int]
    ) -> None:
        self._tables = tables
        self._rig = rig
        self._request = request
        self._row_of = row_of
        self.blocks: list[Block] = []
        self._variants: list[Variant] = []

    def build(self) -> Graph:
        rig = self._rig
        motion = self._request.motion
        pool = self._tables.states
        machine = motion if isinstance(motion, StateMachine) else None
        states = dict(motion.states) if isinstance(motion, StateMachine) else {"": State(motion)}
        first, _ = self._add(pool, np.zeros(len(states), STATE))
        for row, (name, state) in enumerate(states.items(), first):
            transitions = self._transitions_from(machine, name, first) if machine else np.zeros(0, TRANSITION)
            axes = state.motion.parameters if isinstance(state.motion, BlendSpace) else ()
            members = self._members(state)
            cells = cells_of(np.column_stack([members["x"], members["y"]])) if axes else ()
            pool.data[row] = (
                1 if isinstance(state.speed, str) else state.speed,
                np.bitwise_or.reduce(transitions["triggers"][transitions["at_end"]]),
                *self._add(self._tables.members, members),
                *self._add(self._tables.cells, np.reshape(cells, (-1, 3))),
                *self._add(self._tables.transitions, transitions),
                *[*map(rig.parameter, axes), NONE, NONE][:2],
                self._parameter(state.speed),
                bool(getattr(state.motion, "sync", False)),
                transitions["at_end"].any(),
            )
        parameters: Mapping[str, float | None] = (
            machine.parameters if machine else dict.fromkeys(states[""].parameters)
        )
        for name in parameters:
            rig.parameter(name)
        triggers = {name: rig.trigger(name) for name in machine.triggers} if machine else {}
        sizes = [len(state.clips) for state in states.values()]
        loops = bool(sizes[0] and self._tables.members.data["loop"][pool.data["members"][first]])
        names = list(states) if machine else []
        is_inertial = bool(machine and any(transition.inertial for transition in machine.transitions))
        return Graph(
            first, names, sizes, parameters, triggers, self.blocks, self._variants, loops, is_inertial
        )

    def _add(self, pool: Pool, rows: Any) -> tuple[int, int]:
        """Add rows to a pool, and return their first row and their count."""
        block = Block(pool, pool.add(rows), len(rows))
        self.blocks.append(block)
        return block.first, block.size

    def _parameter(self, value: float | str) -> int:
        """Return the index of the parameter that `value` names, or NONE if `value` is a number."""
        return self._rig.parameter(value) if isinstance(value, str) else NONE

    def _members(self, state: State) -> Any:
        """Return a MEMBER record for each clip of a state."""
        motion = state.motion
        request = self._request
        keys = state.clips
        # A machine may have been defined for another prefab.
        if isinstance(machine := request.motion, StateMachine):
            keys = [label_of(machine.clips, find_clip(machine.clips, key, "")) for key in keys]
        indices = [self._rig.index_of(key) for key in keys]
        clips = [self._rig.clips[index] for index in indices]
        loop = request.loop if state.loop is None else state.loop
        root_motion = request.root_motion if state.root_motion is None else state.root_motion
        if loop is None and getattr(motion, "sync", False):  # Synced clips loop or end together.
            loop = all(clip.loop for clip in clips if clip.duration)
        # Each is a point in a blend space, a fixed weight, or the name of a weight's parameter.
        placements = (
            [placement for _, placement in motion.clips] if isinstance(motion, Blend | BlendSpace) else [1]
        )
        members = np.zeros(len(clips), MEMBER)
        offsets = phase_offsets(state, clips)
        for member, (index, clip, offset) in enumerate(zip(indices, clips, offsets, strict=True)):
            moving = bool(clip.root_motion if root_motion is None else root_motion)
            variant = Variant(
                index,
                moving or bool(clip.root_motion),
                moving,
                request.reference,
                request.mirror != bool(state.mirror),
            )
            self._variants.append(variant)
            placement = placements[member]
            loops = bool(clip.loop if loop is None else loop)
            if isinstance(placement, tuple):
                x, y = (*placement, 0)[:2]
            else:
                x = 0 if isinstance(placement, str) else placement
                y = 0
            members[member] = x, y, offset * loops, self._row_of(variant), self._parameter(placement), loops
        return members

    def _transitions_from(self, machine: StateMachine, name: str, first: int) -> Any:
        """Return the TRANSITION records out of the state `name`: one for each clause of each condition.

        `first` is the row of the machine's first state. Each clause's COMPARISON rows are allocated too.
        """
        transitions = [
            self._transition_record(transition, clause, first + machine._index_of(transition.target))
            for transition in machine.transitions
            if name in machine._sources(transition)
            for clause in machine._clauses(transition)
            # A condition that goes on holding would start its own state afresh in every step.
            if transition.source != ANY_STATE or transition.target != name or clause.triggers
        ]
        return np.array(transitions, TRANSITION)

    def _transition_record(self, transition: Transition, clause: Clause, target: int) -> tuple[Any, ...]:
        rig = self._rig
        rows = [
            (value, rig.parameter(name), _OUTCOMES[operator]) for name, operator, value in clause.comparisons
        ]
        comparisons = self._add(self._tables.comparisons, np.array(rows, COMPARISON))
        triggers = sum(set(map(rig.trigger, clause.triggers)))
        flags = transition.at_end, transition.sync, transition.inertial
        return transition.fade, triggers, target, *comparisons, *map(bool, flags)
