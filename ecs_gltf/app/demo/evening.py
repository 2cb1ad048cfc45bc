"""What the demo adds to the playground: dusk, lanterns that swing, and a fence that breaks."""

import esper

import ecs_gltf as eg

_WOOD = eg.Material(base_color=(0.35, 0.2, 0.09), metallic=0)
_GLOW = eg.Material(base_color=(1, 0.7, 0.4), metallic=0, emissive=(1, 0.55, 0.2), emissive_strength=5)
_POST = eg.shapes.cylinder(0.06, 3, material=_WOOD)
_ARM = eg.shapes.box((1.1, 0.08, 0.08), material=_WOOD)
_LANTERN = eg.shapes.sphere(0.13, material=_GLOW, mass=2)
_RAIL = eg.shapes.box((1.2, 0.12, 0.05), material=_WOOD, mass=3)
_STAKE = eg.shapes.box((0.08, 1.1, 0.08), material=_WOOD)
_LAMP_POSTS = ((-6.6, -1), (-2.9, -1.2), (1.3, -1))  # x and z
_FENCE = (0.1, -2.2)
_CORD = 0.7  # metres


def set_the_sun(environment: eg.Environment) -> None:
    environment.sky = (0.1, 0.16, 0.38)
    environment.horizon = (0.62, 0.4, 0.32)
    environment.sun_color = (0.5, 0.3, 0.18)
    environment.sun_direction = (-0.75, 0.35, 0.55)
    environment.exposure = 1


def furnish(world: eg.World, level: int) -> None:
    """Add lanterns and a fence below a level, unless the engine is one that has no constraints."""
    for entity, _ in esper.get_component(eg.Light):  # The file's own sun is that of noon.
        world.despawn(entity)
    if world.physics.engine != "rapier":
        return
    for x, z in _LAMP_POSTS:
        _hang_lantern(world, level, x, z)
    x, z = _FENCE
    for side in (-0.65, 0.65):
        world.spawn(_STAKE, parent=level, position=(x + side, 0.55, z))
    for height in (0.55, 0.95):
        nails = eg.Constraint.fixed(break_force=250)
        rail = world.spawn(_RAIL, nails, parent=level, position=(x, height, z))
        esper.add_component(world.find(rail, "box"), eg.Name("rail"))


def _hang_lantern(world: eg.World, level: int, x: float, z: float) -> None:
    world.spawn(_POST, parent=level, position=(x, 1.5, z))
    world.spawn(_ARM, parent=level, position=(x + 0.5, 3, z))
    tie = eg.Constraint.ball(anchor=(0, _CORD, 0))
    lantern = world.spawn(_LANTERN, tie, parent=level, position=(x + 1, 2.95 - _CORD, z))
    esper.add_component(world.find(lantern, "sphere"), eg.Name("lantern"))
    cord = eg.shapes.cylinder(0.01, _CORD, material=_WOOD, solid=False)
    world.spawn(cord, eg.Appearance(casts_shadow=False), parent=lantern, position=(0, _CORD / 2, 0))
    esper.add_component(lantern, eg.Light(color=(1, 0.62, 0.3), intensity=22, range=9))
    world.physics.apply_impulse(lantern, (0.8, 0, 2.5))
