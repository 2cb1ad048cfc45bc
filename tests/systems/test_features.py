"""A feature installs itself with no change to `World`."""

from dataclasses import dataclass

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.scene.prefab.hooks import InstanceHooks
from ecs_gltf.scene.storage.store import Store
from ecs_gltf.systems.features import FEATURES
from tests.systems.test_frame import Call


@dataclass
class Sound:
    name: str


class Sounds(Store, InstanceHooks):
    kinds = (Sound,)

    def __init__(self):
        self.playing = {}
        self.log = []

    def update(self, entity, components):
        if Sound in components:
            self.playing[entity] = components[Sound].name

    def retire(self, entities):
        for entity in entities:
            self.playing.pop(entity, None)

    def spawned(self, layout, entities):
        self.log.append(entities[0])


@pytest.fixture
def sounds(monkeypatch):
    sounds = Sounds()

    def install(registry):
        registry.add_hooks(registry.add(sounds))
        registry.add_system(Call(sounds.log.append), eg.Stage.FIXED)
        registry.cleanup.callback(sounds.log.append, "closed")

    monkeypatch.setattr("ecs_gltf.world.FEATURES", [*FEATURES, install])
    return sounds


def test_it_hears_of_components_spawns_steps_and_the_end(sounds):
    early = esper.create_entity(Sound("wind"))
    with eg.World() as world:
        root = world.spawn(eg.shapes.box(solid=False), Sound("bell"))
        world.step(1 / 60)
        assert sounds.playing == {early: "wind", root: "bell"}
        world.despawn(root)
        assert sounds.playing == {early: "wind"}
    assert sounds.log == [root, 1 / 120, 1 / 120, "closed"]


@pytest.mark.parametrize("when", ["install", "close"])
def test_a_feature_that_raises_leaves_the_context_free(sounds, monkeypatch, when):
    def fail(*_):
        raise OSError("no sound card")

    with monkeypatch.context() as patch:
        if when == "install":
            patch.setattr("ecs_gltf.world.FEATURES", [*eg.world.FEATURES, fail])
        else:
            patch.setattr(sounds, "restore", fail)
        with pytest.raises(OSError, match="no sound card"):
            eg.World().close()
    assert sounds.log == ["closed"]
    eg.World().close()
