"""Drawing a real level, and many different things at once, at 1280x720.

    python benchmarks/levels.py

"Main thread" is `Renderer.draw` until it returns, and "finished" until the GPU has too.
"""

import time

import dungeon
import esper
import numpy as np
from report import heading, row

import ecs_gltf as eg

SIZE = 1280, 720
FRAMES = 150


def measure(world, change=lambda frame: None, frames=FRAMES):
    """Return the times of the main thread and until finished, and the last frame's counts."""
    with eg.Renderer(world, size=SIZE) as renderer:
        from pyglet import gl

        times = []
        for frame in range(frames):
            change(frame)
            world.step(1 / 60)
            start = time.perf_counter()
            renderer.draw()
            returned = time.perf_counter()
            gl.glFinish()
            times.append((returned - start, time.perf_counter() - start))
        return *np.array(times[frames // 3 :]).T, renderer


def lit_dungeon(world):
    """1,000 walking characters and 100 torches, nearly all in view."""
    random = np.random.default_rng(0)
    dungeon.build(world)
    world.environment.sun_color = (0, 0, 0)
    world.environment.ambient = 0.05
    for character in world.spawn_many(eg.load(eg.bundled.MANNEQUIN), dungeon.places(random, 1000)):
        world.get(character, eg.AnimationPlayer).play("Walk", start=random.random(), root_motion=False)
    for place in dungeon.places(random, 100):
        esper.create_entity(
            eg.Light(color=(1, 0.6, 0.3), intensity=8, range=9), eg.Transform(np.add(place, (0, 2.6, 0)))
        )
    esper.create_entity(eg.OrbitCamera((32, 0, 38), 62, yaw=0, pitch=0.9))


def distinct_things(world, count=2000):
    box = eg.shapes.box().asset.meshes[0].primitives[0]
    for index, color in enumerate(np.random.default_rng(0).random((count, 3))):
        shape = {**box.attributes, "POSITION": box.positions * (0.3 + 0.5 * color)}
        mesh = eg.MeshData(
            [eg.Primitive(shape, box.indices, material=eg.Material(base_color=color, metallic=0))]
        )
        esper.create_entity(eg.Mesh(mesh), eg.Transform((index % 50, 0, index // 50)))


def faces(world, count=200, targets=50):
    """Each has its own few of many morph targets."""
    random = np.random.default_rng(0)
    ball = eg.shapes.sphere().asset.meshes[0].primitives[0]
    moves = [{"POSITION": random.normal(0, 0.02, ball.positions.shape)} for _ in range(targets)]
    mesh = eg.MeshData([eg.Primitive(ball.attributes, ball.indices, targets=moves)])
    for index in range(count):
        weights = random.random(targets) < 0.06
        esper.create_entity(eg.Mesh(mesh, weights=weights * 1.0), eg.Transform((index % 20, 0, index // 20)))


def main():
    heading()
    for title, build, most in (
        ("The dungeon", lit_dungeon, 8),
        ("2,000 distinct things", distinct_things, None),
        ("200 morphing", faces, None),
    ):
        with eg.World() as world, eg.relaxed_gc():
            build(world)
            main_thread, finished, renderer = measure(world)
            row(f"{title}, {renderer.stats.draws} draws: main thread", main_thread)
            row("  finished", finished, 1e3 * np.median(finished), "ms", most=most)
        esper.clear_database()
    with eg.World() as world:
        esper.create_entity(text := eg.Text("Score\t0\nHealth\t100"))
        still, *_ = measure(world)
        changing, *_ = measure(
            world, lambda frame: setattr(text, "text", f"Score\t{frame * 37}\nHealth\t100")
        )
        row("Changing a Text", None, 1e3 * (np.median(changing) - np.median(still)), "ms more", most=0.1)
    print(f"On {renderer.gpu}.")


if __name__ == "__main__":
    main()
