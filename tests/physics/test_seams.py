"""Bodies slide over flush pieces of scenery as over one, and never fall through a mesh."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import prop
from tests.support import DT, MANNEQUIN, close, load_once, place, prefab, run, shared, turn

pytestmark = pytest.mark.physics

BLADE = eg.Collider("box", size=(0.9, 0.03, 0.08))
GUARD = eg.Collider("box", size=(0.05, 0.03, 0.2), center=(0.3, 0, 0))
THIN = {
    "sword": eg.Collider("compound", parts=[BLADE, GUARD]),
    "blade": BLADE,
    "tennis ball": eg.Collider("sphere", radius=0.033, restitution=0.3),
}
SLIDERS = {
    "ball": eg.Collider("sphere", radius=0.25),
    "crate": eg.Collider("box", size=(0.5, 0.5, 0.5), friction=0.01),
}
TILES = [(x, -0.5, z) for x in (-1, 0, 1) for z in range(-1, 30)]


def solid(mesh, shape="mesh"):
    return prefab([eg.Node("solid", mesh=0, collider=eg.Collider(shape))], meshes=[mesh])


def mesh_floor():
    corners = np.array([(-90, 0, -90), (-90, 0, 90), (90, 0, 90), (90, 0, -90)], "f4")
    return solid(eg.MeshData([eg.Primitive({"POSITION": corners}, [0, 1, 2, 0, 2, 3])]))


@pytest.mark.parametrize("tumbling", [False, True])
@pytest.mark.parametrize("kind", THIN)
def test_dropped_props_stay_on_a_mesh_floor(world, kind, tumbling):
    random = np.random.default_rng(0)
    world.spawn(mesh_floor())
    rotations = random.normal(size=(100, 4)) if tumbling else [(0, 0, 0, 1)] * 100
    props = [
        prop((2 * (n % 10), 1 + 0.09 * n, 2 * (n // 10)), THIN[kind], 0.4, rotation=rotation)
        for n, rotation in enumerate(rotations)
    ]
    run(world, 2)
    assert world.transforms.read(props, "world_position")[:, 1].min() > 0


def test_no_limb_of_a_hurled_ragdoll_goes_through_a_mesh_floor(world):
    world.spawn(mesh_floor())
    ragdolls = []
    for n in range(6):
        root = world.spawn(
            load_once(MANNEQUIN), position=(4 * n, 2.5, 0), rotation=turn((1, 0, n), 60 + 20 * n)
        )
        ragdolls.append(world.get(root, eg.Ragdoll))
        ragdolls[-1].activate()
        world.physics.set_velocity(root, (0, -20, 0))
    run(world, 1)
    bones = [bone for ragdoll in ragdolls for bone in ragdoll.bones]
    assert world.transforms.read(bones, "world_position")[:, 1].min() > 0


def slide(floor, positions, shape):
    """Return how far a body gets, and its highest hop."""
    esper.clear_database()
    with eg.World() as world:
        world.spawn_many(floor, positions)
        slider = prop((0.13, 0.25, 0.2), SLIDERS[shape])
        run(world, 0.5)
        world.physics.set_velocity(slider, (0, 0, 6), (24, 0, 0) if shape == "ball" else None)
        path = []
        for _ in range(150):
            world.step(DT)
            path.append(place(world, slider))
    return path[-1][2], np.max(path, axis=0)[1] - 0.25


@pytest.mark.parametrize("tiles", ["box", "mesh", "convex"])
@pytest.mark.parametrize("shape", SLIDERS)
def test_flush_tiles_are_as_smooth_as_one_slab(tiles, shape):
    on_slab, _ = slide(eg.shapes.box((4, 1, 40)), [(0, -0.5, 19)], shape)
    on_tiles, hop = slide(solid(eg.shapes.box(1).asset.meshes[0], tiles), TILES, shape)
    assert hop < 0.01
    assert on_tiles == pytest.approx(on_slab, rel=0.05)


def test_flush_tiles_are_still_told_apart(world):
    tiles = dict(zip(TILES, world.spawn_many(eg.shapes.box(1), TILES), strict=True))
    ball = prop((0, 0.3, 5), SLIDERS["ball"])
    touched = []
    for _ in range(60):
        world.step(DT)
        touched += [contact.b for contact in world.physics.contacts]
    assert touched == [world.find(tiles[0, -0.5, 5], "box")]
    assert world.physics.raycast((0, 1, 6), (0, -1, 0), 9).entity == world.find(tiles[0, -0.5, 6], "box")

    # The faces that it hid are now the walls of a pit.
    world.despawn(tiles[0, -0.5, 5])
    run(world, 0.3)
    world.physics.set_velocity(ball, (0, 0, 8))
    run(world, 0.1)
    assert place(world, ball)[1] < -0.1
    close(place(world, ball)[2], 5.25, 0.03)


def test_hulls_rest_on_a_kits_floor_whichever_came_first(world):
    tile, barrel = (
        load_once(shared(f"outside/dungeon_kit/{name}.gltf.glb"))
        for name in ("floor_tile_large", "barrel_large")
    )
    random = np.random.default_rng(0)
    places = [(4 * x, 0, 4 * z) for x in range(3) for z in range(3)]
    barrels = [
        world.spawn(
            barrel, eg.RigidBody(mass=10), position=(x, 1.5, z), rotation=turn(random.normal(size=3), 12)
        )
        for x, _, z in places
    ]
    world.step(DT)
    for position in places:
        world.spawn(tile, eg.Collider("mesh"), position=position)
    for _ in range(40):
        run(world, 0.05)
        assert min(world.vertices(world.find(one, node=0))[:, 1].min() for one in barrels) > -0.1


def test_contacts_outlast_the_arrival_of_hundreds_of_meshes(world):
    """Rapier's colliders are then numbered afresh."""
    tile = solid(eg.shapes.box(0.5).asset.meshes[0])
    world.spawn(tile, position=(-5, -0.25, 0))
    ball = prop((-5, 0.3, 0), SLIDERS["ball"])
    run(world, 0.3)
    world.spawn_many(tile, [(x, -0.25, z) for x in range(18) for z in range(18)])
    lid = prop((8.5, 0.6, 8.5), eg.Collider("box", size=(18, 1, 18)))
    heard = []
    for frame in range(70):
        if frame == 40:
            world.physics.apply_impulse(ball, (0, 20, 0))
        world.step(DT)
        heard += [(frame > 40, contact.began) for contact in world.physics.contacts if contact.a == ball]
    assert heard == [(True, False)]
    close(place(world, lid)[1], 0.5, 0.01)
