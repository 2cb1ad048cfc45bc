"""Blows, and what comes of them."""

from dataclasses import dataclass

import esper
import numpy as np
from components import FULL_HEALTH, Fallen, Fighter, Hero, Round
from sounds import SOUNDS

import ecs_gltf as eg

CHEST = (0, 1.2, 0)
BLOW = 90  # N·s
DOWN_FOR = 2  # seconds
LAVA = 1000  # its damage
HEALING = 4  # for each enemy that is beaten


def strike(world: eg.World, entity: int, rest: float) -> None:
    """Begin a blow, unless the last one began less than `rest` seconds ago."""
    fighter = world.get(entity, Fighter)
    if world.time >= fighter.ready_at:
        fighter.ready_at = world.time + rest
        world.get(entity, eg.AnimationPlayer).layer("moves").play("Strike")


@dataclass
class Combat:
    world: eg.World

    def __call__(self, dt: float) -> None:
        world = self.world
        for event in world.animation_events:
            if event.name == "hit" and not world.get(event.entity, eg.Ragdoll).active:
                self.land_blow(event.entity)
        for event in world.physics.triggers:
            is_burnt = event.entered and event.trigger in world.tagged("deadly")
            if is_burnt and (victim := world.find_above(event.entity, Fighter)) is not None:
                self.wound(victim, LAVA)
        for snapped in world.physics.breaks:
            world.audio.play(SOUNDS["crack"], snapped.entity)

    def land_blow(self, striker: int) -> None:
        world = self.world
        weapon = world.get(striker, Fighter).weapon
        pose = world.get(striker, eg.Transform)
        chest = pose.position + CHEST
        near = world.physics.overlap(
            chest + 0.65 * pose.front, weapon.reach, ignore=striker, mask=["character", "props"]
        )
        for hit in near:
            victim = world.find_above(hit.entity, Fighter)
            if victim is None:
                world.physics.apply_impulse(hit.entity, pose.front * BLOW / 3, hit.point)
            elif self.is_foe(striker, victim) and self.is_in_sight(chest, hit.point):
                world.audio.play(SOUNDS["blow"], hit.point)
                self.wound(victim, weapon.damage)
                self.knock(victim, hit, pose.front * BLOW)
                return

    def is_foe(self, striker: int, other: int) -> bool:
        is_standing = not self.world.get(other, eg.Ragdoll).active
        return is_standing and esper.has_component(striker, Hero) != esper.has_component(other, Hero)

    def is_in_sight(self, eye: np.ndarray, point: np.ndarray) -> bool:
        return not self.world.physics.raycast(eye, point - eye, np.linalg.norm(point - eye), mask="world")

    def wound(self, victim: int, damage: float) -> None:
        """Take health away. An enemy always falls, and the hero only when he has none left."""
        world = self.world
        fighter = world.get(victim, Fighter)
        is_beaten = 0 < fighter.health <= damage
        fighter.health -= damage
        is_enemy = not esper.has_component(victim, Hero)
        if is_enemy or is_beaten:
            world.get(victim, eg.Ragdoll).activate()
        if is_enemy:
            esper.add_component(victim, Fallen(world.time + DOWN_FOR))
        if is_enemy and is_beaten:
            self.reward()

    def knock(self, victim: int, hit: eg.Hit, blow: np.ndarray) -> None:
        ragdoll = self.world.get(victim, eg.Ragdoll)
        if ragdoll.active:
            self.world.physics.apply_impulse(self.world.find(victim, "chest"), blow)
        else:
            ragdoll.flinch(hit.entity, blow / 8, hit.point)

    def reward(self) -> None:
        _, round_ = self.world.single(Round)
        round_.score += 1
        hero, _ = self.world.single(Hero)
        fighter = self.world.get(hero, Fighter)
        if fighter.health > 0:
            fighter.health = min(fighter.health + HEALING, FULL_HEALTH)
