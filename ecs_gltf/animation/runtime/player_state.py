"""The state that an `AnimationPlayer` shares with its layers, so that a layer need not import the player.

These are base classes and not members, so that spawning a player makes only one object.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ecs_gltf.animation.baking.additive import Reference
from ecs_gltf.animation.runtime.graph import Graph
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.asset.animation.blend_spaces import Motion
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import GONE, despawned, not_in_world


class LayerState:
    """What one layer is playing. Its clocks and weights are in its row of the `PlayerTable`."""

    __slots__ = ("_graph", "_play_arguments")
    _graph: Graph | None  # None while stopped
    # The clip, `loop`, `root_motion` and `mirror` that `play` was given.
    _play_arguments: tuple[Motion | StateMachine, bool | None, bool | None, bool]
    _reference: Reference | None = None  # the reference pose, if the layer is additive

    def _place(self) -> tuple["PlayerState", int]:
        """Return this layer's player and LAYER row. Raise unless the player is in a world."""
        raise NotImplementedError


class PlayerState(LayerState):
    """A player's rig, parameters and table rows, which all its layers use. It is also the base layer."""

    __slots__ = (
        "_base",
        "_clips",
        "_entity",
        "_layers",
        "_parameter_block",
        "_parameters",
        "_rig",
        "_row",
        "_table",
        "_triggers",
    )
    _clips: Sequence[Clip]
    _rig: Rig | None  # None until a player made by hand is put on an entity
    _table: Any  # the `PlayerTable`; None outside a world, and GONE after a despawn
    _entity: int
    _row: int  # the PLAYER row
    _base: int  # the LAYER row of the base layer, which the other layers' rows follow
    _layers: Mapping[str, LayerState]  # the added layers, lowest first
    _parameter_block: slice  # where the parameters' values are in the table
    _parameters: Mapping[str, float | None]  # starting values, as in a `Graph`
    _triggers: Mapping[str, int]  # each trigger's bit

    def _place(self) -> tuple["PlayerState", int]:
        if self._table is None:
            sync_current()
        if self._table is None:
            raise not_in_world(type(self))
        if self._table is GONE:
            raise despawned()
        return self, self._base

    def _bound(self) -> Any:
        """Return the player's `PlayerTable`. Raise unless the player is in a world."""
        return self._place()[0]._table

    def _bound_rig(self) -> Rig:
        assert self._rig is not None
        return self._rig

    def _declare(self, graph: Graph) -> None:
        """Add a graph's parameters and triggers to the player.

        A parameter takes the first starting value that any graph gives, unless it is already nonzero.
        """
        known = self._parameters
        if graph.parameters and (new := [name for name in graph.parameters if known.get(name) is None]):
            indices = self._bound_rig().parameters
            values = self._table.parameters_of(self, grow=True)
            for name in new:
                if name not in known or not values[indices[name]]:
                    values[indices[name]] = graph.parameters[name] or 0
            self._parameters = (
                {**known, **{name: graph.parameters[name] for name in new}} if known else graph.parameters
            )
        if graph.triggers:
            self._triggers = {**self._triggers, **graph.triggers} if self._triggers else graph.triggers
