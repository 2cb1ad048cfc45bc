"""A ragdoll that gets up stays out of floors, stairs and ledges."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.ragdoll.terrain import Terrain
from ecs_gltf.physics.simulation import Simulation
from tests.support import DT, MANNEQUIN, close, load_once, run, turn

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


def topple(world, x, y=0, seconds=2.5):
    """Fells a row of figures that face all ways, and returns their ragdolls by entity."""
    ragdolls = {}
    for at in range(12):
        facing = turn((0, 1, 0), 30 * at)
        man = world.spawn(load_once(MANNEQUIN), position=(x, y, 3 * at - 18), rotation=facing)
        ragdolls[man] = world.get(man, eg.Ragdoll)
        ragdolls[man].activate()
    run(world, seconds)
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
    places = film(world, ragdolls, 40)[..., :2]
    assert np.ptp(places[0, :, 1].reshape(len(ragdolls), -1), axis=1).max() > 0.4  # One lies across an edge.
    depths = np.max(
        [np.minimum(places - least, most - places).min(axis=-1) for least, most in ground], axis=0
    )
    assert depths[:30].max() < 0.03
    standing = depths[-1].clip(0)  # Its animation may have a foot in a step, which the fade ends on.
    assert (depths < standing + 0.03).all()
    assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() < 0.2


def test_no_bone_swings_through_stairs(world):
    lay_out(world, STAIRS)
    check_rise(world, topple(world, -0.25).values(), STAIRS)


def test_a_hanging_limb_goes_round_the_corner_of_a_ledge(world):
    lay_out(world, LEDGE)
    ragdolls = topple(world, -3)
    for man, ragdoll in ragdolls.items():
        world.physics.teleport(man, (-0.25, *ragdoll.position[1:]))
    run(world, 1.5)
    check_rise(world, [one for one in ragdolls.values() if one.position[0] < 0 < one.position[1]], LEDGE)


@pytest.mark.physics("rapier")
@pytest.mark.parametrize(
    ("wall", "expected"), [(2, (0.1, 0.1, 0)), (0.55, (0, 0.25, 0))], ids=["far", "near"]
)
def test_the_way_out_of_a_step_is_aslant_unless_a_wall_is_there(world, wall, expected):
    lay_out(world, [((-6, -9), (6, 0)), ((-6, 0), (-0.3, 0.3)), ((wall, 0), (6, 3))])
    world.step(DT)
    terrain = Terrain(world._registry[Simulation].queries, NONE, np.eye(4), 1)
    foot_and_hand = np.array([(-0.4, 0.05, 0), (0.5, 0.5, 0)])
    close(terrain.shift_to_free(foot_and_hand, np.array([0.35, 0.1])), expected, 0.001)


@pytest.mark.physics("rapier")
def test_a_low_roof_is_not_ground(world):
    lay_out(world, [*LEDGE, ((-3.3, 1.8), (0, 1.85))])
    ragdolls = topple(world, -3, seconds=0.05).values()
    for ragdoll in ragdolls:
        ragdoll.deactivate(fade=0.4)
    assert np.ptp(film(world, ragdolls, 26), axis=0).max() < 0.05


@pytest.mark.physics("rapier")
def test_one_that_walks_off_up_stairs_moves_smoothly_and_can_be_saved(world, tmp_path):
    kit = lay_out(world, STAIRS)
    world.navigation.bake()
    ragdolls = topple(world, 1.35, -1)
    for man, ragdoll in ragdolls.items():
        esper.add_component(man, eg.NavAgent(goal=(-4, 0, ragdoll.position[2]), speed=1))
        ragdoll.deactivate(fade=1)
    run(world, 0.35)
    world.save(tmp_path / "game", kit)
    snapshot = world.snapshot()

    def future():
        return film(world, [ragdoll for _, ragdoll in sorted(esper.get_component(eg.Ragdoll))], 15)

    expected = future()
    hips = expected[:, ::15]
    assert np.linalg.norm(np.diff(hips, axis=0), axis=-1).max() < 0.15
    world.restore(snapshot)
    close(future(), expected, 0)
    world.load(tmp_path / "game", kit)
    close(future(), expected, 0.001)
