"""Decides, from its place in the tree, what moves a body and what it hangs from."""

from collections.abc import Mapping

import esper

from ecs_gltf.physics.body import Body
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.transform_table import TransformTable


def assign_role(
    body: Body, bodies: Mapping[int, Body], limp: Mapping[int, int], table: TransformTable
) -> None:
    """Its ancestors must have their roles. `limp` gives the active ragdoll of each bone that has one."""
    above = [table.entities[row] for row in table.ancestors(body.node)]
    parent = next((bodies[entity] for entity in above if entity in bodies and bodies[entity].present), None)
    body.ragdoll = limp.get(body.entity) if body.is_bone else None
    body.tie, body.welded = None, False
    if body.ragdoll is not None:
        body.motion = "dynamic"
        body.tie = parent if parent and parent.ragdoll == body.ragdoll else None
    elif body.is_bone:
        body.motion = "kinematic"
    elif body.rigid.motion == "dynamic" and body.limit:
        body.motion, body.tie = "dynamic", parent
    else:
        held = any(esper.try_component(entity, Joint) for entity in above)
        if body.rigid.motion == "dynamic" and not held:
            body.motion = "dynamic"
        elif parent and parent.simulated:
            body.motion, body.tie, body.welded = "dynamic", parent, True
        else:
            body.motion = "kinematic" if held or body.was_moved else body.rigid.motion
    body.riding = parent is not None and (parent.simulated or parent.riding) and not body.simulated
