import pytest

from tests.render.support import Stage


@pytest.fixture
def stage(opengl, world):
    made = Stage(world)
    with made.renderer:
        yield made
