import os

import esper
import pytest

import ecs_gltf as eg

os.environ["PYGLET_DEBUG_GL"] = "1"  # Any OpenGL error then raises.


@pytest.fixture(autouse=True)
def fresh_esper_context():
    esper.switch_world("test")
    yield
    esper.switch_world("default")
    for name in esper.list_worlds():
        if name != "default":
            esper.delete_world(name)


@pytest.fixture
def world(fresh_esper_context):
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
