"""Decides how far each foot of a `FootIK`, and its pelvis, must move to stand on the ground.

`aim_feet` writes two rays for each foot, the caller casts them, and `fit_feet` reads their hits. World-space
heights change at a limited rate, which smooths a stair's edge and the root's hop onto it.
"""

import math
from typing import Any

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.animation.ik.bones import (
    BASE,
    FOOTING,
    NORMAL,
    SHIFT,
    SOLE,
    SOLVER_VECTORS,
    TILT,
    WANTED,
    Solvers,
    get_vector,
    origin,
    set_vector,
)
from ecs_gltf.kernels.array_types import Bools1, Doubles2, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.matrix import load_matrix, transform_direction
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, vec, widen
from ecs_gltf.kernels.math.vector import absolute, cross, dot, length, normalize_or, reject, slerp, splat
from ecs_gltf.kernels.scene.hierarchy import Nodes
from ecs_gltf.kernels.spatial import rays as columns

_LIFTED = 0.15  # of a leg's length: a foot this high no longer tilts with the ground
_FOOT_SPEED = 5.0  # leg lengths a second: the fastest that a foot's offset changes
_PELVIS_SPEED = 0.6  # the same for the pelvis
_CLIMB = 0.8  # of the distance walked: how much more an offset may change
_TILT_SPEED = 6.0  # radians a second
_STEEPEST = 0.6  # the cosine of a slope that a sole still lies on
_LEVEL = 1e-3  # of a leg's length: ground this near is where the clip expects it


@inline
def _clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@inline
def _feet_of(solver: Any) -> range:
    return range(solver["bones"] + 3, solver["bones"] + solver["bone_count"], 3)


@inline
def _stance(nodes: Nodes, solver: Any) -> tuple[Vec4, Vec4, float]:
    """Return the origin, the upward direction and the scale of a solver's model."""
    model = load_matrix(nodes.world, solver["model"])
    return origin(model), normalize_or(model[1], splat(0)), length(model[1])


@table_kernel
def aim_feet(
    tables: Solvers,
    order: Ints1,
    starts: Ints1,
    nodes: Nodes,
    airborne: Bools1,
    rays: Doubles2,
    first: int,
    end: int,
) -> None:
    """Write the rays of the solvers `order[first:end]`, from their `starts`: for each foot, heel and toe."""
    for at in range(first, end):
        solver = tables.solvers[order[at]]
        base, up, scale = _stance(nodes, solver)
        reach = solver["reach"] * solver["leg"] * scale
        is_cast = (
            solver["fitting"] > 0
            and not airborne[at]
            and not nodes.simulated[tables.bones[solver["bones"]]["row"]]
        )
        ray = starts[at]
        for foot in _feet_of(solver):
            foot_to_world = load_matrix(nodes.world, tables.bones[foot]["row"])
            heel = base + reject(origin(foot_to_world) - base, up) + up * reach
            to_toe = reject(transform_direction(foot_to_world, get_vector(tables, foot, SOLE)), up)
            for start in (heel, heel + to_toe):
                for axis in range(3):
                    rays[ray, columns.ORIGIN + axis] = start[axis]
                    rays[ray, columns.DIRECTION + axis] = -up[axis]
                rays[ray, columns.REACH] = 2 * reach if is_cast and scale else -1
                ray += 1


@inline
def _ground(rays: Doubles, hits: Doubles, heel: int, ray: int, up: Vec4) -> tuple[float, Vec4]:
    """Return the height under the heel of the plane that a ray has hit, or minus infinity, and its normal."""
    normal = vec(hits[ray, columns.NORMAL], hits[ray, columns.NORMAL + 1], hits[ray, columns.NORMAL + 2], 0)
    normal = normal if dot(normal, up) >= _STEEPEST else up
    ahead = vec(rays[ray, 0] - rays[heel, 0], rays[ray, 1] - rays[heel, 1], rays[ray, 2] - rays[heel, 2], 0)
    height = rays[ray, columns.REACH] / 2 - hits[ray, columns.DISTANCE]
    return height + dot(ahead, normal) / dot(normal, up), normal


@inline
def _find_footings(
    tables: Solvers, nodes: Nodes, solver: Any, rays: Doubles, hits: Doubles, ray: int
) -> None:
    """Write to WANTED the normal of each foot's ground, and in the last lane, each bone's offset."""
    base, up, scale = _stance(nodes, solver)
    leg = solver["leg"] * scale
    lowest = lowest_lifted = math.inf
    for foot in _feet_of(solver):
        height, normal = _ground(rays, hits, ray, ray, up)
        toe_height, toe_normal = _ground(rays, hits, ray, ray + 1, up)
        if toe_height >= height + 10 * _LEVEL * leg:  # The toe is on a higher step, or the heel on nothing.
            height = toe_height
            normal = toe_normal
        ankle = get_vector(tables, foot, SOLE)[3] * scale
        height = (height if height > -math.inf else 0.0) + ankle * (1 / dot(normal, up) - 1)
        lift = max(dot(origin(load_matrix(nodes.world, tables.bones[foot]["row"])) - base, up) - ankle, 0)
        normal = up + (normal - up) * max(1 - lift / (_LIFTED * leg), 0)
        set_vector(tables, foot, WANTED, normal + vec(0, 0, 0, height))
        lowest = min(lowest, height)
        lowest_lifted = min(lowest_lifted, height + lift)  # A lifted leg is bent, and has length to spare.
        ray += 2
    set_vector(tables, solver["bones"], WANTED, up + vec(0, 0, 0, min(lowest_lifted, max(lowest, 0.0))))


@inline
def _hop(tables: Solvers, solver: Any, rise: float) -> float:
    """Return the part of the root's rise to smooth: all but what the ground shared, as in a lift."""
    carried = math.inf
    for foot in _feet_of(solver):
        own = rise + get_vector(tables, foot, WANTED)[3] - get_vector(tables, foot, FOOTING)[1]
        carried = own if abs(own) < abs(carried) else carried
    return rise - _clamp(carried, min(rise, 0.0), max(rise, 0.0))


@inline
def _ease(tables: Solvers, index: int, nodes: Nodes, is_airborne: bool, dt: float) -> bool:
    """Bring a solver's offsets and tilts towards those that are WANTED, and return whether any is needed."""
    solver = tables.solvers[index]
    base, up, scale = _stance(nodes, solver)
    leg = solver["leg"] * scale
    reach = solver["reach"] * leg
    last_base = load(tables.aims, SOLVER_VECTORS * index + BASE)
    travel = base - last_base * vec(1, 1, 1, 0)
    is_smooth = last_base[3] != 0 and length(travel) <= 2 * leg
    hop = 0.0 if is_airborne else _hop(tables, solver, dot(travel, up))
    store(tables.aims, SOLVER_VECTORS * index + BASE, base + vec(0, 0, 0, 1))
    is_needed = False
    for bone in range(solver["bones"], solver["bones"] + solver["bone_count"], 3):
        wanted = get_vector(tables, bone, WANTED)
        height = wanted[3] + 0.0
        normal = wanted * vec(1, 1, 1, 0)
        if is_smooth:
            speed = _PELVIS_SPEED if bone == solver["bones"] else _FOOT_SPEED
            max_change = _CLIMB * length(reject(travel, up)) + leg * dt * speed
            held = _clamp(get_vector(tables, bone, FOOTING)[0] - hop, -reach, reach)
            height = held + _clamp(height - held, -max_change, max_change)
            before = get_vector(tables, bone, NORMAL)
            normal = before + maximum(
                minimum(normal - before, splat(_TILT_SPEED * dt)), splat(-_TILT_SPEED * dt)
            )
        set_vector(tables, bone, FOOTING, vec(height, wanted[3], 0, 0))
        set_vector(tables, bone, NORMAL, normal)
        lean = absolute(normal - up)
        is_needed |= abs(height) >= _LEVEL * leg or max(lean[0], lean[1], lean[2]) >= _LEVEL
        still = vec(0, 0, 0, 1)
        tilt = normalize_or(cross(up, normal) + vec(0, 0, 0, length(normal) + dot(up, normal)), still)
        set_vector(tables, bone, SHIFT, up * (height * solver["fitting"]))
        set_vector(tables, bone, TILT, slerp(still, tilt, solver["fitting"]))
    return is_needed


@table_kernel
def fit_feet(
    tables: Solvers,
    order: Ints1,
    starts: Ints1,
    nodes: Nodes,
    airborne: Bools1,
    rays: Doubles2,
    hits: Doubles2,
    dt: float,
    first: int,
    end: int,
) -> None:
    """Write the SHIFT and TILT of each pelvis and foot, and give a solver that has work to do its weight."""
    for at in range(first, end):
        index = widen(order[at])
        solver = tables.solvers[index]
        is_animated = not nodes.simulated[tables.bones[solver["bones"]]["row"]]
        solver["weight"] = 0
        if solver["fitting"] > 0 and is_animated and solver["leg"] * _stance(nodes, solver)[2] > 0:
            _find_footings(tables, nodes, solver, rays, hits, widen(starts[at]))
            solver["weight"] = _ease(tables, index, nodes, airborne[at], dt)
        else:
            store(tables.aims, SOLVER_VECTORS * index + BASE, splat(0))
