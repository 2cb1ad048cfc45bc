"""What users run: the command line, the examples and the code in the docs."""

import re
import runpy
import subprocess
import sys

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests.support import MANNEQUIN, REPO, run, shared


@pytest.mark.physics
def test_in_the_demo_every_mannequin_falls_and_gets_up(capfd, engine):
    assert main(["demo", "--headless"]) == 0
    out, err = capfd.readouterr()
    assert "5 of 5 fell, and 5 got up again." in out
    assert re.search(r"Props that moved: .*crate.*door" + ".*lantern.*rail" * (engine == "rapier"), out)
    assert re.search(r"720 frames: median [\d.]+ ms", out)
    assert "b3Warning" not in out
    assert err == ""


def test_a_bad_option_is_explained(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["demo", "--seconds", "nan"])
    assert "a number above 0" in capsys.readouterr().err


EXAMPLES = sorted((REPO / "examples").glob("*.py"))
WINDOWED = {"ragdoll", "own_window", "crowd", "constraints", "navigation"}  # Two are in app/test_windows.py.
EXAMPLE_OUTPUT = {
    "character": r"1\.08 m up, on stone.*\nIt hit .*stone.*\n.*hips at [01]\.\d m, .* cover_node",
    "custom_system": r"differ by at most 0\.0000",
    "hand_made_skeleton": r"\(1\.00, 1\.00, 0\.00\)\n.*\(-0\.71, 1\.71, 0\.00\)\nfallen.*, 0\.0\d, ",
    "spawn_in_a_loop": r"(hips 0\.[12]\d m up\n.*){4}3 are left",
}


@pytest.mark.parametrize(
    "path", [path for path in EXAMPLES if path.stem not in WINDOWED], ids=lambda path: path.stem
)
@pytest.mark.physics
def test_example(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(EXAMPLE_OUTPUT[path.stem], capsys.readouterr().out)


def test_no_example_is_left_untested():
    in_windows = re.findall(
        r'start\(.*"examples\S*/(\w+)\.py"', (REPO / "tests/app/test_windows.py").read_text()
    )
    tested = {
        "crowd",
        "constraints",
        "navigation",
        *(path.stem for path in (REPO / "examples/dungeon").glob("*.py")),
        "rollback",
        "training",
        *EXAMPLE_OUTPUT,
        *ANIMATION_OUTPUT,
        *LOADING_OUTPUT,
        *in_windows,
    }
    assert {path.stem for path in (REPO / "examples").rglob("*.py")} == tested


def test_the_crowd_example(monkeypatch, capsys):
    def play(world, title):
        world.input.press("u")
        run(world, 1)

    monkeypatch.setattr("ecs_gltf.run", play)
    monkeypatch.setattr("sys.argv", ["", "30"])
    runpy.run_path(str(REPO / "examples/crowd.py"), run_name="__main__")
    assert re.search(r"Lower rates: True\n(\w+\t[\d.]+ ms\n){4}", capsys.readouterr().out)


def test_in_the_navigation_example_the_crowd_reaches_the_beacon_once_the_gate_is_open(monkeypatch):
    def play(world, title):
        ((_, label),) = esper.get_component(eg.Text)
        run(world, 1, 0.05)
        texts.append(label.text)
        world.input.press("g")
        run(world, 25, 0.05)
        texts.append(label.text)

    texts = []
    monkeypatch.setattr("ecs_gltf.run", play)
    runpy.run_path(str(REPO / "examples/navigation.py"), run_name="__main__")
    assert texts == ["0 have arrived, and 40 see no way.", "40 have arrived, and 0 see no way."]


@pytest.mark.physics("rapier")
def test_in_the_constraints_example_the_cart_opens_the_door_and_falls_with_the_bridge(monkeypatch):
    def play(world, title):
        ((_, label),) = esper.get_component(eg.Text)
        world.input.press("right")
        run(world, 3)
        assert re.search(r"at -[12]\.\d m, .* is [5-9]\d degrees", label.text)
        world.input.release("right")
        world.input.press("x")
        run(world, 1.5)
        lowest.append(min(t.position[1] for _, (t, _) in esper.get_components(eg.Transform, eg.Constraint)))

    lowest = []
    monkeypatch.setattr("ecs_gltf.run", play)
    runpy.run_path(str(REPO / "examples/constraints.py"), run_name="__main__")
    assert lowest == [pytest.approx(-2.7, abs=0.1)]


@pytest.mark.physics("rapier")
def test_two_peers_with_late_inputs_agree(capsys):
    runpy.run_path(str(REPO / "examples/saving/rollback.py"), run_name="__main__")
    assert re.search(r"[1-9]\d+ rollbacks.*\n.*agree in all 180 frames", capsys.readouterr().out)


@pytest.mark.physics("rapier")
def test_the_training_example_passes_gymnasiums_checks_and_runs_in_workers():
    command = [sys.executable, "-W", "error::UserWarning", REPO / "examples/saving/training.py"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert re.search(r"check_env passed.\n.*2 workers.* the same returns: True", output)


KNIGHT, ROBOT = "assets/KayKitKnight/Knight.glb", "assets/QuaterniusRobot/robot.glb"
ANIMATION_OUTPUT = {  # after 1.2 seconds with W, Up and Right held
    "avatar": r"Expressions: neutral, aa, .*\n16 spring bones",
    "springs": r"tail droops by 0\.[1-6]\d m",
    "transitions": r"Arrived 0 mm from the mark",
    "blend_spaces": r"Run\t0\.9\d\nLeft\t0\.50\nForward\t0\.50",
    "clip_in_code": r"billows by 0\.80",
    "ik": r"from the ball: 0 0\n",
    "layers": r"hand is 1\.[5-9] m up",
    "retarget": r"Knight.glb has the same bones.\n.*robot.glb needs the clip retargeted",
    "state_machine": r"step on grass.*\n(.*\n)*A step on stone",
}


@pytest.mark.parametrize(
    "path", sorted((REPO / "examples/animation").glob("*.py")), ids=lambda path: path.stem
)
def test_animation_example(path, monkeypatch, capsys):
    def play(world, title):
        for key in ("w", "up", "right"):
            world.input.press(key)
        run(world, 1.2)

    monkeypatch.setattr("ecs_gltf.run", play)
    if path.stem == "retarget":
        monkeypatch.setattr("sys.argv", ["", shared(KNIGHT), "Walking_A", shared(KNIGHT), shared(ROBOT)])
    if path.stem == "avatar":
        files = shared("outside/rigs/Godette_vrm_v4.vrm"), shared("outside/vrm/test.vrma")
        monkeypatch.setattr("sys.argv", ["", *files])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(ANIMATION_OUTPUT[path.stem], capsys.readouterr().out)


LOADING_OUTPUT = {  # after 3 seconds
    "graph_at_load": r"At 0\.0 s: Idle\nAt 2\.0 s: Run\nAt 2\.7 s: Walk\n$",
    "flat_barycentric": r"2\.0 wide, 2\.4 high and 0\.0 deep",
    # 1.5 (cos a, 0, -sin a), for 3 and for -6 radians
    "extension_components": r"\[-1\.48 +0\. +-0\.21\]\n.*\[ 1\.44 +0\. +-0\.42\]",
}


@pytest.mark.parametrize("name", LOADING_OUTPUT)  # readable_meshes is in app/test_windows.py.
def test_loading_example(name, monkeypatch, capsys):
    monkeypatch.setattr("ecs_gltf.run", lambda world, title: run(world, 3))
    monkeypatch.setattr("sys.argv", [""])
    runpy.run_path(str(REPO / f"examples/loading/{name}.py"), run_name="__main__")
    assert re.search(LOADING_OUTPUT[name], capsys.readouterr().out)


@pytest.mark.parametrize("model", [None, "assets/Barycentric/barycentric.gltf"])
def test_the_barycentric_example_draws_edges(opengl, monkeypatch, model):
    def look(world, title):
        with eg.Renderer(world, size=(301, 301)) as renderer:
            shown.append(renderer.capture())

    shown = []
    monkeypatch.setattr("ecs_gltf.run", look)
    monkeypatch.setattr("sys.argv", ["", *([shared(model)] if model else [])])
    runpy.run_path(str(REPO / "examples/loading/flat_barycentric.py"), run_name="__main__")
    assert shown[0][150, 150].min() > 220  # Both models have an edge through their middle.
    assert shown[0][170, 140].min() < 140 < shown[0][170, 140].max()


def test_the_readme_example_fells_its_guard(monkeypatch):
    def play(world):
        for _ in range(2):
            run(world, 3)
            heights.append(world.get(names["hero"], eg.Ragdoll).position[1])
            world.input.press("space")

    names, heights = {}, []
    monkeypatch.setattr("ecs_gltf.run", play)
    exec(re.search(r"```python\n(.*?)```", (REPO / "README.md").read_text("utf-8"), re.S)[1], names)
    assert 0 < heights[1] < 0.5 < heights[0]


@pytest.mark.physics
def test_nothing_heavy_is_imported_before_a_collider_needs_it(engine):
    script = f"""
import sys, ecs_gltf as eg
heavy = lambda: sorted({{"PIL", "pybullet", "pyglet", "pygltflib", "rapier3d"}} & set(sys.modules))
prefab = eg.load({str(MANNEQUIN)!r})
with eg.World(physics={engine!r}) as world:
    world.step(0.1)
    print(heavy())
    root = world.spawn(prefab)
    world.step(0.1)
    world.physics.raycast((0, 5, 0), (0, -1, 0), 9)
    print(heavy())
    world.get(root, eg.Ragdoll).activate()
    world.step(0.1)
    print(heavy())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout.splitlines(), done.stderr) == (
        ["[]", "[]", str(["pybullet" if engine == "bullet" else "rapier3d"])],
        "",
    )
