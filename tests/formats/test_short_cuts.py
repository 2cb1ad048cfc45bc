"""Ordinary channels take a short way through the reader and validation. It must change nothing."""

import json
import struct

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.formats.gltf import clips
from tests.support import MANNEQUIN, TRIANGLE, Gltf, turn


def outcome(source):
    try:
        prefab = eg.load(source)
    except eg.AssetError as error:
        return error.issues
    channels = [channel for clip in prefab.asset.clips for channel in clip.channels]
    arrays = [array for channel in channels for array in (channel.times, channel.values)]
    return (
        prefab.report.issues,
        [vars(channel) | {"times": None, "values": None} for channel in channels],
        [(a.dtype, a.shape, a.tobytes(), a.flags.writeable, a.flags.aligned) for a in arrays],
    )


def careful_outcome(source):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ecs_gltf.formats.gltf.clips._plain_channels", lambda *_: None)
        patch.setattr("ecs_gltf.asset.validation.clips._is_plain", lambda *_: False)
        patch.setattr("ecs_gltf.asset.validation.clips._all_sound", lambda *_: False)
        return outcome(source)


def dance():
    gltf = Gltf(nodes=[{"mesh": 0}, {}])
    times, samplers, channels = gltf.accessor([0, 0.5, 2]), [], []
    for node, path, values, interpolation in (
        (0, "translation", np.arange(9).reshape(3, 3), "LINEAR"),
        (1, "translation", -np.arange(9).reshape(3, 3), "STEP"),
        (1, "rotation", [turn((0, 1, 0), angle) for angle in (0, 40, 90)], "LINEAR"),
        (0, "scale", np.arange(27).reshape(9, 3), "CUBICSPLINE"),
        (0, "weights", [0, 1, 0.5], "LINEAR"),
    ):
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
        samplers.append({"input": times, "output": gltf.accessor(values), "interpolation": interpolation})
    gltf.add("animations", {"samplers": samplers, "channels": channels})
    gltf.mesh(targets=[{"POSITION": gltf.accessor(TRIANGLE)}])
    return gltf


@pytest.mark.parametrize(
    "source", [MANNEQUIN, dance().text(), dance().glb()], ids=["mannequin", "gltf", "glb"]
)
def test_ordinary_clips_take_it(monkeypatch, source):
    expected = careful_outcome(source)
    monkeypatch.delattr(clips, "_read_channel")
    assert outcome(source) == expected


ODD = (None, True, -1, 0, 1, 1.0, 2, 4, 16, 99, "x", [], {})
WORDS = {
    "path": ("rotation", "scale", "weights", "pointer"),
    "interpolation": ("STEP", "CUBICSPLINE"),
    "componentType": (5121, 5123, 5125),
    "type": ("SCALAR", "VEC2", "VEC4", "MAT2"),
}
MEMBERS = {
    "animations/0": ("samplers", "channels"),
    "animations/0/channels/1": ("sampler", "target"),
    "animations/0/channels/1/target": ("node", "path", "extensions"),
    "animations/0/samplers/1": ("input", "output", "interpolation"),
    "accessors/0": ("count", "type", "componentType"),
    "accessors/2": ("bufferView", "byteOffset", "count", "type", "componentType", "normalized", "sparse"),
    "bufferViews/2": ("buffer", "byteOffset", "byteLength", "byteStride"),
}


@pytest.mark.parametrize(("place", "key"), [(place, key) for place, keys in MEMBERS.items() for key in keys])
def test_any_member_changed(place, key):
    owner = (gltf := dance()).json
    for step in place.split("/"):
        owner = owner[int(step) if step.isdigit() else step]
    for value in (*ODD, *WORDS.get(key, ())):
        owner[key] = value
        assert outcome(gltf.glb()) == careful_outcome(gltf.glb()), value
    del owner[key]
    assert outcome(gltf.glb()) == careful_outcome(gltf.glb())


@pytest.mark.parametrize("number", [np.nan, np.inf, 9])
@pytest.mark.parametrize("view", range(6))
def test_any_key_spoilt(view, number):
    gltf = dance()
    at = gltf.json["bufferViews"][view]["byteOffset"] + 4
    gltf.buffer = gltf.buffer[:at] + struct.pack("<f", number) + gltf.buffer[at + 4 :]
    assert outcome(gltf.glb()) == careful_outcome(gltf.glb())


def test_whole_numbers_may_be_written_as_decimals():
    """The specification's section on JSON encoding allows it."""
    text = dance().text()
    assert outcome(json.dumps(json.loads(text, parse_int=float)).encode()) == outcome(text)
