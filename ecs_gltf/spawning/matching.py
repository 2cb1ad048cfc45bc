"""Tells which node of a new export is which of the old."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from weakref import WeakKeyDictionary, ref

from ecs_gltf.kernels.scene.hierarchy import PARENT
from ecs_gltf.scene.prefab.layout import Layout

# The last match of each old layout, for its other instances.
_matches = WeakKeyDictionary[Layout, tuple[ref[Layout], Mapping[int, int]]]()


def match_places(old: Layout, new: Layout) -> Mapping[int, int]:
    """From places of `new` to those of `old`: by a unique name, by name and parent, or as renamed."""
    if old not in _matches or _matches[old][0]() is not new:
        _matches[old] = ref(new), _match(old, new)
    return _matches[old][1]


def _match(old: Layout, new: Layout) -> dict[int, int]:
    (old_names, old_parents) = _describe(old)
    (new_names, new_parents) = _describe(new)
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
        elif alike := siblings.get((pairs.get(new_parents[place], -1), name)):
            pairs[place] = alike.pop()
        elif name not in old_counts:
            before = old_children.get(pairs.get(new_parents[place], -2), [])
            now = new_children[new_parents[place]]
            if (
                len(before) == len(now)
                and old_names[other := before[bisect_left(now, place)]] not in new_counts
            ):
                pairs[place] = other
    return pairs


def _children(parents: list[int]) -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for place, parent in enumerate(parents):
        children.setdefault(parent, []).append(place)
    return children


def _describe(layout: Layout) -> tuple[list[str], list[int]]:
    return ["", *(layout.asset.nodes[node].name for node in layout.places)], layout.links[:, PARENT].tolist()
