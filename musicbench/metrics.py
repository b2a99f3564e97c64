"""The scorers as torchmetrics `Metric`s, for training loops.

`compute()` gives the task's metrics by name, the same at any batch size. Pass `ids`, and an item
that a distributed sampler repeats counts once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from musicbench.errors import InputError
from musicbench.files import digest
from musicbench.formats.labels import Labels
from musicbench.scoring.scorer import Scorer, scorer_for

Ids = Sequence[str] | Sequence[int] | Tensor | None
NO_ID = -1


class ScorerMetric(Metric):
    """Any scorer, updated with predictions and references in the scorer's own types."""

    is_differentiable = False
    full_state_update = False
    rows: list[Tensor]
    keys: list[Tensor]

    def __init__(self, scorer: Scorer, **options: Any) -> None:
        super().__init__(**options)
        self.scorer = scorer
        self.columns: list[str] = []
        self.add_state("rows", default=[], dist_reduce_fx="cat")
        self.add_state("keys", default=[], dist_reduce_fx="cat")

    def update(self, predictions: Any, references: Any, ids: Ids = None) -> None:
        names = ids.tolist() if isinstance(ids, Tensor) else ids
        keys = [NO_ID] * len(references) if names is None else [_key(name) for name in names]
        for prediction, reference, key in zip(predictions, references, keys, strict=True):
            outcome = self.scorer.outcome(reference, prediction)
            self.columns = list(outcome)
            row = [list(outcome.values())]
            self.rows.append(torch.tensor(row, dtype=torch.float64, device=self.device))
            self.keys.append(torch.tensor([key], device=self.device))

    def compute(self) -> dict[str, Tensor]:
        rows, keys = (dim_zero_cat(state).cpu().numpy() for state in (self.rows, self.keys))
        counted = keys == NO_ID
        counted[np.unique(keys, return_index=True)[1]] = True
        metrics = self.scorer.metrics(dict(zip(self.columns, rows[counted].T, strict=True)))
        return {name: self.rows[0].new_tensor(value) for name, value in metrics.items()}


class TempoMetrics(ScorerMetric):
    """Estimated and reference tempi `[batch]`, in BPM."""

    def __init__(self, **options: Any) -> None:
        super().__init__(scorer_for("tempo"), **options)

    def update(self, predictions: Tensor, references: Tensor, ids: Ids = None) -> None:
        super().update(predictions.tolist(), references.tolist(), ids)


class GenreMetrics(ScorerMetric):
    """Scores `[batch, labels]` of any scale, and the references' label indices `[batch]`."""

    def __init__(self, labels: Sequence[str], **options: Any) -> None:
        super().__init__(scorer_for("genre", labels), **options)

    def update(self, predictions: Tensor, references: Tensor, ids: Ids = None) -> None:
        labels = self.scorer.labels
        if predictions.shape[1:] != (len(labels),) or predictions.isnan().any():
            raise InputError(f"GenreMetrics takes scores [batch, {len(labels)}] without NaN.")
        if ((references < 0) | (references >= len(labels))).any():
            raise InputError(f"GenreMetrics takes label indices from 0 to {len(labels) - 1}.")
        chosen = [Labels((labels[index],)) for index in predictions.argmax(dim=1).tolist()]
        super().update(chosen, [labels[index] for index in references.tolist()], ids)


class InstrumentMetrics(ScorerMetric):
    """Probabilities and multi-hot references, both `[batch, labels]`."""

    def __init__(self, labels: Sequence[str], threshold: float = 0.5, **options: Any) -> None:
        super().__init__(scorer_for("instruments", labels), **options)
        self.threshold = threshold

    def update(self, predictions: Tensor, references: Tensor, ids: Ids = None) -> None:
        # Guessing batch by batch whether scores are logits would make results depend on batching.
        if not ((predictions >= 0) & (predictions <= 1)).all():
            raise InputError("InstrumentMetrics takes probabilities: apply a sigmoid to logits.")
        chosen = [
            Labels(self._named(row > self.threshold), self._by_label(row)) for row in predictions
        ]
        super().update(chosen, [self._named(row) for row in references], ids)

    def _by_label(self, row: Tensor) -> dict[str, float]:
        return dict(zip(self.scorer.labels, row.tolist(), strict=True))

    def _named(self, row: Tensor) -> tuple[str, ...]:
        return tuple(label for label, present in self._by_label(row).items() if present)


class TranscriptionMetrics(ScorerMetric):
    """Lists of whole pieces, each an array from `musicbench.formats.midi`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(scorer_for("transcription"), **options)


def _key(item: str | int) -> int:
    """An id as a number, since only tensors are gathered across processes."""
    return int(digest(str(item))[:15], 16)
