"""The enemies, who come out of their gates, hunt the hero, and get up when they can.

They keep off the rope bridge, since what swings is no part of the navigation mesh. One that is
knocked onto it is lost.
"""

from dataclasses import dataclass

import esper
from combat import strike
from components import Fallen, Fighter, Gate, Hero, Round
from figures import RISE, spawn_figure
from sounds import SOUNDS

import ecs_gltf as eg

PACE = 0.15  # seconds between two enemies
REACH = 1.2  # metres


@dataclass
class Horde:
    world: eg.World

    def __call__(self, dt: float) -> None:
        world = self.world
        hero, _ = world.single(Hero)
        self.reinforce(hero)
        self.tend_the_fallen(hero)
        if world.get(hero, Fighter).health > 0:
            for enemy in world.tagged("enemy", near=world.get(hero, eg.Transform).position, within=REACH):
                if not esper.has_component(enemy, Fallen):
                    strike(world, enemy, rest=2)

    def reinforce(self, hero: int) -> None:
        world = self.world
        _, round_ = world.single(Round)
        if world.time < round_.next_at or not round_.reserve or len(world.tagged("enemy")) >= round_.crowd:
            return
        round_.next_at = world.time + PACE
        round_.reserve -= 1
        gates = esper.get_components(Gate, eg.Transform)
        _, (gate, pose) = gates[round_.reserve % len(gates)]
        spawn_figure(
            world,
            pose.world_position,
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
            if fighter.health <= 0 or (ragdoll.active and self.is_over_the_pit(ragdoll)):
                world.despawn(enemy)
            elif ragdoll.active:
                world.get(enemy, eg.AnimationPlayer).layer("moves").play("Rise")
                ragdoll.deactivate(fade=0.6)
                world.get(enemy, eg.NavAgent).goal = None
                fallen.until = world.time + RISE
            else:
                world.get(enemy, eg.NavAgent).goal = hero
                esper.remove_component(enemy, Fallen)

    def is_over_the_pit(self, ragdoll: eg.Ragdoll) -> bool:
        return not self.world.physics.raycast(ragdoll.position, (0, -1, 0), 2, mask="world")
