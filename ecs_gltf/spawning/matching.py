"""Tells which node of a new export is which of the old."""

from collections import Counter

from ecs_gltf.kernels.hierarchy import PARENT
from ecs_gltf.scene.layout import Layout


def match_places(old: Layout, new: Layout) -> dict[int, int]:
    """From places of `new` to those of `old`: by a name unique in both, or else by name and parent."""
    (old_names, old_parents), (new_names, new_parents) = _describe(old), _describe(new)
    old_counts, new_counts = Counter(old_names), Counter(new_names)
    unique = {
        name: place
        for place, name in enumerate(old_names)
        if name and old_counts[name] == new_counts[name] == 1
    }
    siblings: dict[tuple[int, str], list[int]] = {}
    for place in range(len(old_names) - 1, 0, -1):
        siblings.setdefault((old_parents[place], old_names[place]), []).append(place)
    pairs = {0: 0}
    for place, name in enumerate(new_names[1:], 1):
        if name in unique:
            pairs[place] = unique[name]
        elif alike := siblings.get((pairs.get(new_parents[place], -1), name)):
            pairs[place] = alike.pop()
    return pairs


def _describe(layout: Layout) -> tuple[list[str], list[int]]:
    return ["", *(layout.asset.nodes[node].name for node in layout.places)], layout.links[:, PARENT].tolist()
