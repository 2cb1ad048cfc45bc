"""Shapes and a shader of your own, in a pyglet window and an event loop that you run yourself."""

import esper
import pyglet

import ecs_gltf as eg

STRIPES = eg.Shader(
    fragment="""
    uniform vec3 glow;

    void fragment(inout Surface s) {
        s.emissive = glow * step(0.5, fract(6.0 * s.uv.y + TIME));
    }
    """,
    uniforms={"glow": (1.0, 0.3, 0.05)},
)


def main():
    window = pyglet.window.Window(800, 450, "Own window", resizable=True)
    label = pyglet.text.Label("Space drops a ball", x=12, y=12, color=(0, 0, 0))
    ball = eg.shapes.sphere(0.3, mass=1, material=eg.Material(base_color=(0.1, 0.1, 0.1), shader=STRIPES))

    with eg.World() as world, eg.Renderer(world, window) as renderer:
        eg.feed_input(world, window)
        world.spawn(eg.shapes.plane())
        world.spawn(eg.shapes.box(), position=(0, 0.2, 0), rotation=eg.quat.from_axis_angle((0, 0, 1), 0.3))
        esper.create_entity(eg.OrbitCamera(target=(0, 1, 0), distance=7))

        def update(dt):
            if world.input.pressed("space"):
                world.spawn(ball, position=(0, 2, 0))
            world.step(dt)

        @window.event
        def on_draw():
            renderer.draw()
            label.draw()

        pyglet.clock.schedule_interval(update, 1 / 60)
        pyglet.app.run()


if __name__ == "__main__":
    main()
