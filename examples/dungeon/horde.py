"""The enemies, who come out of their gates, hunt the hero, and get up when they can."""

from dataclasses import dataclass

import esper
from combat import strike
from figures import RISE, spawn_figure
from parts import Enemy, Fallen, Fighter, Gate, Hero, Round
from sounds import SOUNDS

import ecs_gltf as eg

PACE = 0.15  # seconds between two enemies
REACH = 1.2  # metres


@dataclass
class Horde:
    world: eg.World

    def __call__(self, dt: float) -> None:
        ((hero, (_, fighter, pose)),) = esper.get_components(Hero, Fighter, eg.Transform)
        self.reinforce(hero)
        self.tend_the_fallen(hero)
        if fighter.health > 0:
            for enemy in self.world.tagged("enemy", near=pose.position, within=REACH):
                if not esper.has_component(enemy, Fallen):
                    strike(self.world, enemy, rest=2)

    def reinforce(self, hero: int) -> None:
        world = self.world
        ((_, now),) = esper.get_component(Round)
        if world.time < now.next_at or not now.reserve or len(esper.get_component(Enemy)) >= now.crowd:
            return
        now.next_at = world.time + PACE
        now.reserve -= 1
        gates = esper.get_components(Gate, eg.Transform)
        _, (gate, pose) = gates[now.reserve % len(gates)]
        spawn_figure(
            world,
            pose.world_position,
            Enemy(),
            Fighter(gate.health, gate.weapon),
            eg.NavAgent(goal=hero, speed=gate.speed, stop_distance=0.9, speed_parameter="speed"),
            eg.Tags("enemy"),
            eg.Appearance(tint=gate.tint),
            eg.ImpactSound(SOUNDS["thud"]),
        )

    def tend_the_fallen(self, hero: int) -> None:
        world = self.world
        for enemy, (fallen, fighter, ragdoll) in esper.get_components(Fallen, Fighter, eg.Ragdoll):
            if world.time < fallen.until:
                continue
            if fighter.health <= 0:
                world.despawn(enemy)
            elif ragdoll.active:
                world.get(enemy, eg.AnimationPlayer).layer("moves").play("Rise")
                ragdoll.deactivate(fade=0.6)
                world.get(enemy, eg.NavAgent).goal = None
                fallen.until = world.time + RISE
            else:
                world.get(enemy, eg.NavAgent).goal = hero
                esper.remove_component(enemy, Fallen)
