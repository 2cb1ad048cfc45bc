import gc

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, load_once


def test_a_wave_of_spawns_sets_off_far_fewer_collections(world):
    def collections_in_a_wave():
        before = sum(generation["collections"] for generation in gc.get_stats())
        world.spawn_many(load_once(MANNEQUIN), np.zeros((500, 3)))
        return sum(generation["collections"] for generation in gc.get_stats()) - before

    usual = collections_in_a_wave()
    with eg.relaxed_gc():
        assert 0 < collections_in_a_wave() < usual / 3


def test_the_thresholds_come_back_even_after_an_error():
    before = gc.get_threshold()
    with pytest.raises(KeyError), eg.relaxed_gc():
        raise KeyError
    assert gc.get_threshold() == before
