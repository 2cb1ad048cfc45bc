"""Spawns a prefab in a game loop: each mannequin walks, goes limp, and is cleared away."""

from dataclasses import dataclass

import esper

import ecs_gltf as eg


@dataclass
class Age:
    seconds: float = 0


def live_and_die(dt):
    for entity, (age, transform, ragdoll) in esper.get_components(Age, eg.Transform, eg.Ragdoll):
        age.seconds += dt
        if age.seconds < 1:
            transform.position += (0, 0, 1.2 * dt)
        elif age.seconds < 3:
            ragdoll.activate()
        else:
            hips = world.get(world.find(entity, "hips"), eg.Transform)
            print(f"entity {entity} ends with its hips {hips.world_position[1]:.2f} m up")
            world.despawn(entity)  # Safe inside the loop.


# Load once, spawn often.
playground = eg.load(eg.bundled.PLAYGROUND)
mannequin = eg.load(eg.bundled.MANNEQUIN)

with eg.World() as world, eg.relaxed_gc():
    world.spawn(playground)
    world.add_system(live_and_die)
    for frame in range(400):
        if frame % 60 == 0:
            root = world.spawn(mannequin, Age(), position=(2 * (frame // 60) - 6, 0, 5))
            world.get(root, eg.AnimationPlayer).play("Walk", fade=0.2)
        world.step(1 / 60)
    print(f"{len(esper.get_component(Age))} are left")
