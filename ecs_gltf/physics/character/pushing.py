"""What a controller does to the props that it leans and stands on."""

import math

import numpy as np

from ecs_gltf.kernels.physics.bodies import CENTRE
from ecs_gltf.kernels.physics.character.tables import GROUND_POINT, WANTED, Controllers
from ecs_gltf.kernels.spatial.rays import BODY, NORMAL, POINT
from ecs_gltf.physics.impulses import PendingImpulse, velocity_at
from ecs_gltf.physics.simulation import Simulation

_GRIP = 0.9  # the cosine within which hands do not slip, and so push the way that it walks
_HANDS = 0.1  # metres either side of where it touches
_EDGE_MASS = 0.25  # of a plank's mass: what a push at its end has to move


def push_props(simulation: Simulation, table: Controllers, row: int, limit: float) -> None:
    """Queue level impulses, of at most `limit` N·s each, to bring props up to a controller's speed."""
    world = simulation.world
    up = world.up
    wanted = table.vectors[row, WANTED : WANTED + 3]
    for hit in table.pushes[row, : table.rows["push_count"].item(row)]:
        prop = world.table.by_row[int(hit[BODY])]
        normal = hit[NORMAL : NORMAL + 3]
        direction = up * (normal @ up) - normal
        direction /= math.hypot(*direction) or 1
        if prop.articulation and wanted @ direction > 0:
            if wanted @ direction > _GRIP * math.hypot(*wanted):
                direction = wanted / math.hypot(*wanted)
            # At the centre's height, so that the prop slides, and with two hands, so that it goes straight.
            centre = world.table.columns.marks[prop.carrier.row, CENTRE, :3]
            aside = np.cross(up, direction)
            lever = (hit[POINT : POINT + 3] - centre) @ aside
            point = centre + aside * math.copysign(max(abs(lever) - _HANDS, 0), lever)
            lag = (wanted - velocity_at(world, prop, point)) @ direction
            mass = world.table.pool.data["mass"][prop.articulation.rows].sum()
            impulse = direction * min(max(lag, 0) * mass / 2, limit)
            simulation.impulses.append(PendingImpulse([prop], impulse, point))


def weigh_on_floor(simulation: Simulation, table: Controllers, row: int, mass: float, dt: float) -> None:
    """Press on jointed ground with a controller's weight.

    A bare force would fling a light plank. So the weight falls, and meets the ground in an inelastic
    collision in each frame, which lets the force build up no faster than the ground can bear it.
    """
    world = simulation.world
    state = table.rows[row]
    floor = world.table.by_row[state["floor"]] if state["is_on_prop"] else None
    tree = floor and floor.articulation
    if not (floor and tree and (len(tree.constraints) or floor.carrier in world.connections)):
        state["sinking"] = 0
        return
    point = table.vectors[row, GROUND_POINT : GROUND_POINT + 3].copy()
    state["sinking"] += math.hypot(*world.gravity) * dt
    closing = max(state["sinking"] + float(velocity_at(world, floor, point) @ world.up), 0)
    yielding = _EDGE_MASS * world.table.pool.data["mass"].item(floor.carrier.row)
    loss = closing * yielding / (yielding + mass)
    state["sinking"] -= loss
    simulation.forces.append(PendingImpulse([floor], -world.up * loss * mass / dt, point))
