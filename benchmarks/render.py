"""Drawing an animated crowd, beside a bare instanced draw of the same triangles in the same run.

    python benchmarks/render.py [MODEL.glb]

Ours is the whole of `Renderer.draw`, until the GPU has finished: culling, upload, joint matrices,
lit and textured meshes, the sky and anti-aliasing. The bare draw has its matrices on the GPU
already, skins positions alone, and paints them one colour. The renderer reorders triangles
for the GPU's vertex cache, so the bare draw is timed both in the file's order and in that one.
They take turns, frame by frame.
"""

import argparse
import time
from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.render.triangles import optimize_vertex_cache

MODEL = Path(__file__).resolve().parents[2] / "shared/assets/CesiumMan/CesiumMan.glb"
SIZE = (1280, 720)
TARGET = 1.5
# Samples, whether a compute shader makes the joint matrices (None: if there is one), and shadows.
SETTINGS = [(4, None, False), (1, None, False), (4, False, False), (4, None, True)]

BARE_VERTEX = """#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
uniform samplerBuffer palette;
uniform mat4 to_clip;
uniform int joint_count;

void main() {
    mat3x4 rows = mat3x4(0.0);
    int first = gl_InstanceID * joint_count;
    for (int i = 0; i < 4; i++)
        for (int row = 0; row < 3; row++)
            rows[row] += weights[i] * texelFetch(palette, 3 * (first + int(joints[i])) + row);
    gl_Position = to_clip * vec4(vec4(position, 1.0) * rows, 1.0);
}
"""
BARE_FRAGMENT = "#version 330 core\nout vec4 color;\nvoid main() { color = vec4(1.0); }"


def spawn_crowd(world, prefab, count):
    """Each at its own time, and all in view."""
    clip = prefab.asset.clips[0]
    columns = round((count * 1.6) ** 0.5)
    for index, phase in enumerate(np.random.default_rng(0).random(count)):
        root = world.spawn(prefab, position=(index % columns, 0, index // columns * 1.2))
        world.get(root, eg.AnimationPlayer).play(0, start=clip.start + phase * clip.duration)
    world.step(0)
    esper.create_entity(eg.OrbitCamera(yaw=0, pitch=0.7))
    world.view.frame()


class Bare:
    def __init__(self, world, samples, reordered):
        from pyglet import gl

        from ecs_gltf.render.gl import device, program, targets

        self.gl = gl
        owner = device.Device()
        found = sorted(esper.get_components(eg.Mesh, eg.Skin))
        primitive = found[0][1][0].primitives[0]
        self.count = len(found)
        matrices = np.array([skin.joint_matrices[:, :3] for _, (_, skin) in found])
        self.scene = targets.Target(owner, SIZE, targets.HDR, samples=samples, depth=True)
        self.picture = targets.Target(owner, SIZE, targets.HDR)
        self.palette = device.BufferTexture(owner, 0, gl.GL_RGBA32F, matrices)
        self.program = program.Program(owner, "bare", vertex=BARE_VERTEX, fragment=BARE_FRAGMENT)
        to_clip = (gl.GLfloat * 16)(*world.view._viewpoint().to_clip.flat)
        gl.glUniformMatrix4fv(self.program.uniforms["to_clip"].location, 1, gl.GL_TRUE, to_clip)
        gl.glUniform1i(self.program.uniforms["joint_count"].location, matrices.shape[1])

        self.array = owner.make("VertexArrays")
        (joints, weights) = primitive.influences
        gl.glBindVertexArray(self.array.id)
        self.buffers = []
        triangles = optimize_vertex_cache(primitive) if reordered else primitive.triangles
        for location, values in enumerate([primitive.positions, joints.astype(np.uint16), weights]):
            self.buffers.append(owner.buffer(values))
            gl.glEnableVertexAttribArray(location)
            if location == 1:
                gl.glVertexAttribIPointer(location, 4, gl.GL_UNSIGNED_SHORT, 0, None)
            else:
                gl.glVertexAttribPointer(location, values.shape[1], gl.GL_FLOAT, gl.GL_FALSE, 0, None)
        self.buffers.append(owner.buffer(triangles.astype(np.uint16)))
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, self.buffers[-1].id)
        self.index_count = primitive.triangles.size

    def draw(self):
        gl = self.gl
        self.scene.clear()
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glEnable(gl.GL_CULL_FACE)
        self.program.use()
        self.palette.bind()
        gl.glBindVertexArray(self.array.id)
        gl.glDrawElementsInstanced(gl.GL_TRIANGLES, self.index_count, gl.GL_UNSIGNED_SHORT, None, self.count)
        self.scene.copy_to(self.picture)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)


def check_work(world, renderer, bare):
    """Both must draw every triangle, and cover the same pixels."""
    world.environment.background = (0, 0, 0)
    ours = renderer.capture().any(axis=2)
    world.environment.background = None
    bare.draw()
    theirs = bare.picture.read(np.float32).any(axis=2)
    if renderer.stats.triangles != bare.count * bare.index_count // 3:
        raise SystemExit(f"the renderer drew {renderer.stats.triangles} triangles, which is not all")
    if (ours & theirs).sum() < 0.97 * (ours | theirs).sum() or theirs.mean() < 0.02:
        raise SystemExit("the two do not draw the same crowd")


def milliseconds(draw, gl):
    start = time.perf_counter()
    draw()
    gl.glFinish()
    return 1e3 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", type=Path, default=MODEL)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--frames", type=int, default=200)
    args = parser.parse_args()
    if not args.model.is_file():
        parser.error(f"there is no {args.model}: pass CesiumMan.glb from Khronos' glTF-Sample-Assets")

    print("samples  joints  shadows     ours     bare  ratio  reordered  ratio")
    with eg.World() as world, eg.relaxed_gc():
        spawn_crowd(world, eg.load(args.model), args.count)
        for samples, compute, world.environment.shadows in SETTINGS:
            with eg.Renderer(world, size=SIZE, samples=samples, compute=compute) as renderer:
                compare(world, renderer, samples, args.frames)
    print(f"Median ms of {args.frames} frames of {args.count} x {args.model.name} on {renderer.gpu}.")
    print(f"The targets are {TARGET} for the first ratio with no shadows, and 2 for the second with them.")


def compare(world, renderer, samples, frames):
    # The renderer's context is still current, so the bare draws share it.
    bares = [Bare(world, samples, reordered) for reordered in (False, True)]
    times = []
    for bare in bares:
        check_work(world, renderer, bare)
    for _ in range(frames):
        world.step(1 / 60)
        times.append([milliseconds(side.draw, bares[0].gl) for side in (renderer, *bares)])
    ours, bare, reordered = np.median(times, axis=0)
    joints = "GPU" if renderer.compute else "CPU"
    shadows = "on" if world.environment.shadows else "off"
    print(
        f"{samples:7}{joints:>8}{shadows:>9}{ours:9.2f}{bare:9.2f}{ours / bare:7.2f}"
        f"{reordered:11.2f}{ours / reordered:7.2f}"
    )


if __name__ == "__main__":
    main()
