"""VRMC_node_constraint."""

from typing import Any, get_args

from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint, NodeConstraintType
from ecs_gltf.formats.extensions.vrm.reading import node_of, skipping
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_AXES = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
_SIGNED_AXES = {
    f"{word}{name}": (sign * x, sign * y, sign * z)
    for word, sign in (("Positive", 1), ("Negative", -1))
    for name, (x, y, z) in _AXES.items()
}


class VrmNodeConstraint(Handler):
    """Gives a node its `NodeConstraint`."""

    extensions = ("VRMC_node_constraint",)

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> None:
        if data is None:
            return
        with skipping("the constraint", data):
            kinds = data.child("constraint")
            if (kind := next(filter(kinds.__contains__, get_args(NodeConstraintType)), None)) is None:
                raise ValueError("it is no rotation, roll or aim")
            given: Any = kinds.child(kind)
            axis = _AXES["Y"]
            if kind != "rotation":
                axis = given.choice(f"{kind}Axis", _AXES if kind == "roll" else _SIGNED_AXES)
            other: Any = context.entity(node_of(given, context, "source"))
            context.add_component(NodeConstraint(other, kind, axis=axis, weight=given.number("weight", 1)))
