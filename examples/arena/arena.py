"""A small, complete game: pick up the sword, and outlast the waves.

    python examples/arena/arena.py

The level, its gates and cover, the sword's and the enemies' stats and the rules are all extras in arena.gltf.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from importlib.resources import files
from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg

KEYS = "W, A, S, D\tWalk (Shift runs)\nE\tPick up\nSpace\tStrike\nRight drag\tLook"
WALK, RUN = 1.4, 3.4  # m/s
QUICKEN, TURN = 12, 10  # m/s² and rad/s
FIST, BLOW = 0.55, 70  # metres of reach, and N·s


@dataclass
class Rules:
    waves: list[int]  # how many enemies each has
    pause: float = 3
    health: float = 100


@dataclass
class Stats:
    health: float
    speed: float
    damage: float
    points: int
    tint: tuple[float, float, float] = (1, 1, 1)


@dataclass
class Gate:
    enemy: Stats
    first_wave: int = 1


@dataclass
class Weapon:
    damage: float
    reach: float


@dataclass
class Fighter:
    health: float
    weapon: Weapon
    hits_taken: int = 0


class Mood(Enum):
    HUNTING = auto()
    HIDING = auto()
    DOWN = auto()
    RISING = auto()
    DEAD = auto()


@dataclass
class Enemy:
    stats: Stats
    mood: Mood = Mood.HUNTING
    wait: float = 0  # seconds until it next strikes, or its mood changes
    has_hidden: bool = False


def load_fighter() -> eg.Prefab:
    """The bundled mannequin, with the footfalls and the strike that its file lacks."""
    body = eg.load(str(files("ecs_gltf.app") / "assets/mannequin.glb"))
    gaits = [
        replace(clip, events=[(clip.duration * at, "step") for at in (0.25, 0.75)])
        for clip in map(body.clip, ("Walk", "Run"))
    ]
    bends = {"upper_arm_r": [0, 150, 55, 0], "forearm_r": [0, 60, 5, 0], "chest": [0, -12, 20, 0]}
    channels = [
        eg.Channel(
            bone, "rotation", [0, 0.2, 0.32, 0.55], eg.quat.from_axis_angle((1, 0, 0), np.radians(degrees))
        )
        for bone, degrees in bends.items()
    ]
    return body.with_clips(gaits, Strike=eg.Clip(channels, loop=False, events=[(0.3, "hit")]))


class Arena:
    """One round after another, and what the systems share."""

    def __init__(self, world: eg.World) -> None:
        kinds = {"rules": Rules, "gate": Gate, "weapon": Weapon}
        self.world, self.body = world, load_fighter()
        self.map = eg.load(Path(__file__).with_name("arena.gltf"), components=kinds, strict=True)
        self.gait = eg.BlendSpace("speed", {"Idle": 0, "Walk": WALK, "Run": RUN})
        self.begin()
        self.camera = eg.FollowCamera(self.hips, 4.5, offset=(0, 0.5, 0), yaw=0, pitch=0.4)
        world.view.camera = esper.create_entity(self.camera)
        for system in (Hero(self), Waves(self), Enemies(self), Blows(self)):
            world.add_system(system)
        world.add_system(Display(self), eg.Stage.LATE)

    def begin(self) -> None:
        self.level = self.world.spawn(self.map)
        self.rules = self.world.get(self.level, Rules)
        self.hero = self.spawn_at(
            self.world.tagged("player_start")[0], Fighter(self.rules.health, Weapon(4, FIST))
        )
        self.hips = self.world.find(self.hero, "hips")
        esper.add_component(self.hero, eg.FootIK())
        self.score, self.wave, self.countdown, self.ending, self.underfoot = 0, 0, self.rules.pause, "", ""

    def restart(self) -> None:
        self.world.despawn(self.level)  # All the fighters are below it.
        self.begin()
        self.camera.target = self.hips

    def spawn_at(self, marker: int, *components: object) -> int:
        place = self.world.get(marker, eg.Transform)
        pose = {"position": place.position, "rotation": place.rotation, "parent": self.level}
        fighter = self.world.spawn(self.body, eg.CharacterController(), *components, **pose)
        player = self.world.get(fighter, eg.AnimationPlayer)
        player.play(self.gait, root_motion=False)
        player.add_layer("arms", mask="spine", additive=True)
        return fighter

    def place(self, entity: int) -> np.ndarray:
        return self.world.get(entity, eg.Transform).world_position

    def move(self, fighter: int, heading: np.ndarray, speed: float, dt: float) -> None:
        """Eases towards a velocity, faces it, and blends the gait to match."""
        controller, level = self.world.get(fighter, eg.CharacterController), heading * (1, 0, 1)
        change = level * speed / (np.linalg.norm(level) or 1) - controller.walk
        controller.walk += change * min(QUICKEN * dt / (np.linalg.norm(change) or 1), 1)
        self.world.get(fighter, eg.Transform).face(level, TURN * dt)
        self.world.get(fighter, eg.AnimationPlayer).parameters["speed"] = math.hypot(
            *controller.velocity[::2]
        )

    def strike(self, fighter: int) -> None:
        arms = self.world.get(fighter, eg.AnimationPlayer).layer("arms")
        if arms.clip is None or arms.finished:
            arms.play("Strike")


class System(esper.Processor):
    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world


class Hero(System):
    def process(self, dt: float) -> None:
        arena, keys = self.arena, self.world.input
        if arena.ending:
            arena.move(arena.hero, np.zeros(3), 0, dt)
            if keys.pressed("r"):
                arena.restart()
            return
        view = eg.quat.from_axis_angle((0, 1, 0), arena.camera.yaw)
        heading = eg.quat.rotate(view, (keys.axis("a", "d"), 0, keys.axis("w", "s")))
        arena.move(arena.hero, heading, RUN if keys.held("shift") else WALK, dt)
        if keys.pressed("space"):
            arena.strike(arena.hero)
        if keys.pressed("e"):
            for prop in self.world.tagged("weapon", near=arena.place(arena.hero), within=1.5):
                forward = eg.quat.from_axis_angle((1, 0, 0), 1.1)
                self.world.attach(
                    prop, self.world.find(arena.hero, "hand_r"), position=(0, 0.07, 0), rotation=forward
                )
                self.world.get(arena.hero, Fighter).weapon = self.world.get(prop, Weapon)
        ground = self.world.get(arena.hero, eg.CharacterController).ground
        for event in self.world.get(arena.hero, eg.AnimationPlayer).events:
            if event.name == "step" and ground:
                arena.underfoot = ground.surface  # A game with sounds would choose one by this.


class Waves(System):
    def process(self, dt: float) -> None:
        arena = self.arena
        if arena.ending or any(esper.entity_exists(one) for one, _ in esper.get_component(Enemy)):
            return
        if arena.wave == len(arena.rules.waves):
            arena.ending = "You win"
            return
        arena.countdown -= dt
        if arena.countdown <= 0:
            arena.wave, arena.countdown = arena.wave + 1, arena.rules.pause
            gates = [
                gate
                for gate in self.world.tagged("gate")
                if self.world.get(gate, Gate).first_wave <= arena.wave
            ]
            for number in range(arena.rules.waves[arena.wave - 1]):
                queue, gate = divmod(number, len(gates))
                stats = self.world.get(gates[gate], Gate).enemy
                fighter = Fighter(stats.health, Weapon(stats.damage, FIST))
                enemy = arena.spawn_at(gates[gate], fighter, Enemy(stats), eg.Appearance(tint=stats.tint))
                self.world.get(enemy, eg.Transform).position *= 1 - 0.12 * queue  # nearer the middle


class Enemies(System):
    def process(self, dt: float) -> None:
        for entity, (enemy, fighter, ragdoll) in esper.get_components(Enemy, Fighter, eg.Ragdoll):
            if not esper.entity_exists(entity):
                continue
            enemy.wait -= dt
            if enemy.mood is not Mood.DEAD and ragdoll.position[1] < -3:  # It has been thrown over the wall.
                enemy.mood, enemy.wait = Mood.DEAD, 0
            if enemy.mood is Mood.HUNTING:
                self.hunt(entity, enemy, dt)
            elif enemy.mood is Mood.HIDING:
                here = self.arena.place(entity)
                way = self.arena.place(self.world.tagged("cover_node", near=here)[0]) - here
                self.arena.move(entity, way, enemy.stats.speed * (np.linalg.norm(way) > 0.4), dt)
                fighter.health += 1.5 * dt
            if enemy.wait > 0 and not (enemy.mood is Mood.DOWN and ragdoll.at_rest):
                continue
            if enemy.mood is Mood.DEAD:
                self.world.despawn(entity)
            elif enemy.mood is Mood.DOWN:
                ragdoll.deactivate(fade=0.8)
                enemy.mood, enemy.wait = Mood.RISING, 0.8
            elif enemy.mood is Mood.RISING and not enemy.has_hidden:
                enemy.mood, enemy.wait, enemy.has_hidden = Mood.HIDING, 5, True
            else:
                enemy.mood = Mood.HUNTING

    def hunt(self, entity: int, enemy: Enemy, dt: float) -> None:
        arena = self.arena
        way = arena.place(arena.hero) - arena.place(entity)
        near = np.linalg.norm(way) < 1
        arena.move(entity, way, 0 if near or arena.ending else enemy.stats.speed, dt)
        if near and enemy.wait <= 0 and not arena.ending:
            arena.strike(entity)
            enemy.wait = 1.5


class Blows(System):
    """Lands each strike at the moment that its clip names."""

    def process(self, dt: float) -> None:
        world = self.world
        for event in world.animation_events:
            if event.name != "hit" or world.get(event.entity, eg.Ragdoll).active:
                continue
            weapon, pose = world.get(event.entity, Fighter).weapon, world.get(event.entity, eg.Transform)
            centre, front = (pose.world_matrix @ (0, 1.3, 0.65, 1))[:3], pose.world_matrix[:3, 2]
            hits = world.physics.overlap(centre, weapon.reach, ignore=event.entity, mask="character")
            nearest = {world.find_above(hit.entity, Fighter): hit for hit in reversed(hits)}
            for victim, hit in nearest.items():
                if self.arena.hero in (victim, event.entity):  # Enemies spare each other.
                    self.wound(victim, hit, front * BLOW, weapon.damage)

    def wound(self, victim: int, hit: eg.Hit, blow: np.ndarray, damage: float) -> None:
        arena, world = self.arena, self.world
        fighter, ragdoll = world.get(victim, Fighter), world.get(victim, eg.Ragdoll)
        enemy = esper.try_component(victim, Enemy)
        if ragdoll.active:
            return
        fighter.health, fighter.hits_taken = fighter.health - damage, fighter.hits_taken + 1
        if fighter.health > 0 and not (enemy and fighter.hits_taken % 3 == 2):
            ragdoll.flinch(hit.entity, blow / 3, hit.point)
            return
        ragdoll.activate(strength=0.4)
        ragdoll.power(0, fade=0.5)
        world.physics.apply_impulse(hit.entity, blow * 2, hit.point)
        world.get(victim, eg.CharacterController).walk = (0, 0, 0)
        world.get(victim, eg.AnimationPlayer).parameters["speed"] = 0
        if enemy is None:
            arena.ending = "You have fallen"
        elif fighter.health > 0:
            enemy.mood, enemy.wait = Mood.DOWN, 3
        else:
            enemy.mood, enemy.wait = Mood.DEAD, 4
            arena.score += enemy.stats.points


class Display(System):
    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        self.status, self.banner = eg.Text(), eg.Text(anchor="center", size=40)
        for text in (self.status, self.banner, eg.Text(KEYS, anchor="bottom_right", size=14)):
            esper.create_entity(text)

    def process(self, dt: float) -> None:
        arena = self.arena
        health = max(self.world.get(arena.hero, Fighter).health, 0)
        self.status.text = (
            f"Score\t{arena.score}\nHealth\t{health:.0f}\nWave\t{arena.wave} of {len(arena.rules.waves)}\n"
            f"Steps on\t{arena.underfoot}"
        )
        self.banner.text = arena.ending and f"{arena.ending}. R plays again."


if __name__ == "__main__":
    with eg.World() as world:
        Arena(world)
        eg.run(world, title="Arena")
