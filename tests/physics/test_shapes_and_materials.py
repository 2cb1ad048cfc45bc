"""Round, endless and concave shapes, the parts of a body, and how two materials combine."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import BALL, CUBE, floor, prop
from tests.support import close, place, run, turn

pytestmark = pytest.mark.physics

G = 9.81
DOWN = (0, -1, 0)
CYLINDER = eg.Collider("cylinder", radius=0.5, height=2)
CONE = eg.Collider("cone", radius=0.5, height=2)
FRUSTUM = eg.Collider("cylinder", radius=0.5, top_radius=0.25, height=2)
TAPERED = eg.Collider("capsule", radius=0.5, top_radius=0.25, height=2)


def height_at(world, x, z=0, **options):
    hit = world.physics.raycast((x, 50, z), DOWN, 100, **options)
    return hit and hit.point[1]


def boxes_mesh(*boxes):
    """One mesh of some (centre, size) boxes."""
    cube = eg.shapes.box(1).asset.meshes[0].primitives[0]
    parts = [eg.Primitive({"POSITION": cube.positions * size + at}, cube.indices) for at, size in boxes]
    return eg.MeshData(parts)


CUP = boxes_mesh(
    ((0, 0.1, 0), (2, 0.2, 2)),
    *(((x, 0.6, 0), (0.2, 0.8, 2)) for x in (-0.9, 0.9)),
    *(((0, 0.6, z), (1.6, 0.8, 0.2)) for z in (-0.9, 0.9)),
)


@pytest.mark.parametrize(
    ("collider", "top", "halfway_up"),
    [(CYLINDER, 1, 0.5), (CONE, 1, 0.25), (FRUSTUM, 1, 0.375), (TAPERED, 1.25, 0.375 / math.sqrt(63 / 64))],
)
def test_a_round_shape_has_its_outline(world, collider, top, halfway_up):
    esper.create_entity(eg.Transform(), collider)
    assert height_at(world, 1e-4) == pytest.approx(top, abs=0.01)
    for angle in (0, 1, 2):
        out = np.array([math.cos(angle), 0, math.sin(angle)])
        assert 5 - world.physics.raycast(5 * out, -out, 9).distance == pytest.approx(halfway_up, abs=0.01)


@pytest.mark.parametrize(
    ("collider", "volume"),
    [(CYLINDER, math.pi / 2), (CONE, math.pi / 6), (FRUSTUM, math.pi * 2 / 3 * (0.25 + 0.125 + 0.0625))],
)
def test_a_round_shape_weighs_as_much_as_water(space, collider, volume):
    body = prop((0, 0, 0), collider, mass=None)
    space.physics.apply_impulse(body, (1000, 0, 0))
    run(space, 0.05)
    assert 1 / space.physics.velocity(body)[0] == pytest.approx(volume, 0.02)


def test_a_cylinder_rolls_downhill_at_two_thirds_of_a_slide(world):
    slope = math.radians(15)
    esper.create_entity(eg.Transform(rotation=turn((0, 0, 1), -15)), eg.Collider("plane"))
    wheel = eg.Collider("cylinder", radius=0.5, height=1, axis=(0, 0, 1))
    start = eg.Transform((0.5 * math.sin(slope), 0.5 * math.cos(slope), 0))
    body = esper.create_entity(start, wheel, eg.RigidBody(mass=3, angular_damping=0))
    run(world, 1.5)
    speed = np.linalg.norm(world.physics.velocity(body))
    assert speed == pytest.approx(2 / 3 * G * math.sin(slope) * 1.5, 0.03)


def test_a_plane_holds_things_far_from_its_origin(world):
    ground = esper.create_entity(eg.Transform((0, 2, 0)), eg.Collider("plane"))
    boxes = [prop((x, 3, 0)) for x in (0, 400)]
    run(world, 1)
    close([place(world, box)[1] for box in boxes], 2.5, 0.01)
    hit = world.physics.raycast((-300, 9, 200), DOWN, 20)
    assert (hit.entity, hit.distance) == (ground, pytest.approx(7, abs=0.01))


def test_a_height_field_has_its_rows_along_z_and_holds_a_ball(world):
    z, x = np.mgrid[-4:4:17j, -8:8:33j]
    bowl = eg.Collider("heightfield", heights=(x - 2) ** 2 / 40 + (z + 1) ** 2 / 10, size=(16, 2, 8))
    esper.create_entity(eg.Transform((0, 1, 0)), bowl)
    close([height_at(world, *at) for at in ((2, -1), (-6, -1), (2, 3))], (1, 4.2, 4.2), 0.01)
    assert height_at(world, 8.1) is None
    ball = esper.create_entity(eg.Transform((3, 3, 0)), BALL, eg.RigidBody(linear_damping=1.5))
    run(world, 6)
    close(place(world, ball), (2, 1.5, -1), 0.15)


@pytest.mark.parametrize(
    ("heights", "cause"),
    [([1, 2], "grid"), ([[1, 2], [3, math.nan]], "finite"), (np.zeros((1026, 1026)), "tiles")],
)
def test_bad_heights_are_refused(heights, cause):
    with pytest.raises(ValueError, match=cause):
        eg.Collider("heightfield", heights=heights, size=(1, 1, 1))


@pytest.mark.parametrize(("shape", "rest"), [("concave", 0.2), ("convex", 1)])
def test_a_concave_body_keeps_its_hollow(world, shape, rest):
    floor()
    cup = prop((0, 0.2, 0), eg.Collider(shape, mesh=CUP), mass=20)
    ball = prop((0, 2, 0), eg.Collider("sphere", radius=0.3))
    run(world, 1.5)
    close([place(world, cup)[1], place(world, ball)[1]], (0, rest + 0.3), 0.06)


def prism(sides, radius):
    angles = np.arange(sides) * math.tau / sides
    corners = [(radius * math.cos(a), y, radius * math.sin(a)) for a in angles for y in (-0.5, 0.5)]
    return eg.Collider("convex", mesh=eg.MeshData([eg.Primitive({"POSITION": corners}, mode="points")]))


@pytest.mark.parametrize(
    ("lower", "upper"),
    [
        (prism(8, 8), CUBE),
        (eg.Collider("box", size=(9, 1, 9)), prism(32, 0.4)),
        (prism(12, 8), prism(12, 0.4)),
    ],
)
def test_things_lie_still_on_faces_with_many_corners(world, lower, upper):
    esper.create_entity(eg.Transform((0, -0.5, 0)), lower)
    bodies = [prop((x, 0.8, z), upper) for x, z in ((0, 0), (3, 1), (-3, 2))]
    run(world, 1.5)
    close([world.physics.angular_velocity(body) for body in bodies], 0, 0.01)
    close([place(world, body)[1] for body in bodies], 0.5, 0.004)


@pytest.mark.parametrize("shape", ["box", "convex"])
@pytest.mark.parametrize("width", [0.3, 2])
def test_a_loose_sheet_lands_on_a_mesh(world, shape, width):
    esper.create_entity(eg.Transform(), eg.Collider("mesh", mesh=boxes_mesh(((0, -0.5, 0), (40, 1, 40)))))
    size = (width, 0, width)
    sheet = eg.Collider(shape, **({"size": size} if shape == "box" else {"mesh": boxes_mesh((0, size))}))
    drops = ((0.5, 0), (2, 0), (1, 20), (2, 45))
    bodies = [
        prop((4 * n, up, 3), sheet, rotation=turn((1, 0, 0.3), tilt)) for n, (up, tilt) in enumerate(drops)
    ]
    run(world, 2)
    close([place(world, body)[1] for body in bodies], 0, 0.01)


def test_each_part_has_its_own_surface_groups_and_trigger(world):
    parts = [
        eg.Collider("box", size=(1, 1, 1), center=(-2, 0, 0)),
        eg.Collider("box", size=(1, 1, 1), surface="ice", groups="glass"),
        eg.Collider("box", size=(1, 1, 1), center=(2, 0, 0), trigger=True),
    ]
    whole = esper.create_entity(eg.Transform(), eg.Collider("compound", parts=parts, surface="wood"))
    hits = [world.physics.raycast((x, 5, 0), DOWN, 9) for x in (-2, 0, 2)]
    assert [hit and (hit.entity, hit.surface) for hit in hits] == [(whole, "wood"), (whole, "ice"), None]
    assert [height_at(world, x, mask="glass") for x in (-2, 0)] == [None, pytest.approx(0.5, abs=1e-3)]
    picky = eg.Collider("sphere", radius=0.2, exclude="glass")
    balls = [prop((x, 1, 0), picky) for x in (-2, 0, 2)]
    events = []
    for _ in range(60):
        run(world, 1 / 60)
        events += [(event.trigger, event.entity, event.entered) for event in world.physics.triggers]
    assert [place(world, ball)[1] > 0 for ball in balls] == [True, False, False]
    assert events == [(whole, balls[2], True), (whole, balls[2], False)]


def test_a_trigger_part_goes_where_its_body_falls(world):
    floor()
    parts = [CUBE, eg.Collider("sphere", radius=2, trigger=True)]
    bomb = prop((0, 4, 0), eg.Collider("compound", parts=parts))
    victim = prop((1.5, 0.5, 0))
    entered = []
    for _ in range(90):
        run(world, 1 / 60)
        entered += [(event.trigger, event.entity) for event in world.physics.triggers]
    assert entered == [(bomb, victim)]
    close([place(world, bomb), place(world, victim)], [(0, 0.5, 0), (1.5, 0.5, 0)], 0.03)


def test_a_sledge_slides_on_its_slippery_part_only(world):
    floor()
    parts = [eg.Collider("box", size=(2, 0.2, 2), center=(0, y, 0), friction=y + 0.1) for y in (-0.1, 0.1)]
    sledge = eg.Collider("compound", parts=parts)
    bodies = [prop((0, 0.2, 4 * n), sledge, rotation=turn((1, 0, 0), 180 * n)) for n in (0, 1)]
    run(world, 0.1)
    for body in bodies:
        world.physics.set_velocity(body, (3, 0, 0))
    run(world, 0.5)
    close([world.physics.velocity(body)[0] for body in bodies], (3, 3 - math.sqrt(0.2 * 0.8) * G / 2), 0.05)


RULES = [
    (None, None, 0.4),
    ("average", None, 0.5),
    (None, "minimum", 0.2),
    ("maximum", "multiply", 0.8),
    ("multiply", None, 0.16),
    ("maximum", "average", 0.5),
    ("maximum", "minimum", 0.2),
]


@pytest.mark.parametrize(("lower", "upper", "expected"), RULES)
def test_friction_combines_by_the_rule_that_comes_first(world, lower, upper, expected):
    esper.create_entity(eg.Transform(), eg.Collider("plane", friction=0.8, friction_combine=lower))
    box = prop((0, 0.1, 0), eg.Collider("box", size=(2, 0.2, 2), friction=0.2, friction_combine=upper))
    run(world, 0.1)
    world.physics.set_velocity(box, (6, 0, 0))
    run(world, 0.5)
    assert (6 - world.physics.velocity(box)[0]) / (G / 2) == pytest.approx(expected, 0.04)


@pytest.mark.parametrize(("lower", "upper", "expected"), [(None, None, 0.16), *RULES[1:]])
def test_restitution_combines_by_the_rule_or_names_rapier(world, lower, upper, expected):
    def bounce():
        ground = eg.Collider("box", size=(9, 1, 9), restitution=0.8, restitution_combine=lower)
        esper.create_entity(eg.Transform((0, -0.5, 0)), ground)
        ball = eg.Collider("sphere", radius=0.5, restitution=0.2, restitution_combine=upper)
        body = esper.create_entity(eg.Transform((0, 1, 0)), ball, eg.RigidBody(gravity_factor=0))
        world.physics.set_velocity(body, (0, -5, 0))
        run(world, 0.3)
        return world.physics.velocity(body)[1] / 5

    if world.physics.engine == "bullet" and expected != 0.16:
        with pytest.raises(NotImplementedError, match="Rapier"):
            bounce()
    else:
        assert bounce() == pytest.approx(expected, abs=0.03)
