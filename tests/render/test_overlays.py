import math

import esper
import numpy as np
import pytest
from PIL import ImageFont

import ecs_gltf as eg
from ecs_gltf.render import debug_lines as wires
from tests.render.support import BLACK, BLUE, GREEN, RED, WHITE, flat, linear, quad
from tests.support import MANNEQUIN, close, load_once, place, turn

ROW = -1 / 64  # the middle of a row of pixels


def drawn(world, color):
    lines = wires.debug_lines(world)
    return lines[np.isclose(lines[:, 6:], color).all(axis=1), :6].reshape(-1, 3)


def test_a_line_lasts_one_frame_and_shows_faintly_through_surfaces(stage):
    stage.add(quad(flat(BLACK)), position=(1, 0, 1))
    stage.world.debug.line((-1, ROW, 0), (1, ROW, 0), RED)
    stage.world.step(0)
    stage.shows({(-0.5, ROW): RED, (0.5, ROW): (0.45, 0, 0), (-0.5, 0.2): BLACK})
    stage.world.step(0)
    assert not stage.renderer.capture().any()


def test_a_line_that_passes_the_camera_is_cut_and_not_flipped(stage):
    esper.add_component(stage.camera, eg.Camera())
    stage.world.debug.line((0, -1, 0), (0, -1, 20))
    rows = np.flatnonzero(stage.renderer.capture().any(axis=(1, 2)))
    assert (rows[0], rows[-1]) == (pytest.approx(32 + 32 * 0.1 / math.tan(math.radians(25)), abs=1), 63)


def test_lines_from_a_system_do_not_pile_up(world):
    class Draw(esper.Processor):
        def process(self, dt):
            world.debug.line(np.zeros((5, 3)), (1, 2, 3))

    world.add_system(Draw())
    for _ in range(4):
        world.step(0.1)
    assert wires.debug_lines(world).tolist() == [[0, 0, 0, 1, 2, 3, 1, 1, 0, 1]] * 5
    with pytest.raises(ValueError, match="finite points"):
        world.debug.line((0, 0), (1, 1))


def test_colliders_are_drawn_at_their_size_in_the_colour_of_their_state(world):
    capsule = eg.Collider("capsule", radius=0.1, height=1, axis=(1, 0, 0))
    esper.create_entity(eg.Transform((0, 5, 0), scale=2), capsule, eg.RigidBody())
    esper.create_entity(eg.Transform(rotation=turn((0, 0, 1), 90)), eg.Collider("box", size=(2, 4, 6)))
    esper.create_entity(eg.Transform((9, 0, 0)), eg.Collider("sphere", radius=3, trigger=True))
    world.debug.colliders = True
    points = drawn(world, wires.STATE_COLORS["dynamic"])
    close(np.linalg.norm(points - [(np.clip(x, -1, 1), 5, 0) for x in points[:, 0]], axis=1), 0.2)
    close(np.ptp(points, axis=0), (2.4, 0.4, 0.4))
    close(abs(drawn(world, wires.STATE_COLORS["static"])), [(2, 1, 3)] * 24)
    close(np.linalg.norm(drawn(world, wires.STATE_COLORS["trigger"]) - (9, 0, 0), axis=1), 3)


def test_bones_change_colour_when_they_go_limp(world):
    root = world.spawn(load_once(MANNEQUIN))
    world.debug.colliders = True
    standing = drawn(world, wires.STATE_COLORS["kinematic"])
    world.get(root, eg.Ragdoll).activate()
    assert len(standing) > 0 == len(drawn(world, wires.STATE_COLORS["kinematic"]))
    close(drawn(world, wires.STATE_COLORS["ragdoll"]), standing)


def test_a_hinges_arc_stays_at_rest_while_its_needle_turns(world):
    limit = eg.JointLimit("hinge", axis=(0, 1, 0), min=0, max=math.pi / 2)
    door = esper.create_entity(eg.Collider("box", size=(1, 2, 0.1), center=(0.5, 0, 0)), limit)
    world.debug.limits = True
    world.step(0)
    world.get(door, eg.Transform).rotation = turn((0, 1, 0), 30)
    arc, (_, tip) = drawn(world, wires.LIMIT), drawn(world, wires.NEEDLE)
    angles = np.degrees(np.arctan2(-arc[:, 2], arc[:, 0]))
    close([angles.min(), angles.max(), math.degrees(math.atan2(-tip[2], tip[0]))], (0, 90, 30), 1e-3)


@pytest.mark.physics("rapier")
def test_a_constraint_shows_its_ends_and_its_limit(world):
    ball = esper.create_entity(eg.Transform((2, 0, 0)), eg.Collider("sphere", radius=0.5), eg.RigidBody())
    esper.add_component(ball, eg.Constraint.slider(anchor=(0, 1, 0), axis=(0, 0, 1), min=-1, max=3))
    world.debug.constraints = True
    close(np.unique(drawn(world, wires.CONSTRAINT).round(4), axis=0), [(2, 0, 0), (2, 1, 0)])
    rail = drawn(world, wires.LIMIT)
    close([rail[:, 2].min(), rail[:, 2].max()], (-1, 3))


def test_a_cone_opens_by_its_swing(world):
    esper.create_entity(eg.Collider("sphere", radius=1), eg.JointLimit("ball_socket", swing=0.5, twist=0.1))
    world.debug.limits = True
    points = drawn(world, wires.LIMIT)
    rim = points[points[:, 1] > 1e-6]
    close(np.arccos(rim[:, 1] / np.linalg.norm(rim, axis=1)), 0.5)


def test_skeletons_and_bounds_follow_the_pose(world):
    root = world.spawn(load_once(MANNEQUIN), position=(3, 0, 0))
    world.get(root, eg.AnimationPlayer).play("Run")
    world.step(0.2)
    world.debug.skeletons = world.debug.bounds = True
    bones, box = drawn(world, wires.BONE), drawn(world, wires.BOUNDS)
    for joint, _ in esper.get_component(eg.Joint):
        assert np.linalg.norm(bones - place(world, joint), axis=1).min() < 1e-5
    close([box.min(axis=0), box.max(axis=0)], world.bounds(root))


def test_the_heat_map_runs_from_blue_through_green_to_red(stage):
    joints = [esper.create_entity(eg.Transform()) for _ in range(2)]
    weights = [(1, 0), (1, 0), (0, 1), (0, 1)]
    stage.add(quad(flat(), JOINTS_0=[(0, 1)] * 4, WEIGHTS_0=weights), eg.Skin(joints))
    stage.world.debug.weights = joints[1]
    stage.shows({(-0.99, 0): BLUE, (0, 0): GREEN, (0.99, 0): RED}, 0.05)
    stage.world.debug.weights = None
    stage.shows(WHITE)


@pytest.mark.parametrize(
    ("anchor", "across", "down"),
    [("top_left", 0, 0), ("center", 1, 1), ("bottom_right", 2, 2), ("top", 1, 0)],
)
def test_text_keeps_to_its_anchor(opengl, world, anchor, across, down):
    world.environment.background = BLACK
    text = eg.Text("IT", anchor=anchor, color=(0.5, 0, 0), size=30)
    entity = esper.create_entity(text)
    with eg.Renderer(world, size=(240, 240)) as renderer:
        picture = linear(renderer.capture())
        rows, columns = np.nonzero(picture[..., 0])
        assert (set(columns // 80), set(rows // 80)) == ({across}, {down})
        close(picture.max(axis=(0, 1)), (0.5, 0, 0), 0.01)
        text.offset = (3, -2)
        close(linear(renderer.capture()), np.roll(picture, (-2, 3), (0, 1)))
        world.despawn(entity)
        assert not renderer.capture().any()


def test_text_is_upright_and_any_string_will_do(stage):
    text = eg.Text("T", size=40, anchor="center")
    esper.create_entity(text)
    widths = (stage.renderer.capture()[..., 0] > 128).sum(axis=1)
    assert widths[widths > 0][0] > 3 * widths[widths > 0][-1]
    for text.text in ("\n", "a\tb\tc\n\n❤ é 漢\0", "w" * 9000):
        stage.renderer.capture()
    text.font = "nowhere.ttf"
    with pytest.raises(eg.GraphicsError, match=r"nowhere\.ttf"):
        stage.renderer.capture()


@pytest.mark.parametrize(
    "line", ["ניקוד 120 מתוך 300", "النتيجة 120 من 300", "Счёт: 120, café", "e\u0301 Ωμέγα"]
)
def test_text_in_other_scripts_is_set_as_pillow_sets_the_whole_line(opengl, world, line):
    world.environment.background = BLACK
    esper.create_entity(eg.Text(line, size=24, background=BLACK))
    with eg.Renderer(world, size=(320, 80)) as renderer:
        ours = renderer.capture()[..., 0]
    try:
        whole = ImageFont.truetype("DejaVuSans.ttf", 24).getmask(line)
    except OSError:
        pytest.skip("needs the font DejaVu Sans")
    expected = np.array(whole, np.uint8).reshape(whole.size[::-1])
    ink = [np.trim_zeros(picture.sum(axis=0, dtype=float)).cumsum() for picture in (ours, expected)]
    shares = np.linspace(0.02, 0.98, 49)
    close(*(np.searchsorted(sums, shares * sums[-1]) for sums in ink), 4)


def test_lines_do_not_pile_up_in_a_loop_that_never_steps(world):
    for x in range(3):
        world.debug.line((x, 0, 0), (x, 1, 0))
        world.debug.line((x, 0, 0), (x, 2, 0))
        assert wires.debug_lines(world)[:, 0].tolist() == [x, x]
