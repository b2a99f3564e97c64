"""Tagging: each tag's mean probability over a recording's windows."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.formats.labels import Labels
from musicbench.tasks.windowing import ClipTask


class Tagging(ClipTask):
    def target(self, reference: Collection[str], start: float) -> Tensor:
        return torch.tensor([float(label in reference) for label in self.scorer.labels])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, targets)

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        scores = dict(zip(self.scorer.labels, activation.tolist(), strict=True))
        return Labels(tuple(label for label in scores if scores[label] > threshold), scores)


class SeenTagging(Tagging):
    """A plain classifier in a zero-shot benchmark: a label that it never saw scores 0."""

    asked: Sequence[str] = ()

    def ask(self, labels: Sequence[str]) -> None:
        self.asked = labels

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        seen = super().decode(activation, threshold).scores or {}
        scores = {label: seen.get(label, 0.0) for label in self.asked or seen}
        return Labels(tuple(label for label in scores if scores[label] > threshold), scores)
