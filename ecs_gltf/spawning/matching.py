"""The matching of nodes between two exports of a file, for hot reloading and saved games."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from ecs_gltf.kernels.scene.hierarchy import PARENT
from ecs_gltf.scene.prefab.layout import Layout

# The last match of each old layout, for its other instances.
_matches = WeakKeyDictionary[Layout, tuple[ref[Layout], Mapping[int, int]]]()


class Outline(NamedTuple):
    """The name and the parent place of each place in a layout."""

    names: list[str]
    parents: list[int]


def match_places(old: Layout, new: Layout) -> Mapping[int, int]:
    """Return a mapping from the places of `new` to the places of the same nodes in `old`.

    A node matches by a unique name, or else by name and parent. Failing that it counts as renamed, if
    its parent has as many children as before and the old child in its position has lost its name.
    """
    if old not in _matches or _matches[old][0]() is not new:
        _matches[old] = ref(new), match_outlines(outline_of(old), outline_of(new))
    return _matches[old][1]


def match_outlines(old: Outline, new: Outline) -> dict[int, int]:
    """As `match_places`, for a layout of which only the outline is left."""
    old_names, old_parents = old
    new_names, new_parents = new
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


def outline_of(layout: Layout) -> Outline:
    names = ["", *(layout.asset.nodes[node].name for node in layout.places)]
    return Outline(names, layout.links[:, PARENT].tolist())
