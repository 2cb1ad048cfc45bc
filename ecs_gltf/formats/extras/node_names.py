"""Finds the node that a name in extras refers to."""

from collections import defaultdict
from functools import cached_property

from ecs_gltf.asset.model.scene_graph import Node, parents_of
from ecs_gltf.formats.gltf.element import Element


class NodeNames:
    """The file's nodes by name, for fields that refer to an entity."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._below: dict[str, dict[int, int]] = {}  # by name and node: the first so named at or below it

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        names = defaultdict[str, list[int]](list)
        for node in self._root.children("nodes"):
            names[node.name.strip()].append(node.index)
        return dict(names)

    @cached_property
    def _parents(self) -> dict[int, int]:
        return parents_of([Node(children=node.integers("children")) for node in self._root.children("nodes")])

    def nearest(self, name: str, node: int) -> int:
        """Return a node called `name` from the smallest subtree around `node` that has one, else the first.

        Copied collections repeat names.
        """
        if len(candidates := self.by_name[name]) == 1:
            return candidates[0]
        if (below := self._below.get(name)) is None:
            below = self._below[name] = {}
            for candidate in candidates:
                above = candidate
                while above not in below:
                    below[above] = candidate
                    above = self._parents.get(above, above)
        seen = set[int]()
        while node not in below and node not in seen:  # Cycles are only broken later.
            seen.add(node)
            node = self._parents.get(node, node)
        return below.get(node, candidates[0])
