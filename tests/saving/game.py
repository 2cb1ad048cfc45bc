"""A small game that uses every feature, and plays itself from a seed."""

import enum
import functools
import random
from collections import deque
from dataclasses import dataclass, field

import esper
import numpy as np

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, load_once


class Mood(enum.Enum):
    CALM = 0
    ANGRY = 1


@dataclass
class Enemy:
    health: float = 10
    mood: Mood = Mood.CALM
    grudges: list = field(default_factory=list)
    memory: np.ndarray = field(default_factory=lambda: np.zeros(2))


@dataclass(slots=True)
class Rules:
    dice: random.Random
    log: deque = field(default_factory=lambda: deque(maxlen=5))


COMPONENTS = Enemy, Rules


@functools.cache
def prefabs():
    return {
        "floor": eg.shapes.box((24, 1, 24)),
        "wall": eg.shapes.box((6, 2, 0.5)),
        "crate": eg.shapes.box((0.5, 0.5, 0.5)),
        "man": load_once(MANNEQUIN),
    }


@functools.cache
def machine():
    gaits = eg.BlendSpace("speed", {"Idle": 0, "Walk": 1.2, "Run": 3.5})
    transitions = [
        eg.Transition("move", "wave", "greet", fade=0.3, inertial=True),
        eg.Transition("wave", "move", at_end=True),
    ]
    states = {"move": eg.State(gaits, root_motion=False), "wave": eg.State("Wave", loop=False)}
    return eg.StateMachine(prefabs()["man"], states, transitions, parameters={"speed": 0}, triggers=["greet"])


def having(*kinds):
    return [entity for entity, _ in esper.get_components(*kinds) if esper.entity_exists(entity)]


class Game:
    """Its dice are a component, so a restore takes its choices back too."""

    def __init__(self, world, seed=None):
        self.world = world
        world.add_system(self.remember, eg.Stage.LATE)
        if seed is not None:
            esper.create_entity(Rules(random.Random(seed)))
            world.spawn(prefabs()["floor"], position=(0, -0.5, 0))
            world.spawn(prefabs()["wall"], position=(0, 1, 3))
            esper.create_entity(eg.Transform((0, 1, 0)), eg.Collider("box", size=(3, 2, 3), trigger=True))
            world.navigation.bake(cell_size=0.2)
            for start in (self.add_man, self.add_man, self.add_agent, self.add_crate, self.add_crate):
                start()

    @property
    def dice(self):
        return esper.get_component(Rules)[0][1].dice

    def remember(self, dt):
        physics = self.world.physics
        log = esper.get_component(Rules)[0][1].log
        log += [(event.a, event.b, event.began, event.impulse) for event in physics.contacts]
        log += [(event.trigger, event.entity, event.entered) for event in physics.triggers]
        log += [(event.entity, event.name) for event in self.world.animation_events]
        log += [event.entity for event in physics.breaks]

    def point(self, height=0):
        return self.dice.uniform(-3, 3), height, self.dice.uniform(-3, 2)

    def pick(self, *kinds):
        return self.dice.choice(having(*kinds) or [None])

    def add_man(self, *components):
        root = self.world.spawn(prefabs()["man"], Enemy(), *components, position=self.point())
        self.world.get(root, eg.AnimationPlayer).play(machine())
        return root

    def add_agent(self):
        agent = eg.NavAgent(goal=(0, 0, 8), speed_parameter="speed")
        self.add_man(eg.CharacterController(), agent, eg.FootIK())

    def add_crate(self):
        body = eg.RigidBody(mass=3, angular_velocity=self.point())
        return self.world.spawn(prefabs()["crate"], body, position=self.point(self.dice.uniform(0.3, 2)))

    def act(self):
        world, dice = self.world, self.dice
        man, crate = self.pick(Enemy), self.pick(eg.RigidBody, eg.Collider) or self.add_crate()
        if man is None:
            self.add_man()
            return
        player, ragdoll, enemy = (world.get(man, kind) for kind in (eg.AnimationPlayer, eg.Ragdoll, Enemy))
        match dice.randrange(24):
            case 0 if len(having(Enemy)) < 5:
                dice.choice([self.add_man, self.add_agent])()
            case 1:
                self.add_crate()
            case 2:
                world.despawn(man)
            case 3 if not esper.has_component(crate, eg.Joint):
                esper.delete_entity(crate)
            case 4:
                ragdoll.activate(strength=dice.choice([0, 0.5]))
            case 5:
                ragdoll.deactivate(fade=0.3)
            case 6:
                ragdoll.flinch(dice.choice(ragdoll.bones), self.point(5))
            case 7 if not ragdoll.active:
                ragdoll.pin()
            case 8:
                player.play(
                    dice.choice(["Run", "Walk", "Wave", machine()]), fade=0.4, inertial=dice.random() < 0.5
                )
            case 9:
                player.trigger("greet")
            case 10:
                layer = player.add_layer(f"layer {dice.random()}", mask="chest", weight=0)
                layer.play("Wave", mirror=True)
                layer.fade_to(1, 0.5)
            case 11:
                esper.add_component(world.find(man, "head"), eg.LookAt(self.pick(Enemy)))
            case 12:
                esper.add_component(world.find(man, "forearm_l"), eg.SpringBone(gravity=1))
            case 13 | 14:
                world.physics.apply_impulse(crate, self.point(8))
            case 15 if world.physics.engine == "rapier":
                rope = eg.Constraint.rope(
                    crate, other_anchor=self.point(3), break_force=dice.choice([None, 40])
                )
                esper.create_entity(rope)
            case 16 if agent := self.pick(eg.NavAgent):
                world.get(agent, eg.NavAgent).goal = world.navigation.random_point((0, 0, 0))
            case 17 if walker := self.pick(eg.CharacterController):
                world.get(walker, eg.CharacterController).jump(3)
            case 18:
                world.spawn(prefabs()["wall"], position=(dice.uniform(-8, 8), 1, dice.uniform(5, 9)))
            case 19:
                esper.add_component(man, eg.Appearance(tint=(dice.random(), 1, 1)))
            case 20:
                world.physics.gravity = (0, dice.uniform(-12, -8), 0)
            case 21:
                world.physics.teleport(man, self.point(0.2))
            case _:
                enemy.health -= 1
                enemy.mood = Mood.ANGRY
                enemy.grudges.append(crate)
                enemy.memory += world.physics.velocity(crate)[:2]

    def frame(self):
        self.world.step(self.dice.choice([DT, DT, DT, 0.01, 0.04]))
        if self.dice.random() < 0.4:
            self.act()

    def play(self, frames):
        return [self.frame() or observe(self.world) for _ in range(frames)]


def observe(world):
    """All that the game can see, through the public interface and with no help from checksums."""
    placed = having(eg.Transform)
    return {
        "time": world.time,
        "entities": placed,
        "poses": world.transforms.read(placed, "world_matrix").tobytes(),
        "players": [(one.weights, one.time, one.state) for _, one in esper.get_component(eg.AnimationPlayer)],
        "ragdolls": [
            (one.active, one.pinned, one.asleep, one.strength) for _, one in esper.get_component(eg.Ragdoll)
        ],
        "enemies": repr(
            [(entity, vars(one), one.memory.tobytes()) for entity, one in esper.get_component(Enemy)]
        ),
        "log": [*esper.get_component(Rules)[0][1].log],
    }
