"""The matching of nodes between two exports of a file, for hot reloading."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from weakref import WeakKeyDictionary, ref

from ecs_gltf.kernels.scene.hierarchy import PARENT
from ecs_gltf.scene.prefab.layout import Layout

# The last match of each old layout, for its other instances.
_matches = WeakKeyDictionary[Layout, tuple[ref[Layout], Mapping[int, int]]]()


def match_places(old: Layout, new: Layout) -> Mapping[int, int]:
    """Return a mapping from the places of `new` to the places of the same nodes in `old`.

    A node matches by a unique name, or else by name and parent. Failing that it counts as renamed, if
    its parent has as many children as before and the old child in its position has lost its name.
    """
    if old not in _matches or _matches[old][0]() is not new:
        _matches[old] = ref(new), _match(old, new)
    return _matches[old][1]


def _match(old: Layout, new: Layout) -> dict[int, int]:
    old_names, old_parents = _names_and_parents(old)
    new_names, new_parents = _names_and_parents(new)
    old_counts = Counter(old_names)
    new_counts = Counter(new_names)
    unique = {
        name: place
        for place, name in enumerate(old_names)
        if name and old_counts[name] == new_counts[name] == 1
    }
    siblings: dict[tuple[int, str], list[int]] = {}
    for place in range(len(old_names) - 1, 0, -1):
        siblings.setdefault((old_parents[place], old_names[place]), []).append(place)
    pairs = {0: 0}
    old_children = _children(old_parents)
    new_children = _children(new_parents)
    for place, name in enumerate(new_names[1:], 1):
        if name in unique:
            pairs[place] = unique[name]
        elif namesakes := siblings.get((pairs.get(new_parents[place], -1), name)):
            pairs[place] = namesakes.pop()
        elif name not in old_counts:
            old_siblings = old_children.get(pairs.get(new_parents[place], -2), [])
            new_siblings = new_children[new_parents[place]]
            if len(old_siblings) == len(new_siblings):
                candidate = old_siblings[bisect_left(new_siblings, place)]
                if old_names[candidate] not in new_counts:
                    pairs[place] = candidate
    return pairs


def _children(parents: list[int]) -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for place, parent in enumerate(parents):
        children.setdefault(parent, []).append(place)
    return children


def _names_and_parents(layout: Layout) -> tuple[list[str], list[int]]:
    """Return the name and the parent place of each place in a layout."""
    return ["", *(layout.asset.nodes[node].name for node in layout.places)], layout.links[:, PARENT].tolist()
