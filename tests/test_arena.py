import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.arena_bot import DT, all_finite, fight, game, hold
from tests.support import close, place, run

pytestmark = pytest.mark.physics


def test_a_fighter_wins_a_wave_and_starts_again(world):
    arena, stories, surfaces, flinched = game.Arena(world), {}, set(), False
    arena.round.rules.waves = [2]
    fresh = len(esper.get_component(eg.Transform))
    while not arena.round.ending and world.time < 60:
        fight(arena)
        surfaces.add(arena.round.underfoot)
        for entity, (enemy, body) in esper.get_components(game.Enemy, eg.Ragdoll):
            stories.setdefault(entity, {})[enemy.mood.name] = None
            flinched |= body.strength > 0 and not body.active
    assert (arena.round.ending, arena.round.score) == ("You win", 200)  # two scouts, as arena.gltf has them
    # A blow that is meant for one may cut the other's story short.
    assert max(map(list, stories.values()), key=len) == ["HUNTING", "DOWN", "RISING", "HIDING", "DEAD"]
    assert (flinched, all_finite(world)) == (True, True)
    assert {"sand", "wood"} <= surfaces
    hand = world.get(world.find(arena.round.hero, "hand_r"), eg.Transform).world_matrix
    close(place(world, world.tagged("grab_here")[0]), (hand @ (0, 0.07, 0, 1))[:3], 1e-4)

    hold(world, r=True, w=False, a=False, s=False, d=False)
    run(world, 3 * DT, DT)
    assert (arena.round.ending, arena.round.score, arena.round.wave) == ("", 0, 0)
    assert len(esper.get_component(eg.Transform)) == fresh
    close(np.delete(place(world, arena.round.hero), 1), (0, 6), 0.01)


def test_a_fight_goes_on_from_a_quick_save(world, tmp_path, monkeypatch):
    def press(key):
        hold(world, **{key: True})
        world.step(0)
        hold(world, **{key: False})
        return (
            world.time,
            arena.screen.status.text,
            [*place(world, arena.round.hero)],
            repr(esper.get_component(game.Enemy)),
        )

    monkeypatch.chdir(tmp_path)
    arena = game.Arena(world)
    arena.round.rules.waves = [1]
    while not any(ragdoll.active for _, ragdoll in esper.get_component(eg.Ragdoll)):
        fight(arena)
        assert world.time < 30
    saved = press("f5")
    run(world, 2, DT)
    assert press("f9") == saved
    while not arena.round.ending and world.time < 60:
        fight(arena)
    assert (arena.round.ending, arena.round.score) == ("You win", 100)


def test_one_who_stands_still_falls(world):
    arena = game.Arena(world)
    world.get(arena.round.hero, game.Fighter).health = 10
    while not arena.round.ending and world.time < 30:
        world.step(DT)
    run(world, 3, DT)
    assert arena.round.ending == "You have fallen"
    assert world.get(arena.round.hero, eg.Ragdoll).position[1] < 0.5
    assert any("R plays again" in text.text for _, text in esper.get_component(eg.Text))


def test_an_enemy_goes_round_a_pillar_that_no_sword_reaches_through(world):
    arena = game.Arena(world)
    while not esper.get_component(game.Enemy):
        world.step(0.1)
    (enemy, _), (other, _) = esper.get_component(game.Enemy)
    world.despawn(other)
    world.physics.teleport(arena.round.hero, (5.15, 0, -5), eg.quat.from_axis_angle((0, 1, 0), np.pi / 2))
    world.physics.teleport(enemy, (6.85, 0, -5))
    world.get(arena.round.hero, game.Fighter).weapon = game.Weapon(damage=1, reach=2)
    hold(world, space=True)
    run(world, 0.5, DT)
    assert world.get(enemy, game.Fighter).hits_taken == 0
    run(world, 5, DT)
    assert world.get(arena.round.hero, game.Fighter).hits_taken > 0


@pytest.mark.physics("bullet")
@pytest.mark.parametrize(
    ("x", "z", "yaw", "ours", "theirs"),
    [(-0.17, 0.53, 3.28, 0.18, 0.3), (-0.16, 0.57, 3.1, 0.17, 0.2), (-0.18, 0.49, 3.03, 0.2, 0.16)],
)
def test_a_fist_inside_a_ragdoll_does_not_blow_it_up(world, x, z, yaw, ours, theirs):
    world.spawn(eg.shapes.plane())
    body, facing = game.load_fighter(), eg.quat.from_axis_angle((0, 1, 0), yaw)
    hero, enemy = world.spawn(body), world.spawn(body, position=(x, 0, z), rotation=facing)
    for fighter, start in ((hero, ours), (enemy, theirs)):
        player = world.get(fighter, eg.AnimationPlayer)
        player.play("Idle")
        player.add_layer("arms", additive=True).play("Strike", start=start)
    run(world, 3 * DT, DT)
    (ragdoll := world.get(enemy, eg.Ragdoll)).activate()
    for _ in range(12):
        world.step(DT)
        # About twice the speed of the fist, which is the most that a blow can give.
        assert max(np.linalg.norm(world.physics.velocity(bone)) for bone in ragdoll.bones) < 20
