"""A mannequin walks to the top of the stairs. Click it to shoot it, and press R for another."""

import esper

import ecs_gltf as eg


class Game(esper.Processor):
    def __init__(self, world):
        self.world = world
        self.mannequin = eg.load(eg.bundled.MANNEQUIN)
        self.hero = self.spawn()

    def spawn(self):
        hero = self.world.spawn(self.mannequin, position=(-4, 1.08, -4.1))
        self.world.get(hero, eg.AnimationPlayer).play("Walk")
        return hero

    def process(self, dt):
        world = self.world
        ragdoll = world.get(self.hero, eg.Ragdoll)
        transform = world.get(self.hero, eg.Transform)
        if not ragdoll.active and transform.position[2] < -2.9:
            transform.position += (0, 0, 1.2 * dt)
        elif not ragdoll.active and world.get(self.hero, eg.AnimationPlayer).clip == "Walk":
            world.get(self.hero, eg.AnimationPlayer).play("Idle", fade=0.3)

        if world.input.pressed("mouse_left"):
            ray = world.view.ray()
            hit = world.physics.raycast(*ray, 100)
            if hit and hit.entity in ragdoll.bones:
                ragdoll.activate()
                world.physics.apply_impulse(self.hero, ray.direction * 150)
                print("Hit on the", world.get(hit.entity, eg.Name))
        if world.input.pressed("r"):
            world.despawn(self.hero)
            self.hero = self.spawn()


if __name__ == "__main__":
    with eg.World() as world:
        world.spawn(eg.load(eg.bundled.PLAYGROUND))
        esper.create_entity(eg.OrbitCamera((-4, 1.9, -2.9), 7, yaw=2.4, button="mouse_right"))
        esper.create_entity(
            eg.Text("Click the mannequin. R brings another, and the right button looks around.")
        )
        world.add_system(Game(world))
        eg.run(world, title="Ragdoll")
