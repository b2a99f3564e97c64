"""Key: the most probable of the twelve major and twelve minor keys."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from musicbench.formats.key import TONICS
from musicbench.tasks import augment
from musicbench.tasks.windowing import ClipTask

KEYS = tuple(f"{tonic} {mode}" for mode in ("major", "minor") for tonic in TONICS)


class Key(ClipTask):
    # Transposed by up to four semitones either way, and a little out of tune.
    slowdowns = tuple(
        2 ** ((semitones + detuning) / 12)
        for semitones in range(-4, 5)
        for detuning in (-0.2, 0, 0, 0.2)
    )

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return len(KEYS)

    def target(self, reference: str, start: float) -> Tensor:
        """Of a key that is neither major nor minor, only the tonic is known."""
        fits = torch.tensor([key.startswith(reference.removesuffix("other")) for key in KEYS])
        return fits / fits.sum()

    def stretched(self, reference: str, factor: float) -> str:
        tonic, mode = reference.split()
        return f"{TONICS[(TONICS.index(tonic) - round(12 * math.log2(factor))) % 12]} {mode}"

    def augment(self, audio: Tensor) -> Tensor:
        return augment.add_noise(audio, snr_db=(15, 60))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets, label_smoothing=0.05)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)

    def decode(self, activation: np.ndarray, threshold: float) -> str:
        return KEYS[activation.argmax()] if np.ptp(activation) else ""
