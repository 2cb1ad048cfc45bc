"""A clip made in code moves a node, a morph weight, a material, a light and a camera."""

import ecs_gltf as eg

CORNERS = [(-0.5, 0, 0), (0.5, 0, 0), (0, 1, 0)]
paint = eg.Material(name="paint", metallic=0, double_sided=True)
sail = eg.Primitive(
    {"POSITION": CORNERS}, targets=[{"POSITION": [(0, 0, 0), (0.6, 0.3, 0), (0, 0, 0)]}], material=paint
)
times = [0, 1, 2]
gust = eg.Clip(
    [
        eg.Channel("sail", "position", times, [(0, 0, 0), (0, 0.2, 0), (0, 0, 0)]),
        eg.Channel("sail", "weights", times, [0, 1, 0], morph="Billow"),
        eg.Channel("paint", "material.base_color", times, [(1, 1, 1, 1), (1, 0.1, 0, 1), (1, 1, 1, 1)]),
        eg.Channel("lamp", "light.intensity", [0, 0.5, 1.5], [0, 10, 0], "step"),
        eg.Channel("eye", "camera.fov", times, [0.9, 0.6, 0.9]),
    ],
    name="Gust",
    events=[(1, "flap", {"volume": 0.8})],
)
nodes = [
    eg.Node("sail", mesh=0),
    eg.Node("lamp", light=0, position=(0, 0.5, 0.4)),
    eg.Node("eye", camera=0, position=(0, 0.6, 3)),
]
meshes = [eg.MeshData([sail], target_names=["Billow"])]
asset = eg.ModelAsset(
    nodes=nodes, meshes=meshes, materials=[paint], lights=[eg.Light()], cameras=[eg.Camera()], clips=[gust]
)

with eg.World() as world:
    world.spawn(eg.shapes.plane(solid=False))
    boat = world.spawn(eg.Prefab(asset, strict=True))
    world.get(boat, eg.AnimationPlayer).play("Gust")
    eg.run(world, title="A clip in code")
    print(f"The sail billows by {world.get(world.find(boat, 'sail'), eg.Mesh).weight('Billow'):.2f}.")
