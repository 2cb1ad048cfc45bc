import gc
import weakref

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, load_once


def test_a_growing_heap_sets_off_no_full_collection():
    def full_collections_as_it_grows():
        gc.collect()
        before, count = gc.get_stats()[2]["collections"], len(gc.get_objects())
        kept = [[] for _ in range(max(count, 500_000))]
        return kept and gc.get_stats()[2]["collections"] - before

    assert full_collections_as_it_grows() > 0
    with eg.relaxed_gc():
        assert full_collections_as_it_grows() == 0


def test_the_thresholds_come_back_even_after_an_error():
    before = gc.get_threshold()
    with pytest.raises(KeyError), eg.relaxed_gc():
        raise KeyError
    assert gc.get_threshold() == before


def test_steady_churn_piles_up_no_young_objects(world):
    mannequin = load_once(MANNEQUIN)
    with eg.relaxed_gc():
        roots = world.spawn_many(mannequin, np.zeros((300, 3)))
        for _ in range(300):
            world.despawn(roots.pop(0))
            world.step(0)
            roots.append(world.spawn(mannequin))
        young = [one for age in (0, 1) for one in gc.get_objects(age) if isinstance(one, eg.Transform)]
    assert len(young) < 100 * len(mannequin.asset.nodes)


def test_a_prefab_is_freed_with_no_collection_when_its_last_instance_goes(world):
    prefab = eg.load(MANNEQUIN)
    root, mesh = world.spawn(prefab), weakref.ref(prefab.asset.meshes[0])
    world.get(root, eg.AnimationPlayer).play("Walk")
    with eg.relaxed_gc():
        del prefab
        world.step(0.1)
        assert mesh() is not None
        world.despawn(root)
        world.step(0.1)
        assert mesh() is None


@pytest.mark.parametrize("own", [(0, 10, 10), (50_000, 20, 20)])
def test_thresholds_that_the_program_sets_meanwhile_are_kept(own):
    before = gc.get_threshold()
    try:
        with eg.relaxed_gc():
            gc.set_threshold(*own)
            wanted = gc.get_threshold()
            eg.load(MANNEQUIN)
            assert gc.get_threshold() == wanted
        assert gc.get_threshold() == wanted
    finally:
        gc.set_threshold(*before)
