"""Applies property tracks to an instance's lights, cameras, materials, face and node visibility.

Lights, cameras and materials are immutable, so each one that changes is replaced. That is Python work, but
only for players that have such tracks.
"""

from collections import defaultdict

import esper
import numpy as np

from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.animation.properties import EXPRESSION, with_properties
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.storage import Storage


def apply_property_tracks(
    storage: Storage, player: AnimationPlayer, values: Floats
) -> list[tuple[int, object]]:
    """Apply those of a player's `(N, 4)` property values that changed.

    Return each light or camera that was replaced, with its entity.
    """
    replaced: list[tuple[int, object]] = []
    rig = player._bound_rig()
    changes = defaultdict[tuple[int, str], dict[str, list[float]]](dict)
    previous = player._applied_properties
    differs = np.ones(len(values), bool) if previous is None else (values != previous).any(axis=1)
    for index in np.flatnonzero(differs & np.isfinite(values).all(axis=1)).tolist():
        owner, target = rig.properties[index]
        changes[owner, target.partition(".")[0]][target] = values[index].tolist()
    player._applied_properties = values.copy()
    materials = dict(player._materials)
    for (owner, kind), changed in changes.items():
        if kind == "material":
            original = rig.asset.materials[owner]
            materials[original] = with_properties(materials.get(original, original), changed)
            continue
        if kind in ("expression", "gaze"):
            _apply_facial(storage.journal.entities[player._entity], changed)
            continue
        entity = player._nodes[rig.node_indices[owner]]
        components = storage.journal.entities.get(entity, {})
        if kind == "node" and components:
            if Appearance not in components:
                esper.add_component(entity, Appearance())
            components[Appearance].visible = changed["node.visible"][0] > 0
        elif component := components.get(Light if kind == "light" else Camera):
            replaced.append((entity, with_properties(component, changed)))
            esper.add_component(*replaced[-1])
    if materials != player._materials:
        player._materials = materials
        storage.appearances.set_animated(storage.transforms.rows[player._entity], "clips", materials)
    return replaced


def _apply_facial(components: Components, values: dict[str, list[float]]) -> None:
    """Set the gaze, or those of some expressions that the entity has. A clip may be for any face."""
    gaze = components.get(Gaze)
    expressions = components.get(Expressions, {})
    for target, value in values.items():
        if target == "gaze" and gaze:
            gaze.yaw, gaze.pitch = value[:2]
        elif target != "gaze" and (name := target.removeprefix(EXPRESSION)) in expressions:
            expressions[name] = value[0]
