"""Mannequins walk through the playground and are knocked down. It uses only the public interface."""

import time
from dataclasses import dataclass
from importlib.resources import files

import esper
import numpy as np

import ecs_gltf as eg

_DT = 1 / 60
_PACE = 1.2  # m/s, which the Walk clip's stride suits
_SHOVE = 170  # N·s
_STILL = 0.05  # m/s, for a second


@dataclass
class Walker:
    errand: str
    start: tuple[float, float, float]
    heading: tuple[float, float, float]
    struck_at: float  # seconds
    still_for: float = 0
    bones: np.ndarray | None = None  # where they were a frame ago


def _cast() -> list[Walker]:
    return [
        Walker("to the stairs", (-4, 1.08, -4.1), (0, 0, 1), 1.0),
        Walker("up the ramp", (3.3, 0, 1), (0, 0, -1), 3.0),
        Walker("into the crates", (-1.7, 0, 4), (0, 0, -1), 2.6),
        Walker("through the door", (0.1, 0, -1), (0, 0, -1), 3.8),
        Walker("across the grass", (-3, 0, 6.5), (1, 0, 0), 4.5),
    ]


class Stroll(esper.Processor):
    """Walks each mannequin along the ground, strikes it from behind, and says where it ends up."""

    def __init__(self, world: eg.World) -> None:
        self.world, self.clock = world, 0.0

    def process(self, dt: float) -> None:
        self.clock += dt
        for entity, (walker, ragdoll) in esper.get_components(Walker, eg.Ragdoll):
            if ragdoll.active:
                self._watch(entity, walker, ragdoll, dt)
            elif self.clock < walker.struck_at:
                self._walk(entity, walker, dt)
            else:
                ragdoll.activate()
                self.world.physics.apply_impulse(
                    self.world.find(entity, "chest"), np.multiply(walker.heading, _SHOVE)
                )
                self._say(walker, "is struck in the back and goes limp")

    def _walk(self, entity: int, walker: Walker, dt: float) -> None:
        transform = self.world.get(entity, eg.Transform)
        transform.position = transform.position + np.multiply(walker.heading, _PACE * dt)
        knee = np.add(transform.position, (0, 0.3, 0))
        if ground := self.world.physics.raycast(knee, (0, -1, 0), 1, ignore=entity):
            transform.position = ground.point

    def _watch(self, entity: int, walker: Walker, ragdoll: eg.Ragdoll, dt: float) -> None:
        before, bones = walker.bones, self.world.transforms.read(ragdoll.bones, "world_position")
        still = before is not None and np.linalg.norm(bones - before, axis=1).max() < _STILL * dt
        walker.bones, walker.still_for = bones, walker.still_for + dt if still else 0
        if walker.still_for >= 1:
            esper.remove_component(entity, Walker)
            ground = self.world.physics.raycast(bones[0], (0, -1, 0), 5, ignore=entity)
            self._say(walker, f"lies still on {ground and ground.surface}, hips at {_format(bones[0])}")

    def _say(self, walker: Walker, news: str) -> None:
        print(f"{self.clock:5.1f} s  The one walking {walker.errand} {news}.")


def run_headless(seconds: float) -> None:
    assets = files("ecs_gltf.app") / "assets"
    playground, mannequin = (
        eg.load((assets / f"{name}.glb").read_bytes()) for name in ("playground", "mannequin")
    )
    print("Warming up. The first run ever compiles the kernels, which takes some seconds.", flush=True)
    _warm_up(mannequin)

    with eg.World() as world:
        world.spawn(playground)
        props = [entity for entity, body in esper.get_component(eg.RigidBody) if body.motion == "dynamic"]
        props_before, cast = world.transforms.read(props, "world_matrix"), _cast()
        for number, walker in enumerate(cast):
            facing = eg.quat.from_axis_angle((0, 1, 0), np.arctan2(walker.heading[0], walker.heading[2]))
            root = world.spawn(mannequin, walker, position=walker.start, rotation=facing)
            world.get(root, eg.AnimationPlayer).play("Walk", start=0.2 * number)
        world.add_system(Stroll(world))
        print(f"{len(cast)} mannequins set off through a playground with {len(props)} loose props.")

        frames = []
        for _ in range(max(round(seconds / _DT), 1)):
            start = time.perf_counter()
            world.step(_DT)
            frames.append(1e3 * (time.perf_counter() - start))

        fallen = sum(ragdoll.active for _, ragdoll in esper.get_component(eg.Ragdoll))
        print(
            f"{fallen} of {len(cast)} fell, and {len(cast) - len(esper.get_component(Walker))} came to rest."
        )
        moved = abs(world.transforms.read(props, "world_matrix") - props_before).max(axis=(1, 2)) > 0.05
        names = sorted(world.get(prop, eg.Name) for prop, did in zip(props, moved, strict=True) if did)
        print(f"Props that moved: {', '.join(names) or 'none'}.")
    median, slow, worst = np.percentile(frames, [50, 99, 100])
    print(
        f"{len(frames)} frames: median {median:.1f} ms, 99th percentile {slow:.1f} ms, worst {worst:.1f} ms."
    )


def _warm_up(mannequin: eg.Prefab) -> None:
    """Runs every kernel once, so that the frame times are the game's and not the compiler's."""
    with eg.World() as world:
        root = world.spawn(mannequin)
        world.get(root, eg.AnimationPlayer).play("Walk")
        world.step(_DT)
        world.get(root, eg.Ragdoll).activate()
        world.step(_DT)
        world.physics.raycast((0, 5, 0), (0, -1, 0), 10)


def _format(point: np.ndarray) -> str:
    return f"({', '.join(f'{x:.2f}' for x in point)})"
