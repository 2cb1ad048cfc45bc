"""A character on a controller climbs the stairs, flinches, is thrown down, and gets up."""

import ecs_gltf as eg

DT = 1 / 60


def play(world, seconds):
    for _ in range(round(seconds / DT)):
        world.step(DT)


if __name__ == "__main__":
    with eg.World() as world:
        level = world.spawn(eg.load(eg.bundled.PLAYGROUND))
        controller = eg.CharacterController(walk=(0, 0, -1.2))
        facing = eg.quat.from_axis_angle((0, 1, 0), 3.1416)
        hero = world.spawn(eg.load(eg.bundled.MANNEQUIN), controller, position=(-4, 0, 0), rotation=facing)
        player = world.get(hero, eg.AnimationPlayer)
        ragdoll = world.get(hero, eg.Ragdoll)
        world.attach(world.find(level, "sword"), world.find(hero, "hand_r"))

        player.play("Walk")
        play(world, 2.5)
        controller.walk = (0, 0, 0)
        player.play("Idle", fade=0.2)
        print(f"It stands {controller.ground.point[1]:.2f} m up, on {controller.ground.surface}.")

        ragdoll.flinch(world.find(hero, "head"), (0, 0, 15))
        play(world, 1)

        ragdoll.activate(strength=0.6)  # It holds its pose at first, and goes limp as it falls.
        ragdoll.power(0, fade=1)
        world.physics.apply_impulse(world.find(hero, "chest"), (0, 0, 250))
        surfaces = set()
        while not ragdoll.at_rest:
            surfaces |= {contact.surface_b for contact in world.physics.contacts if contact.began}
            world.step(DT)
        print(
            f"It hit {' and '.join(sorted(surfaces))}, and lies face {'up' if ragdoll.face_up else 'down'}."
        )

        ragdoll.deactivate(fade=0.5)
        play(world, 1)
        cover = world.tagged("cover_node", near=ragdoll.position)[0]
        print(
            f"It is up again, hips at {ragdoll.position[1]:.1f} m, and makes for {world.get(cover, eg.Name)}."
        )
