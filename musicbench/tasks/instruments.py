"""Instrument recognition, with the two rules of Han, Kim and Lee 2017.

Both start from each instrument's mean probability over the windows. By S1 it is present above a
threshold, and by S2 above a share of the strongest instrument's. That share is a half unless it is
set: IRMAS's validation clips, with one label each, cannot choose it.
"""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.errors import InputError
from musicbench.formats.labels import Labels
from musicbench.formats.partial_labels import likelihoods_of
from musicbench.models.frontends import level
from musicbench.tasks import augment
from musicbench.tasks.base import UNKNOWN
from musicbench.tasks.windowing import ClipTask

THRESHOLDS = {"s1": (0.1, 0.16, 0.2, 0.25, 0.3, 0.4, 0.5), "s2": (0.5,)}
SOLO_MIX, MOST_ADDED, MIX_DECIBELS = 0.5, 2, 9

Share = Annotated[float, Field(ge=0, le=1)]


class Instruments(ClipTask):
    curves = ("label_accuracy",)
    class_weights: Tensor

    def __init__(
        self,
        *given: Any,
        aggregation: Literal["s1", "s2"] = "s2",
        threshold: Share | None = None,
        balance: Literal["none", "sampling", "loss"] = "none",
        mix: Share | None = None,
        effects: bool = True,
    ) -> None:
        self.thresholds = THRESHOLDS[aggregation] if threshold is None else (threshold,)
        super().__init__(*given)
        if self.features and (mix or effects):
            raise InputError(f"`mix` and `effects` change audio, not {self.features} features.")
        self.aggregation, self.balance, self.mix, self.effects = aggregation, balance, mix, effects
        weights = torch.ones(len(self.scorer.labels))
        self.register_buffer("class_weights", weights, persistent=False)

    def target(self, reference: Collection[str], start: float) -> Tensor:
        known = likelihoods_of(reference, labels := self.scorer.labels)
        return torch.tensor([float(n in reference) if n in known else UNKNOWN for n in labels])

    def study(self, references: Sequence[Collection[str]]) -> None:
        if self.mix is None:  # clips that are mixtures already would only get crowded
            self.mix = SOLO_MIX if all(len(each) == 1 for each in references) else 0
        if self.balance == "loss":
            self.class_weights.copy_(self._presence_and_rarity(references)[1])

    def emphasis(self, references: Sequence[Collection[str]]) -> np.ndarray:
        """An item counts as much as its rarest instrument."""
        if self.balance != "sampling":
            return super().emphasis(references)
        present, rarity = self._presence_and_rarity(references)
        return (present * rarity).amax(dim=1).clamp(min=rarity.min()).numpy()

    def blend(self, audio: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """To each window add two others, each with the chance `mix` and at about its level."""
        if not self.mix:
            return audio, targets
        mixed, present, unknown = audio, targets == 1, targets == UNKNOWN
        levelled = audio / level(audio)
        for shift in range(1, MOST_ADDED + 1):
            joins = torch.rand(len(audio), 1, device=audio.device) < self.mix
            other = augment.change_gain(levelled.roll(shift, 0), MIX_DECIBELS)
            mixed = torch.addcmul(mixed, other, joins * level(audio))
            present = present | (joins & (targets == 1).roll(shift, 0))
            unknown = unknown | (joins & (targets == UNKNOWN).roll(shift, 0))
        return mixed, torch.where(unknown & ~present, UNKNOWN, present.float())

    def augment(self, audio: Tensor) -> Tensor:
        if not self.effects:
            return audio
        return augment.add_noise(augment.equalise(audio, most_db=12), snr_db=(10, 60))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        known, weights = (targets != UNKNOWN).float(), self.class_weights.to(logits.device)
        total = binary_cross_entropy_with_logits(
            logits, targets, known, pos_weight=weights, reduction="sum"
        )
        return total / known.sum().clamp(min=1)

    def batch_scores(self, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        right = self._present(logits.sigmoid(), self.threshold) == targets
        return {"label_accuracy": right.sum() / (targets != UNKNOWN).sum().clamp(min=1)}

    def decode(self, activation: np.ndarray, threshold: float) -> Labels:
        labels, present = self.scorer.labels, self._present(torch.tensor(activation), threshold)
        scores = dict(zip(labels, activation.tolist(), strict=True))
        return Labels(
            tuple(name for name, is_in in zip(labels, present, strict=True) if is_in), scores
        )

    def _present(self, probabilities: Tensor, threshold: float | Tensor) -> Tensor:
        scale = probabilities.amax(dim=-1, keepdim=True) if self.aggregation == "s2" else 1
        return probabilities > threshold * scale

    def _presence_and_rarity(self, references: Sequence[Collection[str]]) -> tuple[Tensor, Tensor]:
        """`[items, labels]`, and for each label how many times rarer it is than the average one."""
        present = torch.tensor([[n in each for n in self.scorer.labels] for each in references])
        counts = present.sum(dim=0).float()
        return present, counts.mean().clamp(min=1) / counts.clamp(min=1)
