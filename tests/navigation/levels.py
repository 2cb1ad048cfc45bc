"""Small levels of boxes, and the geometry with which to check walks through them."""

from itertools import pairwise

import esper
import numpy as np

import ecs_gltf as eg
from tests.support import DT, turn

NOTHING = eg.Prefab(eg.ModelAsset(nodes=[]))


def box(least, most, *components, **collider):
    size = np.subtract(most, least).tolist()
    middle = np.add(least, most) / 2
    return esper.create_entity(eg.Transform(middle), eg.Collider("box", size=size, **collider), *components)


def ground(half=10):
    return box((-half, -1, -half), (half, 0, half))


def wall(gap, half=10):
    """Along X at z = 0, with a doorway in the middle."""
    return [box((-half, 0, -0.2), (-gap / 2, 3, 0.2)), box((gap / 2, 0, -0.2), (half, 3, 0.2))]


def ramp(degrees, length=4, width=2):
    """It rises along +Z from the origin. Return its top's height and Z."""
    angle = np.radians(degrees)
    along, up = np.array([0, np.sin(angle), np.cos(angle)]), np.array([0, np.cos(angle), -np.sin(angle)])
    placed = eg.Transform(along * length / 2 - up * 0.1, turn((1, 0, 0), -degrees))
    esper.create_entity(placed, eg.Collider("box", size=(width, 0.2, length)))
    return (along * length)[1:]


def length_of(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def points_along(path, spacing=0.02):
    return np.concatenate(
        [np.linspace(a, b, int(np.linalg.norm(b - a) / spacing) + 2) for a, b in pairwise(path)]
    )


def agent(world, position, goal=None, *components, prefab=NOTHING, **settings):
    handle = eg.NavAgent(goal=goal, **settings)
    return world.spawn(prefab, handle, *components, position=position), handle


def until_arrived(world, entities, seconds, each_frame=lambda: None, dt=DT):
    """Return the seconds that they took."""
    for frame in range(round(seconds / dt)):
        world.step(dt)
        each_frame()
        if world.agents.read(entities, "arrived").all():
            return (frame + 1) * dt
    raise AssertionError(f"{(~world.agents.read(entities, 'arrived')).sum()} have not arrived")


def closest_pair(world, entities):
    places = world.transforms.read(entities, "position")
    return np.linalg.norm(places - places[:, None], axis=2)[np.triu_indices(len(places), 1)].min()
