import os

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.engines import installed_engines

ENGINES = ("bullet", "rapier")
os.environ["PYGLET_DEBUG_GL"] = "1"  # Any OpenGL error then raises.


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """So that no test waits for the compiler, or hears from it."""
    eg.warm_up()


@pytest.fixture(autouse=True)
def fresh_esper_context():
    esper.switch_world("test")
    yield
    esper.switch_world("default")
    for name in esper.list_worlds():
        if name != "default":
            esper.delete_world(name)


def pytest_generate_tests(metafunc):
    """What is marked `physics` is the contract that both engines keep."""
    if mark := metafunc.definition.get_closest_marker("physics"):
        installed = installed_engines()
        wanted = ENGINES if os.environ.get("ECS_GLTF_NO_SKIPS") == "1" else installed
        names = [name for name in mark.args or ENGINES if name in wanted]
        metafunc.parametrize("engine", names, indirect=True)


@pytest.fixture(autouse=True)
def engine(request, monkeypatch):
    """The one that "auto" takes."""
    if name := getattr(request, "param", None):
        monkeypatch.setattr("ecs_gltf.physics.engines.installed_engines", lambda: [name])
    return name


@pytest.fixture
def world(fresh_esper_context, engine):
    with eg.World() as world:
        yield world


@pytest.fixture(scope="session")
def opengl():
    try:
        with eg.World() as world:
            eg.Renderer(world, size=(1, 1)).close()
    except eg.GraphicsError as error:
        pytest.skip(f"needs OpenGL: {error}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where everything is meant to be present, a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("ECS_GLTF_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report
