"""A ragdoll that gets up stays out of the ground, whatever its shape."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, close, load_once, place, run, turn

pytestmark = pytest.mark.physics

# The corners of boxes, seen along Z. Each ground is level for x < 0.
STAIRS = [((-6, -9), (0.3 * step, -0.2 * step)) for step in range(14)]
LEDGE = [((-6, -9), (0, 0))]


def lay_out(world, ground):
    """Spawns some boxes, and returns their prefabs and a figure's by name."""
    kit = {"man": load_once(MANNEQUIN)}
    for least, most in ground:
        box = kit[str(most)] = eg.shapes.box((*np.subtract(most, least), 60))
        world.spawn(box, position=(*np.add(least, most) / 2, 0))
    return kit


def topple(world, x):
    """Fells a row of figures that face all ways, and returns their ragdolls by entity."""
    ragdolls = {}
    for at in range(12):
        facing = turn((0, 1, 0), 30 * at)
        man = world.spawn(load_once(MANNEQUIN), position=(x, 0, 3 * at - 18), rotation=facing)
        ragdolls[man] = world.get(man, eg.Ragdoll)
        ragdolls[man].activate()
    run(world, 2.5)
    return ragdolls


def film(world, ragdolls, frames):
    bones = [bone for ragdoll in ragdolls for bone in ragdoll.bones]
    places = []
    for _ in range(frames):
        world.step(DT)
        places.append(world.transforms.read(bones, "world_position"))
    return np.array(places)


@pytest.mark.parametrize("shove", [(0, 0, 150), (0, 0, -150), (150, 0, 0)], ids=["front", "back", "side"])
def test_no_bone_swings_through_the_floor(world, shove):
    world.spawn(eg.shapes.plane(20))
    ragdoll = world.get(man := world.spawn(load_once(MANNEQUIN)), eg.Ragdoll)
    world.get(man, eg.AnimationPlayer).play("Idle")
    ragdoll.activate()
    world.physics.apply_impulse(world.find(man, "chest"), shove)
    run(world, 3)
    ragdoll.deactivate(fade=0.5)
    heights = film(world, [ragdoll], 40)[..., 1]
    assert np.min(heights) > 0
    assert abs(np.diff(heights, axis=0)).max() < 0.15


def check_rise(world, ragdolls, ground):
    for ragdoll in ragdolls:
        ragdoll.deactivate(fade=0.6)
    places = film(world, ragdolls, 30)[..., :2]
    assert np.ptp(places[0, :, 1].reshape(len(ragdolls), -1), axis=1).max() > 0.4  # One lies across an edge.
    depths = [np.minimum(places - least, most - places).min(axis=-1) for least, most in ground]
    assert np.max(depths) < 0.03
    assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() < 0.2


def test_no_bone_swings_through_stairs(world):
    lay_out(world, STAIRS)
    check_rise(world, topple(world, -0.25).values(), STAIRS)


def test_a_hanging_limb_goes_round_the_corner_of_a_ledge(world):
    lay_out(world, LEDGE)
    ragdolls = topple(world, -3)
    for man, ragdoll in ragdolls.items():
        world.physics.teleport(man, place(world, man) - (ragdoll.position[0] + 0.25, 0, 0))
    run(world, 1.5)
    check_rise(world, [one for one in ragdolls.values() if one.position[0] < 0 < one.position[1]], LEDGE)


def test_a_game_that_is_saved_on_the_way_up_stairs_goes_on_alike(world, tmp_path):
    kit = lay_out(world, STAIRS)
    for ragdoll in topple(world, -0.25).values():
        ragdoll.deactivate(fade=0.6)
    run(world, 0.15)
    world.save(tmp_path / "game", kit)
    snapshot = world.snapshot()

    def future():
        return film(world, [ragdoll for _, ragdoll in sorted(esper.get_component(eg.Ragdoll))], 15)

    expected = future()
    world.restore(snapshot)
    close(future(), expected, 0)
    world.load(tmp_path / "game", kit)
    close(future(), expected, 0.001)
