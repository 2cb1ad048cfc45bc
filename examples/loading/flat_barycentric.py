"""A handler turns 3D meshes into 2D ones, whose material reads a barycentric attribute to draw their edges.

python examples/loading/flat_barycentric.py [MODEL]
"""

import sys
from pathlib import Path

import esper
import numpy as np

import ecs_gltf as eg

EDGES = eg.Shader(
    vertex="""
        in vec3 _BARYCENTRIC;
        out vec3 corner;
        void vertex(inout Vertex v) { corner = _BARYCENTRIC; }""",
    fragment="""
        in vec3 corner;
        void fragment(inout Surface s) {
            vec3 inside = smoothstep(vec3(0), 4 * fwidth(corner), corner);
            s.color.rgb = mix(vec3(1), s.color.rgb, min(inside.x, min(inside.y, inside.z)));
        }""",
)
OUTLINED = eg.Material(unlit=True, double_sided=True, shader=EDGES)


class Flatten(eg.Handler):
    def on_primitive(self, primitive, source, data, context):
        corners = primitive.triangles.ravel()
        given = primitive.attributes
        # Bevy's files spell it with two underscores, which GLSL keeps for itself.
        own = given.get("_BARYCENTRIC", given.get("__BARYCENTRIC"))
        attributes = {
            "POSITION": primitive.positions[corners] * (1, 1, 0),
            "COLOR_0": given["COLOR_0"][corners] if "COLOR_0" in given else np.full((len(corners), 3), 0.2),
            "_BARYCENTRIC": np.tile(np.eye(3), (len(corners) // 3, 1)) if own is None else own[corners],
        }
        return eg.Primitive(attributes, material=OUTLINED)


path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "models/gem.gltf"
with eg.World() as world:
    prefab = eg.load(path, handlers=[Flatten])
    world.spawn(prefab)
    box = prefab.asset.bounds
    print(f"It is {box.size[0]:.1f} wide, {box.size[1]:.1f} high and {box.size[2]:.1f} deep.")
    lens = eg.Camera("orthographic", height=1.4 * box.size[1], near=0.1, far=box.size[2] + 10)
    esper.create_entity(lens, eg.Transform((*box.center[:2], box.max[2] + 1)))
    world.environment.background = (0.01, 0.01, 0.02)
    eg.run(world, title="2D meshes")
