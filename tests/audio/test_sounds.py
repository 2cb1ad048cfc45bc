"""Sounds are mixed into a buffer. `tones.*` have 440 Hz at 0.5 on the left, 660 Hz at 0.25 on the right."""

import dataclasses
import math
import threading
import wave
from pathlib import Path

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.audio.device import open_device
from tests.support import DT, MANNEQUIN, close, load_once, run, turn

RATE = 48_000
HUM = eg.SoundClip(np.full(RATE, 0.5))
RAMP = eg.SoundClip(np.linspace(0, 1, RATE))  # Each sample is its own time.
CLICK = eg.SoundClip(np.full(48, 0.5))
CENTRE = math.sqrt(0.5)


def level(world):
    """Each ear's sample, once the gains have settled."""
    return world.audio.mix(0.01)[-1]


def record(world, seconds):
    return np.concatenate([world.step(DT) or world.audio.mix(DT) for _ in range(round(seconds / DT))])


def onsets(samples):
    return np.flatnonzero(np.diff(samples.any(axis=1), prepend=False) & samples.any(axis=1)) / RATE


def write_tones(path, width):
    waves = np.sin(2 * np.pi * np.outer(np.arange(11025) / 22050, (440, 660))) * (0.5, 0.25)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, width, 22050, 0, "NONE", ""))
        file.writeframes((waves * 2**31).astype("<i4").view("u1").reshape(-1, 4)[:, 4 - width :].tobytes())
    return path


@pytest.mark.parametrize("kind", [2, 3, "ogg", "mp3"])
def test_a_file_has_its_tones_in_the_right_ears(world, tmp_path, kind):
    is_wav = isinstance(kind, int)
    path = write_tones(tmp_path / "é.WAV", kind) if is_wav else Path(__file__).with_name(f"tones.{kind}")
    clip = eg.load_sound(path)
    close(clip.duration, 0.5, 0.08)  # MP3 pads its ends.
    world.audio.play(clip)
    spectrum = abs(np.fft.rfft(world.audio.mix(0.4)[-RATE // 4 :], axis=0)) / (RATE / 8)
    assert (4 * spectrum.argmax(axis=0)).tolist() == [440, 660]
    close(spectrum.max(axis=0), (0.5, 0.25), 0.02)


@pytest.mark.parametrize("data", [None, b"", b"not a sound", b"RIFF\0\0\0\0WAVEfmt ", b"OggS" + bytes(99)])
def test_an_unreadable_file_is_named(tmp_path, data):
    if data is not None:
        (tmp_path / "boom.wav").write_bytes(data)
    with pytest.raises(eg.AssetError, match=r"boom\.wav.*(no such file|not WAV, Ogg Vorbis, MP3)"):
        eg.load_sound(tmp_path / "boom.wav")


def test_slips_are_named(world):
    for make, message in (
        (lambda: eg.Sound("step.ogg"), "from load_sound"),
        (lambda: world.audio.play(HUM, volum=1), "Did you mean 'volume'"),
        (lambda: world.audio.play(HUM, 99), "99"),
        (lambda: eg.SoundClip([0, 2000]), "from -1 to 1"),
        (lambda: world.audio.volumes.update(music=-1), "volume of 'music'"),
    ):
        with pytest.raises((TypeError, ValueError, KeyError, AttributeError), match=message):
            make()
    assert not world.audio.mix(0.1).any()


@pytest.mark.parametrize(
    ("place", "gains"),
    [
        ((0, 0, -3), (0, 1)),
        ((0, 0, 3), (1, 0)),
        ((-3, 0, 0), (CENTRE, CENTRE)),
        ((0, 0, 0), (CENTRE, CENTRE)),
        ((0, 0, -6), (0, 1 / 2)),
        ((0, 0, 12), (1 / 4, 0)),
        ((0, 0, 52.5), (3 / 52.5 / 2, 0)),
        ((0, 0, 61), (0, 0)),
    ],
)
def test_direction_and_fall_off_from_a_camera_that_looks_along_minus_x(world, place, gains):
    esper.create_entity(eg.Camera(), eg.Transform((10, 0, 0), turn((0, 1, 0), 90)))
    esper.create_entity(eg.Sound(HUM), eg.Transform(np.add(place, (10, 0, 0))))
    close(level(world), np.multiply(gains, 0.5), 1e-3)


def test_a_sound_follows_its_entity_without_clicks_and_stops_with_it(world):
    source = esper.create_entity(eg.Sound(HUM, loop=True), eg.Transform((3, 0, 0)))
    heard = [record(world, 1.5)]
    world.get(source, eg.Transform).position = (-3, 0, 0)
    heard.append(record(world, 0.1))
    world.audio.listener = source
    heard.append(record(world, 0.1))
    world.despawn(source)
    heard.append(record(world, 0.1))
    close([part[-1] for part in heard], [(0, 0.5), (0.5, 0), (CENTRE / 2,) * 2, (0, 0)], 1e-3)
    assert abs(np.diff(np.concatenate(heard), axis=0)).max() < 0.003


def test_a_one_shot_is_played_whole_and_outlives_its_entity(world):
    source = esper.create_entity(eg.Transform((3, 0, 0)))
    shot = world.audio.play(RAMP, source, pitch=2)
    world.despawn(source)
    heard = record(world, 1)
    close(heard[:, 1], np.r_[np.linspace(0, 1, RATE)[::2], np.zeros(RATE // 2)], 1e-3)
    assert (shot.playing, world.audio._table.sounds, world.audio._mixer.is_idle) == (False, {}, True)


def test_groups_scale_their_sounds_and_nothing_clips(world):
    world.audio.play(HUM, group="music")
    world.audio.play(HUM, volume=0.5)
    world.audio.volumes.update(music=0.2, master=0.5)
    close(level(world), [0.5 * (0.2 + 0.5) * 0.5] * 2, 1e-3)
    world.audio.play(eg.SoundClip(np.sin(np.arange(RATE) / 10)), volume=20)
    loud = world.audio.mix(0.2)[RATE // 10 :]
    assert 0.99 < abs(loud).max() <= 1
    close(loud.std(), CENTRE, 0.03)  # still a sine, and no square


def test_beyond_the_cap_the_quietest_wait_and_keep_their_time(world):
    world.audio.max_voices = 2
    esper.create_entity(eg.Sound(RAMP), eg.Transform((-12, 0, 0)))
    near = [esper.create_entity(eg.Sound(HUM), eg.Transform((x, 0, 0))) for x in (3, 6)]
    close(record(world, 0.5)[-1], (0, 0.75), 1e-3)
    world.despawn(near[0])
    close(record(world, 0.1)[-1], (0.6 / 4, 0.25), 1e-3)


def test_the_worlds_sounds_slow_and_pause_with_it_but_music_goes_on(world):
    sound = eg.Sound(RAMP)
    esper.create_entity(sound, eg.Transform((3, 0, 0)))
    music = world.audio.play(RAMP, volume=0.1)
    for scale, left, right in ((0.5, 0.02, 0.12), (0, 0.04, 0.04), (1, 0.06, 0.36)):
        world.time_scale = scale
        close(record(world, 0.2)[-1], (left, right), 1e-3)
    close((sound.time, music.time), (0.3, 0.6))
    sound.play()
    close(record(world, 0.1)[-1], (0.07, 0.17), 1e-3)


def test_clip_events_play_sounds_in_turn_and_a_blend_has_one_footfall(world):
    body = load_once(MANNEQUIN)
    gaits = [
        dataclasses.replace(one, events=[(one.duration / 2, "step")])
        for one in map(body.clip, ("Walk", "Run"))
    ]
    steps = eg.EventSounds({"step": [CLICK, eg.Sound(CLICK, volume=0.5)]})
    player = world.get(world.spawn(body.with_clips(gaits), steps, position=(2, 0, 0)), eg.AnimationPlayer)
    player.play(eg.BlendSpace("speed", {"Walk": 0, "Run": 1}), root_motion=False)
    player.parameters["speed"] = 0.5
    cycle = (gaits[0].duration + gaits[1].duration) / 2
    heard = record(world, 2 * cycle)
    close(times := onsets(heard), (cycle / 2, 1.5 * cycle), 0.05)
    close(sorted(heard[np.rint(times * RATE).astype(int), 1]), (0.25, 0.5), 1e-3)


@pytest.mark.physics
@pytest.mark.parametrize("mass", [1, 200])
def test_an_impact_is_as_loud_as_it_is_fast(world, mass):
    world.spawn(eg.shapes.plane())
    world.spawn(eg.shapes.sphere(0.2, mass=mass), eg.ImpactSound(CLICK, speed=10), position=(2, 1.2, 0))
    heard = record(world, 1)
    close(onsets(heard), [math.sqrt(2 / 9.81)], 0.04)
    close(heard.max(), 0.5 * math.sqrt(2 * 9.81) / 10, 0.03)


def test_an_impact_masks_one_that_follows_it_closely(world):
    world.spawn(eg.shapes.plane())
    ball = world.spawn(eg.shapes.box(0.1, solid=False), eg.ImpactSound(HUM, speed=1), position=(2, 0.5, 0))
    for height in (0, 0.25):  # The second lands 0.08 s after the first.
        world.spawn(eg.shapes.sphere(0.1, mass=1), parent=ball, position=(0, height, height * 4 - 0.5))
    close(record(world, 0.6).max(), 0.5, 0.02)


def test_a_restore_and_a_load_take_sounds_back(world, tmp_path):
    cues = eg.EventSounds({"step": CLICK}), eg.ImpactSound([CLICK, HUM], speed=2)
    source = esper.create_entity(eg.Sound(RAMP, loop=True, volume=0.5), eg.Transform((3, 0, 0)), *cues)
    record(world, 0.2)
    snapshot = world.snapshot()
    named = {"ramp": RAMP, "click": CLICK, "hum": HUM}
    with pytest.raises(TypeError, match=r"Sound of .*SoundClip.* is not among"):
        world.save(tmp_path / "a.json", {})
    world.save(tmp_path / "a.json", named)
    for go_back in (lambda: world.restore(snapshot), lambda: world.load(tmp_path / "a.json", named)):
        world.audio.play(HUM, loop=True)
        record(world, 0.5)
        go_back()
        close(record(world, 0.1)[-1], (0, 0.15), 1e-3)
    assert world.get(source, eg.ImpactSound).sound[1].clip is HUM


def test_with_nothing_to_play_them_sounds_end_and_leave_nothing(world):
    for _ in range(100):
        world.audio.play(CLICK, (1, 0, 0))
        world.step(DT)
    run(world, 0.3)
    assert (len(world.audio._table.rows), world.audio._mixer.is_idle) == (1, True)


def test_a_device_or_its_silent_stand_in_asks_for_samples():
    asked = threading.Event()
    with open_device(lambda frames: asked.set() or np.zeros((frames, 2), np.float32)):
        assert asked.wait(10)


def test_a_loop_at_another_rate_has_no_seam(world, tmp_path):
    with wave.open(str(tmp_path / "hum.wav"), "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes((np.cos(np.arange(441) * 2 * np.pi / 441) * 16384).astype("<i2").tobytes())
    world.audio.play(eg.load_sound(tmp_path / "hum.wav"), loop=True)
    close(world.audio.mix(0.05)[:, 0], 0.5 * np.cos(np.arange(2400) * 2 * np.pi / 480), 1e-3)


def test_music_pauses_and_knows_when_a_restore_has_stopped_it(world):
    before = world.snapshot()
    music = world.audio.play(RAMP)
    for music.playing, heard in ((True, 0.1), (False, 0), (True, 0.2)):
        close(record(world, 0.1)[-1], (heard, heard), 1e-3)
    world.restore(before)
    assert (music.playing, record(world, 0.1)[-1].any()) == (False, False)
    music.play()
    close(record(world, 0.1)[-1], (0.1, 0.1), 1e-3)
