import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.dungeon_bot import DT, TILE, Bot, Fallen, Fighter, Round, Weapon, load_figure
from tests.support import place, run, turn


def named(name):
    return [entity for entity, own in esper.get_component(eg.Name) if own == name]


def screen():
    return "\n".join(text.text for _, text in esper.get_component(eg.Text))


def play(bot, until, seconds):
    for _ in range(round(seconds / DT)):
        bot.steer()
        bot.world.step(DT)
        bot.check()
        if until():
            return
    pytest.fail(f"the hero is at {bot.place}, and the screen says {screen()}")


@pytest.mark.physics("rapier")
def test_a_round_of_the_level(world):
    bot = Bot(world, Round(reserve=0))
    hinge = world.get(*named("door"), eg.Constraint)
    hem = world.get(*named("fold 4"), eg.Transform)
    seen = {"door": [], "trail": [], "ground": set()}

    def has_crossed():
        pose = world.get(bot.hero, eg.Transform)
        ground = world.get(bot.hero, eg.CharacterController).ground
        seen["door"].append(abs(hinge.angle))
        seen["trail"].append((pose.position - hem.world_position) @ pose.front)
        seen["ground"].add(ground and ground.surface)
        return bot.place[0] > 17 * TILE

    play(bot, has_crossed, 40)
    assert any(world.get(board, eg.Constraint).broken for board in named("board"))
    assert bot.fighter.weapon == Weapon(damage=12, reach=0.9)
    assert (max(seen["door"]) > 0.7, seen["door"][-1] < 0.3) == (True, True)
    assert max(seen["trail"]) > seen["trail"][0] + 0.2
    assert {"stone", "wood"} <= seen["ground"]


@pytest.mark.physics("rapier")
def test_enemies_find_the_hero_fall_get_up_and_are_beaten(world):
    bot = Bot(world, rules := Round(reserve=3, next_at=0))
    downs = []

    def has_won():
        for enemy, _ in esper.get_component(Fallen):
            downs.append((enemy, world.get(enemy, eg.Ragdoll).active))
        assert abs(world.audio.mix(DT)).max() <= 1
        return "You win" in screen()

    def fight():
        near = world.tagged("enemy", near=bot.place)
        standing = [one for one in near if not esper.has_component(one, Fallen)]
        bot.head_for(place(world, standing[0])[::2] / TILE if standing else bot.place[::2] / TILE)

    world.physics.teleport(bot.hero, (12, 0, 8))
    bot.fighter.weapon = Weapon(damage=20, reach=0.9)
    bot.steer = fight
    play(bot, has_won, 60)
    assert (rules.score, {is_limp for _, is_limp in downs}) == (3, {True, False})


@pytest.mark.physics("rapier")
def test_an_enemy_that_is_knocked_onto_the_bridge_is_lost(world):
    bot = Bot(world, Round(reserve=1, next_at=0))
    world.step(DT)
    (enemy,) = world.tagged("enemy")
    world.get(enemy, eg.Ragdoll).activate()
    world.step(DT)
    world.physics.teleport(enemy, (14 * TILE, 0, 8 * TILE))
    esper.add_component(enemy, Fallen(world.time + 1))
    play(bot, lambda: not world.tagged("enemy"), 1.1)
    assert world.time > 1


@pytest.mark.physics("rapier")
def test_saving_loading_rewinding_and_starting_again(world, tmp_path, monkeypatch):
    def after(key):
        bot.tap(key)
        world.step(0)
        return world.time, screen(), [*bot.place], len(bot.world.tagged("enemy"))

    monkeypatch.chdir(tmp_path)
    bot = Bot(world, Round(next_at=0.1))
    first = after("f1")
    (tmp_path / "dungeon-save.json").write_text("{")
    assert "no saved game" in after("f9")[1]
    play(bot, lambda: world.time > 3, 4)
    time, text, *rest = after("f5")
    saved = time, text.replace("Saved.", ""), *rest
    play(bot, lambda: world.time > 4, 2)
    assert after("r") == first
    assert after("f9") == saved
    world.physics.teleport(bot.hero, (14 * TILE, 0, 6 * TILE))
    run(world, 20, 0.1)
    after("f5")
    assert ("You have fallen" in screen(), world.get(bot.hero, eg.Ragdoll).active) == (True, True)
    assert after("pad_y") == after("f9") == saved
    bot.menu.choices["Start again"]()
    assert after("r") == first


@pytest.mark.physics("rapier")
def test_no_sword_reaches_through_a_door(world):
    bot = Bot(world, Round(reserve=1, next_at=0))
    world.step(DT)
    (enemy,) = world.tagged("enemy")
    world.get(enemy, eg.NavAgent).goal = None
    health = world.get(enemy, Fighter).health
    for z, is_hurt in ((22.5, False), (21.4, True)):
        world.physics.teleport(bot.hero, (10, 0, z), turn((0, 1, 0), 180))
        world.physics.teleport(enemy, (10, 0, z - 1.3))
        bot.fighter.weapon = Weapon(damage=1, reach=1)
        bot.tap("strike")
        run(world, 0.7, DT)
        assert (world.get(enemy, Fighter).health < health) == is_hurt


@pytest.mark.physics("bullet")
@pytest.mark.parametrize(
    ("x", "z", "yaw", "ours", "theirs"),
    [(-0.17, 0.53, 3.28, 0.18, 0.3), (-0.16, 0.57, 3.1, 0.17, 0.2), (-0.18, 0.49, 3.03, 0.2, 0.16)],
)
def test_a_fist_inside_a_ragdoll_does_not_blow_it_up(world, x, z, yaw, ours, theirs):
    world.spawn(eg.shapes.plane())
    body, facing = load_figure(), eg.quat.from_axis_angle((0, 1, 0), yaw)
    hero, enemy = world.spawn(body), world.spawn(body, position=(x, 0, z), rotation=facing)
    for fighter, start in ((hero, ours), (enemy, theirs)):
        player = world.get(fighter, eg.AnimationPlayer)
        player.play("Idle")
        player.add_layer("arms", additive=True).play("Strike", start=start)
    run(world, 0.1, 1 / 30)
    (ragdoll := world.get(enemy, eg.Ragdoll)).activate()
    for _ in range(12):
        world.step(1 / 30)
        # About twice the speed of the fist, which is the most that a blow can give.
        assert max(np.linalg.norm(world.physics.velocity(bone)) for bone in ragdoll.bones) < 20
