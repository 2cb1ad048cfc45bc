import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.collision.scaling import make_solid
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.support import DT, PLAYGROUND, close, load_once, transform, turn

pytestmark = pytest.mark.physics

# A tetrahedron with corners at the origin and on each axis, and a V-shaped trough.
CORNER = eg.MeshData(
    [
        eg.Primitive(
            {"POSITION": [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]}, [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
        )
    ]
)
TROUGH = eg.MeshData(
    [eg.Primitive({"POSITION": [(x, abs(x), z) for x in (-1, 0, 1) for z in (-1, 1)]}, mode="triangle_strip")]
)


def height_at(world, x, z=0, **options):
    hit = world.physics.raycast((x, 50, z), (0, -3, 0), 100, **options)
    return hit and pytest.approx(hit.point[1], abs=5e-3)


@pytest.mark.parametrize(
    ("collider", "placed", "x", "height"),
    [
        (eg.Collider("sphere", radius=1), {}, 0.6, 0.8),
        (eg.Collider("sphere", radius=1, center=(2, 1, 0)), {"scale": (-2, 2, 2)}, -4, 4),
        (eg.Collider("box", size=(1, 2, 3)), {}, 0.4, 1),
        (eg.Collider("box", size=(1, 2, 3)), {}, 0.6, None),
        (eg.Collider("box", size=(1, 2, 3)), {"scale": (4, 0.5, 1)}, 1.9, 0.5),
        (eg.Collider("box", size=(1, 2, 3)), {"rotation": turn((1, 0, 0), 90)}, 0, 1.5),
        (eg.Collider("box", size=(1, 6, 1), axis=(1, 1, 0)), {"scale": (-1, 1, 1)}, -1, 1 + math.sqrt(0.5)),
        (eg.Collider("box", size=(4, 0, 4)), {}, 1, 0),
        (eg.Collider("capsule", radius=0.5, height=2), {}, 0, 1.5),
        (eg.Collider("capsule", radius=50, height=200), {"scale": 0.01}, 0.3, 1.4),
        (eg.Collider("capsule", radius=0.5, height=2, axis=(1, 0, 0)), {}, 0.9, 0.5),
        (eg.Collider("convex", mesh=TROUGH), {}, 0.25, 1),
        (eg.Collider("mesh", mesh=TROUGH), {}, 0.25, 0.25),
        (eg.Collider("mesh", mesh=TROUGH), {"scale": (1, 3, 1), "position": (0, 1, 0)}, 0.25, 1.75),
        (eg.Collider("convex", mesh=CORNER), {"scale": (-2, 1, 1), "position": (0, 0, -0.25)}, -0.5, 0.5),
        (eg.Collider("sphere", radius=1, trigger=True), {}, 0, None),
        (eg.Collider("sphere", radius=1), {"scale": 0}, 0, None),
    ],
)
@pytest.mark.parametrize("motion", ["static", "kinematic"])
def test_a_shape_is_where_its_definition_says(world, collider, placed, x, height, motion):
    esper.create_entity(eg.Transform(**placed), collider, eg.RigidBody(motion))
    assert height_at(world, x) == height


def test_a_capsule_on_a_joint_runs_from_the_joint_to_its_child(world):
    bone = esper.create_entity(eg.Joint(0), eg.Collider("capsule", radius=0.5))
    esper.create_entity(eg.Joint(1), eg.Transform((0, 2, 0), parent=bone))
    assert height_at(world, 0) == 2.5


def test_a_collider_added_by_hand_is_fitted_to_the_mesh(world):
    esper.create_entity(eg.Mesh(TROUGH), eg.Collider("box"))
    assert (height_at(world, 0), height_at(world, 1.1)) == (1, None)


def test_rays_see_every_change_with_no_step(world):
    entity = esper.create_entity(eg.Transform(), eg.Collider("sphere", radius=1))
    t = transform(world, entity)
    assert height_at(world, 0) == 1
    for x in (5, 10):
        t.position = (x, 0, 0)
        assert (height_at(world, x - 5), height_at(world, x)) == (None, 1)
    for scale, height in [(2, 2), (0, None), (3, 3)]:
        t.scale = scale
        assert height_at(world, 10) == height
    esper.add_component(entity, eg.Collider("sphere", radius=0.5))
    assert height_at(world, 10) == 1.5
    world.despawn(entity)
    assert height_at(world, 10) is None


def test_a_hit_says_what_where_and_on_which_surface(world):
    level = world.spawn(load_once(PLAYGROUND))
    hit = world.physics.raycast((-4, 5, -1.45), (0, -2, 0), math.inf)
    assert (hit.entity, hit.surface) == (world.find(level, "stairs"), "stone")
    close([*hit.point, *hit.normal, hit.distance], [-4, 0.36, -1.45, 0, 1, 0, 4.64], 1e-3)
    assert world.physics.raycast((-4, 5, -1.45), (0, -1, 0), 4.6) is None
    assert height_at(world, -4.5, 3) == 0.25  # the bench, under two non-uniform scales
    assert height_at(world, -4.5, 3, ignore=world.find(level, "bench_root")) == 0
    assert height_at(world, -4.5, 3, ignore=[world.find(level, "bench"), world.find(level, "floor")]) is None
    with pytest.raises(ValueError, match="direction"):
        world.physics.raycast((0, 0, 0), (0, 0, 0), 1)


def test_the_mass_of_a_mesh_is_spread_as_in_the_textbook():
    solid = make_solid(eg.Collider("convex", mesh=CORNER), (1, 1, 1), concave=False)
    close([*solid.center, solid.volume], [0.25, 0.25, 0.25, 1 / 6])
    # Per kilogram, about the centre: 3/40 on the diagonal and 1/80 off it.
    close(solid.inertia, np.eye(3) / 16 + 1 / 80)


def test_an_unknown_or_missing_engine_is_refused_before_the_context_is_taken(engine):
    missing = "rapier" if engine == "bullet" else "bullet"
    with pytest.raises(ImportError, match=f"pip install (py)?{missing}"):
        eg.World(physics=missing)
    with pytest.raises(ValueError, match="Did you mean 'bullet'"):
        eg.World(physics="pybullet")
    with eg.World(physics=engine) as world:
        assert world.physics.engine == engine
        esper.create_entity(eg.Collider("sphere", radius=1))
        world.step(DT)
        assert height_at(world, 0) == 1


def test_a_pulsing_collider_keeps_its_size_and_reuses_its_shapes(world):
    ball = esper.create_entity(eg.Collider("sphere", radius=1))
    t = transform(world, ball)
    solids = set()
    for frame in range(300):
        t.scale = size = 1 + 0.1 * math.sin(frame)
        assert world.physics.raycast((0, 5, 0), (0, -1, 0), 9).point[1] == pytest.approx(size, rel=0.012)
        solids.add(world._registry[PhysicsWorld].table.by_entity[ball].solid)
    assert len(solids) < 35


def test_a_hull_of_nothing_is_refused(world):
    point = eg.MeshData([eg.Primitive({"POSITION": [(1, 1, 1)]}, mode="points")])
    esper.create_entity(eg.Collider("convex", mesh=point, center=(0, 0, 0)))
    with pytest.raises(ValueError, match="has no size"):
        world.step(DT)
