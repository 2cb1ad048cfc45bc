"""Gives an instance's lights, cameras and materials the numbers that its clips have made.

Those are immutable, so each that changes is replaced: Python work, but only for such players.
"""

from collections import defaultdict

import esper
import numpy as np

from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.animation.properties import with_properties
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.storage.storage import Storage


def apply_property_tracks(
    storage: Storage, player: AnimationPlayer, values: Floats
) -> list[tuple[int, object]]:
    """Returns each new component, with its entity."""
    painted: list[tuple[int, object]] = []
    rig = player._bound_rig()
    changes = defaultdict[tuple[int, str], dict[str, list[float]]](dict)
    differs = np.ones(len(values), bool) if player._shown is None else (values != player._shown).any(axis=1)
    for number in np.flatnonzero(differs & np.isfinite(values).all(axis=1)).tolist():
        owner, target = rig.properties[number]
        changes[owner, target.partition(".")[0]][target] = values[number].tolist()
    player._shown, materials = values.copy(), dict(player._materials)
    for (owner, kind), changed in changes.items():
        if kind == "material":
            original = rig.asset.materials[owner]
            materials[original] = with_properties(materials.get(original, original), changed)
            continue
        entity = player._nodes[rig.places[owner]]
        components = storage.journal.entities.get(entity, {})
        if kind == "node" and components:
            if Appearance not in components:
                esper.add_component(entity, Appearance())
            components[Appearance].visible = changed["node.visible"][0] > 0
        elif component := components.get(Light if kind == "light" else Camera):
            painted.append((entity, with_properties(component, changed)))
            esper.add_component(*painted[-1])
    if materials != player._materials:
        player._materials = materials
        storage.appearances.set_animated(storage.transforms.rows[player._entity], materials)
    return painted
