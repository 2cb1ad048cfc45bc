"""The hero, who is steered by the keyboard or a gamepad."""

import math

import esper
from combat import strike
from components import FULL_HEALTH, Fighter, Hero, Weapon
from figures import CLOAK, RUN, WALK, spawn_figure
from sounds import SOUNDS

import ecs_gltf as eg

TURN = 10  # rad/s


def spawn_hero(world: eg.World) -> None:
    start = world.get(world.tagged("player_start")[0], eg.Transform).world_position
    fists = Weapon(damage=4, reach=0.55)
    hero = spawn_figure(
        world, start, Fighter(FULL_HEALTH, fists), eg.CharacterController(acceleration=14), eg.FootIK()
    )
    world.get(hero, eg.Transform).face((0, 0, -1))

    cloak = world.spawn(CLOAK, parent=hero, position=(0, 1.48, -0.16))
    world.set_parent(cloak, world.find(hero, "chest"), keep_world=True)
    body = [world.find(hero, name) for name in ("hips", "thigh_l", "thigh_r")]
    esper.add_component(
        world.find(cloak, "fold 0"), eg.SpringBone(0.4, 0.3, gravity=0.6, radius=0.05, colliders=body)
    )

    camera = eg.FollowCamera(world.find(hero, "hips"), 7, offset=(0, 0.6, 0), yaw=0, pitch=0.7)
    esper.create_entity(camera)
    esper.add_component(hero, Hero(camera))
    world.audio.listener = hero


class HeroControl:
    def __init__(self, world: eg.World) -> None:
        self.world = world
        world.input.bind_axis("walk_x", ("a", "d"), "left_stick_x")
        world.input.bind_axis("walk_y", ("w", "s"), "left_stick_y")
        world.input.bind("sneak", "shift", "left_trigger")
        world.input.bind("strike", "space", "mouse_left", "pad_x")
        world.input.bind("pick_up", "e", "pad_b")

    def __call__(self, dt: float) -> None:
        keys = self.world.input
        entity, hero = self.world.single(Hero)
        fighter = self.world.get(entity, Fighter)
        if not dt or fighter.health <= 0:
            return
        x, z = keys.vector("walk_x", "walk_y")
        heading = eg.quat.rotate(eg.quat.from_axis_angle((0, 1, 0), hero.camera.yaw), (x, 0, z))
        controller = self.world.get(entity, eg.CharacterController)
        controller.walk = heading * (WALK if keys.held("sneak") else RUN)
        self.world.get(entity, eg.Transform).face(heading, TURN * dt)
        player = self.world.get(entity, eg.AnimationPlayer)
        player.parameters["speed"] = controller.speed
        if controller.ground and any(event.name == "step" for event in player.events):
            self.world.audio.play(SOUNDS.get(controller.ground.surface, SOUNDS["stone"]), entity, volume=0.4)
        if keys.pressed("strike"):
            strike(self.world, entity, rest=0.6)
        if keys.pressed("pick_up"):
            self.pick_up(entity, fighter)

    def pick_up(self, entity: int, fighter: Fighter) -> None:
        world = self.world
        forward = eg.quat.from_axis_angle((1, 0, 0), math.radians(65))
        for prop in world.tagged("weapon", near=world.get(entity, eg.Transform).position, within=2):
            world.attach(prop, world.find(entity, "hand_r"), position=(0, 0.07, 0), rotation=forward)
            fighter.weapon = world.get(prop, Weapon)
