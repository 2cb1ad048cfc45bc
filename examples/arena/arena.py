"""A small, complete game: pick up the sword, and outlast the waves.

    python examples/arena/arena.py

The level, its gates and cover, the sword's and the enemies' stats and the rules are all extras in arena.gltf.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import esper
import numpy as np
from menu import PauseMenu
from sounds import SOUNDS

import ecs_gltf as eg

KEYS = "W, A, S, D\tWalk (Shift runs)\nE\tPick up\nSpace\tStrike\nRight drag\tLook\n"
KEYS += "F5, F9\tSave, load\nEsc\tPause"
QUICK_SAVE = Path("arena-save.json")
# m/s
WALK = 1.4
RUN = 3.4
# rad/s, and the seconds that it takes to get up
TURN = 10
RISE = 1.3
WAIST = (0, 1, 0)
CHEST = (0, 1.3, 0)
# metres of reach, and N·s
FIST = 0.55
BLOW = 70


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


@dataclass
class Round:
    level: int
    rules: Rules
    hero: int
    hips: int
    countdown: float  # seconds to the next wave
    wave: int = 0
    score: int = 0
    ending: str = ""
    underfoot: str = ""


@dataclass
class Screen:
    camera: eg.FollowCamera
    status: eg.Text
    banner: eg.Text


def bend(bone: str, times: list[float], degrees: list[float]) -> eg.Channel:
    return eg.Channel(bone, "rotation", times, eg.quat.from_axis_angle((1, 0, 0), np.radians(degrees)))


def load_fighter() -> eg.Prefab:
    """The mannequin, with footfalls and two additive clips that an animator would have put in its file."""
    body = eg.load(eg.bundled.MANNEQUIN)
    gaits = [
        replace(clip, events=[(clip.duration * at, "step") for at in (0.25, 0.75)])
        for clip in map(body.clip, ("Walk", "Run"))
    ]
    swing = {"upper_arm_r": [0, 150, 55, 0], "forearm_r": [0, 60, 5, 0], "chest": [0, -12, 20, 0]}
    strike = [bend(bone, [0, 0.2, 0.32, 0.55], degrees) for bone, degrees in swing.items()]
    leg = {"thigh": 70, "shin": -125, "foot": 55}
    squat = {"chest": 30, "spine": 25} | {f"{bone}_{side}": leg[bone] for bone in leg for side in "lr"}
    times = [0, 0.01, 0.6, RISE]
    rise = [bend(bone, times, [0, degrees, degrees, 0]) for bone, degrees in squat.items()]
    rise.append(eg.Channel("root", "position", times, np.outer([0, 1, 1, 0], (0, -0.47, 0))))
    return body.with_clips(
        gaits, Strike=eg.Clip(strike, loop=False, events=[(0.3, "hit")]), Rise=eg.Clip(rise, loop=False)
    )


class Arena:
    """One round after another. The methods that take `dt` are its systems."""

    def __init__(self, world: eg.World) -> None:
        kinds = {"rules": Rules, "gate": Gate, "weapon": Weapon}
        self.world = world
        self.body = load_fighter()
        self.map = eg.load(Path(__file__).with_name("arena.gltf"), components=kinds, strict=True)
        self.gait = eg.BlendSpace("speed", {"Idle": 0, "Walk": WALK, "Run": RUN})
        world.input.bind_axis("walk_x", ("a", "d"), "left_stick_x")
        world.input.bind_axis("walk_y", ("w", "s"), "left_stick_y")
        world.input.bind("run", "shift", "right_trigger")
        world.input.bind("strike", "space", "pad_x")
        world.input.bind("pick_up", "e", "pad_b")
        self.begin()
        camera = eg.FollowCamera(self.round.hips, 4.5, offset=(0, 0.5, 0), yaw=0, pitch=0.4)
        self.screen = Screen(camera, eg.Text(), eg.Text(anchor="center", size=40))
        world.view.camera = esper.create_entity(camera, self.screen)
        for text in (self.screen.status, self.screen.banner, eg.Text(KEYS, anchor="bottom_right", size=14)):
            esper.create_entity(text)
        for system in (self.control_hero, self.send_waves, self.control_enemies, self.land_blows):
            world.add_system(system)
        for system in (self.hear_steps, self.restart, self.save_or_load, self.display):
            world.add_system(system, eg.Stage.LATE)

    def begin(self) -> None:
        level = self.world.spawn(self.map)
        rules = self.world.get(level, Rules)
        start = self.world.tagged("player_start")[0]
        hero = self.spawn_at(start, Fighter(rules.health, Weapon(4, FIST)), eg.FootIK())
        self.round = Round(level, rules, hero, self.world.find(hero, "hips"), rules.pause)
        esper.add_component(level, self.round)

    def save_or_load(self, dt: float) -> None:
        """All that changes is in components, so the file holds the whole game."""
        prefabs = {"map": self.map, "fighter": self.body, **SOUNDS}
        if self.world.input.pressed("f5"):
            self.world.save(QUICK_SAVE, prefabs)
        elif self.world.input.pressed("f9") and QUICK_SAVE.exists():
            self.world.load(QUICK_SAVE, prefabs, [Round, Screen, Fighter, Enemy])
            ((_, self.round),) = esper.get_component(Round)
            ((_, self.screen),) = esper.get_component(Screen)

    def restart(self, dt: float) -> None:
        if self.round.ending and self.world.input.pressed("r"):
            self.world.despawn(self.round.level)  # All the fighters are below it.
            self.begin()
            self.screen.camera.target = self.round.hips

    def spawn_at(self, marker: int, *components: object, ahead: float = 0) -> int:
        controller = eg.CharacterController(acceleration=12)
        sounds = (
            eg.EventSounds({"step": eg.Sound(SOUNDS["step"], volume=0.4)}),
            eg.ImpactSound(SOUNDS["thud"]),
        )
        fighter = self.world.spawn(
            self.body, controller, *sounds, *components, parent=marker, position=(0, 0, ahead)
        )
        player = self.world.get(fighter, eg.AnimationPlayer)
        player.play(self.gait, root_motion=False)
        player.add_layer("legs", additive=True)
        player.add_layer("arms", mask="spine", additive=True)
        return fighter

    def place(self, entity: int) -> np.ndarray:
        return self.world.get(entity, eg.Transform).world_position

    def move(self, fighter: int, heading: np.ndarray, speed: float, dt: float) -> None:
        """Walks a fighter, turns it that way, and blends its gait to match."""
        controller = self.world.get(fighter, eg.CharacterController)
        controller.walk = heading * speed / (np.linalg.norm(heading) or 1)
        self.world.get(fighter, eg.Transform).face(heading, TURN * dt)
        self.world.get(fighter, eg.AnimationPlayer).parameters["speed"] = controller.speed

    def strike(self, fighter: int) -> None:
        arms = self.world.get(fighter, eg.AnimationPlayer).layer("arms")
        if arms.clip is None or arms.finished:
            arms.play("Strike")

    def control_hero(self, dt: float) -> None:
        world = self.world
        keys = self.world.input
        if self.round.ending or not dt:
            self.move(self.round.hero, np.zeros(3), 0, dt)
            return
        view = eg.quat.from_axis_angle((0, 1, 0), self.screen.camera.yaw)
        heading = eg.quat.rotate(view, (keys.axis("walk_x"), 0, keys.axis("walk_y")))
        self.move(self.round.hero, heading, RUN if keys.held("run") else WALK, dt)
        if keys.pressed("strike"):
            self.strike(self.round.hero)
        if keys.pressed("pick_up"):
            hand = world.find(self.round.hero, "hand_r")
            forward = eg.quat.from_axis_angle((1, 0, 0), 1.1)
            for prop in world.tagged("weapon", near=self.place(self.round.hero), within=2):
                world.attach(prop, hand, position=(0, 0.07, 0), rotation=forward, solid=False)
                world.get(self.round.hero, Fighter).weapon = world.get(prop, Weapon)

    def hear_steps(self, dt: float) -> None:
        ground = self.world.get(self.round.hero, eg.CharacterController).ground
        for event in self.world.get(self.round.hero, eg.AnimationPlayer).events:
            if event.name == "step" and ground:
                self.round.underfoot = ground.surface

    def send_waves(self, dt: float) -> None:
        if self.round.ending or esper.get_component(Enemy):
            return
        if self.round.wave == len(self.round.rules.waves):
            self.round.ending = "You win"
            return
        self.round.countdown -= dt
        if self.round.countdown > 0:
            return
        self.round.wave = self.round.wave + 1
        self.round.countdown = self.round.rules.pause
        gates = sorted(pair for pair in esper.get_component(Gate) if pair[1].first_wave <= self.round.wave)
        for number in range(self.round.rules.waves[self.round.wave - 1]):
            marker, gate = gates[number % len(gates)]
            stats = gate.enemy
            fighter = Fighter(stats.health, Weapon(stats.damage, FIST))
            look = eg.Appearance(tint=stats.tint)
            self.spawn_at(marker, fighter, Enemy(stats), look, ahead=number // len(gates))

    def control_enemies(self, dt: float) -> None:
        for entity, (enemy, fighter, ragdoll) in esper.get_components(Enemy, Fighter, eg.Ragdoll):
            enemy.wait -= dt
            if enemy.mood is not Mood.DEAD and ragdoll.position[1] < -3:  # It has been thrown over the wall.
                enemy.mood = Mood.DEAD
                enemy.wait = 0
                self.round.score += enemy.stats.points
            if enemy.mood is Mood.HUNTING:
                self.hunt(entity, enemy, dt)
            elif enemy.mood is Mood.HIDING:
                here = self.place(entity)
                self.approach(
                    entity, self.world.tagged("cover_node", near=here)[0], 0.4, enemy.stats.speed, dt
                )
                fighter.health += 1.5 * dt
            if enemy.wait > 0 and not (enemy.mood is Mood.DOWN and ragdoll.at_rest):
                continue
            if enemy.mood is Mood.DEAD:
                self.world.despawn(entity)
            elif enemy.mood is Mood.DOWN:
                self.world.get(entity, eg.AnimationPlayer).layer("legs").play("Rise")
                ragdoll.deactivate(fade=0.6)
                enemy.mood = Mood.RISING
                enemy.wait = RISE
            elif enemy.mood is Mood.RISING and not enemy.has_hidden:
                enemy.mood = Mood.HIDING
                enemy.wait = 5
                enemy.has_hidden = True
            else:
                enemy.mood = Mood.HUNTING

    def approach(self, entity: int, goal: int, within: float, speed: float, dt: float) -> bool:
        """Walks towards a goal, and around what is in the way. Returns whether it is there."""
        way = self.place(goal) - self.place(entity)
        there = bool(np.linalg.norm(way) < within)
        if not there and (wall := self.wall_towards(entity, way, 0.6)):
            way = np.cross((0, 1, 0), wall.normal)
        self.move(entity, way, 0 if there else speed, dt)
        return there

    def wall_towards(self, fighter: int, way: np.ndarray, reach: float) -> eg.Hit | None:
        return self.world.physics.raycast(
            self.place(fighter) + WAIST, way, reach, ignore=fighter, mask="world"
        )

    def hunt(self, entity: int, enemy: Enemy, dt: float) -> None:
        near = self.approach(entity, self.round.hero, 1, 0 if self.round.ending else enemy.stats.speed, dt)
        if near and enemy.wait <= 0 and not self.round.ending:
            self.strike(entity)
            enemy.wait = 1.5

    def land_blows(self, dt: float) -> None:
        """Each lands at the moment that its clip names."""
        world = self.world
        for event in world.animation_events:
            if event.name != "hit" or world.get(event.entity, eg.Ragdoll).active:
                continue
            weapon = world.get(event.entity, Fighter).weapon
            pose = world.get(event.entity, eg.Transform)
            centre = pose.world_position + 0.65 * pose.front + CHEST
            hits = world.physics.overlap(centre, weapon.reach, ignore=event.entity, mask="character")
            nearest = {world.find_above(hit.entity, Fighter): hit for hit in reversed(hits)}
            for victim, hit in nearest.items():
                way = hit.point - pose.world_position - WAIST
                covered = self.wall_towards(event.entity, way, np.linalg.norm(way))
                if self.round.hero in (victim, event.entity) and not covered:  # Enemies spare each other.
                    self.wound(victim, hit, pose.front * BLOW, weapon.damage)

    def wound(self, victim: int, hit: eg.Hit, blow: np.ndarray, damage: float) -> None:
        fighter = self.world.get(victim, Fighter)
        ragdoll = self.world.get(victim, eg.Ragdoll)
        enemy = esper.try_component(victim, Enemy)
        if ragdoll.active:
            return
        self.world.audio.play(SOUNDS["blow"], hit.point)
        fighter.health = fighter.health - damage
        fighter.hits_taken = fighter.hits_taken + 1
        if fighter.health > 0 and not (enemy and fighter.hits_taken % 3 == 2):
            ragdoll.flinch(hit.entity, blow / 3, hit.point)
            return
        ragdoll.activate(strength=0.4)
        ragdoll.power(0, fade=0.5)
        self.world.physics.apply_impulse(hit.entity, blow * 2, hit.point)
        self.world.get(victim, eg.CharacterController).walk = (0, 0, 0)
        self.world.get(victim, eg.AnimationPlayer).parameters["speed"] = 0
        if enemy is None:
            self.round.ending = "You have fallen"
        elif fighter.health > 0:
            enemy.mood = Mood.DOWN
            enemy.wait = 3
        else:
            enemy.mood = Mood.DEAD
            enemy.wait = 4
            self.round.score += enemy.stats.points

    def display(self, dt: float) -> None:
        now = self.round
        health = max(self.world.get(now.hero, Fighter).health, 0)
        self.screen.status.text = (
            f"Score\t{now.score}\nHealth\t{health:.0f}\nWave\t{now.wave} of {len(now.rules.waves)}\n"
            f"Steps on\t{now.underfoot}"
        )
        self.screen.banner.text = self.round.ending and f"{self.round.ending}. R plays again."


def play(world: eg.World) -> None:
    Arena(world)
    eg.run(world, title="Arena", escape_quits=False, interface=PauseMenu(world, {}).attach)


if __name__ == "__main__":
    with eg.World() as world:
        play(world)
