"""Global tempo as 256 classes, 30 to 285 BPM, as in Schreiber and Müller 2018."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from musicbench.scoring.tempo import FASTEST_BPM, SLOWEST_BPM
from musicbench.tasks.windowing import ClipTask

CLASSES = torch.arange(SLOWEST_BPM, FASTEST_BPM + 1)
SPREAD = 0.01  # of the tempo: neighbouring classes are nearly right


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

    def take(self, outputs: Any) -> Tensor:
        return outputs["tempo"] if isinstance(outputs, dict) else outputs

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)

    def decode(self, activation: np.ndarray, threshold: float) -> float:
        return float(CLASSES[activation.argmax()]) if activation.any() else 0.0
