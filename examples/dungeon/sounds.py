"""The game's sounds, made of noise and sines. A game with recordings would call `eg.load_sound`."""

import numpy as np

import ecs_gltf as eg

RATE = 24_000


def knock(seconds: float, hertz: float, noise: float) -> eg.SoundClip:
    """A tone and some dull noise, which die away together."""
    times = np.arange(round(seconds * RATE)) / RATE
    hiss = np.convolve(np.random.default_rng(0).normal(size=len(times)), np.hanning(12), "same")
    wave = (np.sin(2 * np.pi * hertz * times) + noise * hiss) * (1 - times / seconds) ** 4
    return eg.SoundClip(0.8 * wave / abs(wave).max(), RATE)


def crackle(seconds: float) -> eg.SoundClip:
    """Scattered clicks, to be looped."""
    clicks = np.random.default_rng(0).uniform(-1, 1, round(seconds * RATE)) ** 301
    return eg.SoundClip(0.05 * np.convolve(clicks, np.hanning(8), "same"), RATE)


SOUNDS = {
    "stone": knock(0.1, 90, 0.4),
    "wood": knock(0.15, 190, 0.1),
    "blow": knock(0.25, 140, 0.8),
    "thud": knock(0.3, 55, 0.15),
    "crack": knock(0.2, 700, 1.5),
    "fire": crackle(3),
}
