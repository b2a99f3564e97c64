"""Global tempo as 256 classes, 30 to 285 BPM, as in Schreiber and Müller 2018."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from musicbench.scoring.tempo import FASTEST_BPM, SLOWEST_BPM
from musicbench.tasks.base import ClipTask

CLASSES = torch.arange(SLOWEST_BPM, FASTEST_BPM + 1)
SPREAD = 0.01  # of the tempo: neighbouring classes are nearly right
TEMPOGRAM_STEP_SECONDS = 1.5


def tempo_target(bpm: float) -> Tensor:
    return (-0.5 * ((CLASSES / bpm).log() / SPREAD) ** 2).softmax(dim=0)


class Tempo(ClipTask):
    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return len(CLASSES)

    def target(self, reference: float, start: float) -> Tensor:
        return tempo_target(reference)

    def stretched(self, reference: float, factor: float) -> float:
        return reference / factor

    def hear(self, *windows: Tensor, **context: Tensor) -> Tensor:
        logits = self.model(*windows, **context)
        return logits["tempo"] if isinstance(logits, dict) else logits

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)

    def tempogram(self, audio: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Times, and the probability of each tempo `[times, tempi]` in the window around each."""
        steps = math.ceil(len(audio) / self.sample_rate / TEMPOGRAM_STEP_SECONDS)
        centres = (np.arange(steps) + 0.5) * len(audio) / steps
        wanted = (centres - self.window / 2).clip(0, max(0, len(audio) - self.window)).astype(int)
        starts, window_of = np.unique(wanted, return_inverse=True)
        probabilities = self.activate(self.logits_at(audio, starts.tolist())).numpy()[window_of]
        probabilities[~self.sounding(audio, centres.astype(int), seconds=1)] = 0
        return centres / self.sample_rate, probabilities

    def decode(self, activation: np.ndarray, threshold: float) -> float:
        return float(CLASSES[activation.argmax()]) if activation.any() else 0.0
