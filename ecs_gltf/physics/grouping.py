"""Sorts bodies that have their roles into the trees that an engine holds as one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from ecs_gltf.physics.blueprint import limit_of
from ecs_gltf.physics.body import Body
from ecs_gltf.scene.transform_table import TransformTable

_LONGEST_CHAIN = 1000  # Reparenting a limp skeleton can close a ring of ties.


def bodies_below(entities: Iterable[int], known: Mapping[int, Body], table: TransformTable) -> list[Body]:
    """Those at and below `entities`, parents first. Each is given its `depth`."""
    seen: dict[int, None] = {}
    for entity in entities:
        if entity not in seen and entity in table.rows:
            seen.update(dict.fromkeys(table.subtree(table.rows[entity])))
    bodies = [known[entity] for entity in seen if entity in known]
    for body in bodies:
        body.depth = sum(1 for _ in table.ancestors(body.node))
    return sorted(bodies, key=lambda body: body.depth)


def group_by_ties(bodies: Iterable[Body], capacity: Callable[[], int]) -> list[list[Body]]:
    """Each group is parents first. `capacity` starts the engine, so it is asked only if there is a tie."""
    groups: dict[Body, list[Body]] = {}  # by each of their members
    loads, surplus = Counter[Body](), set[Body]()
    for body in sorted(bodies, key=lambda body: (_rank_of(body), body.entity)):
        if body.tie and body.tie in groups:
            limit, first = limit_of(body), groups[body.tie][0]
            loads[first] += 4 if limit and limit.type == "ball_socket" else 1
            if body.tie in surplus or loads[first] > capacity():
                surplus.add(body)
                _carry(body)
        body.tie = body.tie if body.tie in groups else None
        groups[body] = groups[body.tie] if body.tie else []
        groups[body].append(body)
    return [group for body, group in groups.items() if body is group[0]]


def _carry(body: Body) -> None:
    """For one that its assembly has no room for: it keeps its place on its parent, and only rays hit it."""
    body.motion, body.tie, body.welded, body.ragdoll, body.riding = "kinematic", None, False, None, True


def _rank_of(body: Body) -> int:
    """Sorts a body after its ancestors, and after all that it hangs from."""
    rank, hops = body.depth, 0
    while body.tie and hops < _LONGEST_CHAIN:
        body, hops = body.tie, hops + 1
        rank = max(rank, body.depth + hops)
    return rank
