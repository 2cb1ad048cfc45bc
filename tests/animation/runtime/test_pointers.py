"""KHR_animation_pointer. Each clip goes in a straight line, and is read a quarter of the way along."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.support import Rig
from tests.support import Gltf, close, issues, load_once, run, shared

LIGHT = "/extensions/KHR_lights_punctual/lights/0"


def model(pointer, start, end):
    spot = {"type": "spot", "range": 5, "spot": {"outerConeAngle": 1}}
    gltf = Gltf(
        extensionsUsed=["KHR_animation_pointer"],
        extensionsRequired=["KHR_animation_pointer"],
        extensions={"KHR_lights_punctual": {"lights": [spot]}},
        materials=[{"name": "paint"}],
        cameras=[
            {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}},
            {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 1, "znear": 0.1, "zfar": 9}},
        ],
        nodes=[{"mesh": 0, "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}}, {"camera": 1}],
    )
    gltf.mesh(material=0, targets=[{"POSITION": gltf.accessor(np.zeros((3, 3)))}] * 2)
    values = np.ravel([start, end]) if pointer.endswith("weights") else [start, end]
    gltf.clip(0, "pointer", [0, 1], values)
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
    gltf.json["animations"][0]["channels"][0]["target"] = target
    return gltf.load()


def part(kind, node=0):
    return lambda rig: rig.world.get(rig.world.find(rig.root, node=node), kind)


def material(rig):
    (shown,) = rig.player.materials.values()
    return shown


@pytest.mark.parametrize(
    ("pointer", "start", "end", "owner", "field", "expected"),
    [
        ("/nodes/0/translation", (0, 0, 0), (4, 8, 0), part(eg.Transform), "position", (1, 2, 0)),
        ("/nodes/1/scale", (1, 1, 1), (5, 1, 1), part(eg.Transform, 1), "scale", (2, 1, 1)),
        (
            "/nodes/0/rotation",
            (0, 0, 0, 1),
            (0, 0.866025, 0, 0.5),
            part(eg.Transform),
            "rotation",
            (0, 0.258819, 0, 0.965926),
        ),
        ("/nodes/0/weights", (0, 1), (1, 0), part(eg.Mesh), "weights", (0.25, 0.75)),
        ("/meshes/0/weights", (0, 1), (1, 0), part(eg.Mesh), "weights", (0.25, 0.75)),
        ("/nodes/0/weights/1", 0, 1, part(eg.Mesh), "weights", (0, 0.25)),
        (
            "/materials/0/pbrMetallicRoughness/baseColorFactor",
            (1, 0, 0, 1),
            (0, 1, 0, 0),
            material,
            "base_color",
            (0.75, 0.25, 0, 0.75),
        ),
        ("/materials/0/pbrMetallicRoughness/roughnessFactor", 0, 1, material, "roughness", 0.25),
        ("/materials/0/pbrMetallicRoughness/metallicFactor", 0, -4, material, "metallic", 0),
        ("/materials/0/emissiveFactor", (0, 0, 0), (1, 1, 0), material, "emissive", (0.25, 0.25, 0)),
        (f"{LIGHT}/intensity", 0, 100, part(eg.Light), "intensity", 25),
        (f"{LIGHT}/color", (1, 1, 1), (1, 0, 0), part(eg.Light), "color", (1, 0.75, 0.75)),
        (f"{LIGHT}/range", 1, 5, part(eg.Light), "range", 2),
        (f"{LIGHT}/spot/outerConeAngle", 0.4, 0.8, part(eg.Light), "outer_angle", 0.5),
        ("/cameras/0/perspective/yfov", 0.4, 0.8, part(eg.Camera), "fov", 0.5),
        ("/cameras/1/orthographic/ymag", 1, 5, part(eg.Camera, 1), "height", 4),
        ("/cameras/1/orthographic/ymag", 1, 5, part(eg.Camera, 1), "aspect", 1),
        ("/cameras/1/orthographic/xmag", 2, 6, part(eg.Camera, 1), "aspect", 3),
    ],
)
def test_a_pointer_animates(world, pointer, start, end, owner, field, expected):
    loaded = model(pointer, start, end)
    rig = Rig(world, loaded)
    rig.player.play(0)
    world.step(0.25)
    close(getattr(owner(rig), field), expected)
    assert issues(loaded) == []


def test_an_animated_light_is_one_instances_own_and_fades_back_to_rest(world):
    loaded = model(f"{LIGHT}/intensity", 9, 9)
    rigs = [Rig(world, loaded), Rig(world, loaded)]
    rigs[0].player.play(0)
    world.step(0.1)
    rigs[0].player.stop(fade=1)
    for own in (5, 1, 1):
        world.step(0.5)
        close([part(eg.Light)(rig).intensity for rig in rigs], [own, 1])


def test_a_playing_clip_holds_its_light_and_a_stopped_one_does_not(world):
    rig = Rig(world, model(f"{LIGHT}/intensity", 9, 9))
    for act, intensity in (
        (lambda: rig.player.play(0), 9),
        (rig.player.stop, 99),
        (lambda: rig.player.play(0), 9),
    ):
        act()
        world.step(0.1)
        esper.add_component(world.find(rig.root, node=0), eg.Light(intensity=99))
        world.step(0.1)
        assert part(eg.Light)(rig).intensity == intensity


@pytest.mark.parametrize(
    ("pointer", "severity"),
    [
        ("/materials/0/extensions/KHR_materials_volume/thicknessFactor", "info"),
        ("/materials/7/alphaCutoff", "error"),
        ("/materials/0/normalTexture/extensions/KHR_texture_transform/rotation", "error"),
        ("/nodes/0/translation", "error"),
        ("/nodes/0/weights/2", "error"),
        (f"{LIGHT[:-1]}4/intensity", "info"),
        ("/cameras/2/perspective/yfov", "info"),
    ],
)
def test_a_pointer_that_leads_nowhere_is_reported(pointer, severity):
    loaded = model(pointer, 0, 1)
    ((found, _, place),) = issues(loaded)
    assert (found, loaded.clip(0).channels) == (severity, ())
    assert place.startswith("/animations/0/channels/0")


def test_a_file_that_animates_everything_plays(world):
    rig = Rig(world, load_once(shared("assets/AnimationPointer/24_animation_pointer.gltf")))
    for index in range(len(rig.player.clips)):
        rig.player.add_layer(str(index)).play(index)
    run(world, 1.3)
    assert len(rig.player.materials) > 5
    assert all(np.isfinite(node.world_matrix).all() for node in rig.nodes)
