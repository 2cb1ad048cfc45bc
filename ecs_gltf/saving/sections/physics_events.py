"""The last frame's physics events, which `UPDATE` systems have yet to see."""

from typing import Any

from ecs_gltf.physics.constraints.connection import ConstraintBreak
from ecs_gltf.physics.contacts import Contact
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.physics.triggers import TriggerEvent
from ecs_gltf.saving.file.reader import number, numbers


def describe_events(simulation: Simulation) -> dict[str, Any]:
    world = simulation.world
    return {
        "contacts": [
            [
                met.a,
                met.b,
                met.began,
                met.point.tolist(),
                met.normal.tolist(),
                float(met.impulse),
                met.surface_a,
                met.surface_b,
            ]
            for met in world.contacts.events.of_frame
        ],
        "triggers": [[one.trigger, one.entity, one.entered] for one in simulation.triggers.events.of_frame],
        "breaks": [[one.entity, one.force, one.torque] for one in world.breaks.of_frame],
    }


def resume_events(simulation: Simulation, data: Any) -> None:
    """Send the events again. As ever, they may name entities that are gone."""
    world = simulation.world
    for a, b, began, point, normal, impulse, *surfaces in data["contacts"]:
        first, second = (surface and str(surface) for surface in surfaces)
        blow = numbers(point, 3), numbers(normal, 3), number(impulse, 0)
        world.contacts.events.send(Contact(_id(a), _id(b), bool(began), *blow, first, second))
    for trigger, entity, entered in data["triggers"]:
        simulation.triggers.events.send(TriggerEvent(_id(trigger), _id(entity), bool(entered)))
    for entity, force, torque in data["breaks"]:
        if connection := simulation.constraints.by_entity.get(entity):
            world.breaks.send(ConstraintBreak(entity, connection.constraint, number(force), number(torque)))


def _id(data: Any) -> int:
    return int(number(data, 0))
