import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import Gltf, close, issues, matrix, transform, turn


@pytest.mark.parametrize(
    ("mode", "name", "triangles"),
    [
        (0, "points", []),
        (1, "lines", []),
        (2, "line_loop", []),
        (3, "line_strip", []),
        (4, "triangles", [[0, 1, 2], [3, 4, 5]]),
        (5, "triangle_strip", [[0, 1, 2], [1, 3, 2], [2, 3, 4], [3, 5, 4]]),
        (6, "triangle_fan", [[1, 2, 0], [2, 3, 0], [3, 4, 0], [4, 5, 0]]),
    ],
)
def test_every_mode_and_whether_it_casts_a_shadow(mode, name, triangles):
    gltf = Gltf()
    gltf.mesh({"POSITION": gltf.accessor(np.arange(18).reshape(6, 3))}, mode=mode)
    primitive = gltf.load(strict=True).asset.meshes[0].primitives[0]
    assert (primitive.mode, primitive.triangles.tolist()) == (name, triangles)
    assert primitive.casts_shadow == bool(triangles)
    close(primitive.bounds, [(0, 1, 2), (15, 16, 17)])


def test_materials_and_their_undecoded_images(tmp_path):
    transformed = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "texCoord": 1}}
    gltf = Gltf(
        samplers=[{"magFilter": 9728, "minFilter": 9985, "wrapS": 33071, "wrapT": 33648}],
        textures=[{"source": 0, "sampler": 0}, {"source": 1}, {"source": 2}, {"source": 3}],
        materials=[
            {
                "pbrMetallicRoughness": {
                    "baseColorTexture": {"index": 0, "extensions": transformed},
                    "metallicFactor": 0.25,
                },
                "normalTexture": {"index": 1, "scale": 2},
                "emissiveTexture": {"index": 2},
                "occlusionTexture": {"index": 3},
                "alphaMode": "BLEND",
                "doubleSided": True,
                "extensions": {
                    "KHR_materials_unlit": {},
                    "KHR_materials_emissive_strength": {"emissiveStrength": 3},
                },
            }
        ],
    )
    gltf.json["images"] = [
        {"uri": "skin.png"},
        {"bufferView": gltf.view(b"JPEG"), "mimeType": "image/jpeg"},
        {"uri": "data:image/png;base64,UE5H"},
        {"uri": "lost.png"},
    ]
    gltf.mesh(material=0)
    (tmp_path / "skin.png").write_bytes(b"never opened")
    (tmp_path / "m.glb").write_bytes(gltf.glb())
    prefab = eg.load(tmp_path / "m.glb")

    sources, material = prefab.asset.texture_sources, prefab.asset.materials[0]
    assert [(s.path, s.data) for s in sources] == [
        (tmp_path / "skin.png", None),
        (None, b"JPEG"),
        (None, b"PNG"),
        (None, None),
    ]
    assert issues(prefab) == [("warning", "missing-image", "/images/3/uri")]
    base = material.base_color_texture
    assert (base.source, base.uv_set, base.offset, base.rotation, base.scale) == (
        sources[0],
        1,
        (0.5, 0),
        1,
        (1, 1),
    )
    assert (base.wrap_u, base.wrap_v) == ("clamp", "mirror")
    assert (base.mag_filter, base.min_filter, base.mip_filter) == ("nearest", "linear", "nearest")
    assert (material.metallic, material.roughness, material.normal_scale, material.emissive_strength) == (
        0.25,
        1,
        2,
        3,
    )
    assert (material.alpha_mode, material.double_sided, material.unlit, material.occlusion_texture) == (
        "blend",
        True,
        True,
        None,
    )
    primitive = prefab.asset.meshes[0].primitives[0]
    assert (primitive.material, primitive.casts_shadow) == (material, False)


def test_cameras_and_lights_become_components(world):
    spot = {"type": "spot", "color": [1, 0, 0], "intensity": 5, "range": 9, "spot": {"innerConeAngle": 0.1}}
    gltf = Gltf(
        cameras=[
            {"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.5}},
            {"type": "orthographic", "orthographic": {"xmag": 4, "ymag": 2, "znear": 0, "zfar": 7}},
        ],
        extensions={"KHR_lights_punctual": {"lights": [spot]}},
        nodes=[{"camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}}, {"camera": 1}],
    )
    root = world.spawn(gltf.load(strict=True))
    first, second = world.find(root, node=0), world.find(root, node=1)
    assert world.get(first, eg.Camera) == eg.Camera(fov=0.7, near=0.5, far=None)
    assert world.get(second, eg.Camera) == eg.Camera("orthographic", height=4, aspect=2, near=0, far=7)
    assert world.get(first, eg.Light) == eg.Light(
        "spot", color=(1, 0, 0), intensity=5, range=9, inner_angle=0.1, outer_angle=math.pi / 4
    )


def test_the_extras_of_every_kind_of_object_are_kept_apart(world):
    gltf = Gltf(
        extras={"of": "root"},
        scenes=[{"nodes": [0, 1]}],
        nodes=[{"mesh": 0}, {}],
        skins=[{"joints": [1]}],
        materials=[{}],
    )
    gltf.mesh()
    gltf.clip(1, "scale", [0], [[1, 1, 1]])
    tables = ("scenes", "nodes", "meshes", "skins", "materials", "animations", "accessors", "bufferViews")
    for table in tables:
        gltf.json[table][0]["extras"] = {"of": table}
    gltf.json["meshes"][0]["primitives"][0]["extras"] = "a string"
    gltf.json["nodes"][1]["extras"] = [1, {"extras": 2}]
    prefab = gltf.load(strict=True)

    asset = prefab.asset
    parts = (asset.scenes, asset.nodes, asset.meshes, asset.skins, asset.materials, asset.clips)
    assert [table[0].extras["of"] for table in parts] == list(tables[:6])
    assert asset.extras == {"of": "root"}
    assert asset.extras_at == {f"/{table}/0": {"of": table} for table in tables} | {
        "": {"of": "root"},
        "/meshes/0/primitives/0": "a string",
        "/nodes/1": [1, {"extras": 2}],
    }
    root = world.spawn(prefab)
    assert world.get(root, eg.Extras) == {"of": "scenes"}
    assert world.get(world.find(root, node=0), eg.Extras) == {"of": "nodes"}
    odd = world.get(world.find(root, node=1), eg.Extras)
    assert (odd.value, odd.get("of")) == ([1, {"extras": 2}], None)


@pytest.mark.parametrize(
    "scale", [(1, 2, 3), (-1, 2, 3), (1, -2, 3), (-1, -1, -1), (0, 2, 3), (0, 0, 3), (0, 0, 0)]
)
def test_a_matrix_survives_being_taken_apart(world, scale):
    expected = matrix((1, 2, 3), turn((3, 1, 2), 130), scale)
    root = world.spawn(Gltf(nodes=[{"matrix": expected.T.ravel().tolist()}]).load(strict=True))
    close(transform(world, world.find(root, node=0)).world_matrix, expected)


def test_a_sheared_matrix_is_reported():
    gltf = Gltf(nodes=[{"matrix": [1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}])
    assert issues(gltf.load()) == [("warning", "matrix-sheared", "/nodes/0/matrix")]
