"""Genre: one label an item.

- `accuracy`: the share of items labelled correctly.
- `f1_macro`: the mean F1 of the genres that occur in the references or the predictions.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from musicbench.scoring.labels import Labels, LabelScorer
from musicbench.scoring.scorer import Outcomes, Trivial


class GenreScorer(LabelScorer[str]):
    annotation = "genre"
    column = "label"
    headline = ("accuracy", "f1_macro")
    conventions = {"macro_over": "labels in the references or predictions"}

    def outcome(self, reference: str, prediction: Labels) -> dict[str, float]:
        correct = prediction.chosen == (reference,)
        return {"correct": correct, **self.label_outcome([reference], prediction.chosen)}

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts = self.counts(outcomes, weights)
        occurs = np.sum(counts, axis=0) > 0
        return {
            "accuracy": weights @ outcomes["correct"] / weights.sum(axis=1),
            "f1_macro": counts.f1().mean(axis=1, where=occurs & ~self.lost(outcomes, weights)),
        }

    def trivial(self, references: Sequence[str]) -> Trivial[Labels]:
        [(commonest, _)] = Counter(sorted(references)).most_common(1)
        return Trivial(f"always {commonest}", lambda seconds: Labels((commonest,)))

    def describe(self, prediction: Labels) -> dict[str, Any]:
        return super().describe(prediction) | {"label": next(iter(prediction.chosen), None)}
