"""`NodeConstraint`, as in VRMC_node_constraint, and the order in which such constraints run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from ecs_gltf.asset.frozen import replaced_whole
from ecs_gltf.asset.model.templates import Entity
from ecs_gltf.asset.modifiers.references import Referring
from ecs_gltf.asset.physics.components import Vector3

NodeConstraintType = Literal["rotation", "roll", "aim"]


@replaced_whole
@dataclass(frozen=True)
class NodeConstraint(Referring):
    """Sets its entity's rotation from another's, as for a twist bone or a piston.

    With "rotation" it turns from rest as `source` has. With "roll" it takes only that turn's part about
    `axis`. With "aim" it points `axis` at `source`.
    """

    source: Entity
    type: NodeConstraintType = "rotation"
    _: KW_ONLY
    axis: Vector3 = (0.0, 1.0, 0.0)
    """In the entity's own space."""
    weight: float = 1
    """How far it goes from its rest rotation."""

    def __post_init__(self) -> None:
        self._check_given("source", "axis")
        self._check_entity("source")
        self._check_choice("type", get_args(NodeConstraintType))
        self._check_direction("axis")
        self._check_fraction("weight")


def in_order(
    nodes: Iterable[int], constraints: Mapping[int, NodeConstraint], ancestors_of: Callable[[int], list[int]]
) -> tuple[list[int], set[int]]:
    """Return nodes with each after those that it depends on, and apart from them, those that close cycles."""

    def inputs_of(node: int) -> Iterator[int]:
        constraint = constraints[node]
        inputs: list[int] = [constraint.source]
        if constraint.type == "aim":
            inputs = [*ancestors_of(node), *ancestors_of(constraint.source)]
        return filter(constraints.__contains__, inputs)

    done: dict[int, None] = {}
    cyclic = set[int]()
    for start in nodes:
        path = {} if start in done else {start: inputs_of(start)}
        while path:
            node = next(reversed(path))
            following = next(path[node], None)
            if following is None or following in path:
                cyclic.update([] if following is None else [node])
                del path[node]
                done[node] = None
            elif following not in done:
                path[following] = inputs_of(following)
    return [node for node in done if node not in cyclic], cyclic
