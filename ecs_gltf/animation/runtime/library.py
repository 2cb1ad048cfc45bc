"""The rigs, clips and graphs that a world's players use, in the kernels' tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from ecs_gltf.animation.baking.packing import PackedClip, Variant, pack
from ecs_gltf.animation.runtime.graph import Graph, GraphTables, Request, free_blocks
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Array
from ecs_gltf.kernels.animation.sample import CLIP, GROUP, SLOT, Clips
from ecs_gltf.scene.storage.pool import VEC4, Pool

_SPARE_GRAPHS = 256  # A game may make a new Blend for every play: beyond this, unused ones are freed.


@dataclass(slots=True)
class _Resident:
    """The table rows of one rig that is in use."""

    slots: int  # the first row
    users: int = 0
    clips: dict[Variant, int] = field(default_factory=dict)  # the row of each variant played so far
    graphs: dict[Request, Graph] = field(default_factory=dict)
    sweep_at: int = _SPARE_GRAPHS  # the number of graphs at which unused ones are freed


class AnimationLibrary:
    """The tables that players share. A rig's rows are reference-counted, and freed with its last player."""

    def __init__(self, states_in_use: Callable[[], Array]) -> None:
        self.slots = Pool(SLOT, VEC4)
        self.graphs = GraphTables()
        self.clips = Pool(CLIP)
        self.max_slots = 0  # of any rig so far
        self.clip_index_at: dict[int, int] = {}  # by CLIP row: the clip's index in its rig
        self._parts = [Pool(kind) for kind in (GROUP, "u4", "f4", VEC4, "i8", "f8")]
        self._residents: dict[Rig, _Resident] = {}
        # Packed when first played: a game uses a handful of a character's dozens of clips.
        self._packed = WeakKeyDictionary[Rig, dict[Variant, PackedClip]]()
        self._states_in_use = states_in_use

    @property
    def columns(self) -> Clips:
        return Clips(self.clips.data, *[pool.data for pool in self._parts])

    def acquire(self, rig: Rig) -> int:
        """Count one more user of a rig, and return the row of the rig's first slot."""
        if rig not in self._residents:
            self._residents[rig] = _Resident(self.slots.add(rig.slots, rig.rest))
            self.max_slots = max(self.max_slots, len(rig.rest))
        self._residents[rig].users += 1
        return self._residents[rig].slots

    def release(self, rig: Rig) -> None:
        """Count one user fewer of a rig, and free the rig's rows after the last."""
        resident = self._residents[rig]
        resident.users -= 1
        if resident.users:
            return
        for variant, row in resident.clips.items():
            self._free_clip(row, self._packed[rig][variant])
        for graph in resident.graphs.values():
            free_blocks(graph.blocks)
        self.slots.free(resident.slots, len(rig.rest))
        del self._residents[rig]

    def _free_clip(self, row: int, packed: PackedClip) -> None:
        for pool, start, part in zip(self._parts, self.clips.data.item(row)[2:], packed.parts, strict=False):
            pool.free(start, len(part))
        self.clips.free(row)

    def graph_of(self, rig: Rig, request: Request) -> Graph:
        """Return the graph for a request, building it on first use. The rig must have been acquired."""
        resident = self._residents[rig]
        if (graph := resident.graphs.get(request)) is None:
            if len(resident.graphs) >= resident.sweep_at:
                self._sweep(rig, resident)
            graph = resident.graphs[request] = self.graphs.add(rig, request, partial(self._row_of, rig))
        return graph

    def request_at(self, rig: Rig, state: int) -> tuple[Request, str | None]:
        """Return the request whose graph has a STATE row, and that state's name if it is a machine's."""
        return next(
            (request, graph.names[state - graph.first] if graph.names else None)
            for request, graph in self._residents[rig].graphs.items()
            if 0 <= state - graph.first < len(graph.sizes)
        )

    def _sweep(self, rig: Rig, resident: _Resident) -> None:
        """Free a rig's graphs that nothing is playing, and the additive clips that only those graphs used."""
        used = set(self._states_in_use().tolist())
        for request, graph in list(resident.graphs.items()):
            if used.isdisjoint(range(graph.first, graph.first + len(graph.sizes))):
                free_blocks(resident.graphs.pop(request).blocks)
        needed = {variant for graph in resident.graphs.values() for variant in graph.variants}
        for variant in [variant for variant in resident.clips if variant.reference and variant not in needed]:
            self._free_clip(resident.clips.pop(variant), self._packed[rig].pop(variant))
        resident.sweep_at = 2 * len(resident.graphs) + _SPARE_GRAPHS

    def _row_of(self, rig: Rig, variant: Variant) -> int:
        """Return the CLIP row of a variant, packing the clip on first use."""
        rows = self._residents[rig].clips
        known = self._packed.setdefault(rig, {})
        if variant not in rows:
            clip = rig.clips[variant.clip]
            packed = known.get(variant) or known.setdefault(variant, pack(rig, variant))
            starts = [pool.add(part) for pool, part in zip(self._parts, packed.parts, strict=True)]
            row = rows[variant] = self.clips.allocate()
            self.clips.data[row] = (clip.start, clip.end, *starts, *packed.counts)
            self.clip_index_at[row] = variant.clip
        return rows[variant]
