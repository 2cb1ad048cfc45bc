"""The demo in a window, as a film, and with no graphics."""

import math
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.app import pictures
from ecs_gltf.app.controls import Controls
from ecs_gltf.app.demo.evening import furnish, set_the_sun
from ecs_gltf.app.demo.mouse_grab import MouseGrab
from ecs_gltf.app.demo.walkers import CAST, Patrol, Walker
from ecs_gltf.app.ground import chequered

_DT = 1 / 60
_STEPS_PER_PICTURE = 3
_LAWN = chequered((0.17, 0.3, 0.085), 1)
_KEYS = [
    "Click\tShoot",
    "Drag\tPull a mannequin or a prop",
    "Right drag, wheel\tLook around, zoom",
    "W A S D Q E\tMove the flying camera",
    "Space\tKnock them all down",
    "R\tStart again",
]


def run_headless(seconds: float) -> None:
    """Simulate the demo for `seconds` with no graphics, and print what happens."""
    with _world() as world:
        _simulate(world, seconds, None)


def run_film(seconds: float, path: Path, size: tuple[int, int]) -> None:
    """Record the demo as an animated picture. With no OpenGL, raise `GraphicsError` before recording."""
    with _world() as world, eg.Renderer(world, size=size) as renderer:
        frames = _simulate(world, seconds, renderer)
    pictures.save(path, frames, _STEPS_PER_PICTURE * _DT)
    print(f"Wrote an animated picture to {path.resolve()}")


def run_window(seconds: float | None, size: tuple[int, int]) -> None:
    """Play the demo in a window, for `seconds` or until it is closed."""
    with _world() as world:
        world.add_system(Game(world, seconds))
        eg.run(world, title="ecs_gltf ragdoll demo", size=size)


class Game(esper.Processor):
    """The interactive demo, in which only the mannequin on the stairs falls without the player's help."""

    def __init__(self, world: eg.World, seconds: float | None) -> None:
        self._world = world
        self._end = seconds or math.inf
        self._patrol = patrol = Patrol(world, _prefab(eg.bundled.MANNEQUIN), lambda news: None)
        self._follow = eg.FollowCamera(0, 4.5, offset=(0, 0.2, 0), yaw=0.7, lag=0.25)
        patrol.on_start = self._follow_first
        self._level = 0
        self._restart()
        orbit = _add_surroundings(world)
        fly = esper.create_entity(eg.Transform((0, 2, 9)), eg.FlyCamera(), eg.Name("flying"))
        cameras = [orbit, esper.create_entity(self._follow, eg.Name("following")), fly]
        grab = MouseGrab(world, patrol)
        for system in (grab, patrol, Controls(world, _KEYS, cameras)):
            world.add_system(system)
        world.add_system(grab.spring, eg.Stage.FIXED)

    def process(self, dt: float) -> None:
        world = self._world
        if world.time >= self._end:
            world.quit()
        if world.input.pressed("space"):
            for entity, _ in esper.get_component(Walker):
                self._patrol.strike(entity)
        if world.input.pressed("r"):
            self._restart()

    def _restart(self) -> None:
        for entity in [self._level, *(entity for entity, _ in esper.get_component(Walker))]:
            self._world.despawn(entity)
        self._level = _spawn_level(self._world)
        for walker in CAST:
            self._patrol.set_off(walker if walker is CAST[0] else replace(walker, struck_at=math.inf))

    def _follow_first(self, root: int, walker: Walker) -> None:
        if walker.route == CAST[0].route:
            self._follow.target = self._world.find(root, "hips")


@cache
def _prefab(path: Path) -> eg.Prefab:
    return eg.load(path.read_bytes())


def _world() -> eg.World:
    """Return an empty world, after compiling the kernels in a throwaway one to keep frame times clean."""
    print("Warming up.", flush=True)
    with eg.World() as world:
        world.spawn(eg.shapes.plane(), position=(0, -0.1, 0))
        root = world.spawn(_prefab(eg.bundled.MANNEQUIN), eg.CharacterController(), eg.FootIK())
        world.get(root, eg.AnimationPlayer).play("Walk")
        for _ in range(15):
            world.step(_DT)
        world.get(root, eg.Ragdoll).activate()
        world.step(_DT)
        world.physics.raycast((0, 5, 0), (0, -1, 0), 10)
    return eg.World()


def _spawn_level(world: eg.World) -> int:
    level = world.spawn(_prefab(eg.bundled.PLAYGROUND))
    esper.add_component(world.find(level, "floor"), eg.Appearance(material=_LAWN))
    furnish(world, level)
    return level


def _add_surroundings(world: eg.World) -> int:
    """Add land and fog around the playground, and return a new orbit camera, which is made active."""
    land = eg.Material(base_color=(0.2, 0.27, 0.1), metallic=0, roughness=1)
    world.spawn(eg.shapes.plane(600, material=land), position=(0, -0.2, 0))
    set_the_sun(world.environment)
    world.environment.fog = 110
    world.environment.shadow_distance = 40
    orbit = eg.OrbitCamera((-0.9, 0.45, -1), 9.5, yaw=-0.2, pitch=0.24, button="mouse_right")
    camera = world.view.camera = esper.create_entity(orbit, eg.Name("orbiting"))
    return camera


def _simulate(world: eg.World, seconds: float, renderer: eg.Renderer | None) -> list[np.ndarray]:
    """Run the scripted demo, print what happens, and return the frames that `renderer` captured."""
    _spawn_level(world)
    camera = _add_surroundings(world)
    props = [entity for entity, body in esper.get_component(eg.RigidBody) if body.motion == "dynamic"]
    props_before = world.transforms.read(props, "world_matrix")
    patrol = Patrol(world, _prefab(eg.bundled.MANNEQUIN), lambda news: print(f"{world.time:5.1f} s  {news}"))
    for walker in CAST:
        patrol.set_off(walker)
    world.add_system(patrol)
    print(f"{len(CAST)} mannequins set off through a playground with {len(props)} loose props.")

    times = []
    frames = []
    moved = np.zeros(len(props), bool)
    for step in range(max(round(seconds / _DT), 1)):
        start = time.perf_counter()
        world.step(_DT)
        times.append(1e3 * (time.perf_counter() - start))
        moved |= abs(world.transforms.read(props, "world_matrix") - props_before).max(axis=(1, 2)) > 0.05
        if renderer and step % _STEPS_PER_PICTURE == 0:
            frames.append(renderer.capture())
    world.despawn(camera)

    print(f"{len(patrol.fell)} of {len(CAST)} fell, and {len(patrol.rose)} got up again.")
    names = sorted(world.get(prop, eg.Name) for prop, did in zip(props, moved, strict=True) if did)
    print(f"Props that moved: {', '.join(names) or 'none'}.")
    median, slow, worst = np.percentile(times, [50, 99, 100])
    print(
        f"{len(times)} frames: median {median:.1f} ms, 99th percentile {slow:.1f} ms, worst {worst:.1f} ms."
    )
    return frames
