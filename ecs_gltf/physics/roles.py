"""Decides, from its place in the tree, what moves a body and what it hangs from."""

from collections.abc import Mapping
from typing import NamedTuple

import esper

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.body import Body
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.transform_table import TransformTable


class Orders(NamedTuple):
    """What ragdolls ask of bodies, by entity."""

    limp: dict[int, int]  # the bones that physics has, and the ragdoll of each
    ties: dict[int, tuple[int, Doubles | None]]  # those of them that hang from no limp ancestor; `Body.apart`
    hulls: dict[int, bool]  # colliders around limp bones: True to be switched off, False to touch nothing


def assign_role(
    body: Body, bodies: Mapping[int, Body], carried: Mapping[int, bool], orders: Orders, table: TransformTable
) -> None:
    """Its ancestors must have their roles."""
    above = table.entities_above(body.node)
    parent = next((bodies[entity] for entity in above if entity in bodies and bodies[entity].present), None)
    body.ragdoll = orders.limp.get(body.entity) if body.is_bone else None
    body.tie, body.welded, body.apart = None, False, None
    solid = [carried[entity] for entity in (body.entity, *above) if entity in carried]
    body.intangible = body.ragdoll is None and not all(solid)
    if body.ragdoll is not None:
        body.motion = "dynamic"
        if parent and parent.ragdoll == body.ragdoll:
            body.tie = parent
        elif body.entity in orders.ties:
            tie, body.apart = orders.ties[body.entity]
            body.tie = bodies[tie] if tie in bodies and bodies[tie].present else None
    elif body.is_bone or body.intangible:
        body.motion = "kinematic"
    elif body.rigid.motion == "dynamic" and body.limit:
        body.motion, body.tie = "dynamic", parent
    else:
        held = bool(solid) or any(esper.try_component(entity, Joint) for entity in above)
        if body.rigid.motion == "dynamic" and not held:
            body.motion = "dynamic"
        elif parent and parent.simulated:
            body.motion, body.tie, body.welded = "dynamic", parent, True
        else:
            body.motion = "kinematic" if held or body.was_moved else body.rigid.motion
    borne = parent is not None and (parent.simulated or (parent.riding and parent.entity not in orders.hulls))
    body.riding = (borne or body.entity in orders.hulls or body.intangible) and not body.simulated
