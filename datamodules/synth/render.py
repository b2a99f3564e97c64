"""From a score to audio, in a room and with some noise."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from musicbench.datamodules.synth.compose import SECONDS, Piece
from musicbench.datamodules.synth.sounds import SAMPLE_RATE, Player, drum_kit


def render(piece: Piece) -> np.ndarray:
    random = np.random.RandomState(piece.seed)
    mix = np.zeros(SECONDS * SAMPLE_RATE)

    def add(onset: float, sound: np.ndarray) -> None:
        span = mix[round(onset * SAMPLE_RATE) :][: len(sound)]
        span += sound[: len(span)]

    players = {instrument: Player(instrument, random) for instrument in piece.instruments}
    for onset, offset, pitch, velocity, instrument in piece.notes:
        add(onset, players[instrument].play(pitch, offset - onset, velocity))
    kit, drum_level = drum_kit(random), random.uniform(0.4, 1.2)
    for onset, drum, velocity in piece.drums:
        add(onset, kit[drum] * drum_level * (velocity / 127) ** 2)

    mix = _reverberate(mix, piece.reverb, random)
    signal_to_noise_db = random.uniform(20, 45)
    mix += random.uniform(-1.7, 1.7, len(mix)) * mix.std() * 10 ** (-signal_to_noise_db / 20)
    return mix / abs(mix).max() * random.uniform(0.2, 0.9)


def _reverberate(dry: np.ndarray, amount: float, random: np.random.RandomState) -> np.ndarray:
    time = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    response = random.standard_normal(len(time)) * np.exp(-time / (0.03 + 0.15 * amount))
    response *= 0.7 * amount / np.linalg.norm(response)
    response[0] = 1
    size = next_fast_len(len(dry) + len(response), real=True)
    return irfft(rfft(dry, size) * rfft(response, size), size)[: len(dry)]
