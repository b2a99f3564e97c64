"""Instrument recognition, with the "S2" rule of Han, Kim and Lee 2017.

An instrument is present if its mean probability over the windows exceeds half of the strongest
instrument's. The half is fixed: IRMAS's validation clips, with one label each, cannot choose it.
"""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.formats.labels import Labels
from musicbench.tasks.base import ClipTask


class Instruments(ClipTask):
    def target(self, reference: Collection[str], start: float) -> Tensor:
        return torch.tensor([float(label in reference) for label in self.scorer.labels])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, targets)

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        scores = dict(zip(self.scorer.labels, activation.tolist(), strict=True))
        bar = threshold * max(scores.values())
        return Labels(tuple(label for label, score in scores.items() if score > bar), scores)
