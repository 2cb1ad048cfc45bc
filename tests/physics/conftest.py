import pytest

import ecs_gltf as eg


@pytest.fixture
def space():
    with eg.World(gravity=(0, 0, 0)) as world:
        yield world
