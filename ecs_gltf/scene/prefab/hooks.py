"""The callbacks that tell a feature that an instance has been spawned or reloaded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.scene.prefab.layout import Layout


class Reload(NamedTuple):
    """An instance that has just been brought from one export of its file to the next."""

    root: int
    old: Layout
    new: Layout
    entities: Sequence[int]  # by place in `new`, with NONE where there is none
    shown: Mapping[int, Floats]  # by entity: the local transforms that clips had given its nodes
    stopped: list[str]  # A hook adds why any playback has had to stop.


class InstanceHooks:
    """The base of a feature's per-instance callbacks. Subclass it, and call `Registry.add_hooks`."""

    def spawned(self, layout: Layout, entities: Sequence[int]) -> None:
        """Set up a new instance. `entities` is indexed by place in `layout`, with the root first."""

    def given(self, root: int, components: Sequence[object]) -> None:
        """Act on the components that `spawn` was given, which the root now has."""

    def restore(self) -> None:
        """Undo any temporary edits to nodes, before a reload or before the world closes."""

    def reloaded(self, reload: Reload) -> None:
        """Update the feature's state for an instance whose nodes, meshes and components are reloaded."""
