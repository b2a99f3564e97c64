"""Additive instruments and noise drums."""

from typing import NamedTuple

import numpy as np

SAMPLE_RATE = 16_000
CYCLE = 1024  # samples in a wavetable
RELEASE_SECONDS = 0.05


class Timbre(NamedTuple):
    rolloff: float  # partial k has the amplitude k ** -rolloff
    even: float  # the gain of even partials
    formant: float  # Hz; partials near it are louder
    attack: float  # seconds
    decay: float  # seconds to fall by 1/e; high partials die sooner
    vibrato: float  # depth, as a share of the frequency
    breath: float  # level of noise


TIMBRES = {
    "clarinet": Timbre(1.1, 0.12, 1500, 0.03, 9.0, 0.0, 0.01),
    "flute": Timbre(2.6, 0.8, 800, 0.05, 9.0, 0.005, 0.06),
    "guitar": Timbre(0.9, 0.7, 2500, 0.002, 0.45, 0.0, 0.0),
    "marimba": Timbre(2.4, 1.6, 1800, 0.001, 0.16, 0.0, 0.0),
    "organ": Timbre(1.3, 2.2, 600, 0.008, 50.0, 0.0, 0.0),
    "piano": Timbre(1.6, 1.0, 700, 0.003, 0.8, 0.0, 0.0),
    "trumpet": Timbre(0.7, 1.0, 1200, 0.025, 4.0, 0.002, 0.01),
    "violin": Timbre(1.0, 0.9, 2800, 0.06, 9.0, 0.009, 0.025),
}


class Player:
    """One specimen of an instrument. No two sound quite alike."""

    def __init__(self, instrument: str, random: np.random.RandomState) -> None:
        self.random = random
        typical = np.array(TIMBRES[instrument])
        self.timbre = Timbre(*typical * random.lognormal(0, 0.15, len(typical)))
        self.unevenness = random.lognormal(0, 0.25, 40)
        self.level = random.uniform(0.5, 1)
        self.tuning = random.uniform(-0.12, 0.12)  # semitones
        self._tones: dict[int, np.ndarray] = {}

    def play(self, pitch: int, seconds: float, velocity: int) -> np.ndarray:
        release = round(RELEASE_SECONDS * SAMPLE_RATE)
        length = round(seconds * SAMPLE_RATE) + release
        if len(self._tones.get(pitch, ())) < length:
            self._tones[pitch] = self._tone(pitch, length)
        sound = self._tones[pitch][:length] * (self.level * (velocity / 127) ** 2)
        sound[-release:] *= np.linspace(1, 0, release)
        return sound

    def _tone(self, pitch: int, length: int) -> np.ndarray:
        timbre, hertz = self.timbre, 440 * 2 ** ((pitch + self.tuning - 69) / 12)
        partial = np.arange(1.0, min(40, int(0.47 * SAMPLE_RATE / hertz)) + 1)
        bright = partial**-timbre.rolloff * np.where(partial % 2, 1, timbre.even)
        bright *= 1 + 2 * np.exp(-3 * np.log2(partial * hertz / timbre.formant) ** 2)
        bright *= self.unevenness[: len(partial)]
        bright /= np.linalg.norm(bright)
        phases = np.exp(2j * np.pi * self.random.random_sample(len(partial)))
        early, late = (
            np.fft.irfft(np.r_[0, amplitudes * phases], CYCLE) * CYCLE / 2
            for amplitudes in (bright, bright / partial)
        )
        time = np.arange(length) / SAMPLE_RATE
        cycles = hertz * (time + timbre.vibrato * np.sin(35 * time) / 35)
        place, fading = (cycles * CYCLE).astype(int) % CYCLE, np.exp(-time / timbre.decay)
        wave = late[place] + (early - late)[place] * fading
        if timbre.breath:
            wave += timbre.breath * self.random.uniform(-2, 2, length)
        return wave * fading * np.minimum(1, time / timbre.attack)


def drum_kit(random: np.random.RandomState) -> dict[str, np.ndarray]:
    time = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    noise, size = random.standard_normal(len(time) + 1), random.uniform(0.7, 1.4)
    kick = np.sin(2 * np.pi * (50 * time + 3 * (1 - np.exp(-time / 0.03))) / size)
    snare = 0.6 * noise[1:] + np.sin(2 * np.pi * 190 * time / size)
    return {
        "kick": 2 * kick * np.exp(-time / (0.05 * size)),
        "snare": snare * np.exp(-time / (0.04 * size)),
        "hat": 0.25 * np.diff(noise) * np.exp(-time / (0.015 * size)),
    }
