"""Genre: the class with the highest mean probability over a recording's windows."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from musicbench.formats.labels import Labels
from musicbench.tasks.windowing import ClipTask


class Genre(ClipTask):
    slowdowns = tuple(2 ** (step / 24) for step in range(-4, 5))  # up to two semitones either way

    def target(self, reference: str, start: float) -> Tensor:
        return torch.tensor(self.scorer.labels.index(reference))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets, label_smoothing=0.1)

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        labels = self.scorer.labels
        chosen = (labels[activation.argmax()],) if activation.any() else ()
        return Labels(chosen, dict(zip(labels, activation.tolist(), strict=True)))
