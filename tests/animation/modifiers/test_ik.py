import math
import pickle
from itertools import pairwise

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import (
    DT,
    MANNEQUIN,
    close,
    load_once,
    place,
    rotation_matrix,
    run,
    same_rotation,
    shared,
    transform,
    turn,
)

X, Y, Z = np.eye(3)


def chain(*offsets, limit=None, **top):
    """The entities of a chain below a base of its own."""
    bones = [esper.create_entity(eg.Transform(**top))]
    for offset in (0 * Y, *offsets):
        bones.append(esper.create_entity(eg.Transform(offset, parent=bones[-1]), *filter(None, [limit])))
    return bones[1:]


def solve(world, bones, solver):
    esper.add_component(bones[-1], solver)
    world.step(DT)
    return np.array([place(world, bone) for bone in bones])


def degrees_between(a, b):
    return math.degrees(math.atan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


class TestTwoBone:
    @pytest.mark.parametrize("pole", [Z, -Z, X, (3, 9, 3)])
    def test_three_four_five(self, world, pole):
        side = np.multiply(pole, (1, 0, 1)) / np.linalg.norm(np.multiply(pole, (1, 0, 1)))
        points = solve(world, chain(3 * Y, 4 * Y), eg.TwoBoneIK(5 * Y, pole=pole))
        close(points, [0 * Y, 1.8 * Y + 2.4 * side, 5 * Y], 1e-4)

    @pytest.mark.parametrize("scale", [1, 0.01, 100, (-1, 1, 1)])
    def test_any_reachable_target_with_the_elbow_towards_the_pole(self, world, scale):
        size, random = abs(np.max(scale)), np.random.default_rng(0)
        bones = chain(
            Y / size,
            (0.3 * X + 0.4 * Y) / size,
            position=(1, 2, 3),
            rotation=turn((1, 2, 3), 50),
            scale=scale,
        )
        for _ in range(100):
            line, pole = random.normal(size=(2, 3))
            line /= np.linalg.norm(line)
            target = (1, 2, 3) + line * random.uniform(0.55, 1.45)
            root, elbow, tip = solve(world, bones, eg.TwoBoneIK(target, pole=np.add(pole, (1, 2, 3))))
            close(tip, target, 1e-4)
            close([math.dist(root, elbow), math.dist(elbow, tip)], [1, 0.5], 1e-4)
            assert degrees_between(np.cross(line, elbow - root), np.cross(line, pole)) < 0.1

    def test_with_no_pole_the_bend_keeps_its_side(self, world):
        close(
            solve(world, chain((0, 2.4, -1.8), (0, 3.2, 2.4)), eg.TwoBoneIK(5 * Y))[1], (0, 1.8, -2.4), 1e-4
        )

    def test_a_straight_limb_folds_as_its_hinge_allows(self, world):
        bones = chain(3 * Y, 4 * Y, limit=eg.JointLimit("hinge", axis=X, min=0, max=2.5))
        close(solve(world, bones, eg.TwoBoneIK(5 * Y))[1], (0, 1.8, -2.4), 1e-4)

    @pytest.mark.parametrize(
        ("offsets", "target", "tip"),
        [
            ((3 * Y, 4 * X), 20 * Z, 7 * Z),
            ((4 * Y, 3 * Y), 0.5 * X, X),
            ((3 * Y, 4 * Y), 7 * Y, 7 * Y),
            ((3 * Y, 4 * Y), -5 * Y, -5 * Y),
            ((2 * Y, 2 * Y), 0 * Y, 0 * Y),
            ((2 * Y, -2 * Y), 3 * X, 3 * X),
            ((0 * Y, 2 * Y), 5 * X, 2 * X),
            ((2 * Y, 0 * Y), X, 2 * X),
            ((0 * Y, 0 * Y), X, 0 * X),
        ],
        ids=[
            "far",
            "near",
            "at-full-stretch",
            "behind",
            "at-the-root",
            "folded",
            "no-upper",
            "no-lower",
            "no-length",
        ],
    )
    @pytest.mark.parametrize("pole", [None, 9 * Y, 0 * Y], ids=["no-pole", "collinear-pole", "pole-at-root"])
    def test_degenerate(self, world, offsets, target, tip, pole):
        close(solve(world, chain(*offsets), eg.TwoBoneIK(target, pole=pole))[2], tip, 2e-3)

    def test_a_limb_scaled_to_nothing_stays_finite(self, world):
        bones = chain(Y, Y, scale=0)
        close(solve(world, bones, eg.TwoBoneIK(X, pole=Z)), np.zeros((3, 3)))
        assert np.isfinite(world.transforms.read(bones, "rotation")).all()

    def test_it_follows_an_entity_and_can_take_its_rotation(self, world):
        bones, target = chain(Y, Y), esper.create_entity(eg.Transform(X, turn((1, 1, 0), 70)))
        solve(world, bones, eg.TwoBoneIK(target, align=True))
        transform(world, target).position = Z
        world.step(DT)
        close(transform(world, bones[2]).world_matrix, transform(world, target).world_matrix, 1e-4)
        world.despawn(target)
        world.step(DT)
        close(place(world, bones[2]), 2 * Y)

    def test_twist_bones_may_lie_between(self, world):
        bones = chain(Y, 2 * Y, 2 * Y, 2 * Y)
        points = solve(world, bones, eg.TwoBoneIK(5 * Y, pole=Z, upper=bones[0], lower=bones[2]))
        close(points[2::2], [(0, 1.8, 2.4), 5 * Y], 1e-4)


class TestLookAt:
    @pytest.mark.parametrize(
        ("target", "yaw", "pitch"),
        [
            ((1, 0, 1), 45, 0),
            ((0, 1, 3**0.5), 0, 30),
            ((-1, 0, -1), -60, 0),
            ((0, -9, 1), 0, -40),
            ((9, 99, -1), 60, 40),
            ((0, 5, 0), 0, 40),
            ((0, 0, 0), 0, 0),
        ],
    )
    def test_it_yaws_and_pitches_within_its_limits(self, world, target, yaw, pitch):
        (head,) = chain()
        solve(world, [head], eg.LookAt(target, max_yaw=math.radians(60), max_pitch=math.radians(40)))
        expected = rotation_matrix(turn(Y, yaw)) @ rotation_matrix(turn(X, -pitch))
        close(transform(world, head).world_matrix[:3, :3], expected)

    def test_a_neck_takes_its_share(self, world):
        bones = chain(Y)
        solve(world, bones, eg.LookAt((1, 1, 1), bones=2))
        for bone in bones:
            same_rotation(transform(world, bone).rotation, turn(Y, 22.5))

    def test_its_own_axes(self, world):
        (turret,) = chain()
        solve(world, [turret], eg.LookAt((1, 1, 0), forward=X, up=Z))
        same_rotation(transform(world, turret).rotation, turn(Z, 45))

    @pytest.mark.parametrize("file", ["assets/CesiumMan/CesiumMan.glb", "authored/mannequin_cm.glb"])
    def test_it_finds_the_face_whatever_the_bones_axes(self, world, file):
        root = world.spawn(load_once(shared(file)), rotation=turn(Y, 90))
        head = world.find(root, "head" if "mannequin" in file else "Skeleton_neck_joint_2")
        face = np.linalg.solve(transform(world, head).world_matrix[:3, :3], X)
        solve(world, [head], eg.LookAt((3, 2.5, 2), bones=2))
        assert (
            degrees_between(
                transform(world, head).world_matrix[:3, :3] @ face, (3, 2.5, 2) - place(world, head)
            )
            < 0.1
        )


class TestChain:
    @pytest.mark.parametrize("target", [(2, 2, 1), (0, 3, 0), (0, -4, 0), (0, 0, 0), (0, 5, 0)])
    def test_it_reaches_even_along_its_own_line(self, world, target):
        points = solve(world, chain(*[Y] * 5), eg.ChainIK(target, bones=5))
        close(points[-1], target, 2e-3)
        close(np.linalg.norm(np.diff(points, axis=0), axis=1), np.ones(5))

    def test_it_points_at_what_is_too_far(self, world):
        close(solve(world, chain(*[Y] * 4), eg.ChainIK((30, 0, 40), bones=4))[-1], (2.4, 0, 3.2), 1e-3)

    @pytest.mark.parametrize(("offsets", "tip"), [((Y, 0 * Y, Y), X), ((0 * Y,) * 3, 0 * X)])
    def test_bones_of_no_length(self, world, offsets, tip):
        close(solve(world, chain(*offsets), eg.ChainIK(X))[-1], tip, 1e-3)

    def test_hinges_keep_their_plane_and_range_and_reach_what_they_can(self, world):
        bones, random = (
            chain(*[Y] * 4, limit=eg.JointLimit("hinge", axis=Z, min=0, max=1)),
            np.random.default_rng(0),
        )
        for attempt in range(60):
            angles, reachable = np.cumsum(random.uniform(0, 1, 4)), attempt % 2
            target = (
                (-np.sin(angles).sum(), np.cos(angles).sum(), 0) if reachable else random.normal(size=3) * 3
            )
            points = solve(world, bones, eg.ChainIK(target, bones=4))
            x, y, z, w = world.transforms.read(bones, "rotation").T
            close([x, y], np.zeros((2, 5)))
            close(2 * np.arctan(z / w), np.full(5, 0.5), 0.5001)
            assert not reachable or math.dist(points[-1], target) < 0.02

    def test_cones_hold(self, world):
        bones = chain(*[Y] * 4, limit=eg.JointLimit("ball_socket", swing=math.radians(20), twist=0.1))
        for target in np.random.default_rng(0).normal(size=(40, 3)) * 3:
            steps = np.diff(solve(world, bones, eg.ChainIK(target, bones=4)), axis=0)
            assert max(degrees_between(*pair) for pair in pairwise([Y, *steps])) < 20.01
        # The most that it can lean is 20 degrees at every joint.
        leans = np.radians([20, 40, 60, 80])
        close(
            solve(world, bones, eg.ChainIK(-9 * Y + 9 * X, bones=4))[-1],
            (np.sin(leans).sum(), np.cos(leans).sum(), 0),
            0.01,
        )


SOLVERS = [
    lambda **more: eg.TwoBoneIK(9 * X, **more),
    lambda **more: eg.ChainIK(9 * X, bones=2, **more),
    lambda **more: eg.LookAt(9 * X + 2 * Y, max_yaw=2, **more),
]


@pytest.mark.parametrize("make", SOLVERS)
@pytest.mark.parametrize("weight", [0, 0.5, 1])
def test_a_weight_mixes_and_never_feeds_on_itself(world, make, weight):
    bones, solver = chain(Y, Y), make(weight=weight)
    solve(world, bones, solver)
    run(world, 1)
    same_rotation(
        eg.quat.from_matrix(transform(world, bones[2]).world_matrix[:3, :3]),
        turn(Y if isinstance(solver, eg.LookAt) else -Z, 90 * weight),
        2e-3,
    )
    esper.remove_component(bones[2], type(solver))
    world.step(DT)
    close(world.transforms.read(bones, "rotation"), [(0, 0, 0, 1)] * 3, 0)


def test_what_the_user_writes_is_the_next_frames_input(world):
    bones = chain(Y, Y)
    solve(world, bones, eg.TwoBoneIK(9 * X, weight=0.5))
    transform(world, bones[0]).rotation = turn(-Z, 30)
    run(world, 0.1)
    same_rotation(transform(world, bones[0]).rotation, turn(-Z, 60), 1e-3)


def test_a_spine_turns_before_the_arm_on_it_reaches(world):
    spine, *arm = chain(X, X, Y)
    esper.add_component(arm[-1], eg.TwoBoneIK((0, 1, -1)))
    esper.add_component(spine, eg.LookAt((9, 0, 9)))
    world.step(DT)
    close([place(world, arm[0]), place(world, arm[-1])], [(0.5**0.5, 0, -(0.5**0.5)), (0, 1, -1)], 1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_one_hand_grips_what_the_other_has_lifted(world, order):
    right, left = chain(Y, Y), chain(Y, Y, position=X)
    grip = esper.create_entity(eg.Transform(0.1 * Y, parent=right[2]))
    for hand, target in [(right[2], Z), (left[2], grip)][::order]:
        esper.add_component(hand, eg.TwoBoneIK(target))
    world.step(DT)
    close([place(world, right[2]), place(world, left[2])], [Z, place(world, grip)], 1e-4)


def test_a_rig_in_centimetres_gives_the_same_pose(world):
    roots = [world.spawn(load_once(file)) for file in (MANNEQUIN, shared("authored/mannequin_cm.glb"))]
    for root in roots:
        world.get(root, eg.AnimationPlayer).play("Walk")
        esper.add_component(
            world.find(root, "hand_l"), eg.TwoBoneIK((0.2, 1.4, 0.35), pole=(2, 0, -1), weight=0.9)
        )
        esper.add_component(world.find(root, "hand_r"), eg.ChainIK((-0.2, 1.3, 0.35), bones=2))
        esper.add_component(world.find(root, "head"), eg.LookAt((2, 2, 2), bones=2))
    run(world, 0.4)
    names = [node.name for node in load_once(MANNEQUIN).asset.nodes if node.mesh is None]
    close(*([place(world, world.find(root, name)) for name in names] for root in roots), 2e-3)
    close(place(world, world.find(roots[1], "hand_r")), (-0.2, 1.3, 0.35), 2e-3)


def test_a_ragdoll_starts_from_the_solved_pose_and_is_then_left_to_physics(world):
    world.spawn(eg.shapes.plane(20))
    root = world.spawn(load_once(MANNEQUIN))
    hand, target = world.find(root, "hand_l"), (0.2, 1.4, 0.35)
    esper.add_component(hand, eg.TwoBoneIK(target))
    run(world, 0.1)
    world.get(root, eg.Ragdoll).activate()
    world.step(DT)
    close(place(world, hand), target, 0.03)
    run(world, 3)
    assert place(world, hand)[1] < 0.5


def test_a_solver_outlives_the_world_that_had_its_target():
    with eg.World() as world:
        bones = chain(Y, Y)
        solve(world, bones, eg.TwoBoneIK(world.spawn(eg.shapes.box(solid=False), position=X)))
    with eg.World() as world:
        world.step(DT)
        close(place(world, bones[2]), 2 * Y)


def test_one_solver_can_be_given_to_several_and_saved(world):
    solver, limbs = pickle.loads(pickle.dumps(eg.TwoBoneIK(X, pole=Z))), [chain(Y, Y), chain(Y, Y)]
    for bones in limbs:
        solve(world, bones, solver)
    world.get(limbs[1][2], eg.TwoBoneIK).target = -X
    world.step(DT)
    close([place(world, bones[2]) for bones in limbs], [X, -X], 1e-4)


def test_misuse_says_what_to_do(world):
    lone = esper.create_entity(eg.Transform(), eg.Name("lone"))
    for solver, text in [(eg.TwoBoneIK(X), "lone.*bone at the end"), (eg.FootIK(), "give FootIK its feet=")]:
        esper.add_component(lone, solver)
        with pytest.raises(ValueError, match=text):
            world.step(DT)
        assert not esper.has_component(lone, type(solver))
    for make, text in [
        (lambda: eg.LookAt((0, np.nan, 0)), "target"),
        (lambda: eg.ChainIK(bones=0), "bones"),
        (lambda: eg.TwoBoneIK(weight=2), "weight"),
    ]:
        with pytest.raises(ValueError, match=text):
            make()


@pytest.mark.parametrize(("start", "end"), [((1, 0, -3), (-1, 0, -3)), ((0.01, 3, 0.6), (0.01, 3, -0.6))])
def test_a_head_does_not_snap_when_its_target_passes_behind_or_overhead(world, start, end):
    (head,) = chain()
    esper.add_component(head, look := eg.LookAt())
    poses = []
    for look.target in np.linspace(start, end, 60):
        world.step(DT)
        poses.append(transform(world, head).world_matrix[:3, 2])
    assert max(map(degrees_between, poses, poses[1:])) < 20


@pytest.mark.physics("rapier")
def test_a_look_fades_in_as_a_ragdoll_gets_up(world):
    world.spawn(eg.shapes.plane())
    root = world.spawn(load_once(MANNEQUIN))
    head = world.find(root, "head")
    esper.add_component(head, eg.LookAt((3, 1, 1)))
    world.get(root, eg.Ragdoll).activate()
    run(world, 2)
    fallen = transform(world, head).world_matrix.copy()
    world.get(root, eg.Ragdoll).deactivate(fade=0.5)
    world.step(1 / 60)
    close(transform(world, head).world_matrix, fallen, 0.03)
