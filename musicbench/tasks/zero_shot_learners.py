"""Two ways to map audio onto label vectors: a siamese network, and a ridge regression."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.optim.lr_scheduler import MultiplicativeLR, ReduceLROnPlateau

from musicbench.datamodules.windows import Recording
from musicbench.tasks.zero_shot import Prompt, SideInformed

if TYPE_CHECKING:
    from musicbench.datamodules.base import Dataset

WORDS = "sentence-transformers/all-MiniLM-L6-v2"
EMBEDDING, SLOWING = 100, 1e-6


class Siamese(SideInformed):
    """Choi, Lee, Park and Nam 2019: a true label must outscore a false one by a margin."""

    def __init__(
        self,
        *given: Any,
        words: str = WORDS,
        prompt: Prompt = "{} music",
        shuffle: bool = False,
        calibrate: bool = False,
        margin: PositiveFloat = 0.4,
        optimiser: Literal["adamw", "sgd"] = "adamw",
    ) -> None:
        super().__init__(*given, words=words, prompt=prompt, shuffle=shuffle, calibrate=calibrate)
        self.margin, self.optimiser = margin, optimiser
        self.semantic = nn.LazyLinear(EMBEDDING)  # the vectors' size comes with the dataset

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return EMBEDDING

    def meet(self, dataset: "Dataset", tested: Sequence[str] = ()) -> None:
        super().meet(dataset, tested)
        self.seen = self.vectors(self.scorer.labels)
        self.semantic(self.seen)

    def embed_labels(self, labels: Sequence[str]) -> Tensor:
        return self.semantic(self.vectors(labels).to(self.device))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Training draws one true and one false label a window. Validation takes every pair."""
        self.seen, self._keys = self.seen.to(self.device), None
        with torch.autocast(self.device.type, enabled=False):  # or the draws below would tie
            keys = normalize(self.semantic(self.seen), dim=1).to(logits.device)
            scores, usable = normalize(logits, dim=1) @ keys.T, ~targets.all(dim=1)
        if not self.training:
            gaps = scores[:, ~targets[0], None] - scores[:, None, targets[0]]
            return (self.margin + gaps).relu().mean().nan_to_num()
        draws = torch.rand_like(scores)
        true, false = ((draws + side).argmax(dim=1, keepdim=True) for side in (targets, ~targets))
        gaps = (scores.gather(1, false) - scores.gather(1, true))[:, 0]
        return ((self.margin + gaps).relu() * usable).mean()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """`sgd` is the paper's. Its loss is a batch's sum, so both its numbers are rescaled."""
        if self.optimiser == "adamw":
            return super().configure_optimizers()
        size = self.settings.batch_size
        kernels = [weight for weight in self.model.parameters() if weight.dim() > 1]
        others = [weight for weight in self.parameters() if all(weight is not k for k in kernels)]
        decay = self.settings.weight_decay / size
        groups: Any = [{"params": kernels, "weight_decay": decay}, {"params": others}]
        optimizer = torch.optim.SGD(groups, self.settings.lr * size, momentum=0.9, nesterov=True)
        slowing = MultiplicativeLR(optimizer, lambda step: 1 - SLOWING / (1 + SLOWING * step))
        plateau = ReduceLROnPlateau(optimizer, factor=0.2, patience=4, min_lr=1.6e-7 * size)
        schedules: Any = [
            {"scheduler": slowing, "interval": "step"},
            {"scheduler": plateau, "monitor": "validation/loss"},
        ]
        return [optimizer], schedules

    def on_validation_end(self) -> None:
        """Lightning would look for a plateau only after the epoch is saved for resuming."""
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, ReduceLROnPlateau):
                config.scheduler.step(self.trainer.callback_metrics["validation/loss"])

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()


class Ridge(SideInformed):
    """From a model's fixed, standardised features to the mean of a recording's label vectors."""

    descends = False

    def __init__(
        self,
        *given: Any,
        words: str = WORDS,
        prompt: Prompt = "{} music",
        shuffle: bool = False,
        calibrate: bool = True,
        penalty: PositiveFloat = 1e5,
    ) -> None:
        super().__init__(*given, words=words, prompt=prompt, shuffle=shuffle, calibrate=calibrate)
        self.penalty = penalty

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return 0  # any number of features will do

    def embed_labels(self, labels: Sequence[str]) -> Tensor:
        return self.vectors(labels)

    def embed_audio(self, outputs: Tensor) -> Tensor:
        return (outputs - self.fitted["mean"]) @ self.fitted["weights"]

    def conclude(self, recordings: Iterable[Recording]) -> None:
        seen, rows, goals = self.vectors(self.scorer.labels), [], []
        for recording in recordings:
            rows.append(self.activation(recording.audio, recording.key))
            goals.append(seen[self.target(recording.reference, 0)].mean(dim=0))
        features = torch.from_numpy(activations := np.stack(rows)).double()
        mean, deviation = features.mean(dim=0), features.std(dim=0, correction=0).clamp(min=1e-6)
        features = (features - mean) / deviation
        weights = torch.linalg.solve(
            features.T @ features + self.penalty * torch.eye(len(mean)),
            features.T @ torch.stack(goals).double(),
        )
        self.fitted = {"mean": mean.float(), "weights": (weights / deviation[:, None]).float()}
        self._calibrate(activations)
